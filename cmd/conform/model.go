package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"github.com/conform/conform/internal/app/harness"
	"github.com/conform/conform/internal/config"
	"github.com/conform/conform/internal/llm"
	"github.com/conform/conform/internal/text/secret"
)

func modelCommand() *cobra.Command {
	var listen, path string
	cmd := &cobra.Command{
		Use:   "model",
		Short: "Serve the scripted model until interrupted",
		Long: "Serve the scripted model until interrupted. It speaks OpenAI Chat Completions, OpenAI Responses and Anthropic Messages,\n" +
			"and does what a marker in the prompt asks for, such as [conform chatty]. When it is ready it prints its URL as one line of JSON.",
		Example: "  conform model --listen 127.0.0.1:8099",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			settings, err := config.Load(cmp.Or(path, harness.DefaultConfig), config.Options{LookupEnv: os.LookupEnv, Secrets: &secret.Keeper{}, Lenient: true})
			if path == "" && errors.Is(err, fs.ErrNotExist) {
				settings = config.Default()
			} else if err != nil {
				return err
			}
			if settings.Model != nil {
				listen = cmp.Or(listen, settings.Model.Listen)
			}
			model := llm.New(settings.ModelOptions())
			origin, err := model.Listen(cmd.Context(), listen)
			if err != nil {
				return err
			}
			if err := json.NewEncoder(cmd.OutOrStdout()).Encode(readyLine{URL: origin}); err != nil {
				return errors.Join(err, model.Close())
			}
			<-cmd.Context().Done()
			calls, asides := model.Counts()
			fmt.Fprintf(cmd.ErrOrStderr(), "requests that followed a script: %d; side calls: %d\n", calls, asides)
			return model.Close()
		},
	}
	cmd.Flags().StringVar(&listen, "listen", "", "the `ADDR` to listen on (default model.listen, or a free port on loopback)")
	cmd.Flags().StringVar(&path, "config", "", "the `FILE` that has its pace and its recipes (default conform.yaml, if it is there)")
	return cmd
}

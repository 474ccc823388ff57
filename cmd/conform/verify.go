package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/conform/conform/internal/outcome/results"
)

func verifyCommand() *cobra.Command {
	f := &runFlags{}
	cmd := &cobra.Command{
		Use:   "verify FILE...",
		Short: "Check recorded traffic (HAR), and send nothing",
		Long:  "Judge the requests and replies in HAR files, as a browser, Playwright, mitmproxy or `conform proxy --record` saves them.",
		Example: `  conform verify traffic.har
  conform verify --spec openapi.yaml --target https://api.example.com/v2 browser.har`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("name a HAR file, as in `conform verify traffic.har`")
			}
			return nil
		},
		RunE: f.verify,
	}
	f.addSources(cmd)
	f.addGate(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.Target, "target", "", "judge only the calls to this `URL`'s host, and take its path for the base path")
	flags.StringVar(&f.out, "out", "conform-report", "the `DIR` for the reports")
	addTitle(cmd, &f.title)
	return cmd
}

func (f *runFlags) verify(cmd *cobra.Command, files []string) error {
	f.Observe, f.Offline = true, true
	h, err := f.load(cmd, append([]string{f.baseline}, files...)...)
	if err != nil {
		return err
	}
	if err := f.checkGate(); err != nil {
		return err
	}
	run, err := h.Verify(cmd.Context(), files)
	if err != nil {
		return err
	}
	run.Repeat = commandLine(cmd, files, h.Secrets, "update-baseline")
	return f.concludeTraffic(cmd, run)
}

// concludeTraffic gives the verdict on traffic that conform only watched.
func (f *runFlags) concludeTraffic(cmd *cobra.Command, run results.Run) error {
	run.Strict = f.strict
	if err := f.applyBaseline(&run, func(string) bool { return true }); err != nil {
		run.Doubts = append(run.Doubts, err.Error())
	}
	return f.conclude(cmd, run)
}

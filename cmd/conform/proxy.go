package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/conform/conform/internal/app/harness"
	program "github.com/conform/conform/internal/target/process"
	"github.com/conform/conform/internal/text/escape"
	"github.com/conform/conform/reports"
)

// stopGrace is how long a command has to end after it was asked to.
const stopGrace = 5 * time.Second

type proxyFlags struct {
	runFlags
	proxy harness.ProxyOptions
}

func proxyCommand() *cobra.Command {
	f := &proxyFlags{}
	cmd := &cobra.Command{
		Use:   "proxy [flags] [-- COMMAND...]",
		Short: "Check a client, and the service behind it, as their traffic passes",
		Long: `Stand before a target, and judge each request as the client's and each reply as the server's.
COMMAND gets the proxy's URL in CONFORM_URL, and the mock's token in CONFORM_TOKEN; the proxy ends with it.
With no command it prints its URL as one line of JSON, and runs until interrupted.`,
		Example: `  conform proxy --provoke -- npm test
  conform proxy --target http://127.0.0.1:8080 --listen :9090 --record traffic.har`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 && cmd.ArgsLenAtDash() != 0 {
				return fmt.Errorf("put -- before the command, as in `conform proxy -- %s`", escape.ShellWord(args[0]))
			}
			return nil
		},
		RunE: f.run,
	}
	f.add(cmd)
	f.addGate(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.proxy.Listen, "listen", "127.0.0.1:0", "the `ADDR` to listen on")
	flags.BoolVar(&f.proxy.Provoke, "provoke", false, "make legal trouble for the client, by --seed: cut streams, lost replies, refusals and unknown fields")
	flags.StringVar(&f.proxy.Record, "record", "", "write the traffic to this HAR `FILE`, with secrets masked")
	flags.Float64Var(&f.MockOptions.TimeScale, "mock-time-scale", 1, "multiply the mock's heartbeat and other long clocks by this `FACTOR`")
	flags.Lookup("header").Usage = "send `'Name: value'` when asking whether an --image is ready; the client's requests get nothing added"
	return cmd
}

func (f *proxyFlags) run(cmd *cobra.Command, args []string) error {
	ctx := cmd.Context()
	f.Observe, f.Watching = true, true
	h, err := f.load(cmd, f.baseline)
	if err != nil {
		return err
	}
	if err := errors.Join(f.checkGate(), f.checkRecord(h)); err != nil {
		return err
	}
	f.proxy.Version = version()
	proxied, err := h.StartProxy(ctx, f.proxy)
	if err != nil {
		return err
	}
	ready := readyLine{URL: proxied.URL()}
	if h.Mocked() {
		ready.Token = h.BuiltIn.MockToken
	}
	var failure error
	if len(args) > 0 {
		failure, err = runClient(cmd, args, ready)
	} else if err = json.NewEncoder(cmd.OutOrStdout()).Encode(ready); err == nil {
		<-ctx.Done()
	}
	run := proxied.Finish(ctx, failure)
	if err != nil {
		return err
	}
	run.Repeat = commandLine(cmd, nil, h.Secrets, "update-baseline")
	for i, word := range args {
		if i == 0 {
			run.Repeat += " --"
		}
		run.Repeat += " " + escape.ShellWord(h.Secrets.Mask(word))
	}
	return f.concludeTraffic(cmd, run)
}

func (f *proxyFlags) checkRecord(h *harness.Harness) error {
	path := f.proxy.Record
	if among(slices.Concat(h.Inputs(), reports.Paths(f.out), []string{f.baseline}))(path) {
		return fmt.Errorf("--record would overwrite %s, which this command reads or writes; name another file", path)
	}
	return nil
}

// runClient runs the command to its end. failure says how it failed, and err why it could not start.
func runClient(cmd *cobra.Command, args []string, ready readyLine) (failure, err error) {
	ctx := cmd.Context()
	client := exec.Command(args[0], args[1:]...) //nolint:noctx // its whole group is ended below
	client.Env = append(os.Environ(), "CONFORM_URL="+ready.URL)
	if ready.Token != "" {
		client.Env = append(client.Env, "CONFORM_TOKEN="+ready.Token)
	}
	client.Stdin, client.Stdout, client.Stderr = cmd.InOrStdin(), unguarded(cmd.OutOrStdout()), unguarded(cmd.ErrOrStderr())
	client.WaitDelay = time.Second // for output that a process which it left still holds open
	group, err := program.StartForeground(client)
	if err != nil {
		return nil, fmt.Errorf("the command cannot start: %w", err)
	}
	defer group.Kill()
	ended := make(chan error, 1)
	go func() { ended <- client.Wait() }()
	select {
	case err = <-ended:
	case <-ctx.Done():
		group.Terminate()
		select {
		case err = <-ended:
		case <-time.After(stopGrace):
		}
	}
	switch {
	case errors.Is(ctx.Err(), context.Canceled):
		return errors.New("interrupted before the command had ended"), nil
	case err != nil && !errors.Is(err, exec.ErrWaitDelay):
		return fmt.Errorf("the command failed: %w", err), nil
	}
	return nil, nil
}

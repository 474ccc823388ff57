package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/conform/conform/internal/app/harness"
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/target"
	"github.com/conform/conform/internal/text/escape"
	"github.com/conform/conform/internal/text/secret"
	"github.com/conform/conform/reports"
)

// targetFlags are those that run, load and capacity share.
type targetFlags struct {
	harness.Options
	out           string
	title, commit string
	json          bool

	loaded *harness.Harness
}

// end follows every command that reads a config. It stops a target that is still up, and reports one that never was.
func (f *targetFlags) end(cmd *cobra.Command, err error) error {
	if f.loaded != nil {
		err = errors.Join(err, f.loaded.Stop(cmd.Context()))
	}
	failed, neverStarted := errors.AsType[*target.StartError](err)
	if !neverStarted || f.Out == "" {
		return err
	}
	failed.Log.Died = true
	return errors.Join(err, reports.Write(f.Out, results.Sum(results.Run{
		Command: cmd.Name(), Target: failed.Target, Version: version(), Title: f.title, Started: time.Now().UTC().Truncate(time.Second),
		Doubts: []string{failed.Target + " " + failed.Reason}, Logs: []results.Log{failed.Log},
	})))
}

// addSources adds the flags that say what to read.
func (f *targetFlags) addSources(cmd *cobra.Command) {
	f.LookupEnv = os.LookupEnv
	run := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return f.end(cmd, run(cmd, args)) }
	flags := cmd.Flags()
	flags.StringVar(&f.Config, "config", "", "the config `FILE` (default conform.yaml, if it is there)")
	flags.StringVar(&f.Spec, "spec", "", "the contract, a `FILE` or a URL (default: the built-in one)")
	flags.StringArrayVar(&f.Suites, "suite", nil, "a built-in suite's `NAME`, a folder, or none; repeats (default: the built-in one that fits)")
	flags.BoolVar(&f.AllowRemoteRefs, "allow-remote-refs", false, "let a $ref in the contract reach another origin")
}

func (f *targetFlags) add(cmd *cobra.Command) {
	f.addSources(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.Target, "target", "", "the `URL` of a running service")
	flags.StringVar(&f.Image, "image", "", "start the service from this Docker `IMAGE`")
	flags.StringVar(&f.Mock, "mock", "", "use the suite's mock: in this `process`, or in a container")
	flags.BoolVar(&f.NoMock, "no-mock", false, "exit 2 if the target would be a built-in mock")
	flags.StringVar(&f.MockOptions.Profile, "mock-profile", "", "the mock's `PROFILE`: full or minimal")
	flags.StringArrayVar(&f.MockOptions.Faults, "mock-fault", nil, "make the mock break the rule with this fault's `NAME`; repeats")
	flags.Uint64Var(&f.MockOptions.Seed, "mock-seed", 0, "make the mock take other legal choices")
	flags.IntVar(&f.MockOptions.Replicas, "mock-replicas", 1, "run the mock as `N` replicas behind a round-robin proxy")
	flags.StringArrayVarP(&f.Headers, "header", "H", nil, "send `'Name: value'` with each request; repeats")
	flags.Uint64Var(&f.Seed, "seed", 1, "repeats generated data and choices")
	flags.StringVar(&f.out, "out", "conform-report", "the `DIR` for the reports")
	addTitle(cmd, &f.title)
	addCommit(cmd, &f.commit)
}

// load reads the config, the contract and the suites. The last run's reports go first, so that none outlives a failure
// here. others are the files that the command's own flags name.
func (f *targetFlags) load(cmd *cobra.Command, others ...string) (*harness.Harness, error) {
	named := slices.Concat(others, f.Suites, []string{f.Spec, f.Config})
	if f.out != "" {
		if err := cmp.Or(reports.Clear(f.out, among(named)), checkOut(f.out, named), checkWritable(f.out)); err != nil {
			return nil, err
		}
	}
	f.Out = f.out
	h, err := f.read(cmd)
	if err != nil {
		return nil, err
	}
	return h, checkOut(f.out, h.Inputs())
}

// read is load for a command that writes no report.
func (f *targetFlags) read(cmd *cobra.Command) (*harness.Harness, error) {
	for _, name := range []string{"target", "image", "mock", "spec", "config", "out"} {
		if flag := cmd.Flag(name); flag != nil && flag.Changed && flag.Value.String() == "" {
			return nil, errors.New("--" + name + " is empty; if it comes from a variable, set that")
		}
	}
	f.Terminal = func(text string) { say(cmd, text) }
	h, err := harness.Load(cmd.Context(), f.Options)
	if err != nil {
		return nil, err
	}
	f.loaded = h
	if !h.Mocked() && slices.ContainsFunc([]string{"mock-profile", "mock-fault", "mock-seed", "mock-replicas", "mock-time-scale"}, cmd.Flags().Changed) {
		return nil, errors.New("the --mock-* flags are for the built-in mock, and the target is another; add --mock process, or drop them")
	}
	return h, nil
}

// conclude writes the reports, and returns the verdict as an exit status.
func (f *targetFlags) conclude(cmd *cobra.Command, run results.Run) error {
	run.Version, run.Title, run.Commit = version(), f.title, f.commit
	file := results.Alone(run)
	if !f.json {
		return publish(cmd, f.out, file)
	}
	err := errors.Join(json.NewEncoder(cmd.OutOrStdout()).Encode(file), reports.Write(f.out, file))
	return cmp.Or(err, error(exitStatus(file.Verdict.ExitStatus())))
}

func isTerminal(stream any) bool {
	if wrapped, ok := stream.(*output); ok {
		stream = wrapped.to
	}
	file, isFile := stream.(*os.File)
	return isFile && term.IsTerminal(int(file.Fd()))
}

// commandLine rebuilds the command as a shell takes it, with no secret and without the named flags.
func commandLine(cmd *cobra.Command, args []string, secrets *secret.Keeper, without ...string) string {
	words := []string{cmd.CommandPath()}
	for _, arg := range args {
		words = append(words, escape.ShellWord(arg))
	}
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		values := []string{flag.Value.String()}
		if list, repeats := flag.Value.(pflag.SliceValue); repeats {
			values = list.GetSlice()
		}
		for _, value := range values {
			switch {
			case slices.Contains(without, flag.Name):
			case flag.Name == "header":
				name, content, _ := strings.Cut(value, ":")
				words = append(words, "--header", escape.ShellWord(name+": "+secrets.MaskHeader(name, secrets.Mask(strings.TrimSpace(content)))))
			case flag.Value.Type() != "bool":
				words = append(words, "--"+flag.Name, escape.ShellWord(secrets.Mask(value)))
			case value == "true":
				words = append(words, "--"+flag.Name)
			}
		}
	})
	return strings.Join(words, " ")
}

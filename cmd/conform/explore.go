package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/conform/conform/internal/app/harness"
	"github.com/conform/conform/internal/checks/explore"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/text/escape"
)

// replayFile is where the first failure's script goes, beside the reports. The others are numbered from 2.
const replayFile = "replay.json"

type exploreFlags struct {
	runFlags
	search harness.Search
	replay string
}

func exploreCommand() *cobra.Command {
	f := &exploreFlags{}
	cmd := &cobra.Command{
		Use:   "explore",
		Short: "Search for faults that no listed check looks for",
		Long: `Search for faults that no listed check looks for. Several actors make seeded random calls on a few shared things,
in turn and at once, and collections are grown large. Each distinct failure is shrunk to a short story, and saved for --replay.`,
		Example: `  conform explore
  conform explore --target http://127.0.0.1:8080 --duration 5m --chaos
  conform explore --spec openapi.yaml --target http://127.0.0.1:8080 --writes
  conform explore --target http://127.0.0.1:8080 --replay conform-report/replay.json`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	f.add(cmd)
	flags := cmd.Flags()
	flags.DurationVar(&f.search.Duration, "duration", 30*time.Second, "how long to search; clean-up comes after it")
	flags.BoolVar(&f.Chaos, "chaos", false, "also lose replies, cut streams and delay calls, and restart the target by hooks.restart, or itself if it started it")
	flags.BoolVar(&f.search.FailFast, "fail-fast", false, "stop at the first failure")
	flags.StringVar(&f.baseline, "baseline", "", "put up with the failures in this `FILE`")
	flags.BoolVar(&f.update, "update-baseline", false, "add this search's failures to the baseline (default conform-baseline.json)")
	flags.StringVar(&f.replay, "replay", "", "play the script in this `FILE` again, in place of a search")
	flags.StringArrayVar(&f.selection.Only, "only", nil, "only the models and volume tests whose id fits this `GLOB`; repeats")
	flags.StringArrayVar(&f.selection.Skip, "skip", nil, "not those whose id fits this `GLOB`; repeats")
	flags.BoolVar(&f.selection.Writes, "writes", false, "with --spec, also create, change and delete; a built-in suite always does")
	return cmd
}

func (f *exploreFlags) run(cmd *cobra.Command) error {
	ctx := cmd.Context()
	h, err := f.open(cmd)
	if err != nil {
		return err
	}
	session, err := h.Start(ctx)
	if err != nil {
		return err
	}
	session.Env.Scripts = true
	f.announce(cmd, session)
	run, replays, err := session.Explore(ctx, f.search)
	if err != nil {
		return errors.Join(err, session.Close(context.WithoutCancel(ctx)))
	}
	session.Finish(ctx, &run)
	run.Repeat = commandLine(cmd, nil, h.Secrets, "update-baseline")
	saved := 0
	for i, c := range run.Checks {
		if c.Outcome == results.Fail {
			run.Checks[i].Again = run.Repeat
		}
		if replays[i] == nil || f.replay != "" {
			continue
		}
		saved++
		path := filepath.Join(f.out, replayFile)
		if saved > 1 {
			path = filepath.Join(f.out, fmt.Sprintf("replay-%d.json", saved))
		}
		if err := replays[i].Write(path); err != nil {
			run.Doubts = append(run.Doubts, "the replay could not be saved: "+err.Error())
		}
		run.Checks[i].Again = commandLine(cmd, nil, h.Secrets, "only", "skip", "baseline", "update-baseline") + " --replay " + escape.ShellWord(path)
	}
	// A search that does not meet a known failure shows nothing about it, so no entry is replaced or demanded.
	run.Partial = run.Partial || f.baseline != ""
	if err := f.applyBaseline(&run, func(string) bool { return false }); err != nil {
		run.Doubts = append(run.Doubts, err.Error())
	}
	return f.conclude(cmd, run)
}

// open reads all that a search needs, and sends nothing.
func (f *exploreFlags) open(cmd *cobra.Command) (*harness.Harness, error) {
	h, err := f.load(cmd, f.replay, f.baseline)
	if err != nil {
		return nil, err
	}
	if err := f.checkGate(); err != nil {
		return nil, err
	}
	if f.search.Duration <= 0 || f.search.Duration > longestTest {
		return nil, errors.New("--duration takes a time above zero and up to 30 days, such as 30s")
	}
	spec := h.Exploration(f.selection)
	if len(spec.Models) == 0 {
		return nil, fmt.Errorf("%s has no read that takes input, and nothing that may be made; pass --writes, and see the resources in `conform list`", h.Contract.Source)
	}
	f.search.Chaos, f.search.Selection = f.Chaos, f.selection
	if ids := spec.IDs(); !slices.ContainsFunc(ids, f.selection.Filter()) {
		return nil, fmt.Errorf("--only and --skip leave nothing to explore; there are %s", strings.Join(ids, ", "))
	}
	if cmd.Flags().Changed("replay") {
		f.search.Replay, err = explore.ReadReplay(f.replay)
	}
	return h, err
}

// announce says what the search may cost, before it starts.
func (f *exploreFlags) announce(cmd *cobra.Command, session *harness.Session) {
	if f.replay != "" {
		say(cmd, fmt.Sprintf("Replaying %s against %s.", f.replay, session.Label))
		return
	}
	const makesThings = "It makes things as fast as the target takes them, and deletes those that the contract lets it."
	if session.Driver == nil && session.BuiltIn == nil {
		what := "It only reads; pass --writes to let it make things of its own."
		if f.selection.Writes {
			what = makesThings
		}
		say(cmd, fmt.Sprintf("Exploring %s for %s. %s", session.Label, f.search.Duration, what))
		return
	}
	say(cmd, fmt.Sprintf("Exploring %s for %s. It starts runs as fast as the target ends them, thousands on a quick one, %s.",
		session.Label, f.search.Duration, budgetWords(session.Harness)))
	if session.BuiltIn == nil && f.selection.Writes {
		say(cmd, makesThings)
	}
	if f.Chaos && session.Config.Hooks[check.RestartHook] != nil {
		say(cmd, "The target will be restarted in the last third of that time.")
	} else if f.Chaos {
		say(cmd, "The target will not be restarted: that needs hooks.restart or target.start in conform.yaml, or --image.")
	}
}

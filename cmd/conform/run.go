package main

import (
	"cmp"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/conform/conform/internal/app/builtin"
	"github.com/conform/conform/internal/app/harness"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/outcome/baseline"
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/text/escape"
	"github.com/conform/conform/reports"
)

type runFlags struct {
	targetFlags
	selection      harness.Selection
	strict, update bool
	failOnDrift    bool
	baseline       string
	maxRate        int
	maxRuns        int
	planOnly, keep bool
	repeat         int
	maxTime        time.Duration
}

func runCommand() *cobra.Command {
	f := &runFlags{}
	f.MockOptions.TimeScale = builtin.QuickClock
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Check a service against its contract",
		Example: `  conform run
  conform run --mock container
  CONFORM_TOKEN=... conform run --target http://127.0.0.1:8080 --only 'stream.*'
  conform run --spec openapi.yaml --target http://127.0.0.1:8080 --writes`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	f.add(cmd)
	addSelection(cmd, &f.selection)
	flags := cmd.Flags()
	flags.IntVar(&f.maxRate, "max-rate", 0, "send at most `N` requests a second (default: budget.requests_per_second, or no cap)")
	flags.IntVar(&f.maxRuns, "max-runs", 0, "only the checks that catch the most in about `N` runs; the rest are skipped")
	flags.DurationVar(&f.maxTime, "max-time", 0, "find the most in this `TIME`, such as 90s; checks that have not finished by then are undecided")
	flags.BoolVar(&f.planOnly, "plan", false, "say what would run and how many runs it would start, and send nothing")
	flags.BoolVar(&f.Chaos, "chaos", false, "let the durable.* checks kill and start a program or a container that conform started")
	flags.IntVar(&f.repeat, "repeat", 0, "run each check `N` times, and say how often it failed")
	flags.BoolVar(&f.keep, "keep", false, "leave what failing checks made on the target, until conform cleanup")
	f.addGate(cmd)
	return cmd
}

// addGate adds the flags that say what fails a run beside its checks, and what does not.
func (f *runFlags) addGate(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&f.strict, "strict", false, "fail on warnings")
	flags.StringVar(&f.baseline, "baseline", "", "put up with the failures in this `FILE`, and fail on coverage that it has and the run lost")
	flags.BoolVar(&f.update, "update-baseline", false, "write this run to the baseline (default conform-baseline.json)")
	flags.BoolVar(&f.failOnDrift, "fail-on-drift", false, "with --baseline: fail on drift that it does not list, such as a new undocumented field")
}

func addSelection(cmd *cobra.Command, selection *harness.Selection) {
	flags := cmd.Flags()
	flags.StringArrayVar(&selection.Only, "only", nil, "only the checks whose id fits this `GLOB`, or those of a /path or a tag:NAME; repeats")
	flags.StringArrayVar(&selection.Skip, "skip", nil, "not the checks whose id fits this `GLOB`, or those of a /path or a tag:NAME; repeats")
	flags.BoolVar(&selection.Slow, "slow", false, "also the checks that take a minute, or move much data")
	flags.BoolVar(&selection.Writes, "writes", false, "let generated checks create, change and delete")
}

func (f *runFlags) run(cmd *cobra.Command) error {
	ctx := cmd.Context()
	if f.planOnly {
		return f.showPlan(cmd)
	}
	f.Observe = true
	h, err := f.load(cmd, f.baseline)
	if err != nil {
		return err
	}
	if f.maxRate < 0 {
		return errors.New("--max-rate takes a number of requests a second, such as 100")
	}
	h.Config.Budget.RequestsPerSecond = cmp.Or(f.maxRate, h.Config.Budget.RequestsPerSecond)
	checks, bill, err := f.plan(cmd, h)
	if err != nil {
		return err
	}
	if err := f.checkGate(); err != nil {
		return err
	}
	session, err := h.Start(ctx)
	if err != nil {
		return err
	}
	session.Env.Scripts, session.Env.Keep = true, f.keep && session.Env.Journal != nil
	if f.keep && !session.Env.Keep {
		say(cmd, "This target ends with the command, so --keep keeps nothing; start it yourself, and pass --target.")
	}
	if bill.Runs > 0 && !h.Mocked() {
		say(cmd, costLine(checks, bill))
	}
	again := commandLine(cmd, nil, h.Secrets, "only", "skip", "max-runs", "max-time", "baseline", "update-baseline", "fail-on-drift", "out", "title", "commit", "keep")
	partial := f.selection.Partial() || len(bill.Left) > 0
	progress, finish := showProgress(cmd, len(checks), session.Env.Budget.Started, time.NewTicker(progressEvery).C)
	run, noContact := session.Run(ctx, check.Plan{
		Checks: checks, Partial: partial, Progress: progress, Repeat: f.repeat, MaxTime: f.maxTime,
		Again: func(ids ...string) string {
			line := again
			for _, id := range ids {
				line += " --only " + escape.ShellWord(id)
			}
			return line
		},
	})
	finish()
	session.Finish(ctx, &run)
	run.Strict, run.Repeat = f.strict, commandLine(cmd, nil, h.Secrets, "update-baseline")
	if bill.Warned != "" {
		run.Notices = append(run.Notices, results.Note{ID: "config/budget", Reason: bill.Warned})
	}
	if noContact != nil {
		run.Version, run.Title = version(), f.title
		return errors.Join(noContact, reports.Write(f.out, results.Sum(undecided(run, noContact))))
	}
	selected := h.Selected(f.selection)
	if err := f.applyBaseline(&run, func(id string) bool { return selected(id) && !bill.Left[id] }); err != nil {
		run.Doubts = append(run.Doubts, err.Error())
	}
	return f.conclude(cmd, run)
}

// checkGate finds what is wrong with the baseline's flags and file.
func (f *runFlags) checkGate() error {
	if f.update && f.baseline == "" {
		f.baseline = "conform-baseline.json"
	} else if f.baseline != "" && !f.update {
		if _, err := baseline.Read(f.baseline); err != nil { // before any traffic
			return err
		}
	}
	if f.failOnDrift && f.baseline == "" {
		return errors.New("--fail-on-drift needs --baseline, which lists the drift to put up with; record one with --update-baseline")
	}
	return nil
}

// undecided takes back what the checks said of a target that never let them in.
func undecided(run results.Run, cause error) results.Run {
	for i, c := range run.Checks {
		if c.Outcome != results.Skip {
			run.Checks[i].Outcome, run.Checks[i].Reason = results.Error, cause.Error()
		}
	}
	run.Doubts, run.Strict = append(run.Doubts, cause.Error()), false
	return run
}

func (f *runFlags) applyBaseline(run *results.Run, selected func(id string) bool) error {
	if f.baseline == "" {
		return nil
	}
	if f.update {
		if err := baseline.Update(f.baseline, run, selected, run.Partial); err != nil {
			return err
		}
	}
	known, err := baseline.Read(f.baseline)
	if err != nil {
		return err
	}
	known.Apply(run, selected, run.Partial)
	if f.failOnDrift {
		known.FailOnDrift(run)
	}
	return nil
}

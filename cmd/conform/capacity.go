package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/conform/conform/internal/app/harness"
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/outcome/slo"
	"github.com/conform/conform/load"
	"github.com/conform/conform/reports"
)

type capacityFlags struct {
	pacedFlags
	by               string
	from, upTo       float64
	firstConcurrency int
}

func capacityCommand() *cobra.Command {
	f := &capacityFlags{}
	cmd := &cobra.Command{
		Use:   "capacity NAME --slo THRESHOLD",
		Short: "Find the highest rate, or the most at once, that holds the thresholds",
		Long: `Find the highest rate, or the most iterations at once, at which an operation or a scenario holds the thresholds
and every rule, and say what gives way above it.
The load doubles until a step fails, the gap is halved down to 5%, and the answer is confirmed with a longer step.`,
		Example: `  conform capacity mixed --slo 'p99<250ms' --max-rate 200
  conform capacity live-runs --by concurrency --slo 'first text.p99<500ms' --slo 'event lag.p90<100ms'
  conform capacity runsCreate --target http://127.0.0.1:8080 --slo 'p95<90s' --slo 'runsCreate.p99<300ms'`,
		Args: needArgs(1, 1, "the name of one operation or scenario"),
		RunE: f.run,
	}
	f.add(cmd, 4*time.Second, "the least that a step lasts; it is raised for slow iterations")
	flags := cmd.Flags()
	flags.StringVar(&f.by, "by", "rate", "`WHAT` to search for: rate, or concurrency, which goes up to --max-in-flight")
	flags.IntVar(&f.firstConcurrency, "start-concurrency", 0, "with --by concurrency, begin with `N` at once (default 10)")
	flags.Float64Var(&f.from, "start-rate", 0, "the first `RATE` to try (default 10, or less for slow iterations)")
	flags.Float64Var(&f.upTo, "max-rate", 1_000_000, "the highest `RATE` to try")
	return cmd
}

func (f *capacityFlags) run(cmd *cobra.Command, args []string) error {
	ctx := cmd.Context()
	h, job, err := f.open(cmd, args[0])
	if err != nil {
		return err
	}
	if err := f.check(cmd, job); err != nil {
		return err
	}
	plan := results.Plan{Duration: f.duration.Seconds(), WarmUp: f.warmUp.Seconds(), SLO: f.slo}
	if plan.MaxInFlight, err = f.inFlight(cmd, h, job, 1, true); err != nil {
		return err
	}
	if plan.Think, err = f.thinkTime(job, !f.byConcurrency()); err != nil {
		return err
	}
	served, err := f.serveMetrics(cmd, job)
	if err != nil {
		return err
	}
	defer served.Close()
	session, err := f.start(ctx, h)
	if err != nil {
		return err
	}
	test, err := session.Test(ctx, job, plan, f.spread)
	if err != nil {
		return errors.Join(err, session.Close(context.WithoutCancel(ctx)))
	}
	say(cmd, fmt.Sprintf("Searching for the capacity of %s, against %s.", job.ID, session.Label))
	if job.Demand.Runs > 0 {
		say(cmd, fmt.Sprintf("Each iteration starts %s, %s.", aboutRuns(job.Demand.Runs), budgetWords(h)))
	}
	cautions(cmd, session, job)
	test.Metrics = served
	if f.byConcurrency() {
		f.from, f.upTo = float64(f.firstConcurrency), float64(test.Plan.MaxInFlight)
	}
	found := load.Search{
		Test: test, ByConcurrency: f.byConcurrency(), From: f.from, UpTo: f.upTo, Drain: session.Env.RunTime(),
		Afford:   func(iterations int64) error { return afford(h, job, iterations, session.Env.Budget.Started()) },
		Announce: func(cost load.Cost) { say(cmd, f.costLine(h, job, cost)) },
		Progress: func(level results.Level, left load.TimeLeft) { say(cmd, reports.LevelLine(level)+timeLeft(left)) },
	}.Run(ctx)
	run := session.RecordLoad(ctx, "capacity", job, found.Report)
	run.Capacity, run.Faults, run.Doubts = found.Capacity, found.Faults, found.Doubts
	return f.finish(cmd, args, session, run)
}

func (f *capacityFlags) byConcurrency() bool { return strings.EqualFold(f.by, results.ByConcurrency) }

func timeLeft(left load.TimeLeft) string {
	switch {
	case left.Duration == 0:
		return ""
	case left.AtLeast:
		return fmt.Sprintf("  (at least %s left)", left.Duration)
	}
	return fmt.Sprintf("  (about %s left)", left.Duration)
}

func (f *capacityFlags) costLine(h *harness.Harness, job *harness.Job, cost load.Cost) string {
	if cost.Iterations == 0 {
		return "One iteration is timed first, to learn how long a step must be."
	}
	bound := "--max-rate"
	if f.byConcurrency() {
		bound = "--max-in-flight"
	}
	runs := "no runs"
	if n, budget := job.Runs(cost.Iterations), int64(h.Config.Budget.Runs); budget > 0 && n > budget {
		runs = fmt.Sprintf("%d runs, but that it stops at the %d of budget.runs", n, budget)
	} else if n > 0 {
		runs = fmt.Sprintf("%d runs", n)
	}
	return fmt.Sprintf("With steps of %gs, up to %s %.10g, the whole search may take about %s of load and %d iterations, which start %s. "+
		"It costs less in proportion if the target gives way sooner.",
		cost.StepSeconds, bound, f.upTo, time.Duration(cost.Seconds*float64(time.Second)).Round(time.Second), cost.Iterations, runs)
}

func (f *capacityFlags) check(cmd *cobra.Command, job *harness.Job) error {
	if err := checkDuration(f.duration); err != nil {
		return err
	}
	switch given := cmd.Flags().Changed; {
	case !f.byConcurrency() && !strings.EqualFold(f.by, "rate"):
		return fmt.Errorf("--by takes rate or concurrency; not %.40q", f.by)
	case f.byConcurrency() && (given("start-rate") || given("max-rate")):
		return errors.New("a search by concurrency sets no rate; bound it with --start-concurrency and --max-in-flight")
	case given("start-concurrency") && (!f.byConcurrency() || f.firstConcurrency < 1):
		return errors.New("--start-concurrency takes a number from 1, and goes with --by concurrency")
	case len(f.thresholds) == 0:
		return errors.New("capacity needs a threshold to search by, such as --slo 'p99<250ms'")
	case slices.ContainsFunc(f.thresholds, func(t slo.Threshold) bool { return t.Metric == slo.Rate }):
		return errors.New("the rate changes with each step of a search, so capacity takes no threshold on it; to hold one rate, use conform load")
	case !isRate(f.upTo), given("start-rate") && (!isRate(f.from) || f.from > f.upTo):
		return fmt.Errorf("--start-rate and --max-rate take iterations a second from %g to %d, the first no higher than the second", lowestRate, highestRate)
	case job.Demand.Holds:
		return fmt.Errorf("%s holds its streams, so it has no rate to find; use conform load with --max-in-flight", job.ID)
	}
	return nil
}

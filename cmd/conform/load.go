package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/conform/conform/internal/app/harness"
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/load"
)

type loadFlags struct {
	pacedFlags
	rate, shard, startAt, raw string
	iterations                int64
	stopEarly                 bool
}

func loadCommand() *cobra.Command {
	f := &loadFlags{}
	cmd := &cobra.Command{
		Use:   "load NAME --rate N --duration D",
		Short: "Repeat an operation or a scenario at a rate, and check every answer",
		Long: `Repeat an operation or a scenario at a rate, and check every answer.
NAME is an operationId, or a scenario of the suite: sse-resume, idempotent-submit, races, open-streams, mixed or live-runs.
Latency counts from when an iteration was due. One broken rule fails the test.`,
		Example: `  conform load sse-resume --rate 20 --duration 10s
  conform load mixed --target http://127.0.0.1:8080 --rate 10..200 --duration 5m --slo 'p99<250ms' --slo 'error_rate<1%'
  conform load capabilities --rate 10:1m,10..500:5s,500:30s,10:1m --connections 32 --metrics 9464
  conform load runsCreate --rate 600 --duration 1m --shard 0/3 --start-at 2030-01-02T15:04:05Z`,
		Args: needArgs(1, 1, "the name of one operation or scenario"),
		RunE: f.run,
	}
	f.add(cmd, 0, "how long iterations are started for, such as 30s")
	flags := cmd.Flags()
	flags.StringVar(&f.rate, "rate", "", "iterations a second, of all shards together: `N`, ramps such as 10..50..10, stages such as 10:1m,500:10s, or max")
	flags.Int64Var(&f.iterations, "iterations", 0, "end after `N` iterations, of all shards together; --rate and --duration may then be left out")
	flags.BoolVar(&f.stopEarly, "stop-early", false, "start no more iterations once a threshold cannot hold")
	flags.StringVar(&f.shard, "shard", "", "take share `I/N` of the rate, counting from 0; conform report merges the shards")
	flags.StringVar(&f.startAt, "start-at", "", "wait until this `TIME`: RFC 3339, or seconds since 1970")
	flags.StringVar(&f.raw, "raw", "", "write each iteration to this `FILE`, for vegeta report and vegeta plot")
	return cmd
}

func (f *loadFlags) run(cmd *cobra.Command, args []string) (err error) {
	ctx := cmd.Context()
	if shard, err := parseShard(f.shard); err == nil { // plan refuses any other
		f.Sharded = shard.Count > 1
	}
	h, job, err := f.open(cmd, args[0])
	if err != nil {
		return err
	}
	if err := checkRaw(f.raw, f.out, h.Inputs()); err != nil {
		return err
	}
	test, err := f.plan(cmd, h, job)
	if err != nil {
		return err
	}
	served, err := f.serveMetrics(cmd, job)
	if err != nil {
		return err
	}
	defer served.Close()
	if f.raw != "" {
		raw, failed := os.Create(f.raw)
		if failed != nil {
			return fmt.Errorf("--raw: %w", failed)
		}
		defer func() {
			if failed := raw.Close(); failed != nil {
				err = fmt.Errorf("--raw: %w", failed)
			}
		}()
		test.Raw = raw
	}
	session, err := f.start(ctx, h)
	if err != nil {
		return err
	}
	ready, err := session.Test(ctx, job, test.Plan, f.spread)
	if err = errors.Join(err, tooLate(test.Plan.StartAt)); err != nil {
		return errors.Join(err, session.Close(context.WithoutCancel(ctx)))
	}
	announce(cmd, session, job, test)
	progress, finish := showSeconds(cmd)
	ready.Shard, ready.Raw, ready.Metrics, ready.Progress = test.Shard, test.Raw, served, progress
	ready.StopEarly = f.stopEarly
	report, rawErr := ready.Run(ctx)
	finish()
	run := session.RecordLoad(ctx, "load", job, report)
	if rawErr != nil {
		run.Doubts = append(run.Doubts, "the --raw file is not whole: "+rawErr.Error())
	}
	return f.finish(cmd, args, session, run)
}

// plan reads the flags into a test that lacks only its workload, and holds it to the budget.
func (f *loadFlags) plan(cmd *cobra.Command, h *harness.Harness, job *harness.Job) (test load.Test, err error) {
	plan, err := f.pace(cmd)
	if err = cmp.Or(err, f.checkEnd(job)); err != nil {
		return test, err
	}
	plan.Name, plan.SLO, plan.WarmUp = job.ID, f.slo, f.warmUp.Seconds()
	if plan.Think, err = f.thinkTime(job, plan.Paced()); err != nil {
		return test, err
	}
	if plan.StartAt, err = parseStart(f.startAt, time.Now()); err != nil {
		return test, err
	}
	shards := 1
	if cmd.Flags().Changed("shard") {
		if test.Shard, err = parseShard(f.shard); err != nil {
			return test, err
		}
		shards = test.Shard.Count
	}
	if plan.MaxInFlight, err = f.inFlight(cmd, h, job, shards, plan.Paced()); err != nil {
		return test, err
	}
	test.Plan, test.Holds = plan, job.Demand.Holds
	if iterations, known := test.Iterations(); known {
		err = afford(h, job, iterations, 0)
	}
	return test, err
}

// pace reads --rate, --duration and --iterations.
func (f *loadFlags) pace(cmd *cobra.Command) (plan results.Plan, err error) {
	const mostIterations = 1_000_000_000_000
	switch rate := cmp.Or(f.rate, "max"); {
	case !cmd.Flags().Changed("iterations"):
		return parsePace(f.rate, f.duration)
	case f.iterations < 1 || f.iterations > mostIterations:
		return plan, fmt.Errorf("--iterations takes a number from 1 to %d", mostIterations)
	case cmd.Flags().Changed("duration") || strings.Contains(rate, ":") || strings.Contains(rate, ".."):
		plan, err = parsePace(rate, f.duration)
	default:
		plan, err = parsePace(rate, longestTest)
		plan.Duration = 0
	}
	plan.Count = f.iterations
	return plan, err
}

// checkEnd refuses a warm-up or a way to end that the test cannot have.
func (f *loadFlags) checkEnd(job *harness.Job) error {
	switch {
	case job.Demand.Holds && (f.warmUp > 0 || f.iterations > 0 || f.stopEarly):
		return fmt.Errorf("%s holds its streams for all of --duration, so it takes no --warm-up, --iterations or --stop-early", job.ID)
	case f.stopEarly && len(f.slo) == 0:
		return errors.New("--stop-early needs a threshold, such as --slo 'p99<250ms'")
	case f.stopEarly && f.Sharded:
		return errors.New("thresholds are judged on all shards together, so one shard cannot --stop-early")
	}
	return nil
}

// tooLate refuses to join a test that has begun: the iterations missed would look like a slow target.
func tooLate(start time.Time) error {
	if late := time.Since(start); !start.IsZero() && late > time.Second {
		return fmt.Errorf("--start-at was %s ago; choose a time that leaves every shard time to start", late.Round(time.Second))
	}
	return nil
}

// announce says what is about to happen, before any of it does.
func announce(cmd *cobra.Command, session *harness.Session, job *harness.Job, test load.Test) {
	line := fmt.Sprintf("%s at %s for %s, against %s", job.ID, test.Plan.Pace(), test.Plan.Length(), session.Label)
	if test.Shard != nil {
		line += ", as shard " + test.Shard.String()
	}
	switch iterations, known := test.Iterations(); {
	case known && job.Runs(iterations) > 0:
		line += fmt.Sprintf(": %d iterations, which start about %d runs", iterations, job.Runs(iterations))
	case known:
		line += fmt.Sprintf(": %d iterations, which start no runs", iterations)
	case job.Demand.Runs > 0:
		line += fmt.Sprintf(": each iteration starts %s, %s", aboutRuns(job.Demand.Runs), budgetWords(session.Harness))
	}
	say(cmd, line)
	cautions(cmd, session, job)
	if session.Model.Server != nil && session.Model.URL == "" {
		say(cmd, "A shard does not serve the model; run conform model for all of them.")
	}
	if wait := time.Until(test.Plan.StartAt); wait > 0 {
		say(cmd, fmt.Sprintf("Waiting %s for the start time.", wait.Round(time.Second)))
	}
}

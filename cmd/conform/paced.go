package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/conform/conform/internal/app/harness"
	"github.com/conform/conform/internal/outcome/baseline"
	"github.com/conform/conform/internal/outcome/metrics"
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/outcome/slo"
	"github.com/conform/conform/internal/text/escape"
	"github.com/conform/conform/internal/wire/client"
	"github.com/conform/conform/internal/wire/listen"
	"github.com/conform/conform/load"
	"github.com/conform/conform/reports"
)

// The default of --max-in-flight: high at a set rate, so that the model stays open, and low at the highest rate,
// where every place is always taken.
const (
	pacedInFlight   = 10_000
	unpacedInFlight = 64
	mostInFlight    = 1_000_000
)

// mostConnections is about the number of local ports.
const mostConnections = 60_000

const longestTest = load.Longest

// pacedFlags are those that load and capacity share.
type pacedFlags struct {
	targetFlags
	duration, warmUp time.Duration
	maxInFlight      int
	slo              []string
	thresholds       []slo.Threshold

	think, protocol, metrics string
	spread                   client.Spread
	baseline                 string
	known                    *baseline.Baseline
}

func (f *pacedFlags) add(cmd *cobra.Command, duration time.Duration, durationUsage string) {
	f.targetFlags.add(cmd)
	flags := cmd.Flags()
	flags.DurationVar(&f.duration, "duration", duration, durationUsage)
	flags.DurationVar(&f.warmUp, "warm-up", 0, "send load for this long first, and count only the rules that it breaks")
	flags.StringVar(&f.TargetMetrics, "target-metrics", "", "read the target's CPU and memory from the Prometheus metrics at this `URL` or path")
	flags.IntVar(&f.maxInFlight, "max-in-flight", 0, fmt.Sprintf("at most `N` iterations at once (default %d, or %d with --rate max)", pacedInFlight, unpacedInFlight))
	flags.StringArrayVar(&f.slo, "slo", nil, "a `THRESHOLD` such as 'p99<250ms', 'error_rate<1%', 'rate>=190' or 'STEP.p99<50ms'; repeats")
	flags.StringVar(&f.think, "think", "", "a user's pause between steps, and with --rate max between iterations: a `TIME` or a range such as 1s..5s")
	flags.IntVar(&f.spread.Connections, "connections", 0, fmt.Sprintf("spread the requests over `N` connections (default %d, and more while all are busy)", client.DefaultSpread))
	flags.StringVar(&f.protocol, "protocol", "", "the `VERSION` of HTTP: 1.1 or 2 (default: 2 where TLS offers it)")
	flags.StringVar(&f.metrics, "metrics", "", "serve Prometheus metrics at this `[HOST:]PORT`, on loopback unless it names a host")
	flags.StringVar(&f.baseline, "baseline", "", "put up with the departures from the contract that conform run recorded in this `FILE`")
	flags.BoolVar(&f.LoadWrites, "writes", false, "make the things that the operation needs, and remove them and what it makes")
	flags.BoolVar(&f.json, "json", false, "print results.json as one line, in place of the report")
}

// open reads all that a test needs, and sends nothing.
func (f *pacedFlags) open(cmd *cobra.Command, name string) (*harness.Harness, *harness.Job, error) {
	h, err := f.load(cmd, f.baseline)
	if err != nil {
		return nil, nil, err
	}
	if err := f.readSpread(cmd); err != nil {
		return nil, nil, err
	}
	if cmd.Flags().Changed("max-in-flight") && (f.maxInFlight < 1 || f.maxInFlight > mostInFlight) {
		return nil, nil, fmt.Errorf("--max-in-flight takes a number from 1 to %d", mostInFlight)
	}
	if f.baseline != "" {
		if f.known, err = baseline.Read(f.baseline); err != nil {
			return nil, nil, fmt.Errorf("%w (a flag of conform run)", err)
		}
	}
	if f.warmUp < 0 || f.warmUp > longestWait {
		return nil, nil, errors.New("--warm-up takes a time of up to a day, such as 10s")
	}
	if f.thresholds, err = slo.ParseAll(f.slo); err != nil {
		return nil, nil, fmt.Errorf("--slo: %w", err)
	}
	job, err := h.Job(name)
	if err != nil {
		return nil, nil, err
	}
	return h, job, job.CheckSteps(f.thresholds)
}

// start starts the target, or finds it.
func (f *pacedFlags) start(ctx context.Context, h *harness.Harness) (*harness.Session, error) {
	session, err := h.Start(ctx)
	if err == nil && f.known != nil {
		session.Env.Known = f.known.Lists
	}
	return session, err
}

func (f *pacedFlags) readSpread(cmd *cobra.Command) error {
	if n := f.spread.Connections; cmd.Flags().Changed("connections") && (n < 1 || n > mostConnections) {
		return fmt.Errorf("--connections takes a number from 1 to %d", mostConnections)
	}
	switch strings.ToLower(f.protocol) {
	case "":
	case "1", "1.1", "h1", "http1", "http1.1", "http/1.1":
		f.spread.Protocol = client.HTTP1
	case "2", "h2", "h2c", "http2", "http/2":
		f.spread.Protocol = client.HTTP2
	default:
		return fmt.Errorf("--protocol takes 1.1 or 2; not %.40q", f.protocol)
	}
	return nil
}

// thinkTime refuses a pause that would never be made.
func (f *pacedFlags) thinkTime(job *harness.Job, paced bool) (results.Think, error) {
	think, err := parseThink(f.think)
	if think.Most > 0 && (paced || job.Demand.Holds) && !job.Demand.Thinks {
		return think, fmt.Errorf("%s has no steps to think between, and its iterations start by the clock; "+
			"for users who pause between iterations, use conform load with --rate max and --max-in-flight", job.ID)
	}
	return think, err
}

// serveMetrics gives nil unless they were asked for.
func (f *pacedFlags) serveMetrics(cmd *cobra.Command, job *harness.Job) (served *metrics.Load, err error) {
	if f.metrics != "" {
		listener, err := listen.TCP(cmd.Context(), f.metrics)
		if err != nil {
			return nil, fmt.Errorf("--metrics: %w; give a free port, such as 9464, or HOST:PORT", err)
		}
		served = metrics.Serve(listener, job.ID)
		say(cmd, "Metrics are at "+served.URL)
	}
	return served, nil
}

// inFlight is the flag or its default, within what the config leaves this shard.
func (f *pacedFlags) inFlight(cmd *cobra.Command, h *harness.Harness, job *harness.Job, shards int, paced bool) (int, error) {
	if err := h.ShareBudget(job, shards); err != nil {
		return 0, err
	}
	most := f.maxInFlight
	if most == 0 && paced {
		most = pacedInFlight
	} else if most == 0 {
		most = unpacedInFlight
	}
	if room, key := h.Room(job); room > 0 && room < most {
		say(cmd, fmt.Sprintf("At most %d iterations go at once, by %s.", room, key))
		most = room
	}
	return most, nil
}

func afford(h *harness.Harness, job *harness.Job, iterations int64, spent int) error {
	if budget, runs := h.Config.Budget.Runs, job.Runs(iterations); budget > 0 && runs > int64(budget-spent) {
		return fmt.Errorf("%d iterations of %s would start about %d runs, and budget.runs leaves %d; raise it, or ask for less",
			iterations, job.ID, runs, budget-spent)
	}
	return nil
}

func budgetWords(h *harness.Harness) string {
	if h.Config.Budget.Runs == 0 {
		return "and no budget.runs limits them"
	}
	return fmt.Sprintf("up to the %d of budget.runs", h.Config.Budget.Runs)
}

func cautions(cmd *cobra.Command, session *harness.Session, job *harness.Job) {
	if op := job.Operation; job.Leaves() {
		remedy := " without --writes"
		if session.Suite.Known[op.Name] {
			remedy = ", since --writes does not apply to an operation of a built-in suite"
		}
		say(cmd, fmt.Sprintf("%s %s may change the target, and what it makes is not removed%s.", op.Method, op.Path, remedy))
	}
	if session.Mocked() && session.Options.Mock != "container" {
		say(cmd, "The mock shares this process, so its CPU counts as the generator's.")
	}
}

func say(cmd *cobra.Command, line string) { cmd.PrintErrln(escape.Line(line)) }

// showSeconds keeps one line up to date on a terminal, and in a log writes one every five seconds.
func showSeconds(cmd *cobra.Command) (update func(results.Second, results.Counts), finish func()) {
	if !isTerminal(cmd.ErrOrStderr()) {
		return func(second results.Second, total results.Counts) {
			if second.Second == 0 || second.Second%5 == 4 {
				say(cmd, reports.LiveLine(second, total))
			}
		}, func() {}
	}
	width := 0
	return func(second results.Second, total results.Counts) {
		line := reports.LiveLine(second, total)
		width = max(width, len(line))
		cmd.PrintErrf("\r%-*s", width, line)
	}, func() { cmd.PrintErrf("\r%*s\r", width, "") }
}

// finish closes the session and gives the verdict.
func (f *pacedFlags) finish(cmd *cobra.Command, args []string, session *harness.Session, run results.Run) error {
	session.Finish(cmd.Context(), &run)
	run.Repeat = commandLine(cmd, args, session.Secrets)
	again := commandLine(cmd, args, session.Secrets, "out", "seed", "start-at", "raw", "json", "metrics")
	for i, c := range run.Checks {
		if c.Outcome == results.Fail {
			run.Checks[i].Again = fmt.Sprintf("%s --seed %d", again, run.Seed)
		}
	}
	return f.conclude(cmd, run)
}

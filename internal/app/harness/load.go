package harness

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"net/http"
	"slices"
	"strings"
	"time"

	derivedrules "github.com/conform/conform/internal/checks/derived/rules"
	"github.com/conform/conform/internal/checks/probe"
	"github.com/conform/conform/internal/config"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/engine/workload"
	"github.com/conform/conform/internal/job/rules"
	"github.com/conform/conform/internal/job/scenarios"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/outcome/slo"
	"github.com/conform/conform/internal/text/yamlfile"
	"github.com/conform/conform/internal/wire/client"
	"github.com/conform/conform/internal/wire/exchange"
	"github.com/conform/conform/load"
)

// Job is what a load test repeats: a suite's scenario, or one operation.
type Job struct {
	*check.Check
	Operation *contract.Operation // nil for a scenario

	plain workload.Operation
	steps []string
}

// loadScenarios adds those of any job API wherever there is a Driver, unless a suite has its own by that name.
func (h *Harness) loadScenarios(context.Context) error {
	driver := h.Driver
	if driver == nil && h.BuiltIn != nil {
		driver = h.BuiltIn.NewDriver(h.Config)
	}
	if driver != nil {
		h.Suite.Load = h.addJobChecks(h.Suite.Load, scenarios.All(h.Suite, driver))
		h.Suite.Timed = append(h.Suite.Timed, rules.StepEnd)
	}
	return nil
}

// Job finds a scenario or an operation by name, and makes sure that the config can serve it.
func (h *Harness) Job(name string) (*Job, error) {
	job := &Job{}
	var names, operations []string
	for _, op := range h.Contract.Operations {
		operations = append(operations, op.Name)
	}
	for _, c := range h.Suite.Load {
		if names = append(names, c.ID); c.ID == name {
			job.Check = new(*c)
		}
	}
	job.steps = slices.Concat(operations, h.Suite.Timed, []string{results.StepFirstEvent, probe.StepResume})
	if name == scenarios.LiveRunsID {
		job.steps = append(job.steps, results.StepFirstText, results.StepTimeToModel, results.StepEventLag)
	}
	if op, found := h.Contract.Operation(name); found && job.Check == nil {
		if h.Suite.Operations[op.Name].Envelope != nil {
			return nil, fmt.Errorf("%s is called through a binding, so it cannot be loaded by itself; call it from a load scenario (the suite has: %s)",
				name, cmp.Or(strings.Join(names, ", "), "none"))
		}
		options := h.generating(Selection{Writes: h.Options.LoadWrites})
		job.plain = workload.NewOperation(op, h.Suite.Operations[op.Name], derivedrules.Requests(options, op))
		if job.Check, job.Operation = job.plain.Check, op; job.Demand.Runs == 0 {
			job.steps = []string{op.Name}
		}
		if h.Options.LoadWrites {
			job.Needs.Optional = slices.Sorted(maps.Keys(h.Config.Identities))
		}
		if streams(op) {
			job.steps = append(job.steps, results.StepFirstEvent, results.StepEventGap, results.StepEvents)
		}
	}
	if job.Check == nil {
		return nil, fmt.Errorf("there is no operation or load scenario %q%s (the scenarios: %s)", name,
			yamlfile.Suggest(name, slices.Concat(names, operations)), cmp.Or(strings.Join(names, ", "), "none"))
	}
	if lack := cmp.Or(check.Lacks(job.Needs, h.Config, h.Contract), job.Skip); lack != "" {
		return nil, fmt.Errorf("cannot run %s: %s", name, lack)
	}
	if err := h.Config.Values.CheckColumns(job.Demand.Columns); err != nil {
		return nil, fmt.Errorf("%s: %w", job.Source, err)
	}
	if estimate := job.Demand.Estimate; estimate != nil {
		var err error
		if job.Demand.Runs, err = estimate(h.Config); err != nil {
			return nil, fmt.Errorf("%s: %w", job.Source, err)
		}
	}
	return job, nil
}

func streams(op *contract.Operation) bool {
	return op.Streams || slices.ContainsFunc(op.Responses, func(r *contract.Response) bool {
		return slices.ContainsFunc(r.Content, func(m *contract.Media) bool {
			return contract.IsEvents(m.Type) || contract.IsLines(m.Type) || strings.Contains(m.Type, "*")
		})
	})
}

// Leaves reports whether the job is a write by itself, with nothing to remove what it makes.
func (j *Job) Leaves() bool { return j.Operation != nil && !j.Operation.Safe() && !j.plain.Leases() }

// CheckSteps refuses a threshold on a step that the job cannot have.
func (j *Job) CheckSteps(thresholds []slo.Threshold) error {
	for _, t := range thresholds {
		if t.Step != "" && !slices.Contains(j.steps, t.Step) {
			return fmt.Errorf("threshold %q: %s has no step %q%s", t.Text, j.ID, t.Step, yamlfile.Suggest(t.Step, j.steps))
		}
		if j.Operation != nil && t.Step == results.StepEvents && j.ID != t.Step && t.Metric != slo.Rate {
			return fmt.Errorf("threshold %q: events have only a rate, as in events.rate>=100; for times, use %q or %q", t.Text, results.StepFirstEvent, results.StepEventGap)
		}
	}
	return nil
}

// Runs is about how many runs so many iterations start.
func (j *Job) Runs(iterations int64) int64 {
	return int64(math.Ceil(j.Demand.Runs*float64(iterations))) + int64(j.Demand.SharedRuns)
}

// ShareBudget leaves this generator its part of the config's budget, as one of so many shards.
func (h *Harness) ShareBudget(job *Job, shards int) error {
	budget := &h.Config.Budget
	if job.RunsAtOnce == 0 {
		return nil
	}
	if need := job.RunsAtOnce * shards; budget.ActiveRuns > 0 && budget.ActiveRuns < need {
		return fmt.Errorf("%s needs %d runs at once; raise budget.active_runs in conform.yaml", job.ID, need)
	}
	if budget.Runs > 0 && budget.Runs < shards {
		return fmt.Errorf("budget.runs leaves no run for each of %d shards; raise it in conform.yaml", shards)
	}
	budget.Runs, budget.ActiveRuns = budget.Runs/shards, budget.ActiveRuns/shards
	return nil
}

// Room is the most iterations that the config allows at once, and the key that says so. It is 0 for no limit.
func (h *Harness) Room(job *Job) (iterations int, key string) {
	if job.Operation != nil && !job.plain.Leases() {
		return 0, "" // its callers are not leased
	}
	if job.Exclusive != "" {
		return 1, "taking turns at " + job.Exclusive
	}
	if active := h.Config.Budget.ActiveRuns; active > 0 && job.RunsAtOnce > 0 {
		iterations, key = active/job.RunsAtOnce, "budget.active_runs"
	}
	for _, name := range slices.Concat([]string{"owner"}, job.Needs.Identities, job.Needs.Optional) {
		if id := h.Config.Identities[name]; id != nil && id.Pooled && (iterations == 0 || len(id.Entries) < iterations) {
			iterations, key = len(id.Entries), "the pool of identities."+name
		}
	}
	return iterations, key
}

// maxInHand is the most memory that the replies of a load test may take at once.
const maxInHand = 128 << 20

// longestStagger is the most time over which the first live runs are spread, where no warm-up says.
const longestStagger = 10 * time.Second

// Test readies the session for load, and returns the job's test at the given plan. A spread with no number of
// connections gets the default.
func (s *Session) Test(ctx context.Context, job *Job, plan results.Plan, spread client.Spread) (test load.Test, err error) {
	if err := s.Env.Roster.LogIn(ctx, slices.Concat([]string{config.Owner}, job.Needs.Identities, job.Needs.Optional)); err != nil {
		return test, s.masked(err)
	}
	if spread.Connections == 0 {
		spread.Connections, spread.Fewer = client.DefaultSpread, true
		if job.Operation != nil {
			spread.Connections = min(client.DefaultSpread, plan.MaxInFlight)
		}
	}
	spread.Queue = job.Operation != nil && job.Demand.Runs == 0 && !streams(job.Operation)
	meter, err := s.meter(ctx)
	if err != nil {
		return test, s.masked(err)
	}
	pool, err := client.NewPool(ctx, s.HTTP, s.Env.Client.Base, spread)
	if err != nil {
		return test, s.masked(err)
	}
	s.HTTP.CloseIdleConnections()
	s.HTTP = &http.Client{Transport: pool, CheckRedirect: s.HTTP.CheckRedirect}
	s.Env.Path.Cap(0)
	s.Env.Client.HTTP, s.Env.Client.Intake, s.Env.Persistent = s.HTTP, exchange.NewIntake(maxInHand), true
	plan.Name = job.ID
	test = load.Test{
		Plan: plan, Holds: job.Demand.Holds, Workload: workload.Scenario{Env: s.Env, Check: job.Check}, Pool: pool, Intake: s.Env.Client.Intake,
		Meter: meter, LongLived: job.ID == scenarios.LiveRunsID,
	}
	if test.LongLived && plan.WarmUp == 0 {
		test.Stagger = min(time.Duration(cmp.Or(plan.Duration/4, 1)*float64(time.Second)), longestStagger)
	}
	if room, key := s.Room(job); room == plan.MaxInFlight {
		test.CappedBy = key
	}
	if pool.Protocol == client.HTTP1 && !spread.Fewer && spread.Connections < plan.MaxInFlight {
		test.Plan.MaxInFlight, test.CappedBy = spread.Connections, "--connections, since HTTP/1.1 carries one request at a time"
	}
	if job.Operation != nil {
		test.Workload, err = job.plain.Workload(ctx, s.Env)
	}
	return test, err
}

// RecordLoad removes what the test's shared fixtures made, and describes the session with its report.
func (s *Session) RecordLoad(ctx context.Context, command string, job *Job, report load.Report) results.Run {
	fixtures := s.Env.Close(ctx)
	run := s.Record(command)
	run.Load, run.Checks, run.Warnings = report.Load, report.Checks, append(run.Warnings, report.Warnings...)
	if l := report.Load; l.Violations == 0 && l.Right > 0 && len(run.Checks) == 0 {
		run.Checks = []results.Check{{ID: job.ID, Rule: job.Rule, Source: job.Source, Outcome: results.Pass, Seconds: l.Seconds}}
	}
	for _, fixture := range fixtures {
		run.Warnings = append(run.Warnings, fixture.Warnings...)
		if fixture.Stop != nil {
			fixture.Check.ID += "/clean-up"
			run.Checks = append(run.Checks, fixture.Check)
		}
	}
	return run
}

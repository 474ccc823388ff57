package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/conform/conform/internal/checks/derived/setup"
	"github.com/conform/conform/internal/config"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/text/escape"
)

// maxVersion bounds a text from the target that heads every report.
const maxVersion = 100

// Run makes the planned checks. An error says why none of them could show anything; the results stand beside it.
func (s *Session) Run(ctx context.Context, plan check.Plan) (results.Run, error) {
	ctx, end := context.WithCancelCause(ctx) // a deadline would make the requests in flight look timed out
	defer end(nil)
	limit := time.AfterFunc(cmp.Or(plan.MaxTime, math.MaxInt64), func() { end(check.ErrOutOfTime) })
	checks, warnings := s.Env.Run(ctx, plan)
	limit.Stop()
	s.tellOfWaiting()
	s.sweepStrays(ctx)
	run := s.Record("run")
	run.Checks, run.Partial = checks, plan.Partial
	planned := checks[:len(plan.Checks)]
	if len(checks) > len(planned) && results.Count(planned)[results.Skip] == len(planned) {
		run.Doubts = append(run.Doubts, "nothing was checked: every check that was chosen was skipped")
	}
	unserved := s.neverSucceeded(plan.Checks, planned)
	for _, note := range unserved {
		run.NeverSucceeded = append(run.NeverSucceeded, note.Operation)
	}
	run.Warnings = slices.Concat(run.Warnings, warnings, s.byObstacle(unserved))
	run.Notices, run.Arms = s.drift(run), s.arms()
	s.hint(run.Coverage, plan, planned)
	if ctx.Err() != nil {
		run.Doubts = append(run.Doubts, check.WhyStopped(ctx)+": the checks that had not finished are undecided")
		return run, nil
	}
	return run, s.noContact()
}

// tellOfWaiting names the budget where it, and not the target, is what made the run long.
func (s *Session) tellOfWaiting() {
	if mostlyWaiting(s.Env.Budget.Waited(), time.Since(s.started), s.Config.Parallel) && s.Options.Terminal != nil {
		s.Options.Terminal(fmt.Sprintf("Checks spent most of the run waiting for budget.active_runs, which is %d; raise it if the target can run more at once.",
			s.Config.Budget.ActiveRuns))
	}
}

// mostlyWaiting takes the time that the checks waited, added up over so many at once.
func mostlyWaiting(waited, elapsed time.Duration, parallel int) bool {
	const long = 5 * time.Second
	return waited/time.Duration(parallel) > max(long, elapsed/2)
}

func (s *Session) arms() (arms []results.Arm) {
	for _, arm := range s.Validator.Arms() {
		arms = append(arms, results.Arm{Schema: arm.Schema, Name: arm.Name, Seen: arm.Seen})
	}
	return arms
}

// Record describes the session so far: its target and contract, the pairs seen, and the runs started and left.
func (s *Session) Record(command string) results.Run {
	c := s.Contract
	run := results.Run{
		Command: command, Target: s.Label, Contract: s.Secrets.Mask(c.Source), ContractTitle: c.Title, ContractVersion: c.Version,
		ContractDigest: c.Digest, Suites: s.suiteNames, Seed: s.Options.Seed, Warnings: slices.Clone(s.Warnings),
		Started: s.started.UTC().Truncate(time.Second), Seconds: time.Since(s.started).Round(time.Millisecond).Seconds(),
		RunsStarted: s.Env.Budget.Started(), Left: s.Env.Left(), Network: s.Env.Path.Summary(), Insecure: s.Config.Target.TLS.Insecure,
	}
	run.Replies, run.ServerErrors = s.Env.Client.Served()
	run.BuiltInContract = s.Options.Spec == "" && s.Config.Spec == ""
	if s.BuiltIn != nil {
		run.TargetVersion = escape.Cut(s.Secrets.Mask(s.BuiltIn.TargetVersion(s.Env.Globals)), maxVersion)
	}
	run.Promises, run.Image = s.promises(), s.launched.image
	defects := slices.Concat(c.Defects, s.Validator.Defects())
	slices.SortFunc(defects, contract.CompareDefects)
	for _, defect := range slices.Compact(defects) {
		run.Warnings = append(run.Warnings, results.Note{ID: "contract/defect", Reason: defect.Message, Source: results.Place(defect.Position)})
	}
	for _, op := range c.Operations {
		if s.Env.Client.Succeeded(op) {
			run.Succeeded = append(run.Succeeded, op.Name)
		}
		for _, response := range op.Responses {
			run.Coverage = append(run.Coverage, results.Coverage{
				Operation: op.Name, Route: op.Method + " " + op.Path, Status: response.Status,
				Lifecycle: string(op.Lifecycle), Seen: s.Env.Client.Seen(response),
			})
		}
	}
	return run
}

// noContact is the one message for a target that never answered, or never took the credentials.
func (s *Session) noContact() error {
	answered, refused := s.Env.Client.Answers()
	switch {
	case answered == 0 && s.Env.Client.Unanswered() > 0:
		return s.masked(noAnswer(s.Label, s.Env.Client.LastFailure()))
	case answered > 0 && answered == refused && !s.Config.HasCredentials(config.Owner):
		return errors.New("the target asks for credentials, and none were given; pass them with -H, or as identities.owner in conform.yaml")
	case answered > refused && 2*refused > answered:
		return fmt.Errorf("the target refused the credentials in %d of %d replies; they may have expired, so check -H, or identities in conform.yaml", refused, answered)
	case answered > 0 && answered == refused:
		return errors.New("the target refused the credentials throughout; give them with -H, or as identities.owner in conform.yaml")
	}
	return nil
}

func noAnswer(target string, cause error) error {
	return fmt.Errorf("no request to %s was answered: %w; check the URL, and target.tls for https", target, cause)
}

// neverSucceeded warns of each operation whose shape check had only refusals to judge.
func (s *Session) neverSucceeded(plan []*check.Check, checks []results.Check) []results.Note {
	var warnings []results.Note
	for i, c := range checks {
		name, isShape := strings.CutPrefix(c.ID, check.ShapeID(""))
		if op, found := s.Contract.Operation(name); isShape && found && c.Outcome != results.Skip && c.Outcome != results.Error && !s.Env.Client.Succeeded(op) && op.Lifecycle == contract.Live {
			reason := op.Name + " never succeeded, so only its refusals were checked"
			if !s.Suite.Known[op.Name] {
				reason += fmt.Sprintf("; pin values.operations.%s in conform.yaml to a request that works", op.Name)
			}
			warnings = append(warnings, results.Note{ID: c.ID, Source: plan[i].Source, Reason: reason, Operation: op.Name})
		}
	}
	return warnings
}

// byObstacle makes one warning of those whose operations all lacked the same thing.
func (s *Session) byObstacle(unserved []results.Note) (warnings []results.Note) {
	obstacleOf := setup.Obstacles(s.generating(Selection{Writes: s.learnt.Wrote()}))
	blocked, first := map[string][]string{}, map[string]int{}
	for _, note := range unserved {
		op, _ := s.Contract.Operation(note.Operation)
		obstacle := obstacleOf(op)
		if obstacle == "" || blocked[obstacle] == nil {
			first[obstacle], warnings = len(warnings), append(warnings, note)
		}
		if obstacle != "" {
			blocked[obstacle] = append(blocked[obstacle], op.Name)
			warnings[first[obstacle]].Reason = fmt.Sprintf("%s never succeeded: %s", andOthers(blocked[obstacle]), obstacle)
		}
	}
	return warnings
}

func andOthers(names []string) string {
	if len(names) <= 2 {
		return strings.Join(names, " and ")
	}
	return fmt.Sprintf("%s and %d other operations", names[0], len(names)-1)
}

// drift lists what the target does that the contract has not caught up with.
func (s *Session) drift(run results.Run) []results.Note {
	var notices []results.Note
	pointers := schemaPointers(s.Contract)
	for _, d := range s.Validator.Drift() {
		notices = append(notices, results.Note{
			ID: "drift/" + d.Operation, Reason: s.Secrets.Mask(d.Where + ": " + d.Message), Source: results.Place(d.Position),
			Drift: s.Secrets.Mask(cmp.Or(pointers[d.Position], d.Operation) + ": " + d.Message),
		})
	}
	for _, op := range s.Contract.Operations {
		shape := slices.IndexFunc(run.Checks, func(c results.Check) bool { return c.ID == check.ShapeID(op.Name) && c.Outcome == results.Pass })
		doubted := slices.ContainsFunc(run.Warnings, func(w results.Note) bool { return w.Operation == op.Name })
		failed := slices.ContainsFunc(run.Checks, func(c results.Check) bool {
			return c.Outcome == results.Fail && slices.ContainsFunc(c.Evidence, func(e results.Exchange) bool { return e.Operation == op.Name })
		})
		if op.Lifecycle != contract.Live && s.Env.Client.Succeeded(op) && shape >= 0 && !doubted && !failed {
			notices = append(notices, results.Note{
				ID: "drift/" + op.Name, Source: results.Place(op.Position), Drift: op.Name + " is served",
				Reason: fmt.Sprintf("%s is marked %s, and this target serves it as the contract says", op.Name, op.Lifecycle),
			})
		}
	}
	return notices
}

// unreportedErrors warns of each operation that answered with a server error, where nothing else in the run says so.
func (s *Session) unreportedErrors(run *results.Run) (warnings []results.Note) {
	for _, op := range s.Contract.Operations {
		e := s.Env.Client.ServerError(op)
		if e == nil {
			continue
		}
		if s.Suite.Known[op.Name] && e.Status() != http.StatusInternalServerError { // a built-in suite asks for some
			continue
		}
		status := strconv.Itoa(e.Status())
		failed := slices.ContainsFunc(run.Checks, func(c results.Check) bool {
			met := slices.ContainsFunc(c.Findings, func(f results.Finding) bool { return f.Operation == op.Name && f.Status == e.Status() })
			return met || c.Operation == op.Name && c.Status == e.Status()
		})
		warned := slices.ContainsFunc(run.Warnings, func(w results.Note) bool { return w.Operation == op.Name && strings.Contains(w.Reason, status) })
		if !failed && !warned {
			reason := fmt.Sprintf("%s: %s got a server error, %s; look at the target's log", op.Name, escape.Cut(s.Secrets.Mask(e.Line()), 200), status)
			warnings = append(warnings, results.Note{ID: check.ShapeID(op.Name), Operation: op.Name, Source: results.Place(op.Position), Reason: reason})
		}
	}
	return warnings
}

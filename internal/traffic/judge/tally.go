package judge

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/text/escape"
	"github.com/conform/conform/internal/text/secret"
	"github.com/conform/conform/internal/traffic/clientrules"
	"github.com/conform/conform/internal/wire/exchange"
)

// What is kept, however long the traffic.
const (
	maxViolations = 50 // of one check
	maxNotes      = 200
	maxUnmatched  = 100
)

// UnmatchedID is the warning for a call that fits no operation.
const UnmatchedID = "client.request/unmatched"

// tally is what the calls have shown so far.
type tally struct {
	called, answered map[*contract.Operation]int
	violations       map[string][]exchange.Violation // by check
	warnings         map[string][]exchange.Violation // apart, so that they cannot crowd out a failure
	notes            map[results.Note]int
	strays           map[string]int // by method and path
	otherStrays      int
	lost             int
	lastLoss         error
}

func newTally() tally {
	return tally{
		called: map[*contract.Operation]int{}, answered: map[*contract.Operation]int{},
		violations: map[string][]exchange.Violation{}, warnings: map[string][]exchange.Violation{},
		notes: map[results.Note]int{}, strays: map[string]int{},
	}
}

func (j *Judge) charge(id string, violations ...exchange.Violation) {
	if len(violations) == 0 {
		return
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, v := range violations {
		switch {
		case isAboutMask(v):
		case v.Warning:
			j.warnings[id] = addViolation(j.warnings[id], j.withoutSecret(v))
		default:
			j.violations[id] = addViolation(j.violations[id], j.withoutSecret(v))
		}
	}
}

// isAboutMask reports whether a text breaks its schema only because a recording has hidden it.
func isAboutMask(v exchange.Violation) bool {
	return slices.Contains([]string{"pattern", "format", "minLength", "maxLength"}, v.Kind) && strings.Contains(v.Message, secret.Unnamed)
}

func addViolation(known []exchange.Violation, v exchange.Violation) []exchange.Violation {
	if len(known) == maxViolations || slices.ContainsFunc(known, v.SameAs) {
		return known
	}
	return append(known, v)
}

// note counts a warning. The caller holds the lock.
func (t *tally) note(id string, op *contract.Operation, reason string) {
	note := results.Note{ID: id, Reason: reason}
	if op != nil {
		note.Operation = op.Name
	}
	if t.notes[note] > 0 || len(t.notes) < maxNotes {
		t.notes[note]++
	}
}

// rootCause leaves out the addresses that make each network error unique.
func rootCause(err error) string {
	if errors.Is(err, exchange.ErrTooLarge) || !strings.Contains(err.Error(), " tcp ") {
		return err.Error()
	}
	return err.Error()[strings.LastIndex(err.Error(), ": ")+2:]
}

func (j *Judge) unmatched(r *http.Request) {
	preflight := r.Method == http.MethodOptions && r.Header.Get("Access-Control-Request-Method") != ""
	if preflight || j.Binding.Controls != "" && strings.HasPrefix(strings.TrimPrefix(r.URL.Path, j.Prefix), j.Binding.Controls) {
		return
	}
	line := escape.Cut(j.pipeline.Secrets.Mask(r.Method+" "+r.URL.EscapedPath()), 200)
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.strays[line] > 0 || len(j.strays) < maxUnmatched {
		j.strays[line]++
	} else {
		j.otherStrays++
	}
}

// Conclude adds the checks, the warnings and the doubts to a run. failed says that the client's own tests failed.
func (j *Judge) Conclude(run *results.Run, failed bool) {
	checks, warnings := j.Rules.Conclude(j.pipeline.Secrets, failed)
	j.mu.Lock()
	defer j.mu.Unlock()
	var requests, replies []results.Check
	for _, op := range j.pipeline.Contract.Operations {
		if j.called[op] == 0 {
			continue
		}
		at := results.Place(op.Position)
		requests = append(requests, j.check(results.Check{ID: clientrules.RequestID(op.Name), Rule: clientrules.RequestRule, Source: at}))
		shape := j.check(results.Check{ID: check.ShapeID(op.Name), Rule: "Each reply and frame fits the contract.", Source: at})
		if j.answered[op] == 0 && shape.Outcome == results.Pass {
			shape.Outcome, shape.Reason = results.Skip, "no reply of the server's own was seen whole"
		}
		replies = append(replies, shape)
	}
	for _, id := range slices.Sorted(maps.Keys(j.violations)) {
		if j.violations[id][0].Invariant != "" {
			replies = append(replies, j.check(results.Check{ID: id}))
		}
	}
	for _, id := range slices.Sorted(maps.Keys(j.warnings)) {
		for _, v := range j.warnings[id] {
			name := v.Exchange.Operation.Name
			warnings = append(warnings, results.Note{ID: id, Operation: name, Reason: name + ": " + j.pipeline.Secrets.Mask(v.Message), Source: results.Place(v.Position)})
		}
	}
	for _, c := range slices.Concat(requests, checks, replies) {
		if c.Party = partyOf(c.ID); c.Outcome == results.Fail {
			c.Reason = string(c.Party) + ": " + c.Reason
		}
		run.Checks = append(run.Checks, c)
	}
	for _, note := range slices.Concat(warnings, j.strayNotes()) {
		note.Party = partyOf(note.ID)
		note.Reason = string(note.Party) + ": " + note.Reason
		run.Warnings = append(run.Warnings, note)
	}
	run.Warnings = append(run.Warnings, j.unjudgedNotes()...)
	run.Doubts = append(run.Doubts, j.doubts()...)
}

func (j *Judge) check(c results.Check) results.Check {
	c.Outcome = results.Pass
	if violations := j.violations[c.ID]; len(violations) > 0 {
		j.Env.Charge(&c, violations)
	}
	return c
}

func partyOf(id string) results.Party {
	if strings.HasPrefix(id, "client.") {
		return results.Client
	}
	return results.Server
}

func (t *tally) strayNotes() []results.Note {
	var notes []results.Note
	for _, line := range slices.Sorted(maps.Keys(t.strays)) {
		notes = append(notes, results.Note{ID: UnmatchedID, Reason: line + " matches no operation" + clientrules.Times(t.strays[line])})
	}
	if t.otherStrays > 0 {
		notes = append(notes, results.Note{ID: UnmatchedID, Reason: fmt.Sprintf("%d more calls match no operation", t.otherStrays)})
	}
	return notes
}

func (j *Judge) unjudgedNotes() []results.Note {
	var notes []results.Note
	for note, count := range j.notes {
		note.Reason = j.pipeline.Secrets.Mask(note.Reason) + clientrules.Times(count)
		notes = append(notes, note)
	}
	slices.SortFunc(notes, func(a, b results.Note) int { return cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(a.Reason, b.Reason)) })
	return notes
}

func (j *Judge) doubts() []string {
	switch {
	case j.lost > 0:
		return []string{j.pipeline.Secrets.Mask(fmt.Sprintf("the target did not answer%s, and the client got 502: %v; check that it is running, and the URL", clientrules.Times(j.lost), j.lastLoss))}
	case len(j.called) == 0:
		return []string{"no call was for an operation of the contract; check --spec, and that the path of --target is the API's base path"}
	case len(j.answered) == 0:
		return []string{"no reply of the server's own was seen whole"}
	}
	return nil
}

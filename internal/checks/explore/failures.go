package explore

import (
	"context"
	"math"
	"slices"
	"strings"

	"github.com/conform/conform/internal/outcome/results"
)

const (
	// maxSuspicions is how often one kind of suspicion is looked into before it is taken for a whim.
	maxSuspicions = 3
	// maxFailures is the number of causes after which a model is given up.
	maxFailures = 10
)

// failure is one cause, with the shortest script that showed it.
type failure struct {
	result results.Check
	script []Round
}

// cause is the same for attempts that fail in the same way.
func (a *attempt) cause() string {
	c := a.outcome.Check
	if len(c.Findings) > 0 {
		return c.Findings[0].Cause
	}
	if a.history.kind != "" {
		return c.ID + ": " + a.history.kind
	}
	return c.ID + ": " + strings.Join(c.Signatures(), "; ")
}

// prove shrinks a failure and records it, unless its cause is known. A suspicion that does not hold up is only a warning.
func (s *search) prove(t *topic, first *attempt) {
	t.proving.Lock()
	defer t.proving.Unlock()
	h, cause := first.history, first.cause()
	t.steerAway(h.script)
	recorded := slices.ContainsFunc(t.failures, func(f failure) bool { return f.result.Findings[0].Cause == cause })
	if recorded || h.suspect && t.suspicions[h.kind] == maxSuspicions {
		return
	}
	if _, known := s.causes.Load(cause); known { // another model has shrunk it
		t.fail(s, first, cause)
		return
	}
	ctx := s.shrinking
	if !s.FailFast { // the other causes need time too
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, s.Duration/2)
		defer cancel()
	}
	shortest, minimal := first, false
	if t.model != nil {
		shortest, minimal = s.shrink(ctx, t, first)
	}
	if h.suspect && (!minimal || !s.confirm(ctx, t, shortest)) {
		t.suspicions[h.kind]++
		c := first.outcome.Check
		t.warn([]results.Note{{ID: c.ID, Source: c.Source, Reason: c.Reason + "; that did not happen every time, so it may be the model's whim"}})
		return
	}
	s.causes.Store(cause, true)
	t.fail(s, shortest, cause)
	if s.FailFast {
		s.stop()
	}
}

func (t *topic) fail(s *search, a *attempt, cause string) {
	c := a.outcome.Check
	c.Story = a.history.story(s.Env.Client.Secrets.Mask)
	c.Findings = []results.Finding{{Cause: cause, Reason: c.Reason, Request: c.Request, Operation: c.Operation, Status: c.Status, Source: c.Source}}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.failures = append(t.failures, failure{c, a.history.script})
}

// steerAway makes the calls that ended a history rarer, so that later ones get past them.
func (t *topic) steerAway(script []Round) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, round := range script[max(len(script)-1, 0):] {
		for _, step := range round.Steps {
			t.repeats[step.Op]++
		}
	}
}

// rarity is the factor on the weight of a call that has ended histories.
func (t *topic) rarity(op string) float64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	return math.Pow(0.25, float64(min(t.repeats[op], 8)))
}

package scripted

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/text/yamlfile"
)

// judge holds what a step expects, and what it means when that does not hold.
type judge struct {
	expect, warn []*expression.Expr
	until        *expression.Expr
	called       bool // the step makes a call, which must succeed unless the step says what else it expects
	anyStatus    bool // expect: []
	otherwise    string
	because      *expression.Template
}

func (j *judge) read(r *reader, fields *yamlfile.Fields) {
	expect := fields.Get("expect")
	for _, item := range expect.List() {
		j.expect = append(j.expect, r.expr(item))
	}
	for _, item := range fields.Get("warn").List() {
		j.warn = append(j.warn, r.expr(item))
	}
	j.anyStatus = expect.Present() && len(j.expect) == 0
	j.otherwise = fields.Get("otherwise").OneOf("fail", "error", "retry", "skip", "warn", "ignore")
	j.because = r.template(fields.Get("because"))
}

func (j *judge) empty() bool { return len(j.expect)+len(j.warn) == 0 }

func (j *judge) mentions(is func(*expression.Expr) bool) bool {
	return j.until != nil && is(j.until) || slices.ContainsFunc(j.expect, is)
}

func (j *judge) reads(variable string) bool {
	return j.mentions(func(e *expression.Expr) bool { return slices.Contains(e.Names, variable) })
}

// refused is the outcome for a call that did not succeed, where the step has no view on its status.
func (j *judge) refused(s *state) error {
	if !j.called || j.anyStatus || j.reads("status") {
		return nil
	}
	if s.refusal != nil {
		return j.refusedInEnvelope(s)
	}
	for _, reply := range s.replies {
		if reply.Status/100 != 2 && reply.Status != 0 {
			return s.t.Unexpected(reply, "a success (2xx)")
		}
	}
	return nil
}

// refusedInEnvelope is refused for a binding's error, which may come with any status, or as a frame.
func (j *judge) refusedInEnvelope(s *state) error {
	switch inconclusive := s.t.Inconclusive(s.replies[0]); {
	case j.anyStatus || j.reads("status"):
		return nil
	case inconclusive != nil && (inconclusive.Shed && s.replies[0].Status/100 != 2 || !j.reads("error")): // load that was shed is not the error that a step is after
		return inconclusive
	case j.reads("error"):
		return nil
	}
	return check.Failf(s.exchange(), "expected a result, got the error %s", s.t.Show(s.refusal))
}

// inconclusive is the outcome for a reply that says nothing about the rule, unless the step names its status.
func (j *judge) inconclusive(s *state) error {
	for _, reply := range s.replies {
		named := j.mentions(func(e *expression.Expr) bool { return slices.Contains(e.Numbers, reply.Status) })
		if inconclusive := s.t.Inconclusive(reply); inconclusive != nil && !named && (j.called || j.reads("status")) {
			return inconclusive
		}
	}
	return nil
}

func (j *judge) run(s *state) error {
	if err := j.refused(s); err != nil {
		return err
	}
	for _, e := range j.expect {
		if !e.Holds(s.vars) {
			return j.unmet(s, e, "")
		}
	}
	for _, e := range j.warn {
		if !e.Holds(s.vars) {
			s.t.Warn(check.Failf(s.exchange(), "%s", j.annotate(s, explain(s, e))))
		}
	}
	return nil
}

func (j *judge) unmet(s *state, e *expression.Expr, when string) error {
	if err := j.inconclusive(s); err != nil {
		return err
	}
	return check.Failf(s.exchange(), "%s%s", explain(s, e), when)
}

func explain(s *state, e *expression.Expr) string {
	if len(s.replies) == 1 && slices.Equal(e.Names, []string{"status"}) {
		return fmt.Sprintf("expected %s, got %s", e.Source, s.t.Got(s.replies[0]))
	}
	if s.refusal == nil && slices.Equal(e.Names, []string{"error"}) {
		return fmt.Sprintf("expected %s, but the call was accepted where it should have been refused", e.Source)
	}
	return e.Explain(s.vars, s.t.Show)
}

func (j *judge) annotate(s *state, reason string) string {
	if because, _ := j.because.RenderText(s.vars); because != "" {
		return because + ": " + reason
	}
	return reason
}

// conclude gives a step's error its line, and a failure the meaning that `otherwise` and `because` give it.
func (j *judge) conclude(s *state, err error, at results.Place) error {
	if err == nil {
		return nil
	}
	stop := check.AsStop(err)
	if j.otherwise == "ignore" && !stop.Shape && !stop.Disturbed && !stop.Shed {
		return nil
	}
	stop.Place = cmp.Or(stop.Place, at)
	if stop.Outcome != results.Fail || stop.Shape {
		return stop
	}
	if because, _ := j.because.RenderText(s.vars); j.otherwise == "skip" && because != "" {
		stop.Reason = because
	} else {
		stop.Reason = j.annotate(s, stop.Reason)
	}
	switch j.otherwise {
	case "warn":
		s.t.Warn(stop)
		return nil
	case "skip":
		stop.Outcome = results.Skip
	case "error", "retry":
		stop.Outcome, stop.Retry = results.Error, j.otherwise == "retry"
	}
	return stop
}

package repro

import (
	"bytes"
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/conform/conform/internal/text/jsonvalue"
	"github.com/conform/conform/internal/wire/exchange"
)

// step is one call of the script, which may stand for many polls.
type step struct {
	*exchange.Record
	number int
	since  time.Time      // when the first of those polls began
	reply  map[string]any // as the prelude's reply function gives it
	leaves []leaf
	uses   []*variable
	// inPath has the variables of the path, by the number of segments that follow each.
	inPath map[int]*variable
	// resumesFrom is the event id that it names.
	resumesFrom *variable
}

func (s *step) reads() bool    { return s.Exchange != nil && s.Exchange.Operation.Safe() }
func (s *step) accepted() bool { return s.Status/100 == 2 }
func (s *step) polled() bool   { return s.since.Before(s.Started) }

// varied reports whether it tried one awkward input among many.
func (s *step) varied() bool { return s.Exchange != nil && s.Exchange.Varied != "" }

func (s *step) overlaps(other *step) bool {
	return s.Started.Before(other.Ended) && other.Started.Before(s.Ended)
}

func (s *step) samePath(other *step) bool {
	return s.Request != nil && other.Request != nil && s.Request.URL.Path == other.Request.URL.Path
}

// repeats reports whether it polls again what an earlier step did.
func (s *step) repeats(earlier *step) bool {
	if !s.reads() || !earlier.reads() || s.Streamed || earlier.Streamed {
		return false
	}
	same := s.Request.URL.String() == earlier.Request.URL.String() && bytes.Equal(s.Sent, earlier.Sent)
	return same && s.Exchange.Identity == earlier.Exchange.Identity && s.Exchange.Varied == earlier.Exchange.Varied
}

// stepsOf has what began before the culprit ended, with the last of each run of polls standing for it.
func stepsOf(records []*exchange.Record, culprit *exchange.Exchange) (steps []*step) {
	now := time.Now()
	end := now
	for _, r := range records {
		if r.Started.After(end) {
			break
		}
		r.Ended = cmp.Or(r.Ended, now)
		s := &step{Record: r, since: r.Started, inPath: map[int]*variable{}}
		if r.Exchange == culprit {
			end = r.Ended
		}
		if last := len(steps) - 1; last >= 0 && steps[last].Exchange != culprit && s.repeats(steps[last]) {
			s.since, steps = steps[last].since, steps[:last]
		}
		steps = append(steps, s)
	}
	for _, s := range steps {
		s.reply = replyOf(s.Record)
		s.leaves = leavesOf(s.reply, nil)
	}
	return steps
}

func replyOf(r *exchange.Record) map[string]any {
	headers := map[string]any{}
	for name := range r.Header {
		headers[strings.ToLower(name)] = r.Header.Get(name)
	}
	if !r.Streamed {
		return map[string]any{"headers": headers, "body": decoded(r.Body)}
	}
	events := make([]any, len(r.Events))
	for i, event := range r.Events {
		members := map[string]any{"data": decoded([]byte(event.Data))}
		if event.ID != "" {
			members["id"] = event.ID
		}
		if event.Name != "" {
			members["event"] = event.Name
		}
		events[i] = members
	}
	return map[string]any{"headers": headers, "events": events}
}

func decoded(text []byte) any {
	if value, err := jsonvalue.Decode(text); err == nil {
		return value
	}
	return string(text)
}

// maxSteps bounds the steps that a script has only because they came before. fewSteps does where the culprit tried one input.
const maxSteps, fewSteps = 150, 6

// choose keeps the steps that the wrong answer may depend on, and numbers them.
func (w *writer) choose(steps []*step, wrong answer) []*step {
	kept := map[*step]bool{}
	var keep func(*step)
	need := func(variables []*variable) {
		for _, v := range variables {
			v.needed = true
			keep(v.source)
		}
	}
	keep = func(s *step) {
		if s != nil && !kept[s] {
			kept[s] = true
			need(s.uses)
		}
	}
	need(wrong.variables)
	for _, s := range wrong.steps {
		keep(s)
	}
	others := slices.DeleteFunc(slices.Clone(steps), func(s *step) bool { return s.varied() || !s.mayMatter() })
	if w.culprit.varied() {
		others = slices.DeleteFunc(others, func(s *step) bool {
			return !s.accepted() || s.Request.Method == http.MethodDelete || !slices.ContainsFunc(s.uses, func(v *variable) bool { return v.needed && v.path != "" })
		})
		others = others[:min(len(others), fewSteps)]
	} else if write := lastWrite(steps, w.culprit); write != nil { // an awkward one may be what a later read trips over
		others = append(others, write)
	}
	for _, s := range others[max(0, len(others)-maxSteps):] {
		keep(s)
	}
	steps = slices.DeleteFunc(steps, func(s *step) bool { return !kept[s] })
	for i, s := range steps {
		s.number = i + 1
	}
	return steps
}

// mayMatter reports whether a step may change the target, or waits for it to change.
func (s *step) mayMatter() bool { return !s.reads() || s.Streamed || s.polled() || len(s.states()) > 0 }

func lastWrite(steps []*step, before *step) *step {
	for _, s := range slices.Backward(steps) {
		if !s.reads() && s.accepted() && s.Started.Before(before.Started) {
			return s
		}
	}
	return nil
}

// states are the members of a reply that say how a thing stands.
func (s *step) states() []leaf {
	return slices.DeleteFunc(slices.Clone(s.leaves), func(l leaf) bool {
		_, isText := l.value.(string)
		return !isText || l.path[0] != "body" || l.inList() || l.key() != "status" && l.key() != "state"
	})
}

// aimsAt reports whether the variable says which thing a step changes.
func (s *step) aimsAt(v *variable) bool {
	return s.Request == nil || s.Request.Method != http.MethodPost || strings.Contains(s.Request.URL.Path, v.value)
}

// obstacleIn says why the steps cannot be made into a script, or is "".
func obstacleIn(steps []*step) string {
	for _, s := range steps {
		if s.TooLarge {
			return "a request's body is too large to keep"
		}
		if s.hasNUL() {
			return "a URL, a header or a command holds a NUL, which no argument can"
		}
		for _, v := range s.uses {
			if v.doubt != "" && !s.reads() && s.aimsAt(v) {
				return "it would aim a write at " + v.doubt
			}
		}
	}
	return ""
}

func (s *step) hasNUL() bool {
	text := fmt.Sprint(s.Command)
	if r := s.Request; r != nil {
		user, _, _ := r.BasicAuth()
		text += fmt.Sprint(r.URL, r.Header, user)
	}
	return strings.Contains(text, code)
}

package explore

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/conform/conform/internal/checks/scripted"
)

// checkTime bounds the search for an order. One that runs out leaves the history undecided.
const checkTime = 2 * time.Second

// Register is a piece of state that the contract makes atomic: the calls on it must fit some one order.
type Register[S comparable] struct {
	Name    string // as a failure names it
	Initial S

	calls   []*Call
	effects []Effect[S]
	checked int
}

// Effect gives the states that a call, with the reply that it got, can leave behind. There are none if that reply is
// impossible in the given state.
type Effect[S comparable] func(before S) (after []S)

// Keep is the effect of a call that changes nothing, and whose reply is possible only if the condition holds.
func Keep[S comparable](state S, possible bool) []S {
	if possible {
		return []S{state}
	}
	return nil
}

// Add notes a call. One whose reply was lost may take effect at any later time, or never.
func (r *Register[S]) Add(call *Call, effect Effect[S]) {
	if call.Lost {
		happened := effect
		effect = func(before S) []S { return append(happened(before), before) }
	}
	r.calls, r.effects = append(r.calls, call), append(r.effects, effect)
}

// Check fails unless some order of the calls explains every reply.
func (r *Register[S]) Check(f *scripted.Flow, h *History) {
	if r.checked == len(r.calls) {
		return
	}
	switch r.linearize(h.started) {
	case porcupine.Ok:
		r.checked = len(r.calls)
	case porcupine.Unknown:
		f.Undecidedf("the calls on %s have too many orders to try", r.Name)
	case porcupine.Illegal:
		latest := r.calls[r.checked:]
		var texts []string
		for _, call := range latest {
			texts = append(texts, call.Text)
		}
		h.Failf(f, "order", slices.Clone(r.calls[max(r.checked-1, 0):]), "no order of the calls on %s explains: %s", r.Name, strings.Join(texts, "; "))
	}
}

func (r *Register[S]) linearize(since time.Time) porcupine.CheckResult {
	operations := make([]porcupine.Operation, len(r.calls))
	for i, call := range r.calls {
		operations[i] = porcupine.Operation{Input: r.effects[i], Call: int64(call.Start.Sub(since)), Return: int64(call.End.Sub(since))}
		if call.Lost {
			operations[i].Return = math.MaxInt64
		}
	}
	model := porcupine.NondeterministicModel{
		Init: func() []any { return []any{r.Initial} },
		Step: func(state, effect, _ any) (states []any) {
			for _, after := range effect.(Effect[S])(state.(S)) {
				states = append(states, after)
			}
			return states
		},
	}
	return porcupine.CheckOperationsTimeout(model.ToModel(), operations, checkTime)
}

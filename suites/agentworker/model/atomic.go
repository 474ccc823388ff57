package model

import (
	"maps"
	"slices"

	"github.com/conform/conform/internal/checks/explore"
	"github.com/conform/conform/internal/checks/scripted"
)

// atomicWorld is what the worlds share whose state the contract makes atomic. Each call leaves a note, which is taken
// in once its round is over.
type atomicWorld struct {
	h       *explore.History
	pending []func(*flow)
}

// send makes a call, and has note called with the reply after the round.
func (w *atomicWorld) send(c *call, text, operation string, a args, note func(*flow, *scripted.Reply)) func(*flow) {
	var reply *scripted.Reply
	c.Text = text
	w.pending = append(w.pending, func(f *flow) {
		if reply.Status >= 500 && reply.Status != 501 {
			w.h.Failf(f, "server error", calls{c}, "expected no server error, got %s", f.T.Got(reply.Reply))
		}
		note(f, reply)
	})
	return func(f *flow) { reply = w.h.Send(f, c, f.Request(operation, a)) }
}

func (w *atomicWorld) takeNotes(f *flow) {
	notes := w.pending
	w.pending = nil
	for _, note := range notes {
		note(f)
	}
}

// Restarted has nothing to forget: all this state is durable.
func (*atomicWorld) Restarted(*flow) {}

// offers makes a choice of each operation on an instance.
func offers(instance int, state string, weights map[string]float64) []explore.Choice {
	var choices []explore.Choice
	for _, op := range slices.Sorted(maps.Keys(weights)) {
		if weights[op] > 0 {
			choices = append(choices, explore.Choice{Op: op, Instance: instance, State: state, Weight: weights[op]})
		}
	}
	return choices
}

// when is the weight if the condition holds, and otherwise none.
func when(possible bool, weight float64) float64 {
	if possible {
		return weight
	}
	return 0
}

package model

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/conform/conform/internal/checks/explore"
	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/suites/agentworker/fixture"
)

func exemptionsModel() explore.Model {
	return explore.Model{
		Weight: 1, New: newExemptions,
		Topic: explore.Topic{
			Name: "exemptions", RunsAtOnce: 1,
			Rule: "A session lists each granted tool once, with the time of its first grant, until one revoke succeeds.",
			Uses: scripted.Uses{Fixtures: []string{"finished_run"}, Operations: []string{"approvalsListExemptions", "approvalsRevokeExemption"}, Hooks: []string{"grant_exemption"}},
		},
	}
}

// grants holds, for each tool, the time at which it was granted: 0 if it is not, and unread before it has been listed.
type grants [2]float64

const unread = -1

// exemptTool gives names of which one begins with the other.
func exemptTool(n int) string { return "conform_tool" + strings.Repeat("s", n) }

type exemptions struct {
	atomicWorld
	ids       [2]string
	registers [2]explore.Register[grants]
	latest    [2]grants
}

func newExemptions(f *flow, h *explore.History) explore.World {
	w := &exemptions{atomicWorld: atomicWorld{h: h}}
	for i := range w.ids {
		w.ids[i] = fixture.FinishedRun.Do(f).SessionID
		w.registers[i].Name = fmt.Sprint("the exemptions of session ", i+1)
		w.list(f, i) // a skip where there is no store for them
	}
	return w
}

func (w *exemptions) list(f *flow, instance int) []node {
	return f.Call("approvalsListExemptions", args{Path: object{"sessionId": w.ids[instance]}}).JSON.Get("exemptions").Items()
}

func (w *exemptions) Choices() []explore.Choice {
	var choices []explore.Choice
	for instance, held := range w.latest {
		state := "some granted"
		if held == (grants{}) {
			state = "none granted"
		}
		// A hook's effect is waited for, which a racing revoke would hide.
		choices = append(choices, explore.Choice{Op: "grant", Instance: instance, State: state, Weight: 2, Alone: true}, explore.Choice{Op: "revoke", Instance: instance, State: state})
	}
	return choices
}

func (w *exemptions) Prepare(c *call) func(*flow) {
	if c.Instance >= len(w.ids) {
		return nil
	}
	tool, register := c.Arg%2, &w.registers[c.Instance]
	names := object{"sessionId": w.ids[c.Instance], "toolName": exemptTool(tool)}
	asked := fmt.Sprintf("%s %s in session %d", c.Op, exemptTool(tool), c.Instance+1)
	c.Disrupt = false
	switch c.Op {
	case "revoke":
		return w.send(c, asked, "approvalsRevokeExemption", args{Path: names}, func(_ *flow, reply *scripted.Reply) {
			register.Add(c, func(held grants) []grants {
				possible := (reply.Status == 200) == (held[tool] != 0)
				held[tool] = 0
				return explore.Keep(held, possible)
			})
		})
	case "grant":
		c.Text = asked
		return func(f *flow) {
			f.Hook("grant_exemption", names)
			if !f.Within(f.T.Env.Settle(), func() bool { return len(having(w.list(f, c.Instance), "toolName", exemptTool(tool))) > 0 }) {
				w.h.Suspectf(f, "grant", calls{c}, "a grant is not listed")
			}
			register.Add(c, func(held grants) []grants {
				held[tool] = cmp.Or(held[tool], unread)
				return []grants{held}
			})
		}
	}
	return nil
}

func (w *exemptions) Observe(f *flow, _ bool) {
	w.takeNotes(f)
	for instance := range w.ids {
		var seen grants
		once := true
		look := w.h.Look(func() string {
			rows, text := w.list(f, instance), fmt.Sprintf("session %d lists", instance+1)
			for tool := range seen {
				for i, row := range having(rows, "toolName", exemptTool(tool)) {
					seen[tool], once = row.Get("createdAt").Float(), once && i == 0
					text += fmt.Sprintf(" %s since %.0f", exemptTool(tool), seen[tool])
				}
			}
			return text
		})
		w.latest[instance] = seen
		w.registers[instance].Add(look, func(held grants) []grants {
			for tool, since := range held {
				if since != seen[tool] && (since != unread || seen[tool] == 0) {
					return nil
				}
			}
			return explore.Keep(seen, once)
		})
		w.registers[instance].Check(f, w.h)
	}
}

func (w *exemptions) Audit(f *flow) { w.Observe(f, false) }

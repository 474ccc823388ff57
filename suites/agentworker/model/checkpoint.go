package model

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/suites/agentworker/fixture"
)

// The kinds of gate, by the call that gets past them.
const (
	humanGate = "human gate"
	planGate  = "plan review"
	limitGate = "resource limit"
)

// checkpoint is one stop of a run at a gate.
type checkpoint struct {
	run        *run
	kind       string
	identity   string
	binding    object
	approvable bool // it asks about the tool that its recipe names
	found      *call

	decided   *call // the decision that was accepted
	mayDecide bool  // a call that gets past it may have landed
	mayExpire bool
	over      bool // it has been seen to end
}

func (c *checkpoint) decidable() bool { return c != nil && c.kind == humanGate && len(c.binding) > 0 }

func (c *checkpoint) decision(verdict string) object {
	body := object{"decision": verdict}
	if c != nil {
		maps.Copy(body, c.binding)
	}
	return body
}

// misbound is a denial with one part of the binding wrong.
func (c *checkpoint) misbound(arg int) object {
	body := c.decision("deny")
	body[pick(slices.Sorted(maps.Keys(c.binding)), arg)] = strings.Repeat("0", 64)
	return body
}

// endedCheckpoints are those that a stale decision can name, and that cannot be taken for a later one.
func (s *session) endedCheckpoints() []*checkpoint {
	return slices.DeleteFunc(slices.Clone(s.checkpoints), func(c *checkpoint) bool { return !c.over || !c.decidable() })
}

// sharesBinding reports whether another checkpoint of the session has the same binding, so that a decision could mean either.
func (c *checkpoint) sharesBinding() bool {
	return slices.ContainsFunc(c.run.session.checkpoints, func(other *checkpoint) bool {
		return other != c && maps.Equal(other.binding, c.binding)
	})
}

// clockSkew is how far a worker's clock may be from ours before a deadline of its own is overlooked.
const clockSkew = time.Minute

// pendingCheckpoint finds what a suspended run waits for. It is nil while the lists do not show that.
func (w *sessions) pendingCheckpoint(f *flow, r *run) *checkpoint {
	s := r.session
	rows := having(f.Call("inboxList", args{}).JSON.Get("inbox").Items(), "sessionId", s.id, r.id)
	if len(rows) != 1 {
		return nil
	}
	row := rows[0]
	c := &checkpoint{run: r, kind: humanGate, identity: row.Get("gateKind").Text() + row.Get("token").Text(), mayExpire: s.mayExpire}
	if deadline := row.Get("deadline"); !deadline.IsNil() && time.Until(time.UnixMilli(int64(deadline.Float()))) < clockSkew {
		c.mayExpire = true
	}
	switch row.Get("gateKind").Text() {
	case "plan_review":
		c.kind = planGate
		return c
	case "resource_limit":
		c.kind = limitGate
		return c
	}
	if rows = having(f.Call("approvalsList", args{}).JSON.Get("pending").Items(), "sessionId", s.id); len(rows) != 1 {
		return nil
	}
	row = rows[0]
	c.binding = fixture.Binding(row)
	c.identity = expression.Text([]any{c.binding, row.Get("toolCallId").Value, row.Get("createdAt").Value})
	tool := f.T.Env.Config.Recipes[r.recipe].Tool
	c.approvable = tool != "" && strings.EqualFold(tool, row.Get("toolName").Text())
	return c
}

// Package model says what an agent worker may do, for conform explore. It is written from the contract, shares
// nothing with the mock, and allows every legal behaviour: effects that land later, either order of a race, a model
// that ignores its recipe, and calls whose replies were lost. It is for conform's own use.
package model

import (
	"maps"
	"slices"
	"strings"

	"github.com/conform/conform/internal/checks/explore"
	"github.com/conform/conform/internal/checks/probe"
	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/text/jsonvalue"
	"github.com/conform/conform/suites/agentworker/fixture"
)

type (
	flow   = scripted.Flow
	args   = scripted.Args
	object = scripted.Object
	node   = jsonvalue.Node
	call   = explore.Call
	calls  = []*explore.Call
)

// Spec is all that can be explored on a worker.
func Spec() explore.Spec {
	return explore.Spec{
		Models:      []explore.Model{sessionsModel(), memoryModel(), policyModel(), syncModel(), exemptionsModel()},
		Volumes:     volumes(),
		Restart:     restart,
		RestartUses: scripted.Uses{Fixtures: []string{"running_run"}, Hooks: []string{check.RestartHook}},
	}
}

// restart holds the stream of a long run open, to see the worker go down.
func restart(f *flow) {
	witness := fixture.RunningRun.Do(f)
	held := f.Call("runsEvents", args{Path: object{"taskId": witness.TaskID}})
	if held.Stream == nil {
		f.Undecidedf("there is no stream to tell when the worker goes down")
	}
	f.Must(f.T.Restart(f.Context(), f.Request("approvalsList", args{}), held.Stream))
}

// The statuses of a run.
const (
	running   = "running"
	suspended = "suspended"
	failed    = "failed"
)

func isTerminal(status string) bool {
	return status == "completed" || status == failed || status == "needs_review"
}

func oneReplica(f *flow) bool { return f.T.Env.Config.Target.Replicas == 1 }

// freshPrincipal reports whether all that the owner's lists hold was made by this history.
func freshPrincipal(f *flow) bool { return f.Global("config").Get("fresh").Is(true) && f.Me() != "" }

// anyRefusal lets a call have a refusal that its operation does not list, where the contract is silent on its situation.
func anyRefusal() check.Statuses { return check.Statuses{"4XX"} }

func isExcluded(f *flow, operation string) bool {
	return check.Lacks(check.Needs{Operations: []string{operation}}, f.T.Env.Config, f.T.Env.Client.Contract) != ""
}

// optional reads a list that a worker may have turned off. It reports whether it is on.
func optional(f *flow, operation string, a args) (body node, on bool) {
	if isExcluded(f, operation) {
		return node{}, false
	}
	reply := f.Call(operation, a, 200, 501)
	return reply.JSON, reply.Status == 200
}

// walk follows a list's cursor to its end. whole is false if the list is off, or too long.
func walk(f *flow, operation, member string, query object) (rows []node, whole bool) {
	query = maps.Clone(query)
	on := true
	_, end := probe.FollowCursor(func(cursor any) any {
		var page node
		query["cursor"] = cursor
		page, on = optional(f, operation, args{Query: query})
		rows = append(rows, page.Get(member).Items()...)
		return page.Get("nextCursor").Value
	})
	if !on {
		return nil, false
	}
	return rows, end == probe.LastPage
}

// having are the rows whose member has one of the values.
func having(rows []node, member string, values ...any) []node {
	return slices.DeleteFunc(slices.Clone(rows), func(row node) bool { return !row.Get(member).Is(values...) })
}

func texts(rows []node, member string) []string {
	return node{Value: jsonvalue.Plain(rows)}.Texts(member)
}

// pick chooses among items by a step's argument.
func pick[T any](items []T, arg int) T { return items[arg%len(items)] }

func listed(items []string) string { return "[" + strings.Join(items, " ") + "]" }

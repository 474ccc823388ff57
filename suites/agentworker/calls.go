package agentworker

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/suites/agentworker/fixture"
)

// send makes a call, and takes any status.
func send(f *scripted.Flow, op string, args scripted.Args) *scripted.Reply {
	return f.Send(f.Request(op, args))
}

// try is send, but ends the check on a reply that says nothing about a rule, such as a 501 or shed load.
func try(f *scripted.Flow, op string, args scripted.Args) *scripted.Reply {
	reply := send(f, op, args)
	conclusive(f, reply)
	return reply
}

func conclusive(f *scripted.Flow, reply *scripted.Reply) {
	if stop := f.T.Inconclusive(reply.Reply); stop != nil {
		f.Must(stop)
	}
}

// isRefused demands a 4xx, where the contract does not say which.
func isRefused(f *scripted.Flow, reply *scripted.Reply) {
	if reply.Status/100 != 4 {
		f.Must(f.T.Unexpected(reply.Reply, "a refusal (4xx)"))
	}
}

func withBody(args scripted.Args, body any) scripted.Args {
	args.Body = body
	return args
}

func allowing(args scripted.Args, unlisted ...string) scripted.Args {
	args.Unlisted = check.Statuses(unlisted)
	return args
}

func skipUnless(f *scripted.Flow, holds bool, reason string) {
	if !holds {
		f.Skipf("%s", reason)
	}
}

func retryUnless(f *scripted.Flow, holds bool, reason string) {
	if !holds {
		f.Retryf("%s", reason)
	}
}

// skipIfItRecurs is for what a worker may never do, and a model may leave out now and then.
func skipIfItRecurs(f *scripted.Flow, reason string) {
	stop := check.Skipf("%s", reason)
	stop.Retry = true
	f.Must(stop)
}

func warnUnless(f *scripted.Flow, holds bool, reason string) {
	if !holds {
		f.Warnf("%s", reason)
	}
}

// whileWaiting makes a call whose reply may wait for a run, and meanwhile takes other steps. Once those have ended, a call
// that is still waiting is given up.
func whileWaiting(f *scripted.Flow, waiting, meanwhile func(*scripted.Flow)) {
	ctx, giveUp := context.WithCancel(f.Context())
	defer giveUp()
	f.Together(2, func(f *scripted.Flow, index int) {
		if index == 1 {
			defer giveUp()
			meanwhile(f)
		} else if err := f.Steps(waiting)(ctx); ctx.Err() == nil {
			f.Must(err)
		}
	})
}

type events []scripted.Event

func ofType(types ...any) func(scripted.Event) bool {
	return func(e scripted.Event) bool { return e.Data.Get("type").Is(types...) }
}

func anyEvent(scripted.Event) bool { return true }

// stops recognises the event with which a run ends or suspends.
func stops(e scripted.Event) bool { return ofType("done", "failed", "suspended")(e) }

func (all events) data() nodes {
	data := make(nodes, len(all))
	for i, e := range all {
		data[i] = e.Data
	}
	return data
}

func (all events) stored() events {
	return slices.DeleteFunc(slices.Clone(all), func(e scripted.Event) bool { return !fixture.IsStored(e.Data) })
}

func (all events) last() scripted.Event {
	if len(all) == 0 {
		return scripted.Event{}
	}
	return all[len(all)-1]
}

func isRefusal(f *scripted.Flow, reply *scripted.Reply, status int, code string) {
	f.Equal("errorCode", code, reply.Expect(status).JSON.Get("errorCode"))
}

// untilFree repeats a call while it gets 409, since a session's lock may outlast its run by a moment.
func untilFree(f *scripted.Flow, within time.Duration, call func() *scripted.Reply) (last *scripted.Reply) {
	f.Within(within, func() bool {
		last = call()
		return last.Status != http.StatusConflict
	})
	return last
}

// readUntil reads a stream as far as an event that has to come, and fails with the reason if it does not.
func readUntil(f *scripted.Flow, stream *scripted.Reply, within time.Duration, last func(scripted.Event) bool, reason string) events {
	got, ending := stream.Read(within, last)
	f.Expect(ending == scripted.Met, "%s", reason)
	return got
}

// sameMembers compares the named members alone, and so leaves out what a worker works out anew, such as an age.
func sameMembers(f *scripted.Flow, what string, before, after node, names ...string) {
	f.Expect(!after.IsNil() || before.IsNil(), "%s is gone", what)
	for _, name := range names {
		f.Equal("the "+name+" of "+what, dig(before, name), dig(after, name))
	}
}

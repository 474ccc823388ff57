package rules

import (
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/conform/conform/internal/checks/derived/setup"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/engine/guard"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/wire/exchange"
)

// leaksOnStream listens to a stream while the things are changed, and gives the index of one that it tells of, or -1.
func (x *tester) leaksOnStream(r check.Request, instances []*setup.Instance) (*exchange.Reply, int) {
	reply := x.ask(r)
	if reply.Stream == nil || !setup.Accepted(reply) {
		return reply, -1
	}
	var eventsCaused atomic.Bool
	matchers := make([]eventMatcher, len(instances))
	for i, inst := range instances {
		matchers[i] = eventMatcher{markersOf(inst), expression.Text(inst.ID), x.Graph.Last(r.Operation) == inst.Kind}
	}
	heard, done := -1, make(chan struct{})
	go func() {
		defer close(done)
		for heard < 0 {
			frame, err := reply.Stream.Next()
			if err != nil {
				return
			}
			heard = slices.IndexFunc(matchers, func(s eventMatcher) bool { return s.isIn(frame, eventsCaused.Load()) })
		}
	}()
	defer func() {
		reply.Stream.Abort()
		<-done
	}()
	ctx, wait := x.f.Context(), x.T.Env.Config.Timeouts.Scaled(quietPeriod)
	x.f.Must(check.Pause(ctx, wait/3)) // for a replay of the caller's own events
	eventsCaused.Store(true)
	for _, inst := range instances {
		x.causeEvents(ctx, inst.Fixtures)
	}
	select {
	case <-done:
	case <-time.After(wait):
		reply.Stream.Abort()
		<-done
	}
	return reply, heard
}

// eventMatcher is how an event can be known to be about a thing.
type eventMatcher struct {
	markers []string
	id      string
	inPath  bool // the stream is that thing's own
}

// isIn takes a short id for the thing's only while it is being changed, since a thing of another kind may have it too.
func (s eventMatcher) isIn(frame exchange.Frame, changing bool) bool {
	text := expression.Text(frame.Data)
	return frame.HasData && (slices.ContainsFunc(s.markers, func(own string) bool { return strings.Contains(strings.ToLower(text), own) }) ||
		len(s.id) >= guard.ShortestMadeUp && strings.Contains(text, s.id) || s.inPath && frame.HasID || changing && hasID(frame.Data, s.id))
}

func hasID(value any, id string) bool {
	object, _ := value.(setup.Row)
	for name, member := range object {
		if resource.IsID(name) && setup.SameID(member, id) || hasID(member, id) {
			return true
		}
	}
	return false
}

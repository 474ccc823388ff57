package derived

import (
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/engine/guard"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/wire/exchange"
)

// overhears listens to a stream while the things are changed, and gives the index of one that it tells of, or -1.
func (x *tester) overhears(r check.Request, things []*thing) (*exchange.Reply, int) {
	reply := x.ask(r)
	if reply.Stream == nil || !accepted(reply) {
		return reply, -1
	}
	var stirred atomic.Bool
	signs := make([]sign, len(things))
	for i, th := range things {
		signs[i] = sign{markersOf(th), expression.Text(th.id), x.Graph.Last(r.Operation) == th.kind}
	}
	heard, done := -1, make(chan struct{})
	go func() {
		defer close(done)
		for heard < 0 {
			frame, err := reply.Stream.Next()
			if err != nil {
				return
			}
			heard = slices.IndexFunc(signs, func(s sign) bool { return s.isIn(frame, stirred.Load()) })
		}
	}()
	defer func() {
		reply.Stream.Abort()
		<-done
	}()
	ctx, wait := x.f.Context(), x.t.Env.Config.Timeouts.Scaled(lull)
	x.f.Must(check.Pause(ctx, wait/3)) // for a replay of the caller's own events
	stirred.Store(true)
	for _, th := range things {
		x.stir(ctx, th.scene)
	}
	select {
	case <-done:
	case <-time.After(wait):
		reply.Stream.Abort()
		<-done
	}
	return reply, heard
}

// sign is how an event can be known to be about a thing.
type sign struct {
	markers []string
	id      string
	inPath  bool // the stream is that thing's own
}

// isIn takes a short id for the thing's only while it is being changed, since a thing of another kind may have it too.
func (s sign) isIn(frame exchange.Frame, changing bool) bool {
	text := expression.Text(frame.Data)
	return frame.HasData && (slices.ContainsFunc(s.markers, func(own string) bool { return strings.Contains(strings.ToLower(text), own) }) ||
		len(s.id) >= guard.ShortestMadeUp && strings.Contains(text, s.id) || s.inPath && frame.HasID || changing && hasID(frame.Data, s.id))
}

func hasID(value any, id string) bool {
	object, _ := value.(row)
	for name, member := range object {
		if resource.IsID(name) && sameID(member, id) || hasID(member, id) {
			return true
		}
	}
	return false
}

package workload

import (
	"errors"
	"io"
	"slices"
	"time"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/wire/exchange"
)

// lastEvents is the most of a run's stream that is kept to tell how it ended.
const lastEvents = 16

// drain validates and times a reply's stream, if it has one, to its end or for the given time. It keeps its last events.
func drain(stage *check.Stage, reply *exchange.Reply, within time.Duration, keep int) (last []any, err error) {
	if reply.Stream == nil {
		return nil, nil
	}
	defer reply.Stream.Close()
	reply.Stream.SetTimeout(within)
	began, step := reply.Exchange.Started, results.StepFirstEvent
	var previous, longestGap time.Duration
	for {
		frame, err := reply.Stream.Next()
		now := time.Since(began)
		switch {
		case err == nil && frame.HasData:
			stage.Timed(step, now-previous)
			stage.Events.Add(1)
			if step == results.StepEventGap {
				longestGap = max(longestGap, now-previous)
			}
			previous, step = now, results.StepEventGap
			last = append(slices.Delete(last, 0, max(0, len(last)+1-keep)), frame.Data)
		case err == nil:
		case errors.Is(err, exchange.ErrTimeout):
			if now-previous > longestGap && (step == results.StepEventGap || stage.Events.Load() > 0) {
				// A stream that fell silent would otherwise look quick. Where none has had an event, nothing was measured.
				stage.Timed(step, now-previous)
			}
			return last, nil
		case errors.Is(err, io.EOF):
			return last, nil
		default:
			return nil, err
		}
	}
}

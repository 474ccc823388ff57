package probe

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/wire/exchange"
)

// Prompt tries that an event reaches a reader while its stream is still open.
type Prompt struct {
	Request   check.Request
	Meanwhile func(context.Context) error // makes an event, if the stream has none of its own
}

// Run waits for one event, for the time in which an effect should follow.
func (p Prompt) Run(ctx context.Context, t *check.T) error {
	listening, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var about *exchange.Exchange
	err := whileListening(listening, t, 1, func(ctx context.Context) (err error) {
		if p.Meanwhile != nil {
			err = p.Meanwhile(ctx)
		}
		time.AfterFunc(t.Env.Settle(), func() { stop(exchange.ErrTimeout) })
		return err
	}, func(ctx context.Context, _ int, connected func()) error {
		reply, err := t.Send(ctx, p.Request)
		if err != nil {
			return err
		}
		if about = reply.Exchange; reply.Stream == nil || reply.Status/100 != 2 {
			return t.Unexpected(reply, "an event stream")
		}
		defer reply.Stream.Close()
		for connected(); ; {
			if frame, err := reply.Stream.Next(); err != nil || frame.HasData {
				return err
			}
		}
	})
	if failure, noHead := errors.AsType[*exchange.Failure](err); noHead && about == nil {
		about = failure.Exchange
	}
	switch {
	case errors.Is(err, exchange.ErrTimeout) && errors.Is(context.Cause(listening), exchange.ErrTimeout):
		return check.Failf(about, "expected an event within %s, got none; the likely cause is a proxy that buffers the stream", t.Env.Settle())
	case errors.Is(err, io.EOF):
		return check.Failf(about, "expected an event, but the stream ended with none")
	}
	return err
}

// whileListening runs some readers, and meanwhile once each has connected. A head that is held back until the first
// event does not keep meanwhile waiting for long.
func whileListening(ctx context.Context, t *check.T, readers int, meanwhile func(context.Context) error,
	read func(ctx context.Context, index int, connected func()) error,
) error {
	reading, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	heads := make(chan struct{}, readers)
	var failed error
	err := check.Together(readers+1, func(i int) error {
		if i < readers {
			connected := sync.OnceFunc(func() { heads <- struct{}{} })
			defer connected()
			return read(reading, i, connected)
		}
		patience, done := context.WithTimeout(ctx, t.Env.Config.Timeouts.Scaled(4*quiet))
		defer done()
		for n := 0; meanwhile != nil && n < readers; n++ {
			select {
			case <-heads:
			case <-patience.Done():
			}
		}
		if meanwhile != nil {
			if failed = meanwhile(ctx); failed != nil {
				stop(failed)
			}
		}
		return nil
	})
	if failed != nil {
		return failed
	}
	return err
}

package exchange

import (
	"context"
	"errors"
	"io"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/conform/conform/internal/text/jsonvalue"
)

const (
	// unmetered is the size up to which a body is read with no count of it.
	unmetered = 16 << 10
	// decodedSize is about how many times its text a decoded body takes.
	decodedSize = 8
	roomPoll    = 50 * time.Millisecond
)

// ErrNoRoom marks a reply whose time ran out after it had waited for room in an Intake, which is not the target's doing.
var ErrNoRoom = errors.New("the reply had to wait for memory on this side, and its time ran out")

// Intake caps the bytes of replies that are in hand at once. A nil Intake has no cap.
type Intake struct {
	Limit int64

	reading, kept atomic.Int64
	waiting       atomic.Int64
	overdraft     chan struct{}       // one body at a time may pass the limit, so that those half read cannot block each other
	spare         sync.Pool           // of *[]byte, each the buffer of a reply that was recycled
	judging       chan struct{}       // more at once than there are cores would only hold more decoded bodies
	decoding      *semaphore.Weighted // the bytes of the bodies that are being decoded
}

// NewIntake returns an intake with nothing in hand.
func NewIntake(limit int64) *Intake {
	return &Intake{
		Limit: limit, overdraft: make(chan struct{}, 1), judging: make(chan struct{}, runtime.GOMAXPROCS(0)), decoding: semaphore.NewWeighted(limit),
	}
}

// Full reports whether nothing more should be sent for now.
func (in *Intake) Full() bool {
	return in != nil && (in.waiting.Load() > 0 || in.reading.Load()+in.kept.Load() >= in.Limit)
}

// Release says that the replies of a log are no longer in hand.
func (in *Intake) Release(log *Log) {
	if in != nil {
		in.kept.Add(-log.kept.Swap(0))
	}
}

// Recycle lets a later reply use this one's buffer. Nothing may read the reply, or its exchange, afterwards.
func (in *Intake) Recycle(reply *Reply) {
	if in != nil && cap(reply.Raw) > 0 && cap(reply.Raw) <= unmetered {
		jsonvalue.Recycle(reply.Body)
		in.spare.Put(new(reply.Raw[:0]))
	}
}

// buffer gives a recycled one, or nil.
func (in *Intake) buffer() []byte {
	if in == nil {
		return nil
	}
	if spare, found := in.spare.Get().(*[]byte); found {
		return *spare
	}
	return nil
}

// Keep counts the largest body that a log's owner was given, decoded, until Release.
func (in *Intake) Keep(log *Log, size int) {
	if in == nil || size <= unmetered {
		return
	}
	for taken := int64(size) * decodedSize; ; {
		before := log.kept.Load()
		if taken <= before {
			return
		}
		if log.kept.CompareAndSwap(before, taken) {
			in.kept.Add(taken - before)
			return
		}
	}
}

// claim is one body's part of an Intake.
type claim struct {
	intake                     *Intake
	exchange                   *Exchange
	size, decoded              int64
	waited, overdrawn, judging bool
}

// grow waits until a body may take so many bytes in all.
func (c *claim) grow(size int) error {
	in, more := c.intake, int64(size)-c.size
	if in == nil || size <= unmetered {
		return nil
	}
	for in.reading.Add(more) > in.Limit && !c.overdrawn {
		in.reading.Add(-more)
		in.waiting.Add(1)
		c.waited = true
		ctx := c.exchange.request.Context()
		select {
		case in.overdraft <- struct{}{}:
			c.overdrawn = true
		case <-time.After(roomPoll):
		case <-ctx.Done():
		}
		in.waiting.Add(-1)
		if ctx.Err() != nil {
			return ErrNoRoom
		}
	}
	c.size += more
	return nil
}

// read takes in a whole body of the given length, which is negative where it is not known.
func (c *claim) read(body io.Reader, length int64) (data []byte, err error) {
	const trusted = 1 << 20 // a longer body must come before room is made for it
	size := 1 << 10
	if length >= 0 {
		size = int(min(length, trusted)) + 1 // the one more lets a read meet the end
	}
	if spare := c.intake.buffer(); cap(spare) >= size {
		data, size = spare, 4*cap(spare)
	}
	for err == nil {
		if len(data) == cap(data) {
			if err := c.grow(size); err != nil {
				return data, err
			}
			data, size = append(make([]byte, 0, size), data...), min(4*size, MaxBody+1)
			if length >= int64(cap(data)) {
				size = min(size, int(min(length, MaxBody))+1)
			}
		}
		var n int
		n, err = body.Read(data[len(data):cap(data)])
		if data = data[:len(data)+n]; len(data) > MaxBody {
			return data, ErrTooLarge
		}
	}
	switch {
	case errors.Is(err, io.EOF):
		return data, nil
	case c.waited && c.exchange.request.Context().Err() != nil:
		return data, ErrNoRoom
	}
	return data, err
}

// awaitCore waits for the body's turn to be judged.
func (c *claim) awaitCore() {
	if c.judging = c.size > 0; c.judging {
		c.intake.judging <- struct{}{}
	}
	if c.judging && !c.exchange.lazy {
		c.decoded = min(c.size*decodedSize, c.intake.Limit)
		_ = c.intake.decoding.Acquire(context.Background(), c.decoded) // those ahead of it wait for nothing
	}
}

func (c *claim) release() {
	if c.judging {
		c.intake.decoding.Release(c.decoded)
		<-c.intake.judging
	}
	if c.overdrawn {
		<-c.intake.overdraft
	}
	if c.size > 0 {
		c.intake.reading.Add(-c.size)
	}
}

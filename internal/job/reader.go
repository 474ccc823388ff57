package job

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/wire/exchange"
)

// maxEvents bounds what one reader keeps.
const maxEvents = 100_000

// Reading says how a stream is read.
type Reading struct {
	After string // the id to go on from; "" is the start
	// Cut, if set, says after how many events each connection is dropped. The reader then resumes.
	Cut func() int
	// Once reads one connection. Otherwise the reader resumes when the server ends one, until the job is over.
	Once bool
	// Opened, if set, is the first connection.
	Opened *Stream
	// Each, if set, is told of every event as it comes.
	Each func(Event)
	// SharedIDs reads on where different events in a row have one id, which is for job.resume to judge.
	SharedIDs bool

	patient bool // a refusal of a new job's stream is tried again, though it is read only once
}

// Reader reads a job's stream in the background, as a client would.
type Reader struct {
	Reading

	stop    context.CancelFunc
	done    chan struct{}
	changed chan struct{}

	mu     sync.Mutex
	status Progress
	ids    map[string]bool
	last   Event // the latest that kept its id
	err    error
}

// Progress is how far a reader has got.
type Progress struct {
	Events []Event
	Reply  Reply // to its latest connection, if any has been answered
	// Closes has the number of events that had come each time that the server ended the stream.
	Closes []int
	Cuts   int
	// Repeated says that an id came a second time, as the last event. The reader goes no further.
	Repeated bool
	Done     bool
}

// Connected reports whether the head of a reply has come.
func (p Progress) Connected() bool { return p.Reply.Reply != nil }

// Refused reports whether the latest connection was refused.
func (p Progress) Refused() bool { return p.Connected() && !p.Reply.Accepted() }

// Has reports whether an event with the id has come.
func (p Progress) Has(id string) bool {
	return slices.ContainsFunc(p.Events, func(e Event) bool { return e.ID == id })
}

// readers are those that one check has started.
type readers struct {
	mu  sync.Mutex
	all []*Reader
}

// Close ends the client's readers.
func (c *Client) Close() {
	c.readers.mu.Lock()
	defer c.readers.mu.Unlock()
	for _, r := range c.readers.all {
		r.Leave()
	}
	c.readers.all = nil
}

// Follow starts a reader.
func (c *Client) Follow(j *Job, how Reading) *Reader {
	ctx, stop := context.WithCancel(c.Context())
	r := &Reader{Reading: how, stop: stop, done: make(chan struct{}), changed: make(chan struct{}, 1), ids: map[string]bool{}}
	c.readers.mu.Lock()
	c.readers.all = append(c.readers.all, r)
	c.readers.mu.Unlock()
	own := c.On(c.Fork(ctx, c.T))
	go func() {
		defer close(r.done)
		err := check.Recover(func() error { return own.Try(func() { r.follow(own, j) }) })
		if ctx.Err() != nil {
			j.readerLeft.Store(true)
		}
		r.update(func(p *Progress) {
			if p.Done = true; ctx.Err() == nil {
				r.err = err
			}
		})
	}()
	return r
}

// Leave drops the reader's connection, and gives what it had got.
func (r *Reader) Leave() Progress {
	before := r.Progress()
	r.stop()
	<-r.done
	return before
}

// Progress is how far the reader has got by now.
func (r *Reader) Progress() Progress {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.status
}

func (r *Reader) update(change func(*Progress)) {
	r.mu.Lock()
	change(&r.status)
	r.mu.Unlock()
	select {
	case r.changed <- struct{}{}:
	default:
	}
}

func (r *Reader) follow(c *Client, j *Job) {
	after, stream, began := r.After, r.Opened, time.Now()
	for pause := 5 * time.Millisecond; ; stream = nil {
		wasOver := j.isOver()
		if stream == nil {
			stream = new(c.Driver.Events(c.Flow, j.Ref(), after))
		}
		// A new job may have no stream yet.
		early := stream.Next == nil && after == "" && !wasOver && (r.patient || !r.Once)
		if early && time.Since(began) < c.T.Env.Settle() {
			c.Pause(10 * pause)
			continue
		}
		r.update(func(p *Progress) { p.Reply = stream.Reply })
		if stream.Next == nil {
			return
		}
		cut := r.read(c, stream)
		now, before := r.Progress(), after
		if id := LastID(now.Events); id != "" {
			after = id
		}
		switch {
		case now.Repeated:
			return
		case cut:
			j.readerLeft.Store(true)
		case r.Once, !c.Has(Resume), after == "" && len(now.Events) > 0:
			return
		case after != before:
		case wasOver:
			return
		default:
			c.Pause(pause)
			pause = min(2*pause, 200*time.Millisecond)
		}
	}
}

// read takes in one connection, and reports whether it was cut on purpose.
func (r *Reader) read(c *Client, stream *Stream) (cut bool) {
	if open := stream.Stream; open != nil {
		defer open.Close()
		defer context.AfterFunc(c.Context(), open.Abort)()
	}
	left := -1
	if r.Cut != nil {
		left = r.Cut()
	}
	for left != 0 {
		event, err := stream.Next()
		c.Must(context.Cause(c.Context()))
		if _, broke := errors.AsType[*exchange.Failure](err); broke || errors.Is(err, io.EOF) {
			r.update(func(p *Progress) { p.Closes = append(p.Closes, len(p.Events)) })
			return false
		}
		c.Must(err)
		event.Reply = stream.Reply
		if r.SharedIDs && event.ID == r.last.ID && Difference(r.last.Data, event.Data) != "" {
			event.ID = ""
		} else {
			r.last = event
		}
		if r.Each != nil {
			r.Each(event)
		}
		r.update(func(p *Progress) { p.Events, p.Repeated = append(p.Events, event), r.ids[event.ID] })
		switch now := r.Progress(); {
		case now.Repeated:
			return false
		case len(now.Events) > maxEvents:
			c.Undecidedf("the stream has over %d events, or no end", maxEvents)
		case event.ID != "":
			r.ids[event.ID] = true
			left--
		}
	}
	r.update(func(p *Progress) { p.Cuts++ })
	return true
}

// Wait waits until the reader's progress meets a condition, which may be nil, or it is done, or no stored event has come
// for the idle time.
func (c *Client) Wait(r *Reader, idle time.Duration, met func(Progress) bool) Progress {
	limit, silence := time.NewTimer(max(c.T.Env.RunTime(), idle)), time.NewTimer(idle)
	defer limit.Stop()
	defer silence.Stop()
	for last := ""; ; {
		now := r.Progress()
		if now.Done {
			c.Must(r.err)
		}
		if now.Done || met != nil && met(now) {
			return now
		}
		if id := LastID(now.Events); id != last {
			last = id
			silence.Reset(idle)
		}
		select {
		case <-r.changed:
		case <-silence.C:
			return r.Progress()
		case <-limit.C:
			return r.Progress()
		case <-c.Context().Done():
			c.Must(context.Cause(c.Context()))
		}
	}
}

// Listen is Follow, and waits a moment for the connection. A server may hold back the head until its first event.
func (c *Client) Listen(j *Job, how Reading) *Reader {
	how.patient = true
	r := c.Follow(j, how)
	c.Opened(j, c.Wait(r, c.Quiet(), Progress.Connected))
	return r
}

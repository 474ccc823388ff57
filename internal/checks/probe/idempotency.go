package probe

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/wire/client"
	"github.com/conform/conform/internal/wire/exchange"
)

// Reuse says what an API promises when a key comes again with another request.
type Reuse string

// Unstated asserts nothing, so nothing is sent.
const (
	Unstated Reuse = "unstated"
	Refuse   Reuse = "refuse"
	Replay   Reuse = "replay"
)

// Idempotency tries that copies of a request under one key make one thing. Each method returns the id of the
// thing.
type Idempotency struct {
	Request check.Request
	Header  string // with none, the key takes the place of KeyMark in the request
	Key     string // a new one for each use
	// NewKey makes the further keys that Distinct and Reused need.
	NewKey func() string
	Copies int
	// ID names what a success made. It is "" for a reply that names nothing.
	ID func(*exchange.Reply) string
	// Busy recognises the reply that a copy may get while the first is still being handled.
	Busy func(*exchange.Reply) bool
}

// KeyMark stands for the key in a request that has it elsewhere than in a header of its own.
const KeyMark = "\x00key\x00"

// HasKeyMark reports whether the request says where its key goes.
func HasKeyMark(r check.Request) bool {
	return strings.Contains(fmt.Sprint(r.Values), KeyMark)
}

func (p Idempotency) keyed(r check.Request, key string) check.Request {
	if p.Header != "" {
		return r.WithHeader(p.Header, key)
	}
	r.Values = r.Values.Clone()
	for _, place := range []any{r.Values.Path, r.Values.Query, r.Values.Header} {
		withKey(place, key)
	}
	r.Values.Body = withKey(r.Values.Body, key)
	return r
}

// withKey changes the value in place.
func withKey(value any, key string) any {
	switch v := value.(type) {
	case string:
		return strings.ReplaceAll(v, KeyMark, key)
	case map[string]any:
		for name, member := range v {
			v[name] = withKey(member, key)
		}
	case []any:
		for i, item := range v {
			v[i] = withKey(item, key)
		}
	}
	return value
}

// Again sends a request, and a copy both before and after between.
func (p Idempotency) Again(ctx context.Context, t *check.T, between func(id string) error) (string, error) {
	keyed := p.keyed(p.Request, p.Key)
	id, _, err := p.first(ctx, t, keyed)
	if err != nil {
		return "", err
	}
	if err := p.Copy(ctx, t, keyed, id, between != nil); err != nil || between == nil {
		return id, err
	}
	if err := between(id); err != nil {
		return "", err
	}
	return id, p.Copy(ctx, t, keyed, id, false)
}

// Race sends copies at once, and one more afterwards.
func (p Idempotency) Race(ctx context.Context, t *check.T) (string, error) {
	keyed := p.keyed(p.Request, p.Key)
	replies := make([]*exchange.Reply, p.Copies)
	if err := check.Together(p.Copies, func(i int) (err error) {
		racing := keyed
		racing.Racing = true
		replies[i], err = t.Send(ctx, racing)
		return err
	}); err != nil {
		return "", err
	}
	t.Tried("copies of a key that overlapped", exchange.Overlap(replies))
	id := ""
	var inconclusive error
	for _, reply := range replies {
		switch got := p.made(reply); {
		case p.Busy(reply):
		case got == "" && t.Inconclusive(reply) != nil:
			inconclusive = t.Inconclusive(reply)
		case got == "":
			return "", t.Unexpected(reply, "a success for each copy")
		case id != "" && got != id:
			return "", check.Failf(reply.Exchange, "expected one id for %d copies of a key sent at once, got %s and %s", p.Copies, id, got)
		default:
			id = got
		}
	}
	switch {
	case inconclusive != nil:
		return "", inconclusive
	case id == "":
		return "", check.Failf(replies[0].Exchange, "expected one of %d copies to be accepted, but each got %s", p.Copies, t.Got(replies[0]))
	}
	return id, p.Copy(ctx, t, keyed, id, true)
}

// dropTries is how often a request is sent until it has left before its connection is dropped.
const dropTries = 5

// Dropped loses the first connection once its request is written, and then retries as a client would.
func (p Idempotency) Dropped(ctx context.Context, t *check.T) (string, error) {
	keyed := p.keyed(p.Request, p.Key)
	lost := keyed
	lost.Drop = true
	reply, err := t.Send(ctx, lost)
	for try := 1; try < dropTries && errors.Is(err, client.ErrNotSent); try++ {
		reply, err = t.Send(ctx, lost)
	}
	if err != nil {
		return "", err
	}
	t.Tried("a connection dropped before its reply", reply.Status == 0)
	if id := p.made(reply); id != "" { // the reply outran the drop
		return id, p.Copy(ctx, t, keyed, id, true)
	}
	if reply, err = p.whenFree(ctx, t, keyed); err != nil {
		return "", err
	}
	id := p.made(reply)
	if id == "" {
		return "", t.Unexpected(reply, "a success for the retry")
	}
	return id, p.Copy(ctx, t, keyed, id, true)
}

// Distinct sends one request under two keys.
func (p Idempotency) Distinct(ctx context.Context, t *check.T) (string, error) {
	one, _, err := p.first(ctx, t, p.keyed(p.Request, p.Key))
	if err != nil {
		return "", err
	}
	other, reply, err := p.first(ctx, t, p.keyed(p.Request, p.NewKey()))
	if err == nil && one == other {
		return "", check.Failf(reply.Exchange, "expected a new id for a new key, got %s again", one)
	}
	return one, err
}

// Reused sends another request under a key that is taken.
func (p Idempotency) Reused(ctx context.Context, t *check.T, other check.Request, promise Reuse) error {
	if promise == Unstated {
		return nil
	}
	key := p.NewKey()
	id, _, err := p.first(ctx, t, p.keyed(p.Request, key))
	if err != nil {
		return err
	}
	other = p.keyed(other, key)
	if promise == Replay {
		return p.Copy(ctx, t, other, id, false)
	}
	reply, err := t.Send(ctx, other)
	if err == nil && (reply.Status/100 != 4 || t.Inconclusive(reply) != nil) {
		return t.Unexpected(reply, "a refusal (4xx) of the key with another request")
	}
	return err
}

// Copy sends a keyed request again, and expects the id that it had. With mayBeBusy, a busy reply will do.
func (p Idempotency) Copy(ctx context.Context, t *check.T, keyed check.Request, id string, mayBeBusy bool) error {
	var reply *exchange.Reply
	var err error
	if mayBeBusy {
		reply, err = t.Send(ctx, keyed)
	} else {
		reply, err = p.whenFree(ctx, t, keyed)
	}
	if err != nil {
		return err
	}
	switch got := p.made(reply); {
	case got == id, mayBeBusy && p.Busy(reply):
		return nil
	case got == "":
		return t.Unexpected(reply, "the first reply's id "+id)
	default:
		return check.Failf(reply.Exchange, "expected the same key to give %s again, got %s", id, got)
	}
}

// whenFree repeats a request while the target is busy with its first copy.
func (p Idempotency) whenFree(ctx context.Context, t *check.T, keyed check.Request) (reply *exchange.Reply, err error) {
	err = check.Await(ctx, t.Env.RunTime(), func() (bool, error) {
		if reply != nil {
			t.Log.Supersede(reply.Exchange)
		}
		reply, err = t.Send(ctx, keyed)
		return err == nil && !p.Busy(reply), err
	})
	if errors.Is(err, check.ErrDeadline) {
		return reply, nil
	}
	return reply, err
}

func (p Idempotency) first(ctx context.Context, t *check.T, keyed check.Request) (string, *exchange.Reply, error) {
	reply, err := t.Send(ctx, keyed)
	if err != nil {
		return "", nil, err
	}
	id := p.made(reply)
	if id == "" {
		return "", nil, t.Unexpected(reply, "a success with an id")
	}
	return id, reply, nil
}

func (p Idempotency) made(reply *exchange.Reply) string {
	if reply.Status/100 != 2 {
		return ""
	}
	return p.ID(reply)
}

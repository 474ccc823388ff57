package scripted

import (
	"fmt"
	"strings"
	"sync"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/text/yamlfile"
	"github.com/conform/conform/internal/wire/exchange"
)

// opener is how a resume probe opens its stream, and where the events have their ids.
type opener struct {
	stream, again request
	id            *expression.Expr
}

func (r *reader) opener(fields *yamlfile.Fields) opener {
	o := opener{stream: r.with("last_id").nested(fields.Need("stream"), nil), id: r.with("event", "frame").expr(fields.Get("id"))}
	if again := fields.Get("again"); again.Present() {
		o.again = r.with("last_id", "first").nested(again, nil)
	}
	return o
}

// idMark shows whether a call reads last_id.
const idMark = "\x00id\x00"

// bind gives a probe's Open and Read. Its readers call them side by side.
func (o opener) bind(s *state) (open func(lastID string) (check.Request, error), read func(*exchange.Frame)) {
	var mu sync.Mutex
	s, call := s.fork(), o.stream
	started := false
	open = func(lastID string) (check.Request, error) {
		mu.Lock()
		defer mu.Unlock()
		if lastID == "" {
			return call(s.with("last_id", nil))
		}
		r, err := call(s.with("last_id", lastID))
		if marked, _ := call(s.with("last_id", idMark)); !strings.Contains(fmt.Sprint(marked.Values), idMark) {
			r = r.WithHeader("Last-Event-ID", lastID)
		}
		return r, err
	}
	read = func(frame *exchange.Frame) {
		mu.Lock()
		defer mu.Unlock()
		if !started && o.again != nil {
			s, call, started = s.with("first", frame.Data), o.again, true
		}
		if o.id != nil {
			id, _ := o.id.Eval(s.with("event", frame.Data).with("frame", frameValue(*frame)).vars) // an event with none is not replayed
			frame.ID, frame.HasID = expression.Text(id), id != nil
		}
	}
	return open, read
}

package job

import (
	"io"
	"net/http"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/wire/exchange"
)

// What Drivers have in common.

// Sort gives a reply its Result by its status. It ends the check on a server error, and on a reply that says nothing
// about a rule.
func Sort(f *scripted.Flow, reply *exchange.Reply) Reply {
	if stop := f.T.Inconclusive(reply); stop != nil {
		f.Must(stop)
	}
	switch status := reply.Status; {
	case status == 0:
		return Reply{reply, Lost}
	case status == http.StatusNotFound, status == http.StatusGone:
		return Reply{reply, NotFound}
	case status >= http.StatusInternalServerError:
		f.Must(check.Failf(reply.Exchange, "%s got a server error, %s", reply.Exchange.Operation.Name, f.T.Got(reply)))
	case status >= http.StatusBadRequest:
		return Reply{reply, Refused}
	}
	return Reply{reply, Accepted}
}

// Answers reports whether the target serves the request, which is sent once.
func Answers(f *scripted.Flow, r check.Request) bool {
	r.Once, r.Unlisted = true, check.Statuses{"4XX", "5XX"}
	reply, err := f.T.Send(f.Context(), r)
	return err == nil && reply.Status < http.StatusInternalServerError
}

// NewStream reads a reply's frames as events, each of which describe completes. A success with no stream, such as the
// 204 by which a server says that nothing more will come, has no event.
func NewStream(reply Reply, describe func(*Event)) Stream {
	if !reply.Accepted() {
		return Stream{Reply: reply}
	}
	return Stream{reply, func() (Event, error) {
		for reply.Stream != nil {
			frame, err := reply.Stream.Next()
			if err != nil {
				return Event{}, err
			}
			if frame.HasData {
				event := Event{ID: frame.ID, Name: frame.Name, Data: frame.Data}
				describe(&event)
				return event, nil
			}
		}
		return Event{}, io.EOF
	}}
}

// After is the stream with some events put back before its next.
func (s Stream) After(events ...Event) Stream {
	return Stream{s.Reply, func() (event Event, err error) {
		if len(events) == 0 {
			return s.Next()
		}
		event, events = events[0], events[1:]
		return event, nil
	}}
}

package binding

import (
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/job"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/text/jsonvalue"
)

const lastEventIDHeader = "Last-Event-ID"

var heartbeat = regexp.MustCompile(`(?i)^(ping|heartbeat|keep[-_]?alive)$`)

// Events sends job.events.
func (b *Binding) Events(f *scripted.Flow, j job.Ref, after string) job.Stream {
	call, variables := b.block.Events, jobScope(j)
	if variables["last_id"] = nil; after != "" {
		variables["last_id"] = after
	}
	r := b.request(f, call, variables).ForStream()
	if after != "" && !call.Reads("last_id") {
		r = r.WithHeader(lastEventIDHeader, after)
	}
	r.Unlisted = append(r.Unlisted, "204")
	reply := b.send(f, r)
	if reply.Accepted() && reply.Stream == nil && reply.Status != http.StatusNoContent {
		f.Undecidedf("%s: job.events got %s as %q, which is no stream; name the operation that streams, or list this one under streams",
			call.Operation.At, f.T.Got(reply.Reply), reply.Header.Get("Content-Type"))
	}
	return job.NewStream(reply, b.describe)
}

func (b *Binding) describe(event *job.Event) {
	variables := expression.Scope{"event": event.Data, "body": event.Data, "frame": frameValue(*event)}
	if b.block.EventID != nil {
		event.ID = expression.Text(read(b.block.EventID, variables))
	}
	if heartbeat.MatchString(event.Name) || heartbeat.MatchString(jsonvalue.Node{Value: event.Data}.Get("type").Text()) {
		event.ID = "" // it may carry the latest id, and is not stored
	}
	event.Text, _ = read(b.block.EventText, variables).(string)
	event.State, event.Named = b.stateIn(event.Data, 2), b.stateNamed(*event)
}

func frameValue(e job.Event) map[string]any {
	return map[string]any{"event": e.Name, "id": e.ID, "data": e.Data}
}

// stateNamed reads the state in a name or a type such as "failed" or "export.failed".
func (b *Binding) stateNamed(e job.Event) job.State {
	data := jsonvalue.Node{Value: e.Data}
	for _, name := range []string{e.Name, data.Get("type").Text(), data.Get("event").Text(), data.Get("kind").Text()} {
		words := []string{name, name[strings.LastIndexAny(name, "._:-")+1:]}
		if at := slices.IndexFunc(words, func(word string) bool { return b.stateOf(word) != "" }); at >= 0 {
			return b.stateOf(words[at])
		}
	}
	return ""
}

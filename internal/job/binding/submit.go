package binding

import (
	"cmp"
	"errors"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/config"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/job"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/wire/client"
)

// parent is the replies of the block's givens, with what has been submitted under them.
type parent struct {
	given     expression.Scope
	removable bool // deleting it takes its jobs too

	mu       sync.Mutex
	requests map[job.Submission]check.Request // so that a copy is the same request, whatever its templates call
	jobs     map[string]*submitted
	expected map[copies]*expected
}

func newParent(given expression.Scope) *parent {
	return &parent{given: given, requests: map[job.Submission]check.Request{}, jobs: map[string]*submitted{}, expected: map[copies]*expected{}}
}

// submitted is what the clean-up of a job needs.
type submitted struct {
	id     any // as the API typed it
	latest any
	ended  bool
}

func parentOf(p *job.Parent) *parent {
	own, _ := p.Value.(*parent)
	return own
}

// note changes what is known of a job that was submitted under the parent.
func (p *parent) note(id string, change func(*submitted)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if known := p.jobs[id]; known != nil {
		change(known)
	}
}

func (p *parent) typedID(id string) (typed any) {
	typed = id
	p.note(id, func(known *submitted) { typed = known.id })
	return typed
}

// dropTries is how often a submit is sent until it has left before its connection is dropped.
const dropTries = 5

// Submit sends job.submit with the recipe's body laid over its own.
func (b *Binding) Submit(f *scripted.Flow, s job.Submission) (receipt job.Receipt) {
	r := b.submitRequest(f, s)
	if s.AboutPrompt && !holds([]any{r.Values.Body, r.Values.Query}, s.Marker) {
		f.Skipf("needs {{ prompt }} in job.submit, and a recipe that does not replace it")
	}
	r.Racing, r.Drop = s.Racing, s.Drop
	r.MayBeLimited = b.lacks[job.OneAtATime] == "" // a parent that is taken may say so with 429
	var failed error
	answered, err := b.expect(f, s)
	f.Must(err)
	err = f.T.CountRun(f.Context(), func() (started bool) {
		for range dropTries {
			failed = f.Try(func() { receipt, started = b.submit(f, s, r) })
			if !s.Drop || !errors.Is(failed, client.ErrNotSent) {
				break
			}
		}
		return started || failed != nil
	})
	answered(receipt.ID != "", err == nil && mayHaveMade(receipt.Reply, failed))
	f.Must(cmp.Or(err, failed))
	return receipt
}

func (b *Binding) submitRequest(f *scripted.Flow, s job.Submission) check.Request {
	p := parentOf(s.Parent)
	p.mu.Lock()
	defer p.mu.Unlock()
	s.Racing, s.Drop = false, false
	r, known := p.requests[s]
	if r.As = f.Identity(); known {
		return r
	}
	variables := scope(s.Parent, expression.Scope{"prompt": s.Prompt, "key": s.Key, "unique": s.Marker})
	r = b.request(f, b.block.Submit, variables)
	for _, name := range []string{"default", s.Recipe} {
		if recipe := b.config.Recipes[name]; recipe != nil && recipe.Body != nil {
			body, err := recipe.Body.Render(variables)
			f.Must(err)
			r.Values.Body, r.Values.HasBody = expression.Merge(r.Values.Body, body), true
		}
	}
	if header := b.block.KeyHeader; header != "" {
		r = r.WithHeader(header, s.Key)
	}
	p.requests[s] = r
	return r
}

func (b *Binding) submit(f *scripted.Flow, s job.Submission, r check.Request) (receipt job.Receipt, started bool) {
	receipt.Reply = b.send(f, r)
	if !receipt.Accepted() {
		return receipt, receipt.Result == job.Lost
	}
	variables := check.Variables(scope(s.Parent, expression.Scope{"key": s.Key, "event": nil, "frame": nil}), receipt.Reply.Reply)
	id := read(b.block.ID, variables)
	if receipt.Stream != nil {
		id, receipt.Opened = b.idInStream(f, receipt.Reply, variables)
	}
	if !isScalar(id) {
		misfit(f, b.block.ID, receipt.Reply.Reply, "id")
	}
	if link, isText := id.(string); isText && slices.Contains(b.block.ID.Names, "headers") {
		id = b.idInLink(link)
	}
	receipt.ID = expression.Text(id)
	p := parentOf(s.Parent)
	p.mu.Lock()
	started = p.jobs[receipt.ID] == nil
	if started {
		p.jobs[receipt.ID] = &submitted{id: id, latest: receipt.Body}
	}
	p.mu.Unlock()
	if started {
		b.removeJobLater(f, job.Ref{ID: receipt.ID, Parent: s.Parent, Latest: receipt.Body}, s.Marker)
	}
	return receipt, started
}

// eventsBeforeID is how far into a submit's stream its id is looked for.
const eventsBeforeID = 20

// idInStream reads the stream that a submit answers with until it has the id. The stream that it gives is whole.
func (b *Binding) idInStream(f *scripted.Flow, reply job.Reply, variables expression.Scope) (any, *job.Stream) {
	stream := job.NewStream(reply, b.describe)
	var seen []job.Event
	reply.Stream.SetTimeout(f.T.Env.RunTime())
	defer reply.Stream.SetTimeout(0)
	id := read(b.block.ID, variables)
	for !isScalar(id) && len(seen) < eventsBeforeID {
		event, err := stream.Next()
		if err != nil {
			break
		}
		seen = append(seen, event)
		variables["body"], variables["event"], variables["frame"] = event.Data, event.Data, frameValue(event)
		id = read(b.block.ID, variables)
	}
	return id, new(stream.After(seen...))
}

// idInLink takes the id out of a link such as a Location, by its place in the path of job.get, counted from the end.
func (b *Binding) idInLink(link string) string {
	parsed, err := url.Parse(link)
	if err != nil || !strings.Contains(link, "/") {
		return link
	}
	segments := strings.Split(strings.TrimSuffix(parsed.EscapedPath(), "/"), "/")
	template := strings.Split(strings.TrimSuffix(b.operations[b.block.Get].Path, "/"), "/")
	id := segments[len(segments)-1]
	for back := 1; back <= min(len(template), len(segments)); back++ {
		expected, actual := template[len(template)-back], segments[len(segments)-back]
		if config.Reads("id", b.block.Get.Path.Member(strings.Trim(expected, "{}"))) {
			id = actual
		} else if expected == actual {
			continue
		}
		break
	}
	plain, _ := url.PathUnescape(id) // it has been parsed
	return plain
}

package derived

import (
	"context"
	"net/http"
	"net/url"
	"regexp"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/openapi/route"
	"github.com/conform/conform/internal/text/jsonvalue"
	"github.com/conform/conform/internal/wire/exchange"
)

var endedState = regexp.MustCompile(`(?i)^(succeeded|success|completed?|done|finished|failed|failure|error|errored|cancell?ed|aborted|rejected)$`)

// followAccepted polls the job at the Location of a 202 until it names the thing that it made. followed is false for
// any other reply, and id is nil if the job names nothing.
func (run *checkRun) followAccepted(ctx context.Context, r check.Request, reply *exchange.Reply, kind *resource.Kind) (id any, followed bool) {
	link := reply.Header.Get("Location")
	if link == "" {
		link = reply.Header.Get("Operation-Location")
	}
	address, err := url.Parse(link)
	if reply.Status != http.StatusAccepted || err != nil || kind.ID == nil || locatedID(link, kind) != "" {
		return nil, false
	}
	op, values := route.New(run.Contract, run.t.Env.Client.Base.Path).Find(http.MethodGet, address.EscapedPath())
	if op == nil || !run.callable(op) {
		return nil, false
	}
	poll := lenient(check.Request{Operation: op, As: r.As})
	poll.Values.Path = map[string]any{}
	for name, value := range values {
		poll.Values.Path[name] = value
	}
	// A job that never says what it made leaves that listed as left behind.
	_ = check.Await(ctx, run.t.Env.RunTime(), func() (bool, error) {
		status, err := run.t.Send(ctx, poll)
		if err != nil {
			return false, err
		}
		id = madeBy(status, kind)
		job := jsonvalue.Node{Value: status.Body}
		return id != nil || status.Status >= 400 || endedState.MatchString(job.Get("status").Text()+job.Get("state").Text()), nil
	})
	return id, true
}

// madeBy finds the thing that a job has made: by a link to it, or by its id under a name that says whose it is.
func madeBy(status *exchange.Reply, kind *resource.Kind) any {
	if id := locatedID(status.Header.Get("Location"), kind); id != "" {
		return id
	}
	job, stem := jsonvalue.Node{Value: status.Body}, resource.Stem(kind.Collection())
	for _, name := range job.Names() {
		value, words := job.Get(name), resource.Words(name)
		if id := locatedID(value.Text(), kind); id != "" {
			return id
		}
		if len(words) == 0 || resource.Stem(words[0]) != stem && words[0] != "result" && words[0] != "resource" {
			continue
		}
		if members, isObject := value.Value.(map[string]any); isObject {
			value.Value = idOf(members, kind)
		} else if !resource.IsID(name) {
			continue
		}
		if !value.IsNil() {
			return value.Value
		}
	}
	return nil
}

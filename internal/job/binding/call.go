package binding

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/config"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/job"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/wire/exchange"
	"github.com/conform/conform/internal/wire/identity"
)

// refusals are legal answers to the calls that rules make in order to be refused, though a contract may not list them.
var refusals = check.Statuses{"400", "403", "404", "409", "410", "412", "416", "422", "423", "425"}

// scope is what the calls about a parent can read, with more variables as names and values.
func scope(p *job.Parent, more expression.Scope) expression.Scope {
	all := expression.Scope{"unique": identity.Unique()}
	maps.Copy(all, parentOf(p).given)
	maps.Copy(all, more)
	return all
}

func jobScope(j job.Ref) expression.Scope {
	return scope(j.Parent, expression.Scope{"id": parentOf(j.Parent).typedID(j.ID), "job": j.Latest})
}

// request works out a call's values.
func (b *Binding) request(f *scripted.Flow, call *config.Call, variables expression.Scope) check.Request {
	r, err := b.render(f, call, variables)
	f.Must(err)
	return r
}

func (b *Binding) render(f *scripted.Flow, call *config.Call, variables expression.Scope) (check.Request, error) {
	r := check.Request{Operation: b.operations[call], As: f.Identity(), Unlisted: slices.Concat(refusals, call.Unlisted), Waived: call.Waive}
	values := &r.Values
	var errs [4]error
	values.Path, errs[0] = call.Path.RenderMap(variables)
	values.Query, errs[1] = call.Query.RenderMap(variables)
	values.Header, errs[2] = call.Headers.RenderMap(variables)
	values.Body, errs[3] = call.Body.Render(variables)
	values.HasBody, values.MediaType = call.Body != nil, call.MediaType
	err := errors.Join(errs[:]...)
	for _, name := range call.Path.Names() {
		if err == nil && expression.Text(values.Path[name]) == "" {
			err = fmt.Errorf("path.%s gives nothing", name)
		}
	}
	if err != nil {
		return r, fmt.Errorf("%s: %s: %w%s", call.Operation.At, call.Key, err, b.showRead(f, call, variables))
	}
	return r, nil
}

// showRead shows the replies that a call takes its values from.
func (b *Binding) showRead(f *scripted.Flow, call *config.Call, variables expression.Scope) (text string) {
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		if _, isObject := variables[name].(map[string]any); isObject && call.Reads(name) {
			text += fmt.Sprintf("; %s is %.300s", name, f.T.Env.Client.Secrets.Mask(expression.Text(variables[name])))
		}
	}
	return text
}

// send makes a call, and sorts its reply. Outside a load test it waits for a target that is busy.
func (b *Binding) send(f *scripted.Flow, r check.Request) job.Reply {
	env := f.T.Env
	for began := time.Now(); ; {
		reply := f.Send(r).Reply
		if reply.Status == http.StatusTooManyRequests && r.MayBeLimited {
			return job.Reply{Reply: reply, Result: job.Refused}
		}
		stop := f.T.Inconclusive(reply)
		busy := stop != nil && stop.Shed && !env.Persistent
		if !busy || time.Since(began)+stop.RetryAfter > env.Settle() {
			return job.Sort(f, reply)
		}
		f.Must(check.Pause(f.Context(), max(stop.RetryAfter, 50*time.Millisecond)))
	}
}

// read gives a field's value, or nil where it reads something that is not there.
func read(field *config.Field, variables expression.Scope) any {
	if field == nil {
		return nil
	}
	value, _ := field.Eval(variables)
	return value
}

// misfit ends the check with the key that does not fit a reply, and that reply.
func misfit(f *scripted.Flow, field *config.Field, reply *exchange.Reply, wanted string) {
	f.Must(check.Undecidedf(reply.Exchange, "%s: %s is %s, which gives no %s in the reply %s; correct it", field.At, field.Key, field.Source, wanted, f.T.Got(reply)))
}

func isScalar(value any) bool {
	switch value.(type) {
	case nil, map[string]any, []any:
		return false
	}
	return value != ""
}

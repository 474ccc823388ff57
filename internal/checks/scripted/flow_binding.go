package scripted

import (
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/text/jsonvalue"
)

// Via is the same flow in one binding. The check is skipped if the target does not offer it.
func (f *Flow) Via(name string) *Flow {
	other, b := f.become(f.state.as, f.state.recipe), f.suite.binding(name)
	f.Must(b.lacking(other.state))
	other.state.travel(b)
	return other
}

// Offers reports whether the target has a binding.
func (f *Flow) Offers(name string) bool { return f.suite.binding(name).lacking(f.state) == nil }

// Method makes the request for a method, in the flow's binding. The Body of args holds its params.
func (f *Flow) Method(name string, args Args) check.Request {
	headers, _ := jsonvalue.Plain(args.Header).(Object)
	base := check.Request{Unlisted: args.Unlisted, Waived: args.Waive, Credentials: args.Credentials}
	r, err := f.suite.bind(f.state, base, name, jsonvalue.Plain(args.Body), headers, args.Omit)
	f.Must(err)
	return r
}

// Open takes the reply's body, or the data of one of its frames, out of its binding's envelope.
func (r *Reply) Open(body any) (result, refusal jsonvalue.Node) {
	result.Value, refusal.Value = r.flow.state.envelope(r.Reply).Open(r.Status, body)
	return result, refusal
}

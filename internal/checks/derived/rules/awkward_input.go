package rules

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/conform/conform/internal/checks/derived/inputs"
	"github.com/conform/conform/internal/checks/derived/setup"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/guess"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/wire/exchange"
)

func takesInput(op *contract.Operation) bool { return len(op.Parameters) > 0 || op.Body != nil }

// tryAwkwardInput goes on after an input has caused a server error, so that it hides no other.
func (x *tester) tryAwkwardInput(op *contract.Operation) {
	x.crashes, x.crashedBy = map[string]bool{}, map[string]bool{}
	err := x.f.Try(func() { x.sendAwkwardInputs(op) })
	if len(x.failures) == 0 {
		x.f.Must(err)
		return
	}
	if err != nil && check.AsStop(err).Outcome == results.Fail {
		x.failures = append(x.failures, check.AsStop(err))
	}
	x.failures[0].Also = x.failures[1:]
	x.f.Must(x.failures[0])
}

// maxSplits bounds the inputs of one operation that are split for a refusal.
const maxSplits = 60

// sendInParts sends an input and, if it has parts and is not served, each half of it, since one part may hide the others.
// send gives nil for one that may not be sent. It reports whether a server error was met, and looked into.
func (x *tester) sendInParts(in inputs.Input, send func(inputs.Input) *exchange.Reply) (found bool) {
	in, remains := in.Without(x.crashedBy) // they would only add to a finding
	if !remains || x.sampling && !x.hasTimeFor(in) {
		return false
	}
	x.input, x.probing = in.Description, len(in.Parts) > 0
	reply := send(in)
	x.input, x.probing = "", false
	failed := reply != nil && crashed(reply)
	if failed && len(in.Parts) == 0 && x.crashes[reply.Exchange.ServerErrorCause()] {
		x.crashedBy[in.Like] = true
	}
	// A 404 may be for one of the parts, if the operation is served without them.
	neverServed := reply != nil && setup.Denied(reply) && !x.T.Env.Client.Succeeded(x.op)
	if len(in.Parts) == 0 || neverServed || reply != nil && setup.Accepted(reply) {
		return failed
	}
	x.splits++
	for _, half := range in.Halves() {
		if x.splits <= maxSplits || failed && !found {
			found = x.sendInParts(half, send) || found
		}
	}
	if failed && !found { // it takes parts of both halves
		in.Parts = nil
		if found = x.sendInParts(in, send); !found {
			x.warnf(reply, "a request got a server error, %s, and none when it was sent again", x.crash(reply))
		}
	}
	return found
}

// sampleTime bounds the inputs of a sample, so that a slow operation takes no other's turn.
const sampleTime = 3 * time.Second

// hasTimeFor reports whether a sample may send one more input, which the samples of like operations then leave out.
func (x *tester) hasTimeFor(in inputs.Input) bool {
	x.began = cmp.Or(x.began, time.Now())
	if time.Since(x.began) > sampleTime {
		return false
	}
	x.MarkTried(x.op, in)
	return true
}

func (x *tester) sendAwkwardInputs(op *contract.Operation) {
	choose := x.ListedInputs
	if x.sampling {
		choose = x.UntriedInputs
	}
	all := choose(op)
	if x.WritesFields(op) && x.MakerOf(x.Graph.Subject(op)) != nil {
		if base, _ := x.tryMake(x.Graph.Subject(op), setup.NewFixtures(""), nil); base != nil {
			x.writeAwkwardInputs(op, base, all)
			return
		}
	}
	fixtures := x.fixturesFor(op)
	if op.Safe() && !setup.Streams(op) {
		plain := x.ask(x.request(op, fixtures))
		if isInvalid(plain) { // the other inputs would get no further
			x.findWorkingRequest(op)
		}
		all = append(x.ShownValues(op, plain.Body), all...)
	}
	reached, silent := false, map[string]bool{}
	send := func(in inputs.Input) (reply *exchange.Reply) {
		r := in.Apply(x.plainRequest(op, fixtures))
		if x.CheckPath(r) != nil || x.Secure(r) != nil || silent[r.Varied] {
			return nil
		}
		err := x.f.Try(func() { reply = x.ask(r) })
		// A stream with nothing to send yet may keep its head back too.
		if setup.Streams(op) && errors.Is(err, exchange.ErrTimeout) {
			silent[r.Varied] = true
			return nil
		}
		x.f.Must(err)
		if reply.Stream != nil {
			reply.Stream.Close()
		}
		reached = reached || !setup.Denied(reply)
		if setup.AsksForPart(r) && setup.Accepted(reply) {
			x.warnOfPartialRows(reply)
		}
		if kind := x.Graph.Last(op); kind != nil && op == kind.Remove && setup.Accepted(reply) { // the next input needs another
			delete(fixtures.Instances, kind)
		}
		return reply
	}
	for _, in := range append(all, inputs.Input{Apply: x.setting(nil)}) {
		x.sendInParts(in, send)
	}
	if x.sampling {
		x.began, all = time.Time{}, nil // the bare thing gets the plain request, however late it is
	}
	x.tryOnBareInstance(op, all)
	x.tryOnLongestInstance(op)
	x.deleteDefaultChild(op)
	if !reached {
		x.f.Skipf("every request got 401, 403 or 404, so no input was judged; pin values.operations.%s to a request that works", op.Name)
	}
}

// warnOfPartialRows is for a reply whose members the client chose. It may lack the others, but a generated client then cannot read it.
func (x *tester) warnOfPartialRows(reply *exchange.Reply) {
	kind := x.rowKind(x.op)
	if kind == nil {
		return
	}
	for _, row := range setup.RowsIn(reply.Body, kind) {
		if slices.ContainsFunc(resource.Fields(resource.Rows(x.op)), func(field resource.Field) bool {
			_, has := row[field.Name]
			return field.Required && !has
		}) {
			x.warnf(reply, "with %s, its rows lack members that the contract requires; make those optional in this reply", reply.Exchange.Varied)
			return
		}
	}
}

// fixturesFor makes what an operation needs if its inputs are to get far.
func (x *tester) fixturesFor(op *contract.Operation) setup.Fixtures {
	fixtures := setup.NewFixtures("")
	if kind := x.Graph.Listed(op); kind != nil && x.MakerOf(kind) != nil { // a filter that meets no row may never be worked out
		if full, _ := x.tryMake(kind, fixtures, nil); full != nil && x.Callable(kind.Remove) && !x.sampling {
			x.makeBare(kind, full.Fixtures.Above(kind)) // so that a sort compares a value with none
		}
	}
	switch kind := x.Graph.Last(op); {
	case kind == nil || x.MakerOf(kind) == nil || x.sampling:
	case slices.Contains(kind.Actions, op):
		return x.ready(op, kind, fixtures).Fixtures
	case op == x.Graph.Subject(op).Create && len(kind.Children) > 1:
		return x.parentInUse(op, kind)
	}
	return fixtures
}

// parentInUse is for a create that a new parent refuses. It gives one that has other children, once that is not busy with them.
func (x *tester) parentInUse(op *contract.Operation, kind *resource.Kind) setup.Fixtures {
	fixtures := x.after(kind, setup.NewFixtures(""), nil).Fixtures
	x.await(func() bool { return x.ask(x.request(op, fixtures)).Status != http.StatusConflict })
	return fixtures
}

// duplicates gives each field that may identify a thing the value that another has. A create gets all of that thing's fields too, and its id.
func (x *tester) duplicates(op *contract.Operation, base *setup.Instance) (all []inputs.Input) {
	other, _ := x.tryMake(base.Kind, base.Fixtures.Above(base.Kind), nil)
	if other == nil {
		return nil
	}
	add := func(name string, value any) {
		all = append(all, inputs.Input{Description: "another thing's " + name, Field: name, Apply: x.setting(setup.Row{name: value})})
	}
	for _, field := range x.FreeFields(op) {
		if setup.Identifying(field) && other.Sent[field.Name] != nil {
			add(field.Name, other.Sent[field.Name])
		}
	}
	if x.Creates(op) {
		all = append(all, inputs.Input{Description: "all of another thing's fields", Apply: x.setting(other.Sent)})
	}
	for _, field := range x.Graph.Input(op).Fields {
		if id := other.Row[field.Name]; x.Creates(op) && resource.IsID(field.Name) && id != nil && setup.SameID(id, other.ID) &&
			setup.IDKey(setup.Row{field.Name: id}, base.Kind) != "" && !x.PinnedField(op, field.Name) {
			x.Ledger.Refer(op, field.Name, id)
			add(field.Name, id)
		}
	}
	return all
}

func (x *tester) writeAwkwardInputs(op *contract.Operation, base *setup.Instance, all []inputs.Input) {
	changed := true
	for _, in := range append(x.duplicates(op, base), all...) {
		x.sendInParts(in, func(in inputs.Input) *exchange.Reply {
			if changed && x.readable(base.Kind) && x.Updates(op) && x.sendsBack(op) {
				x.read(base)
			}
			reply := x.writeAwkward(op, base, in)
			changed = reply != nil && !setup.Refused(reply)
			return reply
		})
	}
	if x.Creates(op) && !x.sampling && x.readable(base.Kind) && x.Callable(base.Kind.Remove) {
		if bare := x.makeBare(base.Kind, setup.NewFixtures("")); bare != nil { // the only one of its parent's
			x.lookEverywhere(bare)
		}
	}
	x.mustWork(op, base)
}

// sendsBack reports whether an update has to carry fields as the thing has them now.
func (x *tester) sendsBack(op *contract.Operation) bool {
	return !x.sampling || op == x.Graph.Subject(op).Replace || slices.ContainsFunc(x.Graph.Input(op).Fields, func(field resource.Field) bool { return field.Required })
}

// writeAwkward sends an awkward create or update, and reads what it left by every route. It is nil if it was not safe to send.
func (x *tester) writeAwkward(op *contract.Operation, base *setup.Instance, in inputs.Input) *exchange.Reply {
	was := base.Row
	inst, r, reply := x.attempt(op, base, x.filled(op, base, in))
	if reply.Exchange == nil {
		return nil
	}
	if inst == nil || !x.readable(inst.Kind) {
		return reply
	}
	kept := inst.Sent
	inst.Sent = x.FieldsOf(r)
	if !x.sampling {
		x.lookEverywhere(inst)
	}
	if inst != base {
		x.discard(inst)
		return reply
	}
	inst.Sent = kept
	restored := setup.Row{} // so that the next input is the only odd one
	for name := range x.FieldsOf(r) {
		if value, has := was[name]; has && !guess.VersionField.MatchString(resource.Plain(name)) {
			restored[name] = value
			x.Ledger.Refer(op, name, value)
		}
	}
	x.ask(x.edit(inst, op, restored))
	return reply
}

// filled has an update carry the field that an input changes a part of.
func (x *tester) filled(op *contract.Operation, base *setup.Instance, in inputs.Input) func(check.Request) check.Request {
	return func(r check.Request) check.Request {
		for _, part := range append([]inputs.Input{in}, in.Parts...) {
			if _, has := x.FieldsOf(r)[part.Field]; !has && base.Sent[part.Field] != nil && x.Updates(op) {
				r = x.WithFields(r, setup.Row{part.Field: base.Sent[part.Field]})
			}
		}
		return in.Apply(r)
	}
}

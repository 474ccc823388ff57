package derived

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/guess"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/openapi/sample"
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/text/jsonvalue"
	"github.com/conform/conform/internal/wire/exchange"
	"github.com/conform/conform/internal/wire/identity"
)

// repeats is how often in a row an input must get a server error, and a plain request must not, between them.
const repeats = 5

// crashed reports whether a reply is a 500, or stands for a connection that the target dropped.
func crashed(reply *exchange.Reply) bool {
	return slices.Contains([]int{0, http.StatusInternalServerError, http.StatusBadGateway}, reply.Status)
}

func (x *tester) crash(reply *exchange.Reply) string {
	if reply.Status == 0 {
		return "a dropped connection"
	}
	return x.t.Got(reply)
}

// examine finds out whether a request is the cause of its server error. It returns the reply to go on with.
func (x *tester) examine(r check.Request, first *exchange.Reply) (*exchange.Reply, *creation) {
	op := r.Operation
	if x.crashes[first.Exchange.ServerErrorCause()] {
		return first, nil
	}
	for range repeats {
		again, made := x.exchange(r)
		if !crashed(again) {
			if first.Status == http.StatusInternalServerError {
				x.warnf(first, "a request got a server error, %s, and then %d when it was sent again", x.t.Got(first), again.Status)
			}
			return again, made
		}
		if x.plainly(op).Status/100 == 5 {
			x.examineStored(r, first)
		}
	}
	stop := x.failure(ruleServerError, op, first, "%s gets %s each time for %s, and no server error for a plain request", op.Name, x.crash(first), x.describe(r))
	if stop == nil {
		return first, nil
	}
	stop.Cause = first.Exchange.ServerErrorCause()
	if x.crashes == nil || op != x.op {
		x.f.Must(stop)
	}
	x.crashes[stop.Cause], x.failures = true, append(x.failures, stop)
	return first, nil
}

// plainly calls an operation on new things, with its plainest valid request.
func (x *tester) plainly(op *contract.Operation) *exchange.Reply {
	latest := x.latest
	reply, _ := x.exchange(x.request(op, newScene("")))
	x.latest = latest
	return reply
}

// examineStored deals with an operation that fails for any request: the cause may be the last thing that was written.
func (x *tester) examineStored(r check.Request, first *exchange.Reply) {
	op, th := r.Operation, x.latest
	if th != nil && !th.deleted && op.Safe() {
		x.discard(th)
		if th.deleted && x.await(func() bool { return x.plainly(op).Status/100 != 5 }) {
			x.failf(ruleServerError, op, first, "%s gets %s while %s is there, which was given %s, and works again once that is deleted",
				op.Name, x.t.Got(first), th, x.t.Show(th.sent))
		}
	}
	x.warnf(first, "a plain request gets a server error too, %s", x.t.Got(first))
	x.f.Skipf("%s gets a server error for a plain request too; pin values.operations.%[1]s to one that works", op.Name)
}

// describe names the input of a request, for a reason.
func (x *tester) describe(r check.Request) string {
	if x.input != "" && r.Operation == x.op {
		return x.input
	}
	return "this request"
}

func takesInput(op *contract.Operation) bool { return len(op.Parameters) > 0 || op.Body != nil }

// input is one awkward change to a valid request.
type input struct {
	description string
	place       string         // as in body.address.city
	field       resource.Field // of the body, where that is what it changes
	apply       func(check.Request) check.Request
}

// maxInputs bounds those of one operation, which are taken evenly from all that there are.
const maxInputs = 200

// awkwardInputs lists harmless values that code often fails to expect, and each bound, for each parameter and field.
func (x *tester) awkwardInputs(op *contract.Operation) []input {
	inputs := x.awkwardParameters(op)
	for _, field := range x.Graph.Input(op).Fields {
		if !x.pinnedField(op, field.Name) && !guess.Sweeping(field.Name) && !privilege.MatchString(resource.Plain(field.Name)) && (op.Safe() || x.Graph.Subject(op).Form != "") && !streams(op) {
			inputs = append(inputs, x.awkwardValues(op, field, field, nil)...)
		}
	}
	inputs = slices.DeleteFunc(inputs, func(in input) bool { return x.isRisky(op, in.place) })
	for _, bound := range x.boundsToTry(op) {
		// A stream that is asked for nothing may send not even a head.
		if !strings.HasPrefix(bound.Name, "path.") && (!streams(op) || !bound.Valid || op.Body == nil) {
			inputs = append(inputs, input{description: bound.Name + " (" + bound.Description + ")", apply: applying(bound)})
		}
	}
	for i := 0; len(inputs) > maxInputs; i = (i + 7) % len(inputs) {
		inputs = slices.Delete(inputs, i, i+1)
	}
	return inputs
}

func ownText() string {
	return "conform" + strings.Map(func(c rune) rune { return 'a' + c%26 }, uuid.NewString()[:8])
}

func (x *tester) awkwardParameters(op *contract.Operation) []input {
	var inputs []input
	for _, p := range op.Parameters {
		// A service that documents no 404 may well have chosen its 500 for an id that names nothing.
		if !op.Safe() || x.Pinned(op, p) || p.In != "query" && (p.In != "path" || op.Lists("500") && !op.Lists("404")) {
			continue
		}
		for _, oddity := range sample.Oddities(p.Schema, p.Name, ownText()) {
			if text := expression.Text(oddity.Value); oddity.Value == nil || p.In == "path" && (isEmpty(oddity.Value) || strings.ContainsAny(text, "/\x00\n")) {
				continue
			}
			inputs = append(inputs, input{description: oddity.Description + " in " + p.Name, place: p.In + "." + p.Name, apply: func(r check.Request) check.Request {
				r.Values, r.Varied = r.Values.Clone(), p.In+"."+p.Name
				r.Values.In(p.In)[p.Name] = oddity.Value
				return r
			}})
		}
	}
	return inputs
}

// awkwardValues lists those of a field, or of a member that path leads to inside it, through the first item of each list.
func (x *tester) awkwardValues(op *contract.Operation, top, field resource.Field, path []string) []input {
	var inputs []input
	add := func(description string, change func(old any) any) {
		place := strings.Join(append([]string{top.Name}, path...), ".")
		inputs = append(inputs, input{description + " in " + place, "body." + x.Graph.Input(op).Envelope + "." + place, top, func(r check.Request) check.Request {
			r.Varied = "body." + top.Name
			return x.withFields(r, row{top.Name: replaceAt(jsonvalue.Clone(x.fieldsOf(r)[top.Name]), path, change)})
		}})
	}
	names := !op.Safe() && (x.Graph.MayName(field.Name) && !sample.IsOwnText(field.Schema, field.Name) || x.Graph.Referent(op, field.Name, field.Schema).Kind != nil)
	for i, oddity := range sample.Oddities(field.Schema, field.Name, "") {
		if names && !isEmpty(oddity.Value) { // a small number is some real thing's id
			continue
		}
		add(oddity.Description, func(any) any { return sample.Oddities(field.Schema, field.Name, ownText())[i].Value })
	}
	if p := (&contract.Parameter{Name: field.Name, Schema: cmp.Or(resource.Items(field.Schema), field.Schema)}); names {
		add("an id that names nothing", func(any) any {
			id := x.data.UnknownID(p, identity.Unique())
			x.ledger.MadeUp(p.Schema, id)
			if p.Schema != field.Schema {
				return []any{id}
			}
			return id
		})
	}
	if resource.Items(field.Schema) != nil {
		add("the same item twice", func(old any) any {
			items, _ := old.([]any)
			return append(items, jsonvalue.Clone(items[:min(len(items), 1)]).([]any)...)
		})
	}
	for _, member := range slices.Concat(resource.Fields(field.Schema), resource.Fields(resource.Items(field.Schema))) {
		if len(path) < 2 && !member.Schema.IsReadOnly() && !guess.Sweeping(member.Name) {
			inputs = append(inputs, x.awkwardValues(op, top, member, append(slices.Clone(path), member.Name))...)
		}
	}
	return inputs
}

func replaceAt(value any, path []string, change func(any) any) any {
	if len(path) == 0 {
		return change(value)
	}
	switch value := value.(type) {
	case []any:
		if len(value) > 0 {
			value[0] = replaceAt(value[0], path, change)
		}
	case row:
		value[path[0]] = replaceAt(value[path[0]], path[1:], change)
	}
	return value
}

// tryAwkwardInput goes on after an input has caused a server error, so that it hides no other.
func (x *tester) tryAwkwardInput(op *contract.Operation) {
	x.crashes = map[string]bool{}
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

func (x *tester) sendAwkwardInputs(op *contract.Operation) {
	inputs := x.awkwardInputs(op)
	if x.writesFields(op) && x.makerOf(x.Graph.Subject(op)) != nil {
		if base, _ := x.tryMake(x.Graph.Subject(op), newScene(""), nil); base != nil {
			for _, in := range append(inputs, x.duplicates(op, base)...) {
				x.writeAwkward(op, base, in)
			}
			x.mustWork(op, base)
			return
		}
	}
	sc := newScene("")
	if kind := x.Graph.Listed(op); kind != nil && x.makerOf(kind) != nil { // a filter that meets no row may never be worked out
		x.tryMake(kind, sc, nil)
	}
	if kind := x.Graph.Last(op); kind != nil && slices.Contains(kind.Actions, op) && x.makerOf(kind) != nil {
		sc = x.ready(op, kind, sc).scene
	}
	reached := false
	for _, in := range append(inputs, input{apply: x.setting(nil)}) {
		r := in.apply(x.request(op, sc))
		if x.checkPath(r) != nil || x.secure(r) != nil {
			continue
		}
		x.input = in.description
		reply := x.ask(r)
		if reply.Stream != nil {
			reply.Stream.Close()
		}
		reached = reached || !denied(reply)
	}
	if !reached {
		x.f.Skipf("every request got 401, 403 or 404, so no input was judged; pin values.operations.%s to a request that works", op.Name)
	}
}

// duplicates gives each field that may identify a thing the value that another has.
func (x *tester) duplicates(op *contract.Operation, base *thing) []input {
	var inputs []input
	other, _ := x.tryMake(base.kind, base.scene.above(base.kind), nil)
	for _, field := range x.freeFields(op) {
		if other != nil && identifying(field) && other.sent[field.Name] != nil {
			inputs = append(inputs, input{"another thing's " + field.Name, "", field, x.setting(row{field.Name: other.sent[field.Name]})})
		}
	}
	return inputs
}

// writeAwkward sends an awkward create or update, and reads what it left by every route.
func (x *tester) writeAwkward(op *contract.Operation, base *thing, in input) {
	x.input = in.description
	defer func() { x.input = "" }()
	if x.readable(base.kind) && x.updates(op) {
		x.read(base)
	}
	was := base.row
	th, r, _ := x.attempt(op, base, x.filled(op, base, in))
	if th == nil || !x.readable(th.kind) {
		return
	}
	kept := th.sent
	th.sent = x.fieldsOf(r)
	x.lookEverywhere(th)
	if th != base {
		x.discard(th)
		return
	}
	th.sent = kept
	restored := row{} // so that the next input is the only odd one
	for name := range x.fieldsOf(r) {
		if value, has := was[name]; has && !counter.MatchString(resource.Plain(name)) {
			restored[name] = value
			x.ledger.Refer(op, name, value)
		}
	}
	x.ask(x.edit(th, op, restored))
}

// filled has an update carry the field that an input changes a part of.
func (x *tester) filled(op *contract.Operation, base *thing, in input) func(check.Request) check.Request {
	return func(r check.Request) check.Request {
		if _, has := x.fieldsOf(r)[in.field.Name]; !has && base.sent[in.field.Name] != nil && x.updates(op) {
			r = x.withFields(r, row{in.field.Name: base.sent[in.field.Name]})
		}
		return in.apply(r)
	}
}

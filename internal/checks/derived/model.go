package derived

import (
	"cmp"
	"fmt"
	"maps"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/conform/conform/internal/checks/explore"
	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/engine/guard"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/wire/exchange"
)

// Exploration is what conform explore can do with a contract alone: a model for each kind of thing that it can make,
// and one for the reads.
func Exploration(o Options) explore.Spec {
	plan := newPlanner(o)
	topic := func(name, rule string) explore.Topic {
		t := explore.Topic{Name: name, Rule: rule, Uses: scripted.Uses{Identities: plan.identities()}}
		if o.Writes && name != readsModel { // a history judges only its own things, so those of other kinds can go beside it
			t.Exclusive = name
		}
		return t
	}
	var spec explore.Spec
	for _, kind := range o.Graph.Kinds {
		if plan.makerOf(kind) == nil || kind.Lender != nil || !plan.readable(kind) {
			continue
		}
		spec.Models = append(spec.Models, explore.Model{
			Topic:  topic(kind.Name, "Whatever is done to them, and with whatever data, they are read back as they were written, with no server error."),
			Weight: 2,
			New: func(f *scripted.Flow, h *explore.History) explore.World {
				w := &kindWorld{world: plan.newWorld(f, h), kind: kind, scene: newScene("")}
				if plan.Learnt.left.Load() >= maxLeft && !plan.callable(kind.Remove) {
					f.Skipf("%d things that cannot be deleted have been made, which is the most that a search makes", maxLeft)
				}
				w.make(kind, w.scene) // which shows how, and makes the parents
				return w
			},
		})
	}
	reads := slices.DeleteFunc(slices.Clone(o.Contract.Operations), func(op *contract.Operation) bool {
		return !op.Safe() || !takesInput(op) || !plan.callable(op) || streams(op)
	})
	if len(reads) > 0 {
		spec.Models = append(spec.Models, explore.Model{
			Topic:  topic(readsModel, "No mix of awkward parameters causes a server error."),
			Weight: max(len(spec.Models), 1),
			New: func(f *scripted.Flow, h *explore.History) explore.World {
				return &readWorld{world: plan.newWorld(f, h), reads: reads, scene: newScene("")}
			},
		})
	}
	return spec
}

const readsModel = "reads"

// world is what the models share. Their calls go one at a time, and each is judged as it is made.
type world struct{ *tester }

func (plan *planner) newWorld(f *scripted.Flow, h *explore.History) world {
	return world{&tester{checkRun: plan.start(f.T), f: f, history: h}}
}

func (world) Observe(*scripted.Flow, bool) {}
func (world) Restarted(*scripted.Flow)     {}

// playing makes a step of what a call does, which returns the status for its story. A step that cannot be made is passed over.
func (w world) playing(call *explore.Call, op *contract.Operation, text string, do func() *exchange.Reply) func(*scripted.Flow) {
	return func(f *scripted.Flow) {
		w.f, w.step, w.op, w.input, call.Text = f, call, op, "", text
		err := f.Try(func() {
			if reply := do(); reply != nil {
				call.Text += fmt.Sprintf(": %d", reply.Status)
				call.Reply = replyKind(reply)
			}
		})
		if err != nil && check.AsStop(err).Outcome != results.Skip {
			f.Must(err)
		}
	}
}

// replyKind is the same for replies that the same code is likely to have made.
func replyKind(reply *exchange.Reply) string {
	kind := strconv.Itoa(reply.Status)
	if !accepted(reply) {
		said := resource.Words(guard.Marker.ReplaceAllString(string(reply.Raw[:min(len(reply.Raw), 60)]), ""))
		return kind + strings.Join(said[:min(len(said), 5)], " ")
	}
	return fmt.Sprint(kind, " ", bits.Len(uint(len(reply.Raw))))
}

// pick takes up to two inputs by a step's number.
func pick(inputs []input, n int) (chosen input) {
	if len(inputs) == 0 {
		return input{description: "plain values", apply: func(r check.Request) check.Request { return r }}
	}
	first, second := inputs[n%len(inputs)], inputs[n*7/3%len(inputs)]
	if n%5 != 0 || first.description == second.description {
		return first
	}
	return input{description: first.description + " and " + second.description, field: first.field, apply: func(r check.Request) check.Request {
		one := first.apply(r)
		both := second.apply(one)
		if both.Varied != one.Varied {
			both.Varied = ""
		}
		return both
	}}
}

type readWorld struct {
	world
	reads []*contract.Operation
	scene scene
}

func (w *readWorld) Choices() []explore.Choice {
	choices := make([]explore.Choice, len(w.reads))
	for i, op := range w.reads {
		choices[i] = explore.Choice{Op: op.Name, State: "any", Alone: true}
	}
	return choices
}

func (w *readWorld) Prepare(call *explore.Call) func(*scripted.Flow) {
	at := slices.IndexFunc(w.reads, func(op *contract.Operation) bool { return op.Name == call.Op })
	if at < 0 {
		return nil
	}
	return w.reading(call, w.reads[at], w.scene)
}

func (w world) reading(call *explore.Call, op *contract.Operation, sc scene) func(*scripted.Flow) {
	in := pick(w.allInputs(op), call.Arg)
	return w.playing(call, op, op.Name+" with "+in.description, func() *exchange.Reply {
		w.input = in.description
		return w.ask(in.apply(w.request(op, sc)))
	})
}

func (w *readWorld) Audit(*scripted.Flow) {}

// slots is how many things of its kind one history has, and maxLeft how many that cannot be deleted a search may make.
const slots, maxLeft = 3, 1000

type kindWorld struct {
	world
	kind   *resource.Kind
	scene  scene
	things [slots]*thing
}

// The calls that are not one operation with its own name.
const (
	awkwardly  = " awkwardly"
	duplicate  = "duplicate"
	referTo    = "refer to"
	unreferTo  = "delete what it refers to"
	deleteStep = "delete"
)

func (w *kindWorld) Choices() []explore.Choice {
	kind, maker := w.kind, w.makerOf(w.kind)
	var choices []explore.Choice
	for slot, th := range w.things {
		state := "none"
		offer := func(op string) {
			choices = append(choices, explore.Choice{Op: op, Thing: slot, State: state, Alone: true})
		}
		if th == nil || th.deleted {
			offer(maker.Name)
			offer(maker.Name + awkwardly)
		}
		if th == nil {
			continue
		}
		if state = cmp.Or(stateOf(th), "made"); th.deleted {
			state = "deleted"
		}
		for _, op := range slices.Concat(kind.Updates(), w.actionsOf(kind)) {
			if w.callable(op) && op != maker {
				offer(op.Name)
				offer(op.Name + awkwardly)
			}
		}
		offer(duplicate)
		offer(referTo)
		offer(unreferTo)
		if w.callable(kind.Remove) {
			offer(deleteStep)
		}
		if w.callable(kind.List) {
			offer(kind.List.Name)
		}
	}
	return choices
}

func (w *kindWorld) Prepare(call *explore.Call) func(*scripted.Flow) {
	if call.Thing >= slots || !slices.ContainsFunc(w.Choices(), func(c explore.Choice) bool { return c.Op == call.Op && c.Thing == call.Thing }) {
		return nil
	}
	kind, th, maker := w.kind, w.things[call.Thing], w.makerOf(w.kind)
	name, odd := strings.CutSuffix(call.Op, awkwardly)
	op, _ := w.Contract.Operation(name)
	in := pick(nil, 0)
	if odd {
		in = pick(w.allInputs(op), call.Arg)
	}
	label := fmt.Sprintf("%s #%d", kind.Name, call.Thing+1)
	text := fmt.Sprintf("%s on %s, with %s", name, label, in.description)
	switch {
	case call.Op == deleteStep && th.deleted:
		return w.playing(call, kind.Remove, "delete "+label+" again", func() *exchange.Reply { return w.ask(w.request(kind.Remove, th.scene)) })
	case call.Op == deleteStep:
		return w.playing(call, kind.Remove, "delete "+label, func() *exchange.Reply { return w.delete(th) })
	case call.Op == duplicate:
		return w.playing(call, maker, "create another with the fields of "+label, func() *exchange.Reply {
			_, reply := w.submit(w.draft(kind, th.scene.with(th), th.sent), w.scene)
			return reply
		})
	case call.Op == referTo:
		return w.referring(call, th, label)
	case call.Op == unreferTo:
		return w.orphaning(call, th, label)
	case op == kind.List:
		return w.reading(call, op, th.scene)
	case op == maker:
		return w.playing(call, op, text, func() *exchange.Reply { return w.createIn(call.Thing, in, odd) })
	}
	return w.playing(call, op, text, func() *exchange.Reply { return w.change(th, op, in, odd, call.Arg) })
}

func (w *kindWorld) createIn(slot int, in input, odd bool) *exchange.Reply {
	if w.Learnt.left.Load() >= maxLeft && !w.callable(w.kind.Remove) {
		return nil
	}
	w.input = in.description
	sc := w.scene.above(w.kind)
	r := in.apply(w.draft(w.kind, sc, nil))
	th, reply := w.submit(r, sc)
	if th != nil {
		w.things[slot] = th
		w.created(th, odd)
		w.lookEverywhere(th)
	}
	return reply
}

func (w *kindWorld) change(th *thing, op *contract.Operation, in input, odd bool, n int) *exchange.Reply {
	if odd {
		w.input = in.description
	}
	if !w.updates(op) || th.deleted {
		if op == w.kind.Replace && th.deleted {
			return nil // it may make the thing again
		}
		reply := w.ask(in.apply(w.request(op, th.scene)))
		if shown, _ := w.read(th); shown == nil {
			th.deleted = true
		} else if accepted(reply) {
			maps.DeleteFunc(th.sent, func(name string, value any) bool { return !alike(value, shown[name]) })
		}
		w.lookEverywhere(th)
		return reply
	}
	w.read(th)
	set, fields := row{}, w.editable(op)
	for i, field := range fields {
		if value, ok := w.variant(field, n); ok && (i == n%len(fields) || i == n/7%len(fields)) && (!odd || !isGate(field.Name)) {
			set[field.Name] = value
		}
	}
	before := th.row
	r := w.filled(op, th, in)(w.edit(th, op, set))
	reply := w.ask(r)
	if accepted(reply) {
		w.readBack(th, write{op: op, reply: reply, sent: w.fieldsOf(r), before: before, odd: odd})
		w.lookEverywhere(th)
	} else if refused(reply) {
		w.unmoved(th, before, r, reply)
	}
	return reply
}

func (w *kindWorld) referring(call *explore.Call, th *thing, label string) func(*scripted.Flow) {
	kinds := slices.DeleteFunc(slices.Clone(w.referrers[w.kind]), func(kind *resource.Kind) bool {
		return w.makerOf(kind) == nil || w.Learnt.left.Load() >= maxLeft && !w.callable(kind.Remove)
	})
	if len(kinds) == 0 {
		return nil
	}
	kind := kinds[call.Arg%len(kinds)]
	return w.playing(call, w.makerOf(kind), fmt.Sprintf("create one of %s for %s", kind.Name, label), func() *exchange.Reply {
		sc := th.scene.with(th)
		_, reply := w.submit(w.draft(kind, sc, nil), sc)
		return reply
	})
}

func (w *kindWorld) orphaning(call *explore.Call, th *thing, label string) func(*scripted.Flow) {
	var referents []*thing
	for _, reference := range w.Graph.References(w.makerOf(w.kind)) {
		if other := th.scene.things[reference.Kind]; other != nil && other.kind != w.kind && other.own && !other.deleted && w.callable(other.kind.Remove) && w.scene.above(w.kind).things[other.kind] == nil {
			referents = append(referents, other)
		}
	}
	if len(referents) == 0 {
		return nil
	}
	other := referents[call.Arg%len(referents)]
	return w.playing(call, other.kind.Remove, fmt.Sprintf("delete the one of %s that %s refers to", other.kind.Name, label), func() *exchange.Reply {
		reply := w.ask(w.request(other.kind.Remove, other.scene))
		other.deleted = accepted(reply)
		if shown, _ := w.read(th); shown == nil {
			th.deleted = true // it went with it
		} else {
			maps.DeleteFunc(th.sent, func(name string, value any) bool { return !alike(value, shown[name]) })
		}
		w.lookEverywhere(th)
		return reply
	})
}

func (w *kindWorld) Audit(f *scripted.Flow) {
	w.f, w.step, w.input = f, nil, ""
	for _, th := range w.things {
		if th != nil && !th.deleted {
			w.read(th)
			w.agreeWithViews(ruleUpdate, cmp.Or(w.kind.Patch, w.kind.Replace, w.kind.Create), th)
		}
	}
}

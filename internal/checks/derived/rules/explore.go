package rules

import (
	"cmp"
	"fmt"
	"maps"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/conform/conform/internal/checks/derived/inputs"
	"github.com/conform/conform/internal/checks/derived/setup"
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
func Exploration(o setup.Options) explore.Spec {
	plan := newPlanner(setup.NewPlanner(o))
	topic := func(name, rule string) explore.Topic {
		t := explore.Topic{Name: name, Rule: rule, Uses: scripted.Uses{Identities: plan.Identities()}}
		if o.Writes && name != readsModel { // a history judges only its own things, so those of other kinds can go beside it
			t.Exclusive = name
		}
		return t
	}
	var spec explore.Spec
	for _, kind := range o.Graph.Kinds {
		if plan.MakerOf(kind) == nil || kind.Lender != nil || !plan.readable(kind) {
			continue
		}
		spec.Models = append(spec.Models, explore.Model{
			Topic:  topic(kind.Name, "Whatever is done to them, and with whatever data, they are read back as they were written, with no server error."),
			Weight: 2,
			New: func(f *scripted.Flow, h *explore.History) explore.World {
				w := &kindWorld{world: plan.newWorld(f, h), kind: kind, fixtures: setup.NewFixtures("")}
				if plan.Learnt.Left.Load() >= maxLeft && !plan.Callable(kind.Remove) {
					f.Skipf("%d things that cannot be deleted have been made, which is the most that a search makes", maxLeft)
				}
				w.make(kind, w.fixtures) // which shows how, and makes the parents
				return w
			},
		})
	}
	reads := slices.DeleteFunc(slices.Clone(o.Contract.Operations), func(op *contract.Operation) bool {
		return !op.Safe() || !takesInput(op) || !plan.Callable(op) || setup.Streams(op)
	})
	if len(reads) > 0 {
		spec.Models = append(spec.Models, explore.Model{
			Topic:  topic(readsModel, "No mix of awkward parameters causes a server error."),
			Weight: max(len(spec.Models), 1),
			New: func(f *scripted.Flow, h *explore.History) explore.World {
				return &readWorld{world: plan.newWorld(f, h), reads: reads, fixtures: setup.NewFixtures("")}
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

func (world) Restarted(*scripted.Flow) {}

// playing makes a step of what a call does, which returns the status for its story. A step that cannot be made is passed over.
func (w world) playing(call *explore.Call, op *contract.Operation, text string, do func() *exchange.Reply) func(*scripted.Flow) {
	return func(f *scripted.Flow) {
		w.f, w.step, w.op, w.input, w.singles, call.Text = f, call, op, "", nil, text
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
	if !setup.Accepted(reply) {
		said := resource.Words(guard.Marker.ReplaceAllString(string(reply.Raw[:min(len(reply.Raw), 60)]), ""))
		return kind + strings.Join(said[:min(len(said), 5)], " ")
	}
	return fmt.Sprint(kind, " ", bits.Len(uint(len(reply.Raw))))
}

// pick takes up to two inputs by a step's number. One that is known to get a server error goes alone.
func (w world) pick(all []inputs.Input, n int) inputs.Input {
	if len(all) == 0 {
		return inputs.Plain()
	}
	first, second := all[n%len(all)], all[n*7/3%len(all)]
	if n%5 != 0 || first.Description == second.Description {
		return first
	}
	return inputs.Input{Description: first.Description + " and " + second.Description, Field: first.Field, Apply: func(r check.Request) check.Request {
		w.singles = []single{{first.Description, first.Apply(r)}, {second.Description, second.Apply(r)}}
		for _, one := range w.singles {
			if known, _ := w.Learnt.Crashing.Get(one.request.Varied); known {
				w.input, w.singles = one.input, nil
				return one.request
			}
		}
		one := w.singles[0].request
		both := second.Apply(one)
		if both.Varied != one.Varied {
			both.Varied = one.Varied + " and " + both.Varied
		}
		return both
	}}
}

type readWorld struct {
	world
	reads    []*contract.Operation
	fixtures setup.Fixtures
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
	return w.reading(call, w.reads[at], w.fixtures)
}

func (w world) reading(call *explore.Call, op *contract.Operation, fixtures setup.Fixtures) func(*scripted.Flow) {
	in := w.pick(w.AllInputs(op), call.Arg)
	return w.playing(call, op, op.Name+" with "+in.Description, func() *exchange.Reply {
		w.input = in.Description
		return w.ask(in.Apply(w.request(op, fixtures)))
	})
}

func (w *readWorld) Audit(*scripted.Flow) {}

// slots is how many things of its kind one history has, and maxLeft how many that cannot be deleted a search may make.
const slots, maxLeft = 3, 1000

type kindWorld struct {
	world
	kind      *resource.Kind
	fixtures  setup.Fixtures
	instances [slots]*setup.Instance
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
	kind, maker := w.kind, w.MakerOf(w.kind)
	var choices []explore.Choice
	for slot, inst := range w.instances {
		state := "none"
		offer := func(op string) {
			choices = append(choices, explore.Choice{Op: op, Instance: slot, State: state, Alone: true})
		}
		if inst == nil || inst.Deleted {
			offer(maker.Name)
			offer(maker.Name + awkwardly)
		}
		if inst == nil {
			continue
		}
		if state = cmp.Or(stateOf(inst), "made"); inst.Deleted {
			state = "deleted"
		}
		for _, op := range slices.Concat(kind.Updates(), w.ActionsOf(kind)) {
			if w.Callable(op) && op != maker {
				offer(op.Name)
				offer(op.Name + awkwardly)
			}
		}
		offer(duplicate)
		offer(referTo)
		offer(unreferTo)
		if w.Callable(kind.Remove) {
			offer(deleteStep)
		}
		if w.Callable(kind.List) {
			offer(kind.List.Name)
		}
	}
	return choices
}

func (w *kindWorld) Prepare(call *explore.Call) func(*scripted.Flow) {
	if call.Instance >= slots || !slices.ContainsFunc(w.Choices(), func(c explore.Choice) bool { return c.Op == call.Op && c.Instance == call.Instance }) {
		return nil
	}
	kind, inst, maker := w.kind, w.instances[call.Instance], w.MakerOf(w.kind)
	name, odd := strings.CutSuffix(call.Op, awkwardly)
	op, _ := w.Contract.Operation(name)
	in := inputs.Plain()
	if odd {
		in = w.pick(w.AllInputs(op), call.Arg)
	}
	label := fmt.Sprintf("%s #%d", kind.Name, call.Instance+1)
	text := fmt.Sprintf("%s on %s, with %s", name, label, in.Description)
	switch {
	case call.Op == deleteStep && inst.Deleted:
		return w.playing(call, kind.Remove, "delete "+label+" again", func() *exchange.Reply { return w.ask(w.request(kind.Remove, inst.Fixtures)) })
	case call.Op == deleteStep:
		return w.playing(call, kind.Remove, "delete "+label, func() *exchange.Reply { return w.delete(inst) })
	case call.Op == duplicate:
		return w.playing(call, maker, "create another with the fields of "+label, func() *exchange.Reply {
			_, reply := w.submit(w.draft(kind, inst.Fixtures.With(inst), inst.Sent), w.fixtures)
			return reply
		})
	case call.Op == referTo:
		return w.referring(call, inst, label)
	case call.Op == unreferTo:
		return w.orphaning(call, inst, label)
	case op == kind.List:
		return w.reading(call, op, inst.Fixtures)
	case op == maker:
		return w.playing(call, op, text, func() *exchange.Reply { return w.createIn(call.Instance, in, odd) })
	}
	return w.playing(call, op, text, func() *exchange.Reply { return w.change(inst, op, in, odd, call.Arg) })
}

func (w *kindWorld) createIn(slot int, in inputs.Input, odd bool) *exchange.Reply {
	if w.Learnt.Left.Load() >= maxLeft && !w.Callable(w.kind.Remove) {
		return nil
	}
	w.input = in.Description
	fixtures := w.fixtures.Above(w.kind)
	r := in.Apply(w.draft(w.kind, fixtures, nil))
	inst, reply := w.submit(r, fixtures)
	if inst != nil {
		w.instances[slot] = inst
		w.created(inst, odd)
		w.lookEverywhere(inst)
	}
	return reply
}

func (w *kindWorld) change(inst *setup.Instance, op *contract.Operation, in inputs.Input, odd bool, n int) *exchange.Reply {
	if odd {
		w.input = in.Description
	}
	if !w.Updates(op) || inst.Deleted {
		if op == w.kind.Replace && inst.Deleted {
			return nil // it may make the thing again
		}
		reply := w.ask(in.Apply(w.request(op, inst.Fixtures)))
		if shown, _ := w.read(inst); shown == nil {
			inst.Deleted = true
		} else if setup.Accepted(reply) {
			maps.DeleteFunc(inst.Sent, func(name string, value any) bool { return !setup.Alike(value, shown[name]) })
		}
		w.lookEverywhere(inst)
		return reply
	}
	w.read(inst)
	set, fields := setup.Row{}, w.Editable(op)
	for i, field := range fields {
		if value, ok := w.Variant(field, n); ok && (i == n%len(fields) || i == n/7%len(fields)) && (!odd || !setup.IsStateField(field.Name)) {
			set[field.Name] = value
		}
	}
	before := inst.Row
	r := w.filled(op, inst, in)(w.edit(inst, op, set))
	reply := w.ask(r)
	if setup.Accepted(reply) {
		w.readBack(inst, write{op: op, reply: reply, sent: w.FieldsOf(r), before: before, odd: odd})
		w.lookEverywhere(inst)
	} else if setup.Refused(reply) {
		w.unmoved(inst, before, r, reply)
	}
	return reply
}

func (w *kindWorld) referring(call *explore.Call, inst *setup.Instance, label string) func(*scripted.Flow) {
	kinds := slices.DeleteFunc(slices.Clone(w.Referrers[w.kind]), func(kind *resource.Kind) bool {
		return w.MakerOf(kind) == nil || w.Learnt.Left.Load() >= maxLeft && !w.Callable(kind.Remove)
	})
	if len(kinds) == 0 {
		return nil
	}
	kind := kinds[call.Arg%len(kinds)]
	return w.playing(call, w.MakerOf(kind), fmt.Sprintf("create one of %s for %s", kind.Name, label), func() *exchange.Reply {
		fixtures := inst.Fixtures.With(inst)
		_, reply := w.submit(w.draft(kind, fixtures, nil), fixtures)
		return reply
	})
}

func (w *kindWorld) orphaning(call *explore.Call, inst *setup.Instance, label string) func(*scripted.Flow) {
	var referents []*setup.Instance
	for _, reference := range w.Graph.References(w.MakerOf(w.kind)) {
		if other := inst.Fixtures.Instances[reference.Kind]; other != nil && other.Kind != w.kind && other.Own && !other.Deleted && w.Callable(other.Kind.Remove) && w.fixtures.Above(w.kind).Instances[other.Kind] == nil {
			referents = append(referents, other)
		}
	}
	if len(referents) == 0 {
		return nil
	}
	other := referents[call.Arg%len(referents)]
	return w.playing(call, other.Kind.Remove, fmt.Sprintf("delete the one of %s that %s refers to", other.Kind.Name, label), func() *exchange.Reply {
		reply := w.ask(w.request(other.Kind.Remove, other.Fixtures))
		other.Deleted = setup.Accepted(reply)
		if shown, _ := w.read(inst); shown == nil {
			inst.Deleted = true // it went with it
		} else {
			maps.DeleteFunc(inst.Sent, func(name string, value any) bool { return !setup.Alike(value, shown[name]) })
		}
		w.lookEverywhere(inst)
		return reply
	})
}

func (w *kindWorld) Audit(f *scripted.Flow) {
	w.f, w.step, w.input = f, nil, ""
	for _, inst := range w.instances {
		if inst != nil && !inst.Deleted {
			w.read(inst)
			w.agreeWithViews(ruleUpdate, cmp.Or(w.kind.Patch, w.kind.Replace, w.kind.Create), inst)
		}
	}
}

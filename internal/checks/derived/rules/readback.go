package rules

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/conform/conform/internal/checks/derived/setup"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/engine/guard"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/guess"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/openapi/sample"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/text/jsonvalue"
	"github.com/conform/conform/internal/wire/exchange"
)

// write is an accepted create or update, to be read back.
type write struct {
	op     *contract.Operation
	reply  *exchange.Reply
	sent   setup.Row
	before setup.Row // nil for a new thing
	// odd says that the values are awkward ones, which a service may change in any way so long as it says so.
	odd bool
}

func (w write) rule() string {
	if w.before == nil {
		return ruleCreate
	}
	return ruleUpdate
}

// lost says how a row fails to show a write, and whether that admits no legal reading. It is "" if it shows it.
func (x *tester) lost(inst *setup.Instance, w write, shown setup.Row) (reason string, certain bool) {
	acknowledged, _ := setup.RowIn(w.reply.Body, inst.Kind)
	for _, field := range x.Graph.Input(w.op).Fields {
		name := field.Name
		sent, wasSent := w.sent[name]
		got, has := shown[name]
		declared := resource.Property(inst.Kind.Schema, name)
		_, had := w.before[name]
		if wasSent && !w.odd && replaces(w.op) && appended(w.before[name], sent, got) {
			return fmt.Sprintf("%s was given a new list of %s, and added it to the old one", w.op.Name, name), true
		}
		// A reply may leave out what its schema does not declare, unless that schema is one of any members.
		mayLack := declared == nil && !had && (!resource.IsFreeForm(inst.Kind.Schema) || acknowledged[name] == nil)
		if !wasSent || !has && mayLack || field.Schema.IsWriteOnly() || declared.IsWriteOnly() || setup.IsSecret(field) ||
			guess.VersionField.MatchString(resource.Plain(name)) || setup.Alike(sent, got) || setup.IDKey(setup.Row{name: ""}, inst.Kind) != "" {
			continue
		}
		if jsonvalue.Type(sent) == "array" && declared != nil && !declared.MayBe("array") { // the reply means something else by that name
			continue
		}
		if sent == nil && x.isDefault(inst.Kind, field, got) { // a null may remove the member, which then shows its default
			continue
		}
		if guess.MovesWithTime(name, slices.Collect(maps.Keys(shown))) {
			continue
		}
		echo, echoed := acknowledged[name]
		excused := guess.SaysMayBeIgnored.MatchString(field.Schema.Description()+" "+declared.Description()) || guess.Privilege.MatchString(resource.Plain(name)) ||
			setup.Mentions(setup.Prose(w.op), name) && guess.SaysMayBeIgnored.MatchString(setup.Prose(w.op))
		text := fmt.Sprintf("%s accepted %s = %s, and it is read back as %s", w.op.Name, name, x.T.Show(sent), x.T.Show(got))
		if !has {
			text = fmt.Sprintf("%s accepted %s = %s, and what is read back lacks it", w.op.Name, name, x.T.Show(sent))
		}
		switch {
		case echoed && setup.Alike(sent, echo) && (!setup.IsStateField(name) || had && jsonvalue.Equal(got, w.before[name])) && (has || !w.odd && !excused):
			return text + ", though the reply to the write had it", true
		case w.odd, excused:
		case setup.IsCut(sent, got) && len(expression.Text(got)) >= guard.ShortestMadeUp:
			return text + ", cut short", true
		case w.before == nil && setup.IsStateField(name):
		case w.before == nil && (setup.IsZero(got) || jsonvalue.Equal(got, field.Schema.Default())):
			return text, true
		case w.before != nil && jsonvalue.Equal(got, w.before[name]) && (!setup.IsEmpty(sent) || clears(w.op, field, sent)):
			return text + ", as it was before", true
		case w.before != nil && setup.IsZero(got) && !setup.IsStateField(name):
			return text, true
		default:
			reason = cmp.Or(reason, text)
		}
	}
	return reason, false
}

// isDefault reports whether the contract gives the value as a field's default: in the update, the reply or the create.
func (x *tester) isDefault(kind *resource.Kind, field resource.Field, value any) bool {
	fields := append(resource.Fields(kind.Schema), field)
	if kind.Create != nil {
		fields = append(fields, x.Graph.Input(kind.Create).Fields...)
	}
	return slices.ContainsFunc(fields, func(f resource.Field) bool { return f.Name == field.Name && jsonvalue.Equal(value, f.Schema.Default()) })
}

func mergesPatch(op *contract.Operation) bool {
	return strings.Contains(op.Body.Preferred().Type, "merge-patch") || strings.Contains(strings.ReplaceAll(setup.Prose(op), "-", " "), "merge patch")
}

// replaces reports whether the contract says that what an update sends takes the place of what was there.
func replaces(op *contract.Operation) bool {
	return op.Method == http.MethodPut && !guess.SaysKeepsOldValue.MatchString(setup.Prose(op)) || op.Method == http.MethodPatch && mergesPatch(op)
}

func appended(before, sent, got any) bool {
	old, _ := before.([]any)
	given, _ := sent.([]any)
	now, _ := got.([]any)
	return len(old) > 0 && len(given) > 0 && len(now) == len(old)+len(given) && setup.Alike(sent, got)
}

// clears reports whether the contract says that an empty value empties the field.
func clears(op *contract.Operation, field resource.Field, sent any) bool {
	said := strings.ToLower(field.Schema.Description()) + setup.Prose(op)
	return sent == nil && (mergesPatch(op) || strings.Contains(said, "null")) ||
		jsonvalue.Type(sent) == "array" && strings.Contains(said, "replace")
}

// readBack holds a thing to a write that was accepted.
func (x *tester) readBack(inst *setup.Instance, w write) {
	var shown setup.Row
	var reply *exchange.Reply
	reason, certain := "", false
	acknowledged, _ := setup.RowIn(w.reply.Body, inst.Kind)
	_, final := x.lost(inst, w, acknowledged) // what the reply itself lacks will not come later
	final = final && setup.IDKey(acknowledged, inst.Kind) != "" && w.reply.Status != http.StatusAccepted
	x.await(func() bool {
		if shown, reply = x.read(inst); shown == nil {
			return reply.Status == http.StatusForbidden || x.mayBeHidden(inst) != ""
		}
		reason, certain = x.lost(inst, w, shown)
		return !certain || final
	})
	switch {
	case shown == nil && (reply.Status == http.StatusForbidden || x.mayBeHidden(inst) != "" || !x.Callable(inst.Kind.Read)):
		x.T.Untested("%s cannot be read back (%s)", inst, x.T.Got(reply))
		return
	case shown == nil:
		x.failf(w.rule(), w.op, reply, "%s accepted %s, and reading it gives %s", w.op.Name, inst, x.T.Got(reply))
		return
	case certain:
		x.failf(w.rule(), w.op, reply, "%s", reason)
	case reason != "":
		x.warnf(reply, "%s", reason)
	}
	if w.before != nil {
		x.restIsAlone(inst, w, reply)
	}
	for name, value := range w.sent {
		if inst.Sent != nil && setup.Alike(value, shown[name]) {
			inst.Sent[name] = value
		}
	}
}

// restIsAlone holds an update to the fields that it named. One field may follow another, but hardly a free text.
func (x *tester) restIsAlone(inst *setup.Instance, w write, reply *exchange.Reply) {
	if w.op != inst.Kind.Patch {
		return
	}
	fields := x.Graph.Input(w.op).Fields
	onlyText := !slices.ContainsFunc(fields, func(field resource.Field) bool {
		sent, named := w.sent[field.Name]
		return named && !setup.Alike(sent, w.before[field.Name]) && !sample.IsOwnText(field.Schema, field.Name)
	})
	for _, name := range slices.Sorted(maps.Keys(inst.Sent)) {
		was, now := w.before[name], inst.Row[name]
		if _, named := w.sent[name]; named || !setup.Alike(inst.Sent[name], was) || setup.Alike(was, now) || setup.Volatile(name) || setup.IDKey(setup.Row{name: ""}, inst.Kind) != "" || name == "slug" {
			continue
		}
		text := fmt.Sprintf("%s did not name %s, which went from %s to %s", w.op.Name, name, x.T.Show(was), x.T.Show(now))
		switch {
		case setup.Mentions(setup.Prose(w.op), name):
		case x.mayFollowAnother(inst, w, name):
			x.warnf(reply, "%s", text)
		case onlyText && (setup.IsZero(now) || !guard.Marker.MatchString(expression.Text(now))), guard.Marker.MatchString(expression.Text(was)) && setup.IsZero(now) && !x.movesGate(w):
			x.failf(ruleUpdate, w.op, reply, "%s", text)
		case !x.movesGate(w) && !setup.IsStateField(name):
			x.warnf(reply, "%s", text)
		}
	}
}

// mayFollowAnother reports whether a field that an update did not name may have moved for another reason: a reference
// that follows one of the named fields, or a number, such as a rank, that other things push along. A number is put back
// and the update is sent again, since one that the update resets goes to the same value each time.
func (x *tester) mayFollowAnother(inst *setup.Instance, w write, name string) bool {
	was, now := w.before[name], inst.Row[name]
	schema := resource.Property(x.Graph.Input(w.op).Schema, name)
	switch {
	case schema == nil || setup.IsZero(now):
		return false
	case x.Graph.Referent(w.op, name, schema).Kind != nil:
		return true
	case jsonvalue.Type(now) != "integer":
		return false
	}
	x.ask(x.edit(inst, w.op, setup.Row{name: was}))
	x.ask(x.edit(inst, w.op, w.sent))
	x.read(inst)
	return !setup.Alike(now, inst.Row[name])
}

func (x *tester) movesGate(w write) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(w.sent)), func(name string) bool { return setup.IsStateField(name) && !setup.Alike(w.sent[name], w.before[name]) })
}

// mayBeHidden names the field for which a service may keep a thing out of sight, or is "".
func (x *tester) mayBeHidden(inst *setup.Instance) string {
	for _, known := range []setup.Row{inst.Row, inst.Sent} {
		for name, value := range known {
			flag, isFlag := value.(bool)
			if isFlag && guess.HidingFlag[flag].MatchString(resource.Plain(name)) || setup.IsStateField(name) && guess.HiddenState.MatchString(expression.Text(value)) {
				return name
			}
		}
	}
	return ""
}

// update sends one, and judges what came of it: an accepted one is read back, and a refused one changed nothing.
func (x *tester) update(inst *setup.Instance, op *contract.Operation, set setup.Row, odd bool) *exchange.Reply {
	before := inst.Row
	r := x.edit(inst, op, set)
	reply := x.ask(r)
	if setup.Accepted(reply) {
		x.readBack(inst, write{op: op, reply: reply, sent: x.FieldsOf(r), before: before, odd: odd})
	} else if setup.Refused(reply) {
		x.unmoved(inst, before, r, reply)
	}
	return reply
}

// unmoved fails if a thing has taken on a field of a refused write, or lost one that it had been given.
func (x *tester) unmoved(inst *setup.Instance, before setup.Row, r check.Request, refusal *exchange.Reply) {
	after, reply := x.read(inst)
	if after == nil && setup.Denied(reply) && x.Callable(inst.Kind.Read) {
		x.failf(ruleRefused, r.Operation, reply, "%s was refused with %d, and now %s is gone", r.Operation.Name, refusal.Status, inst)
	}
	sent := x.FieldsOf(r)
	for _, name := range slices.Sorted(maps.Keys(before)) {
		value, named := sent[name]
		_, ours := inst.Sent[name]
		_, counts := order(before[name], after[name]) // a count or a time may move by itself
		drifts := setup.Volatile(name) || guess.MovesWithTime(name, slices.Collect(maps.Keys(before)))
		changed := after != nil && !drifts && !jsonvalue.Equal(before[name], after[name])
		if changed && (named && setup.Alike(value, after[name]) || ours && !setup.IsStateField(name) && (!counts || setup.IsZero(after[name]))) {
			x.failf(ruleRefused, r.Operation, reply, "%s was refused with %d, and yet %s went from %s to %s",
				r.Operation.Name, refusal.Status, name, x.T.Show(before[name]), x.T.Show(after[name]))
		}
	}
}

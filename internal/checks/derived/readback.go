package derived

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/engine/guard"
	"github.com/conform/conform/internal/openapi/contract"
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
	sent   row
	before row // nil for a new thing
	// odd says that the values are awkward ones, which a service may change in any way so long as it says so.
	odd bool
}

func (w write) rule() string {
	if w.before == nil {
		return ruleCreate
	}
	return ruleUpdate
}

// conditional finds words by which a contract says that a field may not be kept as it is given.
var conditional = regexp.MustCompile(`(?i)ignor|immutable|cannot|can't|\bonly\b|deprecated|overrid|overwrit|comput|derived|unless|no effect`)

// lost says how a row fails to show a write, and whether that admits no legal reading. It is "" if it shows it.
func (x *tester) lost(th *thing, w write, shown row) (reason string, certain bool) {
	acknowledged, _ := rowIn(w.reply.Body, th.kind)
	for _, field := range x.Graph.Input(w.op).Fields {
		name := field.Name
		sent, wasSent := w.sent[name]
		got, has := shown[name]
		declared := resource.Property(th.kind.Schema, name)
		_, had := w.before[name]
		if wasSent && !w.odd && replaces(w.op) && appended(w.before[name], sent, got) {
			return fmt.Sprintf("%s was given a new list of %s, and added it to the old one", w.op.Name, name), true
		}
		// A reply may leave out what its schema does not declare, unless that schema is one of any members.
		mayLack := declared == nil && !had && (!resource.IsFreeForm(th.kind.Schema) || acknowledged[name] == nil)
		if !wasSent || !has && mayLack || field.Schema.IsWriteOnly() || declared.IsWriteOnly() || isSecret(field) ||
			counter.MatchString(resource.Plain(name)) || alike(sent, got) || idKey(row{name: ""}, th.kind) != "" {
			continue
		}
		echo, echoed := acknowledged[name]
		excused := conditional.MatchString(field.Schema.Description()+" "+declared.Description()) || privilege.MatchString(resource.Plain(name)) ||
			mentions(prose(w.op), name) && conditional.MatchString(prose(w.op))
		text := fmt.Sprintf("%s accepted %s = %s, and it is read back as %s", w.op.Name, name, x.t.Show(sent), x.t.Show(got))
		if !has {
			text = fmt.Sprintf("%s accepted %s = %s, and what is read back lacks it", w.op.Name, name, x.t.Show(sent))
		}
		switch {
		case echoed && alike(sent, echo) && (!isGate(name) || had && jsonvalue.Equal(got, w.before[name])) && (has || !w.odd && !excused):
			return text + ", though the reply to the write had it", true
		case w.odd, excused:
		case isCut(sent, got) && len(expression.Text(got)) >= guard.ShortestMadeUp:
			return text + ", cut short", true
		case w.before == nil && isGate(name):
		case w.before == nil && (isZero(got) || jsonvalue.Equal(got, field.Schema.Default())):
			return text, true
		case w.before != nil && jsonvalue.Equal(got, w.before[name]) && (!isEmpty(sent) || clears(w.op, field, sent)):
			return text + ", as it was before", true
		case w.before != nil && isZero(got) && !isGate(name):
			return text, true
		default:
			reason = cmp.Or(reason, text)
		}
	}
	return reason, false
}

func mergesPatch(op *contract.Operation) bool {
	return strings.Contains(op.Body.Preferred().Type, "merge-patch") || strings.Contains(strings.ReplaceAll(prose(op), "-", " "), "merge patch")
}

var keeping = regexp.MustCompile(`keep|kept|unchanged|retain|preserv|left as|append|merge`)

// replaces reports whether the contract says that what an update sends takes the place of what was there.
func replaces(op *contract.Operation) bool {
	return op.Method == http.MethodPut && !keeping.MatchString(prose(op)) || op.Method == http.MethodPatch && mergesPatch(op)
}

func appended(before, sent, got any) bool {
	old, _ := before.([]any)
	given, _ := sent.([]any)
	now, _ := got.([]any)
	return len(old) > 0 && len(given) > 0 && len(now) == len(old)+len(given) && alike(sent, got)
}

// clears reports whether the contract says that an empty value empties the field.
func clears(op *contract.Operation, field resource.Field, sent any) bool {
	said := strings.ToLower(field.Schema.Description()) + prose(op)
	return sent == nil && (mergesPatch(op) || strings.Contains(said, "null")) ||
		jsonvalue.Type(sent) == "array" && strings.Contains(said, "replace")
}

var secretName = regexp.MustCompile(`password|secret|token|card|cvv|cvc|iban|apikey|^pin$`)

// isSecret reports whether a service may mask a field, whatever its schema says.
func isSecret(field resource.Field) bool { return secretName.MatchString(resource.Plain(field.Name)) }

// readBack holds a thing to a write that was accepted.
func (x *tester) readBack(th *thing, w write) {
	var shown row
	var reply *exchange.Reply
	reason, certain := "", false
	acknowledged, _ := rowIn(w.reply.Body, th.kind)
	_, final := x.lost(th, w, acknowledged) // what the reply itself lacks will not come later
	final = final && idKey(acknowledged, th.kind) != "" && w.reply.Status != http.StatusAccepted
	x.await(func() bool {
		if shown, reply = x.read(th); shown == nil {
			return reply.Status == http.StatusForbidden || x.mayBeHidden(th) != ""
		}
		reason, certain = x.lost(th, w, shown)
		return !certain || final
	})
	switch {
	case shown == nil && (reply.Status == http.StatusForbidden || x.mayBeHidden(th) != "" || !x.callable(th.kind.Read)):
		x.t.Untested("%s cannot be read back (%s)", th, x.t.Got(reply))
		return
	case shown == nil:
		x.failf(w.rule(), w.op, reply, "%s accepted %s, and reading it gives %s", w.op.Name, th, x.t.Got(reply))
		return
	case certain:
		x.failf(w.rule(), w.op, reply, "%s", reason)
	case reason != "":
		x.warnf(reply, "%s", reason)
	}
	if w.before != nil {
		x.restIsAlone(th, w, reply)
	}
	for name, value := range w.sent {
		if th.sent != nil && alike(value, shown[name]) {
			th.sent[name] = value
		}
	}
}

// restIsAlone holds an update to the fields that it named. One field may follow another, but hardly a free text.
func (x *tester) restIsAlone(th *thing, w write, reply *exchange.Reply) {
	if w.op != th.kind.Patch {
		return
	}
	fields := x.Graph.Input(w.op).Fields
	onlyText := !slices.ContainsFunc(fields, func(field resource.Field) bool {
		sent, named := w.sent[field.Name]
		return named && !alike(sent, w.before[field.Name]) && !sample.IsOwnText(field.Schema, field.Name)
	})
	for _, name := range slices.Sorted(maps.Keys(th.sent)) {
		was, now := w.before[name], th.row[name]
		if _, named := w.sent[name]; named || !alike(th.sent[name], was) || alike(was, now) || volatile(name) || idKey(row{name: ""}, th.kind) != "" || name == "slug" {
			continue
		}
		text := fmt.Sprintf("%s did not name %s, which went from %s to %s", w.op.Name, name, x.t.Show(was), x.t.Show(now))
		switch {
		case mentions(prose(w.op), name):
		case onlyText && (isZero(now) || !guard.Marker.MatchString(expression.Text(now))), guard.Marker.MatchString(expression.Text(was)) && isZero(now) && !x.movesGate(w):
			x.failf(ruleUpdate, w.op, reply, "%s", text)
		case !x.movesGate(w) && !isGate(name):
			x.warnf(reply, "%s", text)
		}
	}
}

func (x *tester) movesGate(w write) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(w.sent)), func(name string) bool { return isGate(name) && !alike(w.sent[name], w.before[name]) })
}

var (
	hiddenState = regexp.MustCompile(`(?i)^(draft|hidden|inactive|unpublished|unlisted|archived|disabled|deleted|expired|pending[_-]?(review|approval|moderation)|in[_-]?review)$`)
	hiddenWhen  = map[bool]*regexp.Regexp{
		true:  regexp.MustCompile(`archived|hidden|draft|disabled|deleted`),
		false: regexp.MustCompile(`published|active|enabled|visible|approved|listed`),
	}
)

// mayBeHidden names the field for which a service may keep a thing out of sight, or is "".
func (x *tester) mayBeHidden(th *thing) string {
	for _, known := range []row{th.row, th.sent} {
		for name, value := range known {
			flag, isFlag := value.(bool)
			if isFlag && hiddenWhen[flag].MatchString(resource.Plain(name)) || isGate(name) && hiddenState.MatchString(expression.Text(value)) {
				return name
			}
		}
	}
	return ""
}

// update sends one, and judges what came of it: an accepted one is read back, and a refused one changed nothing.
func (x *tester) update(th *thing, op *contract.Operation, set row, odd bool) *exchange.Reply {
	before := th.row
	r := x.edit(th, op, set)
	reply := x.ask(r)
	if accepted(reply) {
		x.readBack(th, write{op: op, reply: reply, sent: x.fieldsOf(r), before: before, odd: odd})
	} else if refused(reply) {
		x.unmoved(th, before, r, reply)
	}
	return reply
}

// unmoved fails if a thing has taken on a field of a refused write, or lost one that it had been given.
func (x *tester) unmoved(th *thing, before row, r check.Request, refusal *exchange.Reply) {
	after, reply := x.read(th)
	if after == nil && denied(reply) && x.callable(th.kind.Read) {
		x.failf(ruleRefused, r.Operation, reply, "%s was refused with %d, and now %s is gone", r.Operation.Name, refusal.Status, th)
	}
	sent := x.fieldsOf(r)
	for _, name := range slices.Sorted(maps.Keys(before)) {
		value, named := sent[name]
		_, ours := th.sent[name]
		_, counts := order(before[name], after[name]) // a count or a time may move by itself
		changed := after != nil && !volatile(name) && !jsonvalue.Equal(before[name], after[name])
		if changed && (named && alike(value, after[name]) || ours && !isGate(name) && (!counts || isZero(after[name]))) {
			x.failf(ruleRefused, r.Operation, reply, "%s was refused with %d, and yet %s went from %s to %s",
				r.Operation.Name, refusal.Status, name, x.t.Show(before[name]), x.t.Show(after[name]))
		}
	}
}

package repro

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/openapi/validate"
	"github.com/conform/conform/internal/text/jsonvalue"
	"github.com/conform/conform/internal/text/secret"
	"github.com/conform/conform/internal/wire/exchange"
)

// answer is how a script knows the wrong answer: a jq test of some replies.
type answer struct {
	test      string
	steps     []*step
	variables []*variable
	// whole is a reading of a stream from its start, to be made again at the end and given to the test last.
	whole *step
	race  bool // its steps are sent at once
}

var (
	wantedStatus = regexp.MustCompile(`expected (?:status (?:== |in \[)?)?((?:[1-5](?:\d\d|XX)(?:, | or )?)+)\]?(?: [^,;&|]*)?, got (\d{3})\b`)
	aboutResume  = regexp.MustCompile(`resum|cuts|reconnect`)
	// namedPlace is how a reason names a place in a reply, as in body.items[0].id or headers['retry-after'].
	namedPlace = regexp.MustCompile(`\b(?:body|headers)(?:\??\.\w+|\[\d+\]|\[['"][\w-]+['"]\])+`)
	pathToken  = regexp.MustCompile(`[\w-]+`)
	clock      = regexp.MustCompile(`(?:Ms|_ms|Sec|Seconds|_seconds)$`)
	digits     = regexp.MustCompile(`[0-9.]+`)
	idText     = regexp.MustCompile(`[\w:.-]*\w`)
	moment     = regexp.MustCompile(`^\d{4}-\d\d-\d\dT|^1\d{9,}(\.\d+)?$`)
)

func (w *writer) wrongAnswer(steps []*step) answer {
	culprit := w.culprit
	racers := slices.DeleteFunc(slices.Clone(steps), func(s *step) bool {
		return s.reads() || s.Exchange == nil || s.Exchange.Operation != culprit.Exchange.Operation || !s.overlaps(culprit)
	})
	wrong := answer{steps: []*step{culprit}}
	wanted := wantedStatus.FindStringSubmatch(w.Reason)
	leak := slices.IndexFunc(culprit.leaves, func(l leaf) bool { return w.Secrets.Leaks([]byte(l.text())) })
	switch {
	case leak >= 0 && strings.Contains(w.Reason, "token"):
		wrong.test = w.leaked(culprit.leaves[leak])
	case w.Violation != nil && w.Violation.Invariant == "":
		wrong.test = w.brokenSchema(&wrong)
	case len(racers) > 1:
		return raced(racers, culprit)
	case wanted != nil && wanted[2] == strconv.Itoa(culprit.Status):
		statuses := strings.ReplaceAll(strings.Join(regexp.MustCompile(`\d\w\w`).FindAllString(wanted[1], -1), "|"), "X", ".")
		wrong.test = fmt.Sprintf(`.status | tostring | test("%s") | not`, statuses)
	case culprit.Streamed && aboutResume.MatchString(w.Reason) && resumed(steps, culprit).test != "":
		return resumed(steps, culprit)
	case repeatsAnID(culprit):
		wrong.test = "[.events[]?.id | values] | length > (unique | length)"
	default:
		wrong.test = w.asItWas(&wrong, w.telling())
		w.notes = append(w.notes, "# It tests that the last reply is like the one that conform saw, which says less than the check does.")
	}
	return wrong
}

// leaked tests for a token anywhere in the reply. One that came from no variable is taken for the caller's.
func (w *writer) leaked(l leaf) string {
	name := Variable(w.culprit.Exchange.Identity, "token")
	if mask := maskedSecret.FindString(w.Secrets.Mask(l.text())); mask != "" && mask != secret.Unnamed && !strings.Contains(l.text(), mask) {
		name = mask[2 : len(mask)-1]
	}
	w.need(name, "the token that the reply held")
	return "any(.. | strings; contains(env." + name + "))"
}

func repeatsAnID(s *step) bool {
	seen := map[string]int{}
	return slices.ContainsFunc(s.Events, func(e exchange.Event) bool {
		seen[e.ID]++
		return e.ID != "" && seen[e.ID] > 1
	})
}

func (w *writer) brokenSchema(wrong *answer) string {
	v, status := w.Violation, fmt.Sprintf(".status == %d", w.culprit.Status)
	header, inHeader := strings.CutPrefix(v.Place.Part, "header ")
	path := append([]any{"body"}, pathOf(v.Place.Path)...)
	switch {
	case v.Kind == validate.KindStatus:
		return status
	case inHeader:
		path = []any{"headers", strings.ToLower(header)}
	case w.culprit.Streamed:
		frame := 0
		_, _ = fmt.Sscanf(v.Message, "frame %d", &frame) // one that names no frame is about the first
		path = append([]any{"events", max(frame-1, 0), "data"}, path[1:]...)
	}
	value := valueAt(w.culprit.reply, path)
	if v.Kind == "type" || v.Kind == validate.KindSyntax {
		return status + " and " + w.somewhere(path, "type == "+jqText(strings.Replace(jsonvalue.Type(value), "integer", "number", 1)))
	}
	return w.asItWas(wrong, []leaf{{path, value}})
}

// raced tests for more than one winner, where the check saw that, and otherwise for the status that it saw.
func raced(racers []*step, culprit *step) answer {
	winners := slices.DeleteFunc(slices.Clone(racers), func(s *step) bool { return !s.accepted() })
	if len(winners) < 2 || !culprit.accepted() {
		return answer{steps: racers, race: true, test: fmt.Sprintf("any($all[]; .status == %d)", culprit.Status)}
	}
	count := "length"
	for _, l := range winners[0].leaves {
		differs := slices.ContainsFunc(winners, func(s *step) bool { return !jsonvalue.Equal(valueAt(s.reply, l.path), l.value) })
		if differs && l.path[0] == "body" && resource.IsID(l.key()) {
			count = "map(" + jqPath(l.path, false) + ") | unique | length"
		}
	}
	return answer{steps: racers, race: true, test: "$all | map(select(.status >= 200 and .status < 300)) | " + count + " > 1"}
}

// resumed tests that each resumed reading of the culprit's stream goes on as a whole reading does after that id.
func resumed(steps []*step, culprit *step) (wrong answer) {
	var tests []string
	for _, s := range steps {
		from := s.resumesFrom
		switch {
		case !s.Streamed || !s.samePath(culprit) || !s.reads():
		case from == nil && wrong.whole == nil:
			wrong.whole = s
		case from != nil:
			tests = append(tests, fmt.Sprintf("differs(%d; env.%s; %s; %t)", len(wrong.steps), from.name, from.inEvent, s.Whole))
			wrong.steps = append(wrong.steps, s)
		}
	}
	if wrong.whole == nil || tests == nil {
		return answer{}
	}
	wrong.test = `def differs($n; $from; id; $ended): def ids: [.events[]? | id | values | tostring];
	($all[-1] | ids | .[(index([$from]) // length) + 1:]) as $later | ($all[$n] | ids) as $got
	| if $ended then $got[:$later | length] != $later else $got[:$later | length] != $later[:$got | length] end or ($got | index([$from]) != null);
	` + strings.Join(tests, "\n\tor ")
	if place := changedPlace(steps, culprit); place != "" {
		wrong.test += "\n\tor ([$all[].events[]? | select(.id)] | group_by(.id) | any(map(try " + place + " catch null) | unique | length > 1))"
	}
	return wrong
}

// changedPlace is where, but for a time, two readings of an event of the culprit's stream differ. It is "" if none do.
func changedPlace(steps []*step, culprit *step) string {
	first := map[string]any{}
	for _, s := range steps {
		if !s.Streamed || !s.samePath(culprit) {
			continue
		}
		for _, l := range s.leaves {
			if len(l.path) < 3 || l.path[2] != "data" || moment.MatchString(l.text()) || clock.MatchString(l.key()) {
				continue
			}
			id, place := s.Events[l.path[1].(int)].ID, jqPath(l.path[2:], false)
			if before, seen := first[id+place]; seen && id != "" && !jsonvalue.Equal(before, l.value) {
				return place
			}
			first[id+place] = l.value
		}
	}
	return ""
}

// maxFacts bounds the places that one test compares.
const maxFacts = 24

// telling picks the places of the culprit that say most of the reason: those that it names, and those whose name or
// value it has. With none, it takes all.
func (w *writer) telling() (places []leaf) {
	reply := w.culprit.reply
	for _, named := range namedPlace.FindAllString(w.Reason, -1) {
		path := pathOf(pathToken.FindAllString(named, -1))
		places = append(places, leaf{path, valueAt(reply, path)})
	}
	all := slices.DeleteFunc(slices.Clone(w.culprit.leaves), func(l leaf) bool { return l.path[0] == "headers" })
	words := pathToken.FindAllString(w.Reason, -1)
	places = append(places, slices.DeleteFunc(slices.Clone(all), func(l leaf) bool {
		return !slices.Contains(words, l.key()) && (len(l.text()) < 4 || !strings.Contains(w.Reason, l.text()))
	})...)
	if len(places) == 0 {
		places = all
	}
	whole := []any{"body"}
	if w.culprit.Streamed {
		whole = []any{"events"}
	}
	outlines := []leaf{{whole, valueAt(reply, whole)}}
	for _, l := range places { // for what is missing beside them, in their own row or in the last
		for _, row := range append([]leaf{l}, all[max(len(all)-1, 0):]...) {
			if parent := row.path[:len(row.path)-1]; len(parent) > 1 && len(outlines) < maxFacts/3 {
				outlines = append(outlines, leaf{parent, valueAt(reply, parent)})
			}
		}
	}
	return append(outlines, places...)
}

// asItWas tests for the culprit's status, and for what it had in those places.
func (w *writer) asItWas(wrong *answer, places []leaf) string {
	tests := []string{fmt.Sprintf(".status == %d", w.culprit.Status)}
	for _, l := range places {
		if len(tests) > maxFacts {
			break
		}
		if test := w.sameAs(wrong, l); test != "" && !slices.Contains(tests, w.somewhere(l.path, test)) {
			tests = append(tests, w.somewhere(l.path, test))
		}
	}
	return strings.Join(tests, "\n\tand ")
}

// somewhere applies a test to a place, in any row of a list, or in any event of the same name.
func (w *writer) somewhere(path []any, test string) string {
	place := jqPath(path, true)
	if len(path) > 2 && path[0] == "events" {
		place = fmt.Sprintf(".events[]? | select(.event == %s) | %s", jqText(valueAt(w.culprit.reply, []any{"events", path[1], "event"})), jqPath(path[2:], true))
	}
	return fmt.Sprintf("any(%s; %s)", place, test)
}

// sameAs tests for a value, or for what stands in its place next time. It is "" for one that nothing can foretell.
func (w *writer) sameAs(wrong *answer, l leaf) string {
	switch value := l.value.(type) {
	case map[string]any:
		return outline(value)
	case []any:
		if l.key() == "events" && len(l.path) == 1 {
			return eventNames(value, w.culprit.Whole)
		}
		return fmt.Sprintf(`type == "array" and length == %d`, len(value))
	}
	text, member := l.text(), jqText(map[string]any{l.key(): l.value})
	var tests []string
	for _, v := range w.all {
		if isOpaque(v.value) && v.value != text && v.knownBefore(w.culprit) && strings.Contains(text, v.value) {
			wrong.variables, tests = append(wrong.variables, v), append(tests, "contains(env."+v.name+")")
		}
	}
	switch {
	case w.Secrets.Mask(member) != member:
		return ""
	case tests != nil:
		return `type == "string" and ` + strings.Join(tests, " and ")
	case moment.MatchString(text) || clock.MatchString(l.key()):
		return `(tojson | gsub("[0-9.]+"; "0")) == ` + jqText(digits.ReplaceAllString(jqText(l.value), "0"))
	case isOpaque(text) && jsonvalue.Type(l.value) == "string":
		return w.sameID(wrong, l)
	case len(text) > 80:
		return fmt.Sprint("length == ", utf8.RuneCountInString(text))
	case strings.Contains(text, " ") && digits.MatchString(text):
		return ""
	}
	return ". == " + jqText(l.value)
}

// outline tests for an object's members, and the lengths of those that are lists.
func outline(object map[string]any) string {
	sizes := map[string]any{}
	for name, member := range object {
		if isOpaque(name) {
			return ""
		}
		sizes[name] = nil
		if list, isList := member.([]any); isList {
			sizes[name] = len(list)
		}
	}
	return `type == "object" and map_values(if type == "array" then length else null end) == ` + jqText(sizes)
}

// eventNames tests for the names that came, and in a stream that was read to its end, for no other.
func eventNames(events []any, whole bool) string {
	var names []any
	for _, event := range events {
		names = append(names, valueAt(event, []any{"event"}))
	}
	came := jqText(append([]any{}, slices.Compact(names)...))
	if !whole && names != nil {
		return came + " - map(.event) == []"
	}
	return "(map(.event) | unique) == (" + came + " | unique)"
}

// sameID tests that an id is again not the one that the reason wanted there, or else is again an earlier one.
func (w *writer) sameID(wrong *answer, l leaf) string {
	id, relation := l.text(), "=="
	for _, wanted := range idText.FindAllString(w.Reason, -1) {
		instead := strings.Contains(w.Reason, l.text()) && !slices.ContainsFunc(w.given[wanted], func(p place) bool { return p.step == w.culprit })
		if instead && w.earlier(wanted) != nil {
			id, relation = wanted, "!="
			break
		}
	}
	known := w.earlier(id)
	if known == nil {
		return ""
	}
	wrong.variables = append(wrong.variables, known)
	return fmt.Sprintf(". != null and tostring %s env.%s", relation, known.name)
}

// earlier is the variable for an id that was there before the culprit's reply, or nil.
func (w *writer) earlier(id string) *variable {
	known := w.byValue[id]
	if places := w.given[id]; known == nil && isOpaque(id) && len(places) > 0 && places[0].step != w.culprit {
		known = w.carried(w.culprit, id, true)
	}
	if known == nil || known.source == w.culprit && known.path != "" {
		return nil
	}
	return known
}

package starter

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/openapi/sample"
	"github.com/conform/conform/internal/text/expression"
)

// jobDraft is the kind of thing in a contract that looks most like a job, with its operations. Those after get may be nil.
type jobDraft struct {
	graph *resource.Graph
	data  *sample.Generator
	kind  *resource.Kind

	submit, get, events, cancel, answer *contract.Operation
	state                               []string // the way to it in get's reply
	words                               []string
	given                               map[*resource.Kind]string // how a call reads each parent's id
}

// draftJob writes a job block, or "" if nothing in the contract looks like a job.
func draftJob(c *contract.Contract, g *resource.Graph) string {
	var best *jobDraft
	for _, kind := range g.Kinds {
		if d := asJob(c, g, kind); d != nil && (best == nil || d.score() > best.score()) {
			best = d
		}
	}
	if best == nil {
		return ""
	}
	return best.block()
}

func asJob(c *contract.Contract, g *resource.Graph, kind *resource.Kind) *jobDraft {
	if kind.Read == nil {
		return nil
	}
	d := &jobDraft{graph: g, data: sample.New(c, 1), kind: kind, get: kind.Read, submit: kind.Create, given: map[*resource.Kind]string{}}
	var state *contract.Schema
	d.state, state = find(success(kind.Read), `status|state|phase`, func(s *contract.Schema) bool { return len(wordsOf(s)) > 1 })
	d.words = wordsOf(state)
	for _, op := range c.Operations {
		switch own := g.Last(op) == kind; {
		case own && op.Safe() && hasStream(op):
			d.events = cmp.Or(d.events, op)
		case own && !op.Safe() && matches(`.*[/:](cancel|abort|stop|terminate|interrupt|kill)/?`, op.Path):
			d.cancel = cmp.Or(d.cancel, op)
		case own && op.Body != nil && !op.Safe() && matches(`.*[/:](answers?|approv(e|als?)|deci(de|sions?)|respond|reply|confirm)/?`, op.Path):
			d.answer = cmp.Or(d.answer, op)
		case !own && op.Method == http.MethodPost && success(op).Name() != "" && success(op).Target() == success(kind.Read).Target():
			d.submit = cmp.Or(d.submit, op)
		}
	}
	states := d.states()
	if d.submit == nil || len(states["succeeded"]) == 0 || len(states["failed"]) == 0 {
		return nil
	}
	// An order or a payment ends well or badly too, and its calls must not be allowed on a guess.
	works := slices.ContainsFunc(states["active"], func(word string) bool { return matches(`.*(running|progress|working|executing)`, word) })
	if !works && d.events == nil {
		return nil
	}
	return d
}

func (d *jobDraft) score() (score int) {
	for _, op := range []*contract.Operation{d.events, d.cancel, d.answer, d.kind.List, d.kind.Remove} {
		if op != nil {
			score++
		}
	}
	return score
}

func hasStream(op *contract.Operation) bool {
	ok := op.Response(200)
	return ok != nil && slices.ContainsFunc(ok.Content, func(m *contract.Media) bool { return contract.IsEvents(m.Type) || contract.IsLines(m.Type) })
}

func wordsOf(s *contract.Schema) (words []string) {
	values, _ := resource.NotNull(s).Values()
	for _, value := range values {
		if word, isText := value.(string); isText {
			words = append(words, word)
		}
	}
	return words
}

// find gives the way to a member, at the top or one level down, and its schema. Of several patterns the first wins.
func find(s *contract.Schema, patterns string, fits func(*contract.Schema) bool) ([]string, *contract.Schema) {
	s = resource.NotNull(s)
	for pattern := range strings.SplitSeq(patterns, "|") {
		wanted := func(p contract.Property) bool { return matches(pattern, p.Name) && (fits == nil || fits(p.Schema)) }
		if p := property(s, wanted); p.Name != "" {
			return []string{p.Name}, p.Schema
		}
		holds := func(outer contract.Property) bool { return property(resource.NotNull(outer.Schema), wanted).Name != "" }
		if outer := property(s, holds); outer.Name != "" {
			p := property(resource.NotNull(outer.Schema), wanted)
			return []string{outer.Name, p.Name}, p.Schema
		}
	}
	return nil, nil
}

// reading is the expression for a way into a variable.
func reading(variable string, way []string) string {
	for _, name := range way {
		if matches(`[a-z_]\w*`, name) {
			variable += "." + name
		} else {
			variable += "[" + quote(name) + "]"
		}
	}
	return variable
}

// plain writes text as YAML, with quotes only where it needs them.
func plain(text string) string {
	if matches(`[a-z_][\w.-]*`, text) && !matches(`null|true|false`, text) {
		return text
	}
	return quote(text)
}

func idWay(s *contract.Schema, kind *resource.Kind) []string {
	way, _ := find(s, regexp.QuoteMeta(cmp.Or(kind.IDField(), kind.ID.Name))+"|id|"+regexp.QuoteMeta(resource.Stem(kind.Collection()))+"e?_?id|uuid|name", nil)
	return way
}

// states sorts the words by their names.
func (d *jobDraft) states() map[string][]string {
	const stopped = `.*(cancell?ed|aborted|stopped|killed|terminated|revoked)`
	hasStop := slices.ContainsFunc(d.words, func(word string) bool { return matches(stopped, word) })
	states := map[string][]string{}
	for _, word := range d.words {
		state := "active"
		switch {
		case matches(stopped, word), matches(`.*interrupted`, word) && !hasStop:
			state = "cancelled"
		case matches(`.*(fail(ed|ure)|error(ed)?|time_?out|timed.?out|expired|crashed|rejected|incomplete)`, word):
			state = "failed"
		case matches(`.*(succe(ss|ssful|eded)|completed?|done|finished|ready)|ok`, word):
			state = "succeeded"
		case matches(`.*(paused|suspended|interrupted|requires?.*|required|approval|review|input)`, word), matches(`a?waiting.*|blocked|held`, word) && d.answer != nil:
			state = "paused"
		}
		states[state] = append(states[state], plain(word))
	}
	return states
}

func (d *jobDraft) block() string {
	var text strings.Builder
	line := func(format string, args ...any) { fmt.Fprintf(&text, format+"\n", args...) }
	line("\n# The contract seems to run jobs. This block allows its calls, with no --writes: check it, or delete it.\njob:")
	if given := d.parents(); len(given) > 0 {
		line("  given:\n    %s", strings.Join(given, "\n    "))
	}
	line("  submit: {%s, body: %s} # guessed: the body", d.call(d.submit), d.submitBody())
	if way := idWay(success(d.submit), d.kind); way != nil {
		line("  id: %s", plain(reading("body", way)))
	} else {
		line("  id: headers.location # guessed")
	}
	line("  get: {%s}\n  state: %s\n  states: # guessed from their names", d.call(d.get), plain(reading("body", d.state)))
	states := d.states()
	for _, state := range []string{"active", "paused", "succeeded", "failed", "cancelled"} {
		if words := states[state]; len(words) > 0 {
			line("    %s: [%s]", state, strings.Join(words, ", "))
		}
	}
	resumes := false
	if d.events != nil {
		var how string
		how, resumes = d.resumption()
		line("  events: {%s%s}", d.call(d.events), how)
	}
	if d.cancel != nil {
		line("  cancel: {%s%s}", d.call(d.cancel), d.requiredBody(d.cancel))
	}
	if d.answer != nil {
		line("  answer: {%s, body: %s} # guessed", d.call(d.answer), d.answerBody())
	}
	if list := d.list(); list != "" {
		line("  list: {%s}", list)
	}
	if d.kind.Remove != nil {
		line("  remove: {%s}", d.call(d.kind.Remove))
	}
	if key := parameter(d.submit, "header", `(x-)?idempotency-key`); key != nil {
		line("  key: {header: %s}", plain(key.Name))
	}
	line("promises:\n  last_event_id: %t # guessed: whether a stream resumes\n  # one_at_a_time: true # if a parent has one active job at most", resumes)
	line("# Each body is merged into the submit's. Checks that need a recipe are skipped until it is given.\n# recipes:")
	line("#   chatty: {body: {}}   # writes a hundred events in a second or so\n#   long: {body: {}}     # goes on until it is cancelled")
	line("#   approval: {body: {}} # pauses for an answer\n#   failing: {body: {}}  # fails")
	return text.String()
}

// parents writes a given for each thing that the submit's path names.
func (d *jobDraft) parents() (given []string) {
	for _, p := range d.graph.Parameters(d.submit) {
		kind := d.graph.Named(d.submit, p)
		if kind == nil || kind.Create == nil {
			continue
		}
		name := regexp.MustCompile(`\W`).ReplaceAllString(strings.TrimSuffix(kind.Collection(), "s"), "_")
		if !matches(`[a-z]\w*`, name) || matches(`id|job|prompt|key|event|row|body|status|text|header|frame|limit|cursor`, name) {
			name = "parent_" + name
		}
		given = append(given, fmt.Sprintf("%s: {%s%s}", name, d.call(kind.Create), d.requiredBody(kind.Create)))
		way := idWay(success(kind.Create), kind)
		if way == nil {
			way = []string{"id"}
		}
		d.given[kind] = "{{ " + reading(name, way) + " }}"
	}
	return given
}

func (d *jobDraft) call(op *contract.Operation) string {
	values, _ := d.data.Valid(op) // what it could make is enough to start from
	var path []string
	for _, p := range d.graph.Parameters(op) {
		kind := d.graph.Named(op, p)
		value := cmp.Or(d.given[kind], expression.Text(values.Path[p.Name]))
		if kind == d.kind {
			value = "{{ id }}"
		}
		path = append(path, plain(p.Name)+": "+quote(value))
	}
	if len(path) == 0 {
		return "call: " + plain(op.Name)
	}
	return fmt.Sprintf("call: %s, path: {%s}", plain(op.Name), strings.Join(path, ", "))
}

// body has the members that an operation's body must have.
func (d *jobDraft) body(op *contract.Operation) (members map[string]any, schema *contract.Schema) {
	members = map[string]any{}
	if op.Body.Preferred() == nil {
		return members, nil
	}
	schema = op.Body.Preferred().Schema
	values, _ := d.data.Valid(op) // what it could make is enough to start from
	all, _ := values.Body.(map[string]any)
	for _, part := range schema.All() {
		for _, name := range part.Required {
			members[name] = all[name]
		}
	}
	return members, schema
}

func (d *jobDraft) requiredBody(op *contract.Operation) string {
	if op.Body == nil {
		return ""
	}
	members, _ := d.body(op)
	return ", body: " + flow(members)
}

func flow(members map[string]any) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(members)) {
		value := cmp.Or(expression.Text(members[name]), "null")
		if text, isText := members[name].(string); isText {
			value = quote(text)
		}
		parts = append(parts, plain(name)+": "+value)
	}
	return "{" + strings.Join(parts, ", ") + "}"
}

func isText(s *contract.Schema) bool { return s.Is("string") && len(wordsOf(s)) == 0 }

func (d *jobDraft) submitBody() string {
	members, schema := d.body(d.submit)
	if way, _ := find(schema, `prompt|task|objective|instructions?|input|message|text|query`, isText); len(way) == 1 {
		members[way[0]] = "{{ prompt }}"
	}
	if way, _ := find(schema, `idempotency_?key`, isText); len(way) == 1 {
		members[way[0]] = "{{ key }}"
	}
	return flow(members)
}

func (d *jobDraft) answerBody() string {
	members, schema := d.body(d.answer)
	for _, part := range schema.All() {
		for _, p := range part.Properties {
			words := wordsOf(p.Schema)
			yes := slices.IndexFunc(words, func(word string) bool { return matches(`approved?|accept(ed)?|allow|yes`, word) })
			no := slices.IndexFunc(words, func(word string) bool { return matches(`deny|denied|reject(ed)?|declined?|no`, word) })
			inRecord, _ := find(success(d.get), regexp.QuoteMeta(p.Name)+"|.*token", nil)
			switch {
			case p.Schema.Is("boolean") && matches(`ok|approved?|accept(ed)?|allow(ed)?`, p.Name):
				members[p.Name] = "{{ approve }}"
			case yes >= 0 && no >= 0:
				members[p.Name] = fmt.Sprintf("{{ approve ? '%s' : '%s' }}", words[yes], words[no])
			case inRecord != nil && matches(`.*(token|id)`, p.Name):
				members[p.Name] = "{{ " + reading("job", inRecord) + " }}"
			}
		}
	}
	return flow(members)
}

// fromTheStart finds the id that a description gives for all of a stream.
var fromTheStart = regexp.MustCompile("(?i)(?:^|[\\s'\"`])(-1|0)['\"`]? [^.]*\\b(?:all|beginning|start)\\b")

func (d *jobDraft) resumption() (keys string, resumes bool) {
	if header := parameter(d.events, "header", `last-event-id`); header != nil {
		if found := fromTheStart.FindStringSubmatch(header.Description + " " + header.Schema.Description()); found != nil {
			keys = fmt.Sprintf(", headers: {Last-Event-ID: %q}", found[1])
		}
		return keys, true
	}
	if after := parameter(d.events, "query", `(starting_?)?after(_?(id|seq))?|since|last_?event_?id`); after != nil {
		return fmt.Sprintf(", query: {%s: \"{{ last_id }}\"}", plain(after.Name)), true
	}
	return "", strings.Contains(strings.ToLower(d.events.Summary+d.events.Description), "last-event-id")
}

func (d *jobDraft) list() string {
	op := d.kind.List
	if op == nil {
		return ""
	}
	page := success(op)
	way, rows := []string(nil), page
	if !page.Is("array") {
		way, rows = find(page, `items|data|results|.*`, func(s *contract.Schema) bool { return s.Is("array") })
	}
	id := idWay(resource.Items(rows), d.kind)
	if id == nil {
		return ""
	}
	var query, next string
	cursor := parameter(op, "query", `(page|next)?_?(cursor|token)|after|starting_after`)
	if found, _ := find(page, `next.*|.*cursor`, nil); found != nil && cursor != nil {
		query, next = plain(cursor.Name)+`: "{{ cursor }}"`, ", next: "+plain(reading("body", found))
		if limit := parameter(op, "query", `limit|(page|per)_?(size|page)|max(_?results)?|count|size`); limit != nil {
			query += ", " + plain(limit.Name) + `: "{{ limit }}"`
		}
		query = ", query: {" + query + "}"
	}
	return fmt.Sprintf("%s%s, rows: %s, id: %s%s", d.call(op), query, plain(reading("body", way)), plain(reading("row", id)), next)
}

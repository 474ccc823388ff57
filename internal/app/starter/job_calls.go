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
	"github.com/conform/conform/internal/text/expression"
)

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
	way, key := find(schema, `idempotency_?key|idempotency_?token|.*request_?id|client_?token`, isText)
	// A request id may be only for tracing.
	if len(way) == 1 && matches(`(?s).*(idempoten|de-?dup|duplicate).*`, way[0]+d.submit.Description+key.Description()) {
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
	if after := parameter(d.events, "query", `(starting_?)?after(_?(id|seq))?|since|cursor|last_?event_?id`); after != nil {
		return fmt.Sprintf(", query: {%s: \"{{ last_id }}\"}%s", plain(after.Name), d.eventID()), true
	}
	return "", strings.Contains(strings.ToLower(d.events.Summary+d.events.Description), "last-event-id")
}

// eventID says where an event's data holds its place in the stream, if it does. A bare id may be the frame's, or the job's.
func (d *jobDraft) eventID() string {
	for _, media := range d.events.Response(http.StatusOK).Content {
		event := cmp.Or(media.ItemSchema, media.Schema)
		if p := property(event, named(`cursor|seq(uence)?(_?(id|number))?|event_?id`)); p.Name != "" {
			return ", id: " + plain(reading("event", []string{p.Name}))
		}
	}
	return ""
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

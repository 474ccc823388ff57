package starter

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/sample"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/text/jsonvalue"
)

// binding is a probe that a contract suggests for an operation.
type binding struct{ summary, check string }

func suite(bindings []binding) string {
	text := fmt.Sprintf("# Complete a check, and take the # from its lines. The format is in docs/reference/suites.md.\nformat: %d\nchecks:\n", scripted.Format)
	for _, b := range bindings {
		text += "\n"
		for line := range strings.Lines(b.check) {
			text += "  # " + line
		}
	}
	return text
}

func suggest(c *contract.Contract) []binding {
	var bindings []binding
	data := sample.New(c, 1)
	for _, op := range c.Operations {
		add := func(kind, cause, rule, probe string) {
			bindings = append(bindings, binding{
				summary: fmt.Sprintf("%s: %s takes %s", kind, quote(op.Name), quote(cause)),
				check:   fmt.Sprintf("- id: %s\n  rule: %s\n  steps:\n    - %s\n", quote(kind+"/"+op.Name), rule, strings.ReplaceAll(probe, "\n", "\n      ")),
			})
		}
		if p := parameter(op, "header", `last-event-id`); p != nil {
			add("stream.resume", p.Name, "Resuming from any event id yields exactly the later events.",
				"probe: resume\nstream: "+call(data, op, nil)+"\nlast: count == 3 # the event at which a reading is whole; drop this if the stream ends")
		}
		if p := parameter(op, "header", `(x-)?idempotency-key`); p != nil {
			add("idempotency", p.Name, "Copies of a request under one key make one thing.",
				fmt.Sprintf("probe: idempotency\nheader: %s\nsubmit: %s\nid: %s", quote(p.Name), call(data, op, nil), member("body", idOf(success(op)))))
		}
		if p := parameter(op, "query", `(page|next)?_?(cursor|token)|after|starting_after`); p != nil && op.Safe() {
			if probe := paging(data, op, p); probe != "" {
				add("paging", p.Name, "Following the cursor visits each row once.", probe)
			}
		}
	}
	return bindings
}

func paging(data *sample.Generator, op *contract.Operation, cursor *contract.Parameter) string {
	page := success(op)
	rows := property(page, func(p contract.Property) bool { return p.Schema.Is("array") })
	next := property(page, named(`next.*|.*cursor`))
	if rows.Name == "" || next.Name == "" {
		return ""
	}
	query, sizes := map[string]any{cursor.Name: "{{ cursor }}"}, "\nsizes: [1000] # it takes no page size"
	if limit := parameter(op, "query", `limit|(page|per)_?(size|page)|max_?results|count`); limit != nil {
		query[limit.Name], sizes = "{{ limit }}", ""
	}
	return fmt.Sprintf("probe: paging\nlist: %s\nrows: %s\nid: %s\nnext: %s%s", call(data, op, query),
		member("body", rows.Name), member("row", idOf(rows.Schema.Target().Items)), member("body", next.Name), sizes)
}

// call writes a valid call as one line of YAML.
func call(data *sample.Generator, op *contract.Operation, query map[string]any) string {
	values, _ := data.Valid(op) // what it could make is enough to start from
	values = values.Clone()
	for name, value := range query {
		values.Query[name] = value
	}
	text := "{call: " + strconv.Quote(op.Name)
	if len(values.Path) > 0 {
		text += ", path: " + expression.Text(values.Path)
	}
	if len(values.Query) > 0 {
		text += ", query: " + expression.Text(values.Query)
	}
	if _, isBytes := values.Body.([]byte); values.HasBody && !isBytes {
		body, _ := jsonvalue.Encode(values.Body) // a generated value is JSON
		text += ", body: " + string(body)
	}
	return text + "}"
}

func matches(pattern, name string) bool {
	return regexp.MustCompile(`(?i)^(` + pattern + `)$`).MatchString(name)
}

func member(of, name string) string {
	if matches(`[a-z_]\w*`, name) {
		return of + "." + name
	}
	return strconv.Quote(of + "[" + strconv.Quote(name) + "]")
}

func parameter(op *contract.Operation, in, pattern string) *contract.Parameter {
	if i := slices.IndexFunc(op.Parameters, func(p *contract.Parameter) bool { return p.In == in && matches(pattern, p.Name) }); i >= 0 {
		return op.Parameters[i]
	}
	return nil
}

func success(op *contract.Operation) *contract.Schema {
	for _, response := range op.Responses {
		if strings.HasPrefix(response.Status, "2") && len(response.Content) > 0 {
			return response.Content[0].Schema
		}
	}
	return nil
}

func named(pattern string) func(contract.Property) bool {
	return func(p contract.Property) bool { return matches(pattern, p.Name) }
}

func property(s *contract.Schema, wanted func(contract.Property) bool) contract.Property {
	for _, part := range s.All() {
		if i := slices.IndexFunc(part.Properties, wanted); i >= 0 {
			return part.Properties[i]
		}
	}
	return contract.Property{}
}

func idOf(s *contract.Schema) string {
	for _, pattern := range []string{`id`, `.*id`, `name|key`} {
		if p := property(s, named(pattern)); p.Name != "" {
			return p.Name
		}
	}
	return "id"
}

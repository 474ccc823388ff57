package binding

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/config"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/job"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/text/jsonvalue"
)

// Get sends job.get.
func (b *Binding) Get(f *scripted.Flow, j job.Ref) job.Record {
	variables := jobScope(j)
	record := job.Record{Reply: b.send(f, b.request(f, b.block.Get, variables))}
	if !record.Accepted() {
		return record
	}
	record.Data, variables = record.Body, check.Variables(variables, record.Reply.Reply)
	word := read(b.block.State, variables)
	if !isScalar(word) {
		misfit(f, b.block.State, record.Reply.Reply, "state")
	}
	record.Word = expression.Text(word)
	state := b.stateOf(word)
	record.State, record.Unknown = cmp.Or(state, job.Active), state == ""
	if tokens := read(b.block.Tokens, variables); tokens != nil {
		record.Usage = new(jsonvalue.Node{Value: tokens}.Int())
	}
	if state == job.Paused && b.lacks[job.Token] == "" {
		record.Token = b.tokenOf(j.Parent, record.Data)
	}
	parentOf(j.Parent).note(j.ID, func(known *submitted) { known.latest, known.ended = record.Data, state.Ended() })
	return record
}

// tokenOf is all that an answer would take from the record, as text.
func (b *Binding) tokenOf(p *job.Parent, record any) string {
	variables := scope(p, expression.Scope{"id": "id", "job": record, "approve": true, "unique": ""})
	answer := b.block.Answer
	parts := []*expression.Template{answer.Query, answer.Headers, answer.Body}
	if !config.Reads("job", parts...) {
		parts = []*expression.Template{answer.Path}
	}
	var values []string
	for _, part := range parts {
		for _, e := range part.Expressions() {
			if slices.Contains(e.Names, "job") {
				value, _ := e.Eval(variables) // the answer itself reports a value that is missing
				values = append(values, expression.Text(value))
			}
		}
	}
	slices.Sort(values)
	return strings.Join(values, " ")
}

// Answers sends job.get once.
func (b *Binding) Answers(f *scripted.Flow, j job.Ref) bool {
	return job.Answers(f, b.request(f, b.block.Get, jobScope(j)))
}

func (b *Binding) stateOf(word any) job.State {
	if !isScalar(word) {
		return ""
	}
	return job.State(b.block.States[expression.Text(word)])
}

// stateIn is the state that a row or an event gives: where a record has it, or else under a usual name.
func (b *Binding) stateIn(value any, depth int) job.State {
	members, _ := value.(map[string]any)
	if members == nil || depth < 0 {
		return ""
	}
	if strings.Trim(b.block.State.Source, pathCharacters) == "" { // a condition would give a state for any object
		if state := b.stateOf(read(b.block.State, expression.Scope{"body": value})); state != "" {
			return state
		}
	}
	own := b.block.State.Source[strings.LastIndex(b.block.State.Source, ".")+1:]
	for _, name := range []string{own, "status", "state", "outcome"} {
		if state := b.stateOf(members[name]); state != "" {
			return state
		}
	}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		if state := b.stateIn(members[name], depth-1); state != "" {
			return state
		}
	}
	return ""
}

const pathCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_."

// Cancel sends job.cancel.
func (b *Binding) Cancel(f *scripted.Flow, j job.Ref) job.Reply { return b.act(f, b.block.Cancel, j) }

// Remove sends job.remove.
func (b *Binding) Remove(f *scripted.Flow, j job.Ref) job.Reply { return b.act(f, b.block.Remove, j) }

func (b *Binding) act(f *scripted.Flow, call *config.Call, j job.Ref) job.Reply {
	r := b.request(f, call, jobScope(j))
	r.Racing = true
	return b.send(f, r)
}

// Answer sends job.answer. Where both its path and its other values read the record, the path names the job and the
// others hold the token.
func (b *Binding) Answer(f *scripted.Flow, j job.Ref, d job.Decision) job.Reply {
	call, variables := b.block.Answer, jobScope(j)
	variables["approve"], variables["job"] = d.Approve, d.Record
	if d.Forged {
		variables["job"] = forged(d.Record, j.ID)
	}
	r := b.request(f, call, variables)
	if (d.Forged || d.Borrowed) && config.Reads("job", call.Query, call.Headers, call.Body) {
		variables["job"] = j.Latest
		path, err := call.Path.RenderMap(variables)
		f.Must(err)
		r.Values.Path = path
	}
	r.Racing = true
	return b.send(f, r)
}

// forged is a record in which each text and number is another of the same form, but for the job's own id.
func forged(value any, id string) any {
	switch v := value.(type) {
	case map[string]any:
		members := make(map[string]any, len(v))
		for name, member := range v {
			members[name] = forged(member, id)
		}
		return members
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = forged(item, id)
		}
		return items
	case string:
		if v != id {
			return job.Altered(v)
		}
	case int:
		if expression.Text(v) != id {
			return v + 1000
		}
	}
	return value
}

// List sends job.list.
func (b *Binding) List(f *scripted.Flow, p *job.Parent, cursor any, limit int) job.Page {
	variables := scope(p, expression.Scope{"cursor": cursor, "limit": b.pageSize(limit)})
	page := job.Page{Reply: b.send(f, b.request(f, b.block.List, variables))}
	if !page.Accepted() {
		return page
	}
	variables = check.Variables(variables, page.Reply.Reply)
	found := read(b.block.Rows, variables)
	rows, isList := found.([]any)
	if !isList && (found != nil || holdsRows(page.Body)) { // an empty list may be left out
		misfit(f, b.block.Rows, page.Reply.Reply, "list")
	}
	if next := read(b.block.Next, variables); next != false {
		page.Next = next
	}
	for _, row := range rows {
		variables["row"] = row
		id := read(b.block.RowID, variables)
		if !isScalar(id) {
			misfit(f, b.block.RowID, page.Reply.Reply, "id")
		}
		page.Rows = append(page.Rows, job.Row{ID: expression.Text(id), State: b.stateIn(row, 1), Data: row})
	}
	return page
}

// usualPage is the size of a page where a rule asks for none and the API needs one.
const usualPage = 20

// pageSize fits a limit to the parameter that takes it. It is nil for no limit.
func (b *Binding) pageSize(limit int) any {
	call := b.block.List
	for _, name := range call.Query.Names() {
		p := b.operations[call].Parameter("query", name)
		if p == nil || !config.Reads("limit", call.Query.Member(name)) {
			continue
		}
		if limit == 0 && !p.Required {
			return nil
		}
		for size := cmp.Or(limit, usualPage); size <= usualPage; size++ {
			if b.data.Fits(p.Schema, size) {
				return size
			}
		}
	}
	return cmp.Or(limit, usualPage)
}

func holdsRows(body any) bool {
	members, _ := body.(map[string]any)
	return slices.ContainsFunc(append(slices.Collect(maps.Values(members)), body), func(value any) bool {
		rows, _ := value.([]any)
		return len(rows) > 0
	})
}

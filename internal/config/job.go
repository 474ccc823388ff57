package config

import (
	"slices"
	"strings"

	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/text/yamlfile"
)

// Job is the job block: how an API submits, shows and controls its jobs. The calls after Get may be nil.
type Job struct {
	File string
	Line int

	Given       []*Call
	Submit, Get *Call
	ID, State   *Field
	States      map[string]string // the key under states, by the API's own word

	Events, Cancel, Answer, List, Remove *Call
	EventID, EventText                   *Field
	Rows, RowID, Next                    *Field
	Tokens                               *Field
	KeyHeader                            string
}

// Call is one call of the job block.
type Call struct {
	Key                        string // its place in the config, such as job.submit
	Name                       string // of a given
	Operation                  Mention
	Path, Query, Headers, Body *expression.Template
	MediaType                  string
	Unlisted, Waive            []string
}

// Field is an expression of the job block that reads a reply.
type Field struct {
	*expression.Expr
	Key, At string
}

// Reads reports whether any of the call's values reads the variable.
func (c *Call) Reads(name string) bool {
	return c != nil && Reads(name, c.Path, c.Query, c.Headers, c.Body)
}

// Reads reports whether any of the templates reads the variable.
func Reads(name string, templates ...*expression.Template) bool {
	return slices.ContainsFunc(templates, func(t *expression.Template) bool {
		return slices.ContainsFunc(t.Expressions(), func(e *expression.Expr) bool { return slices.Contains(e.Names, name) })
	})
}

// Calls lists those that the block has.
func (j *Job) Calls() []*Call {
	all := append(slices.Clone(j.Given), j.Submit, j.Get, j.Events, j.Cancel, j.Answer, j.List, j.Remove)
	return slices.DeleteFunc(all, func(c *Call) bool { return c == nil })
}

// jobReader reads the block. Each given adds a variable for the calls after it.
type jobReader struct {
	*reader
	given []string
}

var (
	replyVariables = []string{"status", "headers", "body", "text"}
	jobVariables   = []string{"id", "job", "prompt", "key", "approve", "cursor", "limit", "last_id", "row", "event", "frame", "unique"}
)

func (r *reader) job(v yamlfile.Value) *Job {
	if !v.Present() {
		return nil
	}
	fields, j := v.Fields(), &jobReader{reader: r}
	job := &Job{File: v.File(), Line: v.Line()}
	for _, entry := range fields.Get("given").Entries() {
		if slices.Contains(jobVariables, entry.Name) || slices.Contains(replyVariables, entry.Name) {
			entry.Key.Errorf("job.given.%s has the name of one of the block's own variables; give it another", entry.Name)
		}
		call := j.call("given."+entry.Name, entry.Value, nil)
		if call == nil {
			entry.Key.Errorf("job.given.%s needs a call, as in {call: createFolder, body: {}}", entry.Name)
			continue
		}
		call.Name = entry.Name
		job.Given, j.given = append(job.Given, call), append(j.given, entry.Name)
	}
	job.Submit = j.call("submit", fields.Need("submit"), nil, "prompt", "key")
	job.ID = j.field("id", fields.Need("id"), "event", "frame", "key")
	job.Get = j.call("get", fields.Need("get"), nil, "id", "job")
	fields.Get("states") // which is no misspelling of state, nor state of it
	job.State = j.field("state", fields.Need("state"), "id")
	job.States = j.states(fields.Need("states").Fields())
	job.Events = j.call("events", fields.Get("events"), func(own *yamlfile.Fields) {
		job.EventID = j.field("events.id", own.Get("id"), "event", "frame")
		job.EventText = j.field("events.text", own.Get("text"), "event", "frame")
	}, "id", "job", "last_id")
	job.Cancel = j.call("cancel", fields.Get("cancel"), nil, "id", "job")
	job.Answer = j.call("answer", fields.Get("answer"), nil, "id", "job", "approve")
	job.List = j.call("list", fields.Get("list"), func(own *yamlfile.Fields) {
		job.Rows = j.field("list.rows", own.Need("rows"))
		job.RowID = j.field("list.id", own.Need("id"), "row")
		job.Next = j.field("list.next", own.Get("next"), "cursor", "limit")
	}, "cursor", "limit")
	if job.Next != nil && !job.List.Reads("cursor") {
		fields.Get("list").Errorf("job.list has next, but its call never reads {{ cursor }}; pass that, or drop next")
	}
	job.Remove = j.call("remove", fields.Get("remove"), nil, "id", "job")
	if key := fields.Get("key").Fields(); key.Present() {
		job.KeyHeader = r.text(key.Need("header"))
		key.Done()
	}
	job.Tokens = j.field("tokens", fields.Get("tokens"), "id")
	fields.Done()
	return job
}

func (j *jobReader) call(key string, v yamlfile.Value, more func(*yamlfile.Fields), variables ...string) *Call {
	if !v.Present() {
		return nil
	}
	if !v.IsMap() {
		v.Errorf("job.%s is a call; write it as {call: OPERATION, path: {...}}", key)
		return nil
	}
	fields := v.Fields()
	name := fields.Need("call")
	templates := j.templates(j.expandPrivate, only(slices.Concat(j.given, variables, []string{"unique"})...))
	call := &Call{
		Key: "job." + key, Operation: mention(name, name.Text()), MediaType: fields.Get("media_type").Text(),
		Path: templates.Template(mapping(fields.Get("path"))), Query: templates.Template(mapping(fields.Get("query"))),
		Headers: templates.Template(mapping(fields.Get("headers"))), Body: templates.Template(fields.Get("body")),
		Waive: fields.Get("waive").Texts(),
	}
	for _, status := range fields.Get("unlisted").Texts() {
		call.Unlisted = append(call.Unlisted, strings.ToUpper(status))
	}
	if more != nil {
		more(fields)
	}
	fields.Done()
	return call
}

func (j *jobReader) field(key string, v yamlfile.Value, variables ...string) *Field {
	if strings.Contains(v.Text(), "{{") {
		v.Errorf("job.%s is an expression, such as body.id; write it with no {{ }}", key)
	}
	expr := j.templates(nil, only(slices.Concat(replyVariables, j.given, variables)...)).Expr(v)
	if expr == nil {
		return nil
	}
	return &Field{Expr: expr, Key: "job." + key, At: mention(v, "").At}
}

func (j *jobReader) states(fields *yamlfile.Fields) map[string]string {
	states := map[string]string{}
	for _, state := range []string{"active", "succeeded", "paused", "failed", "cancelled"} {
		words := fields.Get(state)
		if len(words.List()) == 0 && state == "succeeded" {
			fields.Need(state).Errorf("job.states.succeeded needs the word for a job that ended well")
		}
		for _, word := range words.List() {
			if other, taken := states[word.Text()]; taken && other != state {
				word.Errorf("%q is under both job.states.%s and job.states.%s; keep it under one", word.Text(), other, state)
			}
			states[word.Text()] = state
		}
	}
	fields.Done()
	return states
}

package journal

import (
	"encoding/json"

	"github.com/conform/conform/internal/text/secret"
	"github.com/conform/conform/internal/wire/identity"
)

// Entry says how to remove one thing. Exactly one of Run, Steps, Request, Made and Job is set.
type Entry struct {
	Number  int                      `json:"n"`
	Removed bool                     `json:"removed,omitempty"`
	What    string                   `json:"what,omitempty"`
	Callers map[string]identity.Seat `json:"callers,omitempty"`
	As      string                   `json:"as,omitempty"`

	// Incomplete says that a secret was taken out of the steps' variables or the request, which must then not be sent.
	Incomplete bool `json:"incomplete,omitempty"`

	Run     *Run     `json:"run,omitempty"`
	Steps   *Steps   `json:"steps,omitempty"`
	Request *Request `json:"request,omitempty"`
	Made    *Made    `json:"made,omitempty"`
	Job     *Job     `json:"job,omitempty"`
}

// Job is what a call of the config's job block made, or was about to.
type Job struct {
	Given map[string]any `json:"given,omitempty"` // the replies that its calls read
	// WithParent says that a deletion which is also in the journal takes the job too.
	WithParent bool `json:"with_parent,omitempty"`
	// Marker is a word of its prompt, and "" for what a given makes.
	Marker string `json:"marker,omitempty"`
	// Quoted says that the reply to its submit showed the marker.
	Quoted bool `json:"quoted,omitempty"`
	// ID and Receipt are nil until a reply has named it.
	ID      any `json:"id,omitempty"`
	Receipt any `json:"receipt,omitempty"`
}

// Made is what a generated request made, or was about to. Kinds go by the forms of their paths.
type Made struct {
	Operation string `json:"operation"`
	Kind      string `json:"kind"`
	// Keys are the values of its path. Its own is lacking until a reply has given it.
	Keys map[string]any `json:"keys"`
	// Markers are the texts by which it can be found, by the fields that they were sent in.
	Markers map[string]string `json:"markers,omitempty"`
}

// Run is a submit, which the suite knows how to undo. Receipt is nil until a reply has described the run.
type Run struct {
	Operation string `json:"operation"`
	Sent      any    `json:"sent"`
	Receipt   any    `json:"receipt,omitempty"`
	// Suffix is what the submit added to its caller's principal. Only that principal can find the run.
	Suffix string `json:"suffix,omitempty"`
}

// Steps names a suite's `finally` steps by their digest, with the variables that they see.
type Steps struct {
	Digest    string         `json:"digest"`
	Via       string         `json:"via,omitempty"`
	Variables map[string]any `json:"variables"`
}

// Request is one call that deletes the thing.
type Request struct {
	Operation string         `json:"operation"`
	Path      map[string]any `json:"path,omitempty"`
	Query     map[string]any `json:"query,omitempty"`
	Header    map[string]any `json:"header,omitempty"`
	Body      any            `json:"body,omitempty"`
}

// A run is found by its ids, so no longer text of a submit or a receipt is kept.
const maxText = 512

// LeftOut stands for a value that is not kept. It is no empty one, which a request would send as no filter at all.
const LeftOut = "(left out of the journal)"

// redacted is a copy of the entry with no secret.
func (e Entry) redacted(secrets *secret.Keeper) Entry {
	r := redactor{secrets: secrets, cutsText: e.Run != nil || e.Job != nil}
	e = e.with(r.value)
	e.What, e.Incomplete = secrets.Mask(e.What), r.changed && !r.cutsText
	return e
}

// with is a copy of the entry whose JSON values have been through change.
func (e Entry) with(change func(any) any) Entry {
	object := func(members map[string]any) map[string]any {
		changed, _ := change(members).(map[string]any)
		return changed
	}
	switch {
	case e.Run != nil:
		e.Run = &Run{e.Run.Operation, change(e.Run.Sent), change(e.Run.Receipt), e.Run.Suffix}
	case e.Steps != nil:
		e.Steps = &Steps{e.Steps.Digest, e.Steps.Via, object(e.Steps.Variables)}
	case e.Made != nil:
		e.Made = &Made{e.Made.Operation, e.Made.Kind, object(e.Made.Keys), e.Made.Markers}
	case e.Job != nil:
		e.Job = &Job{object(e.Job.Given), e.Job.WithParent, e.Job.Marker, e.Job.Quoted, change(e.Job.ID), change(e.Job.Receipt)}
	case e.Request != nil:
		r := e.Request
		e.Request = &Request{r.Operation, object(r.Path), object(r.Query), object(r.Header), change(r.Body)}
	}
	return e
}

type redactor struct {
	secrets           *secret.Keeper
	cutsText, changed bool
}

func (r *redactor) value(value any) any {
	switch v := value.(type) {
	case map[string]any:
		kept := make(map[string]any, len(v))
		for name, member := range v {
			if text, isText := member.(string); r.secrets.Mask(name) != name || isText && isSecretMember(name, text, r.secrets) {
				r.changed, kept[r.secrets.Mask(name)] = true, LeftOut
			} else {
				kept[name] = r.value(member)
			}
		}
		return kept
	case []any:
		kept := make([]any, len(v))
		for i := range kept {
			kept[i] = r.value(v[i])
		}
		return kept
	case string:
		if (!r.cutsText || len(v) <= maxText) && r.secrets.Mask(v) == v {
			return v
		}
	case nil, bool, int, int64, uint64, float64, json.Number:
		return v
	}
	r.changed = true
	return LeftOut
}

// isSecretMember reports whether the name alone makes the text a secret, as with a field or a header called apiKey.
func isSecretMember(name, text string, secrets *secret.Keeper) bool {
	member, _ := json.Marshal(map[string]string{name: "x"})
	return secrets.Mask(string(member)) != string(member) || secrets.MaskHeader(name, text) != text
}

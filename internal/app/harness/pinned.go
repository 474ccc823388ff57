package harness

import (
	"slices"
	"strings"

	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/text/secret"
)

// hidePinnedCredentials makes a secret of each pinned value and data column that is named or typed as a credential.
func (h *Harness) hidePinnedCredentials() {
	values := h.Config.Values
	finder := credentialFinder{declared: declaredCredentials(h.Contract)}
	finder.search("", values.Parameters, false)
	for _, pinned := range values.Operations {
		finder.search("", []any{pinned.Path, pinned.Query, pinned.Header, pinned.Body}, false)
	}
	for _, who := range h.Config.Identities {
		for _, entry := range who.Entries {
			if login := entry.Login; login != nil {
				finder.search("", []any{login.Headers, login.Form, login.Body}, false)
			}
		}
	}
	if values.Data != nil {
		// The pins were worked out with the first row, so it shows which columns a credential is made of.
		for column, cell := range values.Data.Row(0) {
			text := expression.Text(cell)
			inPin := func(pin string) bool { return pin == text || secret.Distinctive(text) && strings.Contains(pin, text) }
			if slices.ContainsFunc(finder.found, inPin) {
				finder.declared[strings.ToLower(column)] = true
			}
		}
		for i := range values.Data.Len() {
			finder.search("", values.Data.Row(i), false)
		}
	}
	for _, value := range finder.found {
		h.Secrets.AddValue(value)
	}
}

// declaredCredentials says, by a name in lower case, what the contract tells of it.
func declaredCredentials(c *contract.Contract) map[string]bool {
	declared, seen := map[string]bool{}, map[*contract.Schema]bool{}
	note := func(name string, s *contract.Schema) {
		if slices.ContainsFunc(s.Any(), func(part *contract.Schema) bool { return part.Format == "password" }) {
			declared[strings.ToLower(name)] = true
		}
	}
	noteProperties := func(s *contract.Schema) {
		for _, p := range s.Properties {
			note(p.Name, p.Schema)
		}
	}
	for _, op := range c.Operations {
		for _, p := range op.Parameters {
			if p.In == "path" && p.Name == "key" && !declared["key"] {
				declared["key"] = false // it names a thing
			}
			note(p.Name, p.Schema)
			p.Schema.Walk(seen, noteProperties)
		}
		if op.Body != nil {
			for _, media := range op.Body.Content {
				media.Schema.Walk(seen, noteProperties)
			}
		}
	}
	for _, scheme := range c.Schemes {
		if scheme.Name != "" {
			declared[strings.ToLower(scheme.Name)] = true
		}
	}
	return declared
}

type credentialFinder struct {
	declared map[string]bool
	found    []string
}

// search finds the credentials in a JSON value that has the given name. inside says that what holds it is one.
func (f *credentialFinder) search(name string, value any, inside bool) {
	isCredential, known := f.declared[strings.ToLower(name)]
	inside = inside || isCredential || !known && secret.NamesCredential(name)
	switch value := value.(type) {
	case nil:
	case map[string]any:
		for member, inner := range value {
			f.search(member, inner, inside)
		}
	case []any:
		for _, item := range value {
			f.search("", item, inside)
		}
	default:
		if inside {
			f.found = append(f.found, expression.Text(value))
		}
	}
}

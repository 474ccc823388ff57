package config

import (
	"errors"
	"fmt"
	"slices"

	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/text/rows"
	"github.com/conform/conform/internal/text/yamlfile"
)

// Row is the variable that holds an iteration's row of the data file.
const Row = "row"

// Values pins what generated requests send. Its expressions have been worked out once, with the first row.
type Values struct {
	Parameters map[string]any // by name, in every operation
	Operations []Pinned

	DataFile string
	Data     *rows.Table // nil with no file
	// Varying has the templates of those Parameters that hold an expression.
	Varying map[string]*expression.Template
}

// Pinned is the values for one operation.
type Pinned struct {
	Operation           Mention
	Path, Query, Header map[string]any
	Body                any

	path, query, header, body *expression.Template
}

// Row is the row of iteration n, or nil with no data file. After the last comes the first again.
func (v Values) Row(n uint64) any {
	if v.Data == nil {
		return nil
	}
	return v.Data.Row(int(n % uint64(v.Data.Len())))
}

// Varies reports whether any of its values holds an expression.
func (p Pinned) Varies() bool {
	return slices.ContainsFunc([]*expression.Template{p.path, p.query, p.header, p.body}, func(t *expression.Template) bool { return t.Expressions() != nil })
}

// Anew works its expressions out again.
func (p Pinned) Anew(scope expression.Scope) (fresh Pinned, err error) {
	var failed [4]error
	p.Path, failed[0] = p.path.RenderMap(scope)
	p.Query, failed[1] = p.query.RenderMap(scope)
	p.Header, failed[2] = p.header.RenderMap(scope)
	p.Body, failed[3] = p.body.Render(scope)
	if err := errors.Join(failed[:]...); err != nil {
		return p, fmt.Errorf("values.operations.%s: %w", p.Operation.Name, err)
	}
	return p, nil
}

func (r *reader) values(fields *yamlfile.Fields) Values {
	values := Values{DataFile: r.location(fields.Get("data")), Varying: map[string]*expression.Template{}}
	if values.DataFile != "" {
		var err error
		if values.Data, err = rows.Read(values.DataFile); err != nil {
			fields.Get("data").Errorf("%v", err)
		}
	}
	scope := expression.Scope{Row: values.Row(0)}
	for _, entry := range fields.Get("parameters").Entries() {
		template := r.pin(entry.Value, values)
		value, err := template.Render(scope)
		if err != nil {
			entry.Value.Errorf("%v", err)
		}
		if template.Expressions() != nil {
			values.Varying[entry.Name] = template
		}
		if values.Parameters == nil {
			values.Parameters = map[string]any{}
		}
		if value != nil || template.Expressions() == nil {
			values.Parameters[entry.Name] = value
		}
	}
	for _, entry := range fields.Get("operations").Entries() {
		own := entry.Value.Fields()
		pinned, err := Pinned{
			Operation: mention(entry.Key, entry.Name),
			path:      r.pin(mapping(own.Get("path")), values),
			query:     r.pin(mapping(own.Get("query")), values),
			header:    r.pin(mapping(own.Get("headers")), values),
			body:      r.pin(own.Get("body"), values),
		}.Anew(scope)
		if err != nil {
			entry.Value.Errorf("%v", err)
		}
		values.Operations = append(values.Operations, pinned)
		own.Done()
	}
	fields.Done()
	return values
}

// pin reads a pinned value, which may read the columns of the data file and nothing else.
func (r *reader) pin(v yamlfile.Value, values Values) *expression.Template {
	template := r.templates(r.expandPrivate, func(at yamlfile.Value, name string) {
		if name != Row {
			at.Errorf("unknown variable %q: pinned values take only %s", name, Row)
		} else if values.DataFile == "" {
			at.Errorf("%s is a row of a file; name a CSV or JSON Lines file in values.data", Row)
		}
	}).Template(v)
	for _, e := range template.Expressions() {
		if err := values.CheckColumns(e.Members(Row)); err != nil && values.Data != nil {
			v.Errorf("%v", err)
		}
	}
	return template
}

// CheckColumns refuses a name that the data file lacks, which would silently leave a value out.
func (v Values) CheckColumns(names []string) error {
	for _, name := range names {
		if v.Data == nil {
			return fmt.Errorf("%s.%s needs a CSV or JSON Lines file in values.data", Row, name)
		}
		if columns := v.Data.Columns; !slices.Contains(columns, name) {
			return fmt.Errorf("%s has no column %q%s (it has %.40q)", v.DataFile, name, yamlfile.Suggest(name, columns), columns[:min(len(columns), 12)])
		}
	}
	return nil
}

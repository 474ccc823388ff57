package validate

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"mime"
	"mime/multipart"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"golang.org/x/text/encoding/charmap"

	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/text/jsonvalue"
)

// document reads a form or an XML body as the JSON value that its schema describes.
type document struct {
	*Validator
	media    *contract.Media
	problems []Problem
}

// readsAsDocument leaves out a schema that takes the body for a text or a file, and a range, which says nothing of its form.
func readsAsDocument(media *contract.Media) bool {
	return media != nil && contract.IsDocument(media.Type) && !strings.Contains(media.Type, "*") && isStructured(media.Schema)
}

// checkDocument holds a form or an XML body to its schema. The value is nil if the body cannot be read.
func (v *Validator) checkDocument(media *contract.Media, contentType string, data []byte) (any, []Problem) {
	d := &document{Validator: v, media: media}
	read := d.xml
	switch media.Type {
	case contract.URLEncoded:
		read = d.urlEncoded
	case contract.Multipart:
		read = d.multipart
	}
	value, err := read(contentType, data)
	if errors.Is(err, jsonvalue.ErrLimit) {
		return nil, []Problem{{Message: fmt.Sprintf("body cannot be judged, as it is %v", err), Place: Place{Part: "body"}, Position: media.Position, Undecided: true}}
	} else if err != nil {
		return nil, []Problem{{Message: fmt.Sprintf("body: expected %s, but %v", media.Type, err), Place: Place{Part: "body"}, Kind: KindSyntax, Position: media.Position}}
	}
	return value, append(d.problems, v.checkerOf(media, media.Schema).check("body", value)...)
}

func (d *document) report(kind, format string, args ...any) {
	if len(d.problems) < maxProblems {
		d.problems = append(d.problems, Problem{Message: fmt.Sprintf(format, args...), Place: Place{Part: "body"}, Kind: kind, Position: d.media.Position})
	}
}

// typed reads a text as the type that its schema asks for, unless it fits as it is.
func (d *document) typed(s *contract.Schema, text string) any {
	fitsAsText := func(arm *contract.Schema) bool { return mayBe(arm, "string") && d.Value(arm, "", text) == nil }
	if !isStructured(s) && !mayBe(s, "null") || slices.ContainsFunc(s.AnyOf, fitsAsText) {
		return text
	}
	if text == "" && mayBe(s, "null") {
		return nil
	}
	if mayBe(s, "object") || len(fieldNames(s)) > 0 {
		if value, err := jsonvalue.Decode([]byte(text)); err == nil {
			return value
		}
	}
	return scalar(s, strings.TrimSpace(text))
}

// memberOf is field, with additionalProperties for a name that the schema does not list.
func memberOf(s *contract.Schema, name string) *contract.Schema {
	member := field(s, name)
	if len(member.AnyOf) > 0 {
		return member
	}
	for _, part := range s.Any() {
		if part.AdditionalProperties != nil {
			member.AnyOf = append(member.AnyOf, part.AdditionalProperties)
		}
	}
	return member
}

// itemOf returns a schema whose arms are all that s may say about an item.
func itemOf(s *contract.Schema) *contract.Schema {
	item := &contract.Schema{}
	for _, part := range s.Any() {
		if part.Items != nil {
			item.AnyOf = append(item.AnyOf, part.Items)
		}
	}
	return item
}

func fieldNames(s *contract.Schema) (names []string) {
	for _, part := range s.Any() {
		for _, p := range part.Properties {
			names = append(names, p.Name)
		}
	}
	return names
}

// formField is the texts that a form has under one name, and those under that name with brackets after it.
type formField struct {
	texts   []string
	members map[string]*formField
}

// add follows a name such as a[b][0] down, unless the schema has that very name.
func (f *formField) add(s *contract.Schema, name, text string) {
	steps := []string{name}
	if head, rest, nested := strings.Cut(name, "["); nested && !namesField(s, name) {
		steps = append([]string{head}, strings.SplitN(strings.TrimSuffix(rest, "]"), "][", jsonvalue.MaxDepth)...)
	}
	for _, step := range steps {
		if f.members == nil {
			f.members = map[string]*formField{}
		}
		if f.members[step] == nil {
			f.members[step] = &formField{}
		}
		f = f.members[step]
	}
	f.texts = append(f.texts, text)
}

func (d *document) urlEncoded(_ string, data []byte) (any, error) {
	values, err := url.ParseQuery(strings.ReplaceAll(strings.TrimRight(string(data), "\r\n"), ";", "%3B"))
	if _, broken := errors.AsType[url.EscapeError](err); err != nil && !broken {
		return nil, fmt.Errorf("%w: %w", jsonvalue.ErrLimit, err)
	} else if err != nil {
		return nil, err
	}
	form := &formField{}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		for _, text := range values[name] {
			form.add(d.media.Schema, name, text)
		}
	}
	return d.form(form), nil
}

func (d *document) multipart(contentType string, data []byte) (any, error) {
	_, parameters, _ := mime.ParseMediaType(contentType)
	if parameters["boundary"] == "" {
		return nil, errors.New("its Content-Type has no boundary")
	}
	form, parts := &formField{}, multipart.NewReader(bytes.NewReader(data), parameters["boundary"])
	for {
		part, err := parts.NextPart()
		if err == io.EOF { //nolint:errorlint // a wrapped one means that the closing boundary never came
			return d.form(form), nil
		} else if err != nil {
			return nil, err
		}
		content, err := io.ReadAll(part)
		if err != nil {
			return nil, errors.New("it ends in the middle of a part")
		}
		d.checkPart(part)
		text, err := decodeText(content, part.Header.Get("Content-Type"))
		if err != nil { // a file, whose length is in bytes
			text, _ = charmap.ISO8859_1.NewDecoder().String(string(content))
		}
		form.add(d.media.Schema, part.FormName(), text)
	}
}

// checkPart holds a part's headers to its Encoding Object.
func (d *document) checkPart(part *multipart.Part) {
	name, got := part.FormName(), contract.MediaType(part.Header.Get("Content-Type"))
	encoding := d.media.Encoding[name]
	allows := func(pattern string) bool {
		fits, _ := path.Match(contract.MediaType(pattern), got)
		return fits
	}
	if encoding.ContentType != "" && got != "" && !slices.ContainsFunc(strings.Split(encoding.ContentType, ","), allows) {
		d.report(KindMediaType, "part %s: expected %s, got %s", name, encoding.ContentType, jsonvalue.Brief(got))
	}
	for _, declared := range encoding.Headers {
		for _, problem := range d.header(declared, http.Header(part.Header)) {
			d.report(problem.Kind, "part %s: %s", name, problem.Message)
		}
	}
}

func (d *document) form(form *formField) any {
	s := d.media.Schema
	for _, name := range fieldNames(s) {
		if form.members[name] == nil {
			form.gather(s, name)
		}
	}
	object := map[string]any{}
	for name, f := range form.members {
		if e := d.media.Encoding[name]; e.Style != "" && !e.Explode && len(f.texts) == 1 && mayBe(field(s, name), "array") {
			f.texts = strings.Split(f.texts[0], string(separator(e.Style)))
		}
		object[name] = d.formValue(memberOf(s, name), f)
	}
	return object
}

// gather finds an exploded object, whose members stand in the form under their own names.
func (f *formField) gather(s *contract.Schema, name string) {
	members := map[string]*formField{}
	for _, inner := range fieldNames(field(s, name)) {
		if f.members[inner] != nil && !namesField(s, inner) {
			members[inner] = f.members[inner]
			delete(f.members, inner)
		}
	}
	if len(members) > 0 {
		f.members[name] = &formField{members: members}
	}
}

func (d *document) formValue(s *contract.Schema, f *formField) any {
	switch {
	case mayBe(s, "array") && (len(f.texts) != 1 || !mayBe(s, "string")):
		return d.formList(itemOf(s), f)
	case len(f.members) == 0:
		return d.typed(s, f.texts[len(f.texts)-1]) // of a name that is repeated, servers take the last
	}
	object := map[string]any{}
	for name, member := range f.members {
		object[name] = d.formValue(memberOf(s, name), member)
	}
	return object
}

// formList reads a name that is repeated, one with indexes or empty brackets, or one that holds a JSON array.
func (d *document) formList(item *contract.Schema, f *formField) any {
	if len(f.texts) == 1 && strings.HasPrefix(f.texts[0], "[") {
		if list, err := jsonvalue.Decode([]byte(f.texts[0])); err == nil {
			return list
		}
	}
	items := []any{}
	for _, text := range f.texts {
		items = append(items, d.typed(item, text))
	}
	for _, index := range slices.Sorted(maps.Keys(f.members)) {
		member := f.members[index]
		for _, text := range member.texts {
			items = append(items, d.typed(item, text))
		}
		if len(member.members) > 0 {
			items = append(items, d.formValue(item, &formField{members: member.members}))
		}
	}
	return items
}

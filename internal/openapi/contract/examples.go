package contract

import (
	"cmp"
	"errors"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/conform/conform/internal/text/jsonvalue"
)

// examples reads those of a parameter or a media type. Each has a name in names, which may be empty.
func (l *loader) examples(n *node, mediaType string) (values []any, names []string) {
	if example := cmp.Or(n.get("example"), n.get("x-example")); example != nil {
		values = append(values, example.value())
	}
	for _, example := range slices.Concat(n.get("examples").items(), n.get("x-examples").members()) { // bare values
		values = append(values, cmp.Or(example.get("value"), example).value())
	}
	names = make([]string, len(values))
	for _, example := range n.get("examples").members() {
		if value, found := l.example(example, mediaType); found {
			values, names = append(values, value), append(names, example.key)
		}
	}
	return values, names
}

// example reads an Example Object. That is only a hint, so one that is out of reach does not stop the load.
func (l *loader) example(n *node, mediaType string) (value any, found bool) {
	var err error
	if ref := n.get("$ref"); ref != nil && !strings.Contains(ref.str(), "://") {
		if n, err = l.resolve(ref); err != nil {
			l.defect(ref, "%v", err)
		}
	}
	if value := cmp.Or(n.get("dataValue"), n.get("value")); value != nil {
		return value.value(), true
	}
	if external := n.get("externalValue"); external != nil {
		if value, err = l.externalValue(external, mediaType); err != nil {
			l.defect(external, "the example is left out, as its externalValue cannot be read: %v", err)
		}
		return value, err == nil
	}
	value, err = jsonvalue.Decode([]byte(n.get("serializedValue").str()))
	return value, err == nil
}

// externalValue gives a file's text, or its value where it is JSON or YAML and the media type is not one of text.
func (l *loader) externalValue(n *node, mediaType string) (any, error) {
	u, err := n.doc.url.Parse(n.str())
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	if l.permit(n, u) != nil || !isWeb(u) && !l.isNearby(u) {
		return nil, errors.New("it is neither in the contract's folder or the working one, nor on its origin")
	}
	data, cached := l.external[u.String()]
	if !cached {
		if data, err = read(l.ctx, u, l.options); err != nil {
			return nil, err
		}
		if l.size+len(data) > MaxSize {
			return nil, errors.New("it is too large")
		}
		l.size, l.external[u.String()] = l.size+len(data), data
	}
	structured := IsJSON(mediaType) || mediaType == "" || strings.Contains(mediaType, "form")
	switch dataFile := hasWord(".json .yaml .yml", strings.ToLower(path.Ext(u.Path))); {
	case IsJSON(mediaType), structured && dataFile:
		text, err := cleanText(data)
		if err != nil {
			return nil, err
		}
		root, err := l.parseText(&document{name: n.str(), url: u}, text)
		return root.value(), err
	case mediaType == "": // a parameter cannot end in the file's last line break
		return strings.TrimSpace(strings.TrimPrefix(string(data), "\uFEFF")), nil
	}
	return string(data), nil
}

// isNearby keeps a contract from having any file of this machine sent to the target.
func (l *loader) isNearby(u *url.URL) bool {
	working, _ := os.Getwd() // "" holds no file
	return slices.ContainsFunc([]string{filepath.Dir(filePath(l.main.url)), working}, func(folder string) bool {
		relative, err := filepath.Rel(folder, filePath(u))
		return err == nil && filepath.IsLocal(relative)
	})
}

// alignExamples puts first, in each parameter and in the body, the example whose name most of them share.
func alignExamples(op *Operation) {
	type place struct {
		values []any
		names  []string
	}
	var places []place
	if media := op.Body.Preferred(); media != nil {
		places = append(places, place{media.Examples, media.exampleNames})
	}
	for _, p := range op.Parameters {
		places = append(places, place{p.Examples, p.exampleNames})
	}
	shared, counts := "", map[string]int{}
	for _, p := range places {
		for _, name := range p.names {
			counts[name]++
		}
	}
	delete(counts, "")
	for _, p := range places {
		for _, name := range p.names {
			if counts[name] > counts[shared] {
				shared = name
			}
		}
	}
	for _, p := range places {
		if at := slices.Index(p.names, shared); at > 0 && shared != "" {
			p.values[0], p.values[at] = p.values[at], p.values[0]
			p.names[0], p.names[at] = p.names[at], p.names[0]
		}
	}
}

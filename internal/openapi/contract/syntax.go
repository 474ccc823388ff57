package contract

import (
	"bytes"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/conform/conform/internal/text/jsonvalue"
)

// cleanText undoes what an editor may do to a file: a BOM, UTF-16, CRLF.
func cleanText(data []byte) ([]byte, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil || !utf8.Valid(data) {
		return nil, errors.New("it is not UTF-8 text; save it as UTF-8")
	}
	return bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")), nil
}

// parseText reads JSON by JSON's own grammar, since YAML parsers refuse some of it, and all else as YAML.
func (l *loader) parseText(doc *document, text []byte) (*node, error) {
	trimmed := bytes.TrimSpace(text)
	if bytes.HasPrefix(trimmed, []byte("<")) {
		return nil, errors.New("it is HTML or XML; give the JSON or YAML document itself, not a page that shows it")
	}
	if !bytes.HasPrefix(trimmed, []byte("{")) {
		return l.parseYAML(doc, text)
	}
	root, err := l.parseJSON(doc, text)
	if err != nil && !errors.Is(err, jsonvalue.ErrLimit) {
		if root, yamlErr := l.parseYAML(doc, text); yamlErr == nil {
			return root, nil
		}
	}
	return root, err
}

func (l *loader) parseYAML(doc *document, text []byte) (*node, error) {
	// The parser knows only the 1.1 directive; scalars are read by 1.2 either way.
	if rest, ok := bytes.CutPrefix(text, []byte("%YAML 1.2")); ok {
		text = append([]byte("%YAML 1.1"), rest...)
	}
	var top yaml.Node
	if err := yaml.Unmarshal(text, &top); err != nil {
		return nil, fmt.Errorf("it is not valid YAML: %s", jsonvalue.ExplainYAML(text, err))
	}
	if len(top.Content) == 0 {
		return nil, errors.New("it is empty")
	}
	if err := jsonvalue.CheckYAML(&top); err != nil {
		return nil, err
	}
	root := &node{doc: doc, line: top.Content[0].Line}
	return root, l.fillFromYAML(root, top.Content[0])
}

func (l *loader) fillFromYAML(n *node, source *yaml.Node) error {
	switch source.Kind {
	case yaml.AliasNode:
		return l.fillFromYAML(n, source.Alias)
	case yaml.SequenceNode:
		n.kind = listNode
		for _, item := range source.Content {
			child := &node{doc: n.doc, parent: n, line: item.Line}
			if err := l.fillFromYAML(child, item); err != nil {
				return err
			}
			n.add(child)
		}
	case yaml.MappingNode:
		n.kind = mapNode
		pairs, err := jsonvalue.Pairs(source)
		if err != nil {
			return err
		}
		for _, p := range pairs {
			child := &node{doc: n.doc, parent: n, key: p.Key.Value, line: p.Key.Line}
			if err := l.fillFromYAML(child, p.Value); err != nil {
				return err
			}
			l.attach(n, child)
		}
	default:
		n.text, n.scalar, n.unquoted = source.Value, jsonvalue.Scalar(source), source.Style == 0
	}
	return nil
}

func (l *loader) attach(parent, child *node) {
	if !parent.add(child) {
		l.defect(child, "the key %q appears twice; the last one counts", child.key)
	}
}

type jsonParser struct {
	loader *loader
	tokens *jsontext.Decoder
	text   []byte
	offset int64
	line   int
}

func (l *loader) parseJSON(doc *document, text []byte) (*node, error) {
	tokens := jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	p := jsonParser{loader: l, tokens: tokens, text: text, line: 1}
	root := &node{doc: doc}
	err := p.fill(root, 0)
	var syntax *jsontext.SyntacticError
	switch {
	case errors.As(err, &syntax):
		return nil, fmt.Errorf("it is not valid JSON: line %d: %w", p.lineAt(syntax.ByteOffset), syntax.Err)
	case err != nil:
		return nil, fmt.Errorf("line %d: %w", p.line, err)
	case len(bytes.TrimSpace(text[tokens.InputOffset():])) > 0:
		return nil, fmt.Errorf("it is not valid JSON: line %d: there is more after the document's end", p.lineAt(tokens.InputOffset()))
	}
	return root, nil
}

func (p *jsonParser) lineAt(offset int64) int {
	offset = min(offset, int64(len(p.text)))
	if offset > p.offset {
		p.line += bytes.Count(p.text[p.offset:offset], []byte("\n"))
		p.offset = offset
	}
	return p.line
}

func (p *jsonParser) fill(n *node, depth int) error {
	if depth > jsonvalue.MaxDepth {
		return fmt.Errorf("%w: it nests more than %d deep", jsonvalue.ErrLimit, jsonvalue.MaxDepth)
	}
	token, err := p.tokens.ReadToken()
	if err != nil {
		return err
	}
	if n.line == 0 {
		n.line = p.lineAt(p.tokens.InputOffset())
	}
	switch token.Kind() {
	case '{':
		n.kind = mapNode
	case '[':
		n.kind = listNode
	case '"':
		n.text = token.String()
		n.scalar = n.text
		return nil
	default:
		n.text = token.String()
		n.scalar, err = jsonvalue.Decode([]byte(n.text))
		return err
	}
	for p.tokens.PeekKind() != '}' && p.tokens.PeekKind() != ']' {
		child := &node{doc: n.doc, parent: n}
		if n.kind == mapNode {
			if token, err = p.tokens.ReadToken(); err != nil {
				return err
			}
			child.key, child.line = token.String(), p.lineAt(p.tokens.InputOffset())
		}
		if err := p.fill(child, depth+1); err != nil {
			return err
		}
		p.loader.attach(n, child)
	}
	_, err = p.tokens.ReadToken()
	return err
}

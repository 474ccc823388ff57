package jsonvalue

import (
	"fmt"
	"math/big"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// MaxAliasValues is how many values a YAML document's aliases may expand to, all together.
const MaxAliasValues = 2_000_000

var yamlDecimal = regexp.MustCompile(`^([-+]?)([0-9]*)(?:\.([0-9]*))?([eE][-+]?[0-9]+)?$`)

// FromYAML converts a node by YAML 1.2's core schema, in which off, yes and dates are strings. Merge keys apply.
func FromYAML(n *yaml.Node) (any, error) {
	if n == nil {
		return nil, nil
	}
	if err := CheckYAML(n); err != nil {
		return nil, err
	}
	return fromYAML(n)
}

// CheckYAML refuses a node that contains itself, or that is too deep or too large once its aliases are expanded.
// It expands nothing, so it takes time in proportion to the source.
func CheckYAML(n *yaml.Node) error {
	m := measurer{anchors: map[*yaml.Node]*extent{}}
	_, err := m.measure(n, 0)
	return err
}

type extent struct{ values, height int }

type measurer struct {
	anchors map[*yaml.Node]*extent // nil while that node is being measured
	aliased int
}

func (m *measurer) measure(n *yaml.Node, depth int) (extent, error) {
	if n.Kind == yaml.AliasNode {
		return m.alias(n, depth)
	}
	if depth > MaxDepth {
		return extent{}, tooDeep(n)
	}
	if n.Anchor != "" {
		m.anchors[n] = nil
	}
	size := extent{values: 1}
	for _, child := range n.Content {
		e, err := m.measure(child, depth+1)
		if err != nil {
			return extent{}, err
		}
		size = extent{size.values + e.values, max(size.height, e.height+1)}
	}
	if n.Anchor != "" {
		m.anchors[n] = new(size)
	}
	return size, nil
}

func (m *measurer) alias(n *yaml.Node, depth int) (extent, error) {
	size, met := m.anchors[n.Alias]
	if !met {
		e, err := m.measure(n.Alias, depth)
		if err != nil {
			return extent{}, err
		}
		size = &e
	}
	if size == nil {
		return extent{}, fmt.Errorf("line %d: the alias *%s is inside its own anchor, which JSON cannot express", n.Line, n.Value)
	}
	if m.aliased += size.values; m.aliased > MaxAliasValues {
		return extent{}, fmt.Errorf("line %d: %w: aliases expand to more than %d values", n.Line, ErrLimit, MaxAliasValues)
	}
	if depth+size.height > MaxDepth {
		return extent{}, tooDeep(n)
	}
	return *size, nil
}

func tooDeep(n *yaml.Node) error {
	return fmt.Errorf("line %d: %w: it nests more than %d deep", n.Line, ErrLimit, MaxDepth)
}

func fromYAML(n *yaml.Node) (any, error) {
	switch n = unalias(n); n.Kind {
	case yaml.DocumentNode:
		if len(n.Content) > 0 {
			return fromYAML(n.Content[0])
		}
	case yaml.ScalarNode:
		return Scalar(n), nil
	case yaml.SequenceNode:
		items := make([]any, len(n.Content))
		for i, child := range n.Content {
			var err error
			if items[i], err = fromYAML(child); err != nil {
				return nil, err
			}
		}
		return items, nil
	case yaml.MappingNode:
		pairs, err := Pairs(n)
		if err != nil {
			return nil, err
		}
		members := make(map[string]any, len(pairs))
		for _, p := range pairs {
			if members[p.Key.Value], err = fromYAML(p.Value); err != nil {
				return nil, err
			}
		}
		return members, nil
	}
	return nil, nil
}

func unalias(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

// Pair is one entry of a YAML mapping. Neither node is an alias.
type Pair struct{ Key, Value *yaml.Node }

// Pairs lists the entries of a mapping that passed CheckYAML: its own, then those that merge keys add.
func Pairs(n *yaml.Node) ([]Pair, error) {
	pairs := make([]Pair, 0, len(n.Content)/2)
	var sources []*yaml.Node
	for i := 0; i+1 < len(n.Content); i += 2 {
		key, value := unalias(n.Content[i]), unalias(n.Content[i+1])
		switch {
		case key.Kind != yaml.ScalarNode:
			return nil, fmt.Errorf("line %d: a key must be text; quote a value that starts with { or [", key.Line)
		case key.Tag != "!!merge":
			pairs = append(pairs, Pair{key, value})
		case value.Kind == yaml.SequenceNode:
			sources = append(sources, value.Content...)
		default:
			sources = append(sources, value)
		}
	}
	if len(sources) == 0 {
		return pairs, nil
	}
	taken := map[string]bool{}
	for _, p := range pairs {
		taken[p.Key.Value] = true
	}
	for _, source := range sources {
		if source = unalias(source); source.Kind != yaml.MappingNode {
			return nil, fmt.Errorf("line %d: << merges only a mapping, or a list of mappings", source.Line)
		}
		merged, err := Pairs(source)
		if err != nil {
			return nil, err
		}
		for _, p := range merged {
			if !taken[p.Key.Value] {
				taken[p.Key.Value] = true
				pairs = append(pairs, p)
			}
		}
	}
	return pairs, nil
}

// Scalar converts a scalar node. Infinities and NaN, which JSON lacks, stay text.
func Scalar(n *yaml.Node) any {
	text := n.Value
	if n.Style&yaml.TaggedStyle != 0 {
		if n.Tag != "!!int" && n.Tag != "!!float" && n.Tag != "!!bool" && n.Tag != "!!null" {
			return text
		}
	} else if n.Style != 0 {
		return text
	}
	switch text {
	case "", "~", "null", "Null", "NULL":
		return nil
	case "true", "True", "TRUE":
		return true
	case "false", "False", "FALSE":
		return false
	}
	literal, ok := numberLiteral(text)
	if !ok {
		return text
	}
	v, err := Decode([]byte(literal))
	if err != nil {
		// A hash such as 123e45678 is likelier than a number of that size.
		return text
	}
	return v
}

// numberLiteral rewrites a YAML 1.2 number in JSON's grammar.
func numberLiteral(text string) (string, bool) {
	if !strings.ContainsAny(text[:1], "+-.0123456789") || len(text) > maxDigits || strings.Contains(text, "_") {
		return "", false
	}
	if strings.HasPrefix(text, "0x") || strings.HasPrefix(text, "0o") {
		n, ok := new(big.Int).SetString(text, 0)
		return n.String(), ok
	}
	parts := yamlDecimal.FindStringSubmatch(text)
	if parts == nil || parts[2]+parts[3] == "" {
		return "", false
	}
	whole := strings.TrimLeft(parts[2], "0")
	if whole == "" {
		whole = "0"
	}
	if parts[3] != "" {
		whole += "." + parts[3]
	}
	return strings.TrimPrefix(parts[1], "+") + whole + parts[4], true
}

package scripted

import (
	"maps"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/conform/conform/internal/text/yamlfile"
)

// maxVariants bounds the checks that one entry may stand for.
const maxVariants = 1000

// variant is a check with the values of one of its cases put in.
type variant struct {
	names  []string
	values map[string]*yaml.Node
	value  yamlfile.Value
	via    *binding
}

func (v variant) id(written string) string {
	switch name := strings.Join(v.names, "-"); {
	case name == "":
		return written
	case strings.Contains(written, "/"):
		return written + "-" + name
	default:
		return written + "/" + name
	}
}

// expand gives a check once for each of its cases. A list of tables of cases gives every combination.
func expand(written yamlfile.Value) []variant {
	variants := []variant{{values: map[string]*yaml.Node{}}}
	declared := map[string]bool{}
	for _, table := range written.Fields().Get("cases").List() {
		var combined []variant
		for _, so := range variants {
			for _, row := range table.Entries() {
				next := variant{names: append(so.names[:len(so.names):len(so.names)], row.Name), values: maps.Clone(so.values)}
				for _, cell := range row.Value.Entries() {
					next.values[cell.Name], declared[cell.Name] = cell.Value.Node, true
				}
				combined = append(combined, next)
			}
		}
		if variants = combined; len(variants) == 0 || len(variants) > maxVariants {
			table.Errorf("cases must give from 1 to %d checks", maxVariants)
			return nil
		}
	}
	var placeholder *regexp.Regexp
	if len(declared) > 0 {
		placeholder = regexp.MustCompile(`\$\w+`)
	}
	for i, v := range variants {
		if variants[i].value = written; placeholder != nil {
			variants[i].value = written.With(substitution{placeholder, declared, v.values}.apply(written.Node))
		}
	}
	return variants
}

// substitution puts a case's values where $name stands. A key or an item for which the case has no value is dropped.
type substitution struct {
	placeholder *regexp.Regexp
	declared    map[string]bool
	values      map[string]*yaml.Node
}

func (s substitution) whole(node *yaml.Node) bool {
	name, marked := strings.CutPrefix(node.Value, "$")
	return node.Kind == yaml.ScalarNode && marked && s.declared[name]
}

func (s substitution) apply(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if s.whole(node) {
		return s.values[node.Value[1:]]
	}
	made := *node
	made.Content = nil
	switch node.Kind {
	case yaml.MappingNode:
		for i := 0; i < len(node.Content); i += 2 {
			if key, value := s.apply(node.Content[i]), s.apply(node.Content[i+1]); key != nil && value != nil {
				made.Content = append(made.Content, key, value)
			}
		}
	case yaml.SequenceNode:
		for _, item := range node.Content {
			if value := s.apply(item); value != nil && s.whole(item) && value.Kind == yaml.SequenceNode {
				made.Content = append(made.Content, value.Content...)
			} else if value != nil {
				made.Content = append(made.Content, value)
			}
		}
	default:
		made.Value = s.placeholder.ReplaceAllStringFunc(node.Value, func(found string) string {
			if value := s.values[found[1:]]; value != nil {
				return value.Value
			}
			return found
		})
	}
	return &made
}

package repro

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/text/jsonvalue"
)

// leaf is a value with no members, and the names and indexes that lead to it.
type leaf struct {
	path  []any
	value any
}

func leavesOf(value any, path []any) (leaves []leaf) {
	path = slices.Clip(path)
	switch value := value.(type) {
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			leaves = append(leaves, leavesOf(value[name], append(path, name))...)
		}
	case []any:
		for i, item := range value {
			leaves = append(leaves, leavesOf(item, append(path, i))...)
		}
	default:
		leaves = []leaf{{path, value}}
	}
	return leaves
}

// valueAt is nil where the path leads nowhere.
func valueAt(value any, path []any) any {
	for _, token := range path {
		object, _ := value.(map[string]any)
		list, _ := value.([]any)
		value = object[fmt.Sprint(token)]
		if i, isIndex := token.(int); isIndex && i < len(list) {
			value = list[i]
		}
	}
	return value
}

func isIndex(token any) bool {
	_, is := token.(int)
	return is
}

func (l leaf) text() string { return expression.Text(l.value) }
func (l leaf) inList() bool { return slices.ContainsFunc(l.path, isIndex) }

// key is the last name on its path.
func (l leaf) key() string {
	for _, token := range slices.Backward(l.path) {
		if !isIndex(token) {
			return fmt.Sprint(token)
		}
	}
	return ""
}

var plainName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// jqPath writes a path for jq. With anyIndex, it leads to every item of each list on the way.
func jqPath(path []any, anyIndex bool) string {
	var text strings.Builder
	for _, token := range path {
		switch name := fmt.Sprint(token); {
		case isIndex(token) && anyIndex:
			text.WriteString("[]?")
		case isIndex(token):
			text.WriteString("[" + name + "]")
		case plainName.MatchString(name):
			text.WriteString("." + name)
		default:
			text.WriteString("." + jqText(name))
		}
	}
	return text.String()
}

// jqText is a JSON value as jq reads it.
func jqText(value any) string {
	text, _ := jsonvalue.Encode(value) // it came from JSON
	return string(text)
}

// pathOf reads tokens such as items, 0 and id.
func pathOf(tokens []string) (path []any) {
	for _, token := range tokens {
		if i, err := strconv.Atoi(token); err == nil && i >= 0 {
			path = append(path, i)
		} else {
			path = append(path, token)
		}
	}
	return path
}

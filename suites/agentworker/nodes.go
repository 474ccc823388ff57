package agentworker

import (
	"slices"
	"strings"
	"time"

	"github.com/conform/conform/internal/text/jsonvalue"
	"github.com/conform/conform/internal/wire/exchange"
)

type (
	object = map[string]any
	node   = jsonvalue.Node
)

// nodes are the items of a JSON array. Their methods take a path of member names that are joined by dots.
type nodes []node

func list(array node) nodes { return array.Items() }

func dig(n node, path string) node {
	for name := range strings.SplitSeq(path, ".") {
		n = n.Get(name)
	}
	return n
}

func (items nodes) where(path string, want ...any) nodes {
	return slices.DeleteFunc(slices.Clone(items), func(n node) bool { return !dig(n, path).Is(want...) })
}

// having keeps the items in which the member is there and not null.
func (items nodes) having(path string) nodes {
	return slices.DeleteFunc(slices.Clone(items), func(n node) bool { return dig(n, path).IsNil() })
}

func (items nodes) find(path string, want ...any) node {
	if found := items.where(path, want...); len(found) > 0 {
		return found[0]
	}
	return node{}
}

func (items nodes) texts(path string) []string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = dig(item, path).Text()
	}
	return texts
}

func (items nodes) numbers(path string) []float64 {
	var numbers []float64
	for _, item := range items.having(path) {
		numbers = append(numbers, dig(item, path).Float())
	}
	return numbers
}

// timeOf reads an ISO time, and gives the zero time for anything else.
func timeOf(n node) time.Time {
	parsed, _ := time.Parse(time.RFC3339Nano, n.Text())
	return parsed
}

// mentions reports whether the text is anywhere in the JSON of the node.
func mentions(n node, text string) bool {
	encoded, _ := jsonvalue.Encode(n.Value) // it was decoded from JSON
	return strings.Contains(string(encoded), text)
}

// hasMember reports whether an object at any depth has a member of that name.
func hasMember(n node, name string) bool { return mentions(n, `"`+name+`":`) }

func descending(numbers []float64) bool {
	reversed := slices.Clone(numbers)
	slices.Reverse(reversed)
	return slices.IsSorted(reversed)
}

func sorted(texts []string) []string { return slices.Sorted(slices.Values(texts)) }

func distinct(texts []string) bool { return len(slices.Compact(sorted(texts))) == len(texts) }

// merged is a copy of base with the members of more. One that is nil is left out.
func merged(base any, more object) object {
	out, _ := jsonvalue.Clone(jsonvalue.Plain(base)).(object)
	if out == nil {
		out = object{}
	}
	for name, member := range more {
		out[name] = jsonvalue.Plain(member)
		if out[name] == nil {
			delete(out, name)
		}
	}
	return out
}

func memberOf(reply *exchange.Reply, name string) string {
	return jsonvalue.Node{Value: reply.Body}.Get(name).Text()
}

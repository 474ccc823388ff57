// Package route finds the operation that a request is for.
package route

import (
	"cmp"
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/conform/conform/internal/openapi/contract"
)

var placeholder = regexp.MustCompile(`\{[^{}]+\}`)

// Router matches requests to a contract's operations. It is safe for concurrent use.
type Router struct {
	routes map[routeKey][]route // the most specific first
	// methods are the operations that share a path, and have their JSON-RPC method as its fragment.
	methods map[string]*contract.Operation
}

type routeKey struct {
	method   string
	segments int
}

type route struct {
	operation *contract.Operation
	segments  []segment
}

// segment is a literal, a lone parameter, or a mix of both, as in {name}.json.
type segment struct {
	literal string
	names   []string
	mixed   *regexp.Regexp
}

// New returns a router that takes each path under its server's base path, under prefix, and bare.
func New(c *contract.Contract, prefix string) *Router {
	r := &Router{routes: map[routeKey][]route{}, methods: map[string]*contract.Operation{}}
	for _, op := range c.Operations {
		if _, method, shares := strings.Cut(op.Path, "#"); shares {
			r.methods[method] = op
		}
		for _, base := range slices.Compact([]string{prefix + op.BasePath, prefix, op.BasePath, ""}) {
			var segments []segment
			for text := range strings.SplitSeq(base+op.Path, "/") {
				segments = append(segments, parseSegment(text))
			}
			key := routeKey{op.Method, len(segments)}
			r.routes[key] = append(r.routes[key], route{op, segments})
		}
	}
	for _, routes := range r.routes {
		slices.SortStableFunc(routes, func(a, b route) int {
			return slices.CompareFunc(a.segments, b.segments, func(a, b segment) int { return cmp.Compare(a.rank(), b.rank()) })
		})
	}
	return r
}

func parseSegment(text string) segment {
	var s segment
	for _, name := range placeholder.FindAllString(text, -1) {
		s.names = append(s.names, name[1:len(name)-1])
	}
	switch {
	case len(s.names) == 0:
		s.literal = unescape(text)
	case text != "{"+s.names[0]+"}":
		literals := placeholder.Split(text, -1)
		for i, literal := range literals {
			literals[i] = regexp.QuoteMeta(literal)
		}
		s.mixed = regexp.MustCompile("(?s)^" + strings.Join(literals, "(.+)") + "$")
	}
	return s
}

func (s segment) rank() int {
	switch {
	case len(s.names) == 0:
		return 0
	case s.mixed != nil:
		return 1
	}
	return 2
}

// Find returns the operation and its path parameters, or nil. The path is as it was sent, with its escapes.
func (r *Router) Find(method, path string) (*contract.Operation, map[string]string) {
	parts := strings.Split(path, "/")
	for i, part := range parts {
		parts[i] = unescape(part)
	}
	for _, candidate := range r.routes[routeKey{method, len(parts)}] {
		if slices.EqualFunc(candidate.segments, parts, segment.matches) {
			return candidate.operation, candidate.values(parts)
		}
	}
	return nil, nil
}

// FindBelow is Find for an API that may be served under any path.
func (r *Router) FindBelow(method, path string) (op *contract.Operation, values map[string]string) {
	for more := true; more && op == nil; {
		op, values = r.Find(method, path)
		_, path, more = strings.Cut(strings.TrimPrefix(path, "/"), "/")
		path = "/" + path
	}
	return op, values
}

// FindCall returns the operation whose method a JSON-RPC request names, or nil.
func (r *Router) FindCall(body []byte) *contract.Operation {
	var call struct{ Method string }
	if len(r.methods) == 0 || json.Unmarshal(body, &call) != nil {
		return nil
	}
	return r.methods[call.Method]
}

func (s segment) matches(part string) bool {
	switch {
	case len(s.names) == 0:
		return part == s.literal
	case s.mixed != nil:
		return s.mixed.MatchString(part)
	}
	return part != ""
}

func (r route) values(parts []string) map[string]string {
	values := map[string]string{}
	for i, s := range r.segments {
		found := parts[i : i+1]
		if s.mixed != nil {
			found = s.mixed.FindStringSubmatch(parts[i])[1:]
		}
		for j, name := range s.names {
			values[name] = found[j]
		}
	}
	return values
}

func unescape(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}

package diff

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/text/jsonvalue"
)

// Stand-ins in the text of a node's findings, since one node is met at many paths and under many statuses.
const (
	anyPath   = "\x00path"
	anyStatus = "299"
)

// graph pairs the schemas of two contracts, for one direction and media type. Each pair is judged once and by its own
// keywords alone, so the work grows with the number of schemas, not with the number of ways to reach them.
type graph struct {
	*judge
	request   bool
	mediaType string
	nodes     map[[2]string]*node
	// assumed are the nodes found harmless on the assumption that those still being judged are.
	assumed []*node
	walks   int
}

// node is an old schema and the new one in its place.
type node struct {
	written [2]all
	flats   [2]*flat
	// findings and edges are filled in by open.
	opened   bool
	findings []finding
	edges    []edge
	forms    []form // where either side is a union
	shallow  [2]*openapi3.Schema

	judged, breaks bool
	walk           int
}

type edge struct {
	step string // a property's name, or "items" and the like
	to   *node
}

// narrow is the side whose every value the other must allow: the old one of a request, and the new one of a reply.
func (g *graph) narrow() int {
	if g.request {
		return 0
	}
	return 1
}

func (g *graph) node(written [2]all) *node {
	flats := [2]*flat{flatten(written[0]), flatten(written[1])}
	// JSON in a string is held to its schema as any other JSON is.
	if embedded := [2]all{flats[0].embedded(), flats[1].embedded()}; embedded[0] != nil && embedded[1] != nil {
		written, flats = embedded, [2]*flat{flatten(embedded[0]), flatten(embedded[1])}
	}
	key := [2]string{flats[0].key(), flats[1].key()}
	if g.nodes[key] == nil {
		g.nodes[key] = &node{written: written, flats: flats}
	}
	return g.nodes[key]
}

func (g *graph) open(n *node) {
	if n.opened {
		return
	}
	n.opened = true
	switch {
	case n.flats[0].faulty() || n.flats[1].faulty():
	case len(n.flats[0].unions)+len(n.flats[1].unions) > 0:
		g.openUnion(n)
	default:
		n.shallow = [2]*openapi3.Schema{{}, {}}
		s := newSchemas(g.request, g.standIns)
		s.link = func(step string, written [2]all) {
			if to := g.node(written); !g.unsent(to) {
				n.edges = append(n.edges, edge{step, to})
			}
		}
		s.fill(n.shallow, n.flats)
		n.findings = g.own(n, false)
	}
}

// unsent says that a property never travels in this direction.
func (g *graph) unsent(n *node) bool {
	return !slices.ContainsFunc(n.flats[:], func(f *flat) bool {
		return !f.some(func(s *contract.Schema) bool { return g.request && s.ReadOnly || !g.request && s.WriteOnly })
	})
}

// own asks oasdiff about a node's own keywords, as those of a whole body or of a property.
func (g *graph) own(n *node, whole bool) []finding {
	if reflect.DeepEqual(n.shallow[0], n.shallow[1]) {
		return nil
	}
	changes := g.changes(func(i int) *openapi3.Operation {
		schema := n.shallow[i]
		if !whole {
			schema = &openapi3.Schema{Properties: openapi3.Schemas{anyPath: schema.NewRef()}}
		}
		content := openapi3.NewContentWithSchema(schema, []string{g.mediaType})
		if g.request {
			return withBody(&openapi3.RequestBody{Content: content})
		}
		return withResponse(anyStatus, &openapi3.Response{Content: content})
	})
	findings := g.word(changes)
	narrow, wide := n.flats[g.narrow()], n.flats[1-g.narrow()]
	values, listed := narrow.finite()
	kept := listed && !slices.ContainsFunc(values, func(v any) bool { return !wide.allows(v) })
	for i, change := range changes {
		findings[i].edit, findings[i].at = locate(change, n.flats)
		if kept && findings[i].level == Breaking {
			findings[i].level = Compatible
		}
	}
	if lost := g.lost(narrow, wide); lost != "" && !slices.ContainsFunc(findings, func(f finding) bool { return f.level == Breaking }) {
		f := finding{level: Breaking, rule: "request-value-refused", text: "the request's `" + anyPath + "` can no longer be " + lost}
		if !g.request {
			f.rule, f.text = "response-value-added", "the response's `"+anyPath+"` can now be "+lost+" for the status `"+anyStatus+"`"
		}
		f.at = n.flats[1].position()
		f.edit = f.at.String() + " " + lost
		findings = append(findings, f)
	}
	return findings
}

// lost names a value or a type that only the narrow side allows, or is "". oasdiff judges each keyword alone,
// and so misses one that is lost between two, as when an enum gives way to a pattern.
func (g *graph) lost(narrow, wide *flat) string {
	if !contract.IsJSON(g.mediaType) || narrow.empty() {
		return ""
	}
	if values, listed := narrow.finite(); listed {
		if at := slices.IndexFunc(values, func(v any) bool { return narrow.allows(v) && wide.refuses(v) }); at >= 0 {
			return "`" + jsonvalue.Brief(values[at]) + "`"
		}
		return ""
	}
	for _, name := range []string{"object", "array", "string", "number", "integer", "boolean", "null"} {
		if narrow.admits(name) && !wide.admits(name) && (name != "integer" || !wide.admits("number")) {
			return "of the type `" + name + "`"
		}
	}
	return ""
}

// breaks says whether anything at or below a node breaks a client. A cycle is harmless until shown otherwise.
func (g *graph) breaks(n *node) bool {
	if n.judged {
		return n.breaks
	}
	g.open(n)
	n.judged = true
	since := len(g.assumed)
	n.breaks = slices.ContainsFunc(n.findings, func(f finding) bool { return f.level == Breaking }) ||
		slices.ContainsFunc(n.edges, func(e edge) bool { return g.breaks(e.to) }) ||
		slices.ContainsFunc(n.forms, func(f form) bool { return !g.covered(f) })
	if !n.breaks {
		g.assumed = append(g.assumed, n)
		return false
	}
	for _, doubted := range g.assumed[since:] {
		doubted.judged = false
	}
	g.assumed = g.assumed[:since]
	return true
}

// findings lists what changed at or below a pair of schemas, each at the shortest path to it from start.
func (g *graph) findings(written [2]all, start, status string) []finding {
	type visit struct {
		edge
		parent int
	}
	g.walks++
	queue := []visit{{edge{start, g.node(written)}, -1}}
	queue[0].to.walk = g.walks
	var findings []finding
	for i := 0; i < len(queue); i++ {
		n := queue[i].to
		g.open(n)
		g.resolve(n)
		if own := n.findings; len(own) > 0 {
			path := ""
			for at := i; at >= 0; at = queue[at].parent {
				path = strings.Trim(queue[at].step+"/"+path, "/")
			}
			if path == "" && n.shallow[0] != nil {
				own = g.own(n, true)
			}
			for _, f := range own {
				f.text = strings.NewReplacer("`"+anyPath+"`", "`"+cmp.Or(path, "body")+"`", anyPath, path,
					"status `"+anyStatus+"`", "status `"+status+"`", "`"+anyStatus+"` status", "`"+status+"` status").Replace(f.text)
				findings = append(findings, f)
			}
		}
		for _, e := range n.edges {
			if e.to.walk != g.walks {
				e.to.walk = g.walks
				queue = append(queue, visit{e, i})
			}
		}
	}
	return findings
}

// Package resource works out from a contract what kinds of thing an API has: what makes, lists, reads, changes and
// removes each, and how they refer to each other.
package resource

import (
	"cmp"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/conform/conform/internal/openapi/contract"
)

// Kind is the operations on one kind of thing. Any may be nil.
type Kind struct {
	Name    string // its collection's; with its parent's before it, where two would clash
	Form    string // of the path up to and with its id
	ID      *contract.Parameter
	idField atomic.Pointer[string]

	Create, List, Read, Replace, Patch, Remove *contract.Operation
	// CreateAt makes a thing at a path that its caller chooses: a POST there that answers 201, or else Replace.
	CreateAt *contract.Operation
	// Actions are the other writes under one thing's path.
	Actions []*contract.Operation
	// Views are the other reads that may show one.
	Views []View

	Parent   *Kind
	Children []*Kind
	// Lender is the kind whose ids this one's path takes, as labels is for /tasks/{id}/labels/{label}.
	Lender *Kind
	// AliasOf is the kind that this one's path reaches by another key, as /users/by-name/{name} does.
	AliasOf *Kind
	// PartOf is set where the id is only the first part of another kind's, as in /repos/{owner}/{repo}.
	PartOf *Kind
	// Schema describes one thing in a reply, outside any envelope.
	Schema *contract.Schema
}

// IDField is the member of a reply that its path takes, where the config says or a read has shown. Otherwise it is "".
func (k *Kind) IDField() string { return *cmp.Or(k.idField.Load(), new("")) }

// SetIDField is safe for concurrent use.
func (k *Kind) SetIDField(member string) { k.idField.Store(&member) }

// Collection is the segment before the id.
func (k *Kind) Collection() string { return path.Base(strings.TrimRight(path.Dir(k.Form), "/{}")) }

// Updates are its Patch and its Replace, those that it has.
func (k *Kind) Updates() []*contract.Operation {
	return slices.DeleteFunc([]*contract.Operation{k.Patch, k.Replace}, func(op *contract.Operation) bool { return op == nil })
}

// Graph is the kinds of one contract.
type Graph struct {
	Kinds []*Kind

	routes     map[string]*contract.Operation // by method and form
	byForm     map[string]*Kind
	byStem     map[string][]*Kind
	byIDName   map[string][]*Kind // by the plain names of the path parameters
	referredBy map[string]*Kind
	made       map[*contract.Operation]*Kind
	listed     map[*contract.Operation]*Kind
	parameters map[*contract.Operation][]*contract.Parameter
	selectors  map[*contract.Operation][]*contract.Parameter
	bySchema   map[*contract.Schema]*Kind // by that of the reply which reads one
	// alsoMakes holds the operations that make a kind beside its Create.
	alsoMakes map[*contract.Operation]*Kind
}

// New infers the graph, and corrects it.
func New(c *contract.Contract, corrections ...Correction) (*Graph, error) {
	g := &Graph{
		routes: map[string]*contract.Operation{}, byForm: map[string]*Kind{}, byStem: map[string][]*Kind{}, byIDName: map[string][]*Kind{},
		referredBy: map[string]*Kind{}, made: map[*contract.Operation]*Kind{}, listed: map[*contract.Operation]*Kind{},
		parameters: map[*contract.Operation][]*contract.Parameter{}, selectors: map[*contract.Operation][]*contract.Parameter{},
		bySchema: map[*contract.Schema]*Kind{}, alsoMakes: map[*contract.Operation]*Kind{},
	}
	for _, op := range c.Operations {
		g.routes[op.Method+" "+Form(op.Path)], g.selectors[op] = op, selectorsOf(op)
		for _, written := range placeholder.FindAllString(op.Path, -1) {
			if p := op.Parameter("path", strings.Trim(written, "{}")); p != nil {
				g.parameters[op] = append(g.parameters[op], p)
			}
		}
	}
	for _, op := range c.Operations {
		for _, p := range g.parameters[op] {
			g.addItem(op, p)
		}
	}
	g.index()
	for _, op := range c.Operations {
		g.addCollection(op)
	}
	g.addElsewhere(c.Operations)
	g.name()
	if err := g.correct(corrections); err != nil {
		return nil, err
	}
	g.index()
	g.relate(c.Operations)
	return g, nil
}

// Parameters are the operation's path parameters, from left to right.
func (g *Graph) Parameters(op *contract.Operation) []*contract.Parameter { return g.parameters[op] }

// Named is the kind that a path parameter of the operation names.
func (g *Graph) Named(op *contract.Operation, p *contract.Parameter) *Kind {
	return g.byForm[formUpTo(op, p)]
}

// Made is the kind that the operation adds to its collection, or nil.
func (g *Graph) Made(op *contract.Operation) *Kind { return g.made[op] }

// Returned is the kind of the one thing that the operation's reply is, or nil.
func (g *Graph) Returned(op *contract.Operation) *Kind {
	return g.bySchema[shown(op, g.Subject(op)).Target()]
}

// Listed is the kind whose collection the operation reads, or nil.
func (g *Graph) Listed(op *contract.Operation) *Kind { return g.listed[op] }

// Subject is the kind that the operation makes, or else the last that its path names. With none, it has no operations.
func (g *Graph) Subject(op *contract.Operation) *Kind { return cmp.Or(g.made[op], g.Last(op), &Kind{}) }

// Last is the kind that the operation's last path parameter names, or nil.
func (g *Graph) Last(op *contract.Operation) *Kind {
	if parameters := g.parameters[op]; len(parameters) > 0 {
		return g.Named(op, parameters[len(parameters)-1])
	}
	return nil
}

// Route finds an operation by its method and the form of its path.
func (g *Graph) Route(method, form string) *contract.Operation { return g.routes[method+" "+form] }

// MayName reports whether a field or a parameter is named as an id is, or as one of the path parameters.
func (g *Graph) MayName(name string) bool { return IsID(name) || len(g.byIDName[Plain(name)]) > 0 }

func formUpTo(op *contract.Operation, p *contract.Parameter) string {
	before, _, _ := strings.Cut(op.Path, "{"+p.Name+"}")
	return Form(before + "{}")
}

// addItem takes /things/{id} to belong to /things, and /thing/{id} to /thing or /things.
func (g *Graph) addItem(op *contract.Operation, p *contract.Parameter) {
	form := formUpTo(op, p)
	kind := g.byForm[form]
	if kind == nil {
		kind = g.add(&Kind{
			Form: form, ID: p, Read: g.Route(http.MethodGet, form), Replace: g.Route(http.MethodPut, form),
			Patch: g.Route(http.MethodPatch, form), Remove: g.Route(http.MethodDelete, form),
		})
		if kind.Read != nil && !kind.Read.Safe() {
			kind.Read = nil
		}
		parent := strings.TrimSuffix(strings.TrimSuffix(form, "{}"), "/")
		if strings.HasSuffix(parent, "{}") && g.Route(http.MethodGet, parent) == nil {
			g.byForm[parent].PartOf = kind
			parent = strings.TrimRight(parent, "/{}")
		}
		for _, collection := range []string{parent, parent + "s", parent + "es", strings.TrimSuffix(parent, "y") + "ies"} {
			kind.List = cmp.Or(kind.List, g.listAt(collection))
			if put := g.Route(http.MethodPut, collection); sameReply(put, kind.Read) && len(Fields(successSchema(put))) > 0 && Rows(put) == nil {
				kind.Create = cmp.Or(kind.Create, g.Route(http.MethodPost, collection), put)
			}
			if create := g.Route(http.MethodPost, collection); create != nil && !create.Reads && !g.repeatsGet(create) {
				kind.Create = cmp.Or(kind.Create, create)
			}
		}
		for _, verb := range []string{"/create", "/upload", "/new", ":create"} {
			kind.Create = cmp.Or(kind.Create, g.Route(http.MethodPost, parent+verb))
		}
	}
	if name := Plain(p.Name); !slices.Contains(g.byIDName[name], kind) && len(g.byIDName[name]) < 2 { // two are as vague as more
		g.byIDName[name] = append(g.byIDName[name], kind)
	}
}

// listAt finds the read of a collection: its GET, or a POST that searches it.
func (g *Graph) listAt(collection string) *contract.Operation {
	candidates := []*contract.Operation{g.Route(http.MethodGet, collection)}
	for _, suffix := range []string{"/search", "/filter", "/list", "/query", ":search", ":list", ""} {
		if post := g.Route(http.MethodPost, collection+suffix); Rows(post) != nil {
			candidates = append(candidates, post)
		}
	}
	if at := slices.IndexFunc(candidates, func(op *contract.Operation) bool { return op != nil && op.Safe() }); at >= 0 {
		return candidates[at]
	}
	return nil
}

func sameReply(a, b *contract.Operation) bool {
	return successSchema(a) != nil && successSchema(a).Target() == successSchema(b).Target()
}

// repeatsGet reports whether a POST is another way to send the GET on its path, with the query in the body.
func (g *Graph) repeatsGet(post *contract.Operation) bool {
	get, media := g.Route(http.MethodGet, Form(post.Path)), post.Body.Preferred()
	if get == nil || media == nil || successSchema(get) == nil || successSchema(get).Target() != successSchema(post).Target() {
		return false
	}
	fields := Fields(media.Schema)
	return len(fields) > 0 && !slices.ContainsFunc(fields, func(field Field) bool { return get.Parameter("query", field.Name) == nil })
}

func (g *Graph) add(kind *Kind) *Kind {
	stem := Stem(kind.Collection())
	g.Kinds, g.byForm[kind.Form], g.byStem[stem] = append(g.Kinds, kind), kind, append(g.byStem[stem], kind)
	return kind
}

func (g *Graph) index() {
	clear(g.made)
	clear(g.listed)
	maps.Copy(g.made, g.alsoMakes)
	for _, kind := range g.Kinds {
		if known := g.made[kind.Create]; kind.Create != nil && (known == nil || known.Remove == nil) {
			g.made[kind.Create] = kind
		}
		if kind.List != nil {
			g.listed[kind.List] = cmp.Or(g.listed[kind.List], kind)
		}
	}
}

// addCollection deals with a collection that has no path for one thing under it: either such things have a path of
// their own elsewhere, as /tasks/{id} for /projects/{id}/tasks, or they have none.
func (g *Graph) addCollection(op *contract.Operation) {
	form := Form(op.Path)
	if g.made[op] != nil || g.listed[op] != nil || g.byForm[form] != nil || g.byForm[form+"/{}"] != nil {
		return
	}
	var flat *Kind
	for _, kind := range g.byStem[Stem(path.Base(form))] {
		if strings.Count(kind.Form, "{}") == 1 && len(g.parameters[op]) > 0 && (kind.Create == nil || g.made[kind.Create] != kind) {
			flat = kind
		}
	}
	create, list := g.Route(http.MethodPost, form), g.Route(http.MethodGet, form)
	switch {
	case op != create && op != list, list != nil && !list.Safe():
	case flat != nil && create != nil && !create.Reads && create.Response(http.StatusCreated) != nil:
		flat.Create, flat.List = create, cmp.Or(list, flat.List)
		g.made[create], g.listed[flat.List] = flat, flat
	case list != nil && hasID(Rows(list)):
		kind := g.add(&Kind{Form: form + "/{}", ID: &contract.Parameter{Name: "id", In: "path"}, List: list})
		if create != nil && !create.Reads && hasID(shown(create, kind)) {
			kind.Create = create
		}
	}
}

func (g *Graph) name() {
	taken := map[string]bool{}
	shallowFirst := slices.SortedStableFunc(slices.Values(g.Kinds), func(a, b *Kind) int { return strings.Count(a.Form, "/") - strings.Count(b.Form, "/") })
	for _, kind := range shallowFirst {
		segments := slices.DeleteFunc(strings.Split(kind.Form, "/"), func(s string) bool { return s == "" || s == "{}" })
		kind.Name = kind.Form
		for i := range slices.Backward(segments) {
			if name := strings.Join(segments[i:], "/"); !taken[name] {
				kind.Name = name
				break
			}
		}
		taken[kind.Name] = true
	}
}

func (g *Graph) relate(operations []*contract.Operation) {
	for _, kind := range g.Kinds {
		kind.Schema = cmp.Or(shown(kind.Read, kind), shown(kind.Create, kind), Rows(kind.List))
		kind.CreateAt = kind.Replace
		if post := g.Route(http.MethodPost, kind.Form); post != nil && post.Lists("201") && !post.Safe() && g.made[post] == nil && kind.Create == nil && kind.Remove != nil {
			kind.CreateAt = post
		}
		own := cmp.Or(kind.Create, kind.List, kind.Read, kind.Replace, kind.Remove)
		for _, p := range g.parameters[own] {
			if named := g.Named(own, p); named != kind {
				kind.Parent = named
			}
		}
		if first := g.byForm[strings.TrimSuffix(kind.Form, "/{}")]; first != nil && first.PartOf == kind && len(g.parameters[kind.Create]) == 0 {
			kind.Parent = first
		}
		if kind.Parent != nil {
			kind.Parent.Children = append(kind.Parent.Children, kind)
		}
		if kind.Create == nil && kind.Parent != nil && kind.PartOf == nil {
			kind.Lender = g.lenderOf(kind)
		}
	}
	for _, op := range operations {
		kind := g.Last(op)
		switch {
		case kind == nil || op.Safe() || g.made[op] != nil:
		case kind.Lender != nil:
			kind.Parent.Actions = append(kind.Parent.Actions, op)
		case op != kind.Replace && op != kind.CreateAt && op != kind.Patch && op != kind.Remove:
			kind.Actions = append(kind.Actions, op)
		}
	}
	g.findViews(operations)
}

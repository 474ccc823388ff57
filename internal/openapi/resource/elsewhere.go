package resource

import (
	"cmp"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/conform/conform/internal/openapi/contract"
)

// addElsewhere goes by schemas to find what paths do not show: the creates that stand apart from a kind's own path, as
// POST /user/repos does from /repos/{owner}/{repo}, and the paths that reach one kind by another key.
func (g *Graph) addElsewhere(operations []*contract.Operation) {
	for _, kind := range g.Kinds {
		if kind.PartOf != nil && (kind.Replace != nil || kind.Remove != nil || kind.Patch != nil) {
			kind.PartOf = nil
		}
		if kind.PartOf != nil {
			kind.Create, kind.List = nil, nil
		}
	}
	g.index()
	// Of the kinds that are read as one schema, one that can be made comes first, and then one that can be deleted.
	rank := func(kind *Kind) int {
		return slices.IndexFunc([]bool{kind.Create != nil, kind.Remove != nil, true}, func(has bool) bool { return has })
	}
	for _, kind := range slices.SortedStableFunc(slices.Values(g.Kinds), func(a, b *Kind) int { return rank(a) - rank(b) }) {
		if schema := shown(kind.Read, kind).Target(); len(Fields(schema)) > 1 {
			g.bySchema[schema] = cmp.Or(g.bySchema[schema], kind)
		}
	}
	for _, op := range slices.SortedStableFunc(slices.Values(operations), g.plainestFirst) {
		g.addCreate(op)
	}
	for _, kind := range g.Kinds {
		same := g.bySchema[shown(kind.Read, kind).Target()]
		if same != nil && same != kind && same.Create != nil && kind.Create == nil && kind.List == nil {
			kind.AliasOf = same
		}
	}
}

// Namesake is the kind of the same name under another prefix, as /sessions/{id} is for /v2/sessions/{id}, if that one can
// be made, read and deleted. The two may well be the same things.
func (g *Graph) Namesake(kind *Kind) *Kind {
	for _, other := range g.byStem[Stem(kind.Collection())] {
		whole := other.Create != nil && other.Read != nil && other.Remove != nil
		if other != kind && whole && other.Parent == nil && kind.Parent == nil {
			return other
		}
	}
	return nil
}

// lenderOf finds the kind that the id is named for, as in /teams/{id}/members/{username}, or else whose collection has the same name.
func (g *Graph) lenderOf(kind *Kind) *Kind {
	if named := g.NamedBy(kind); named != nil && named.Create != nil && named != kind.Parent {
		return named
	}
	for _, other := range g.byStem[Stem(kind.Collection())] {
		if other.Create != nil {
			return other
		}
	}
	return nil
}

// NamedBy is the other kind that a kind's id is named for, as users is by {username} or by {collaborator}, or nil.
func (g *Graph) NamedBy(kind *Kind) *Kind {
	named := g.referent(kind, kind.ID.Name, kind.ID.Schema).Kind
	if named == nil && isRole(Plain(kind.ID.Name)) {
		named = g.kindCalled([]string{"user"}, kind, false)
	}
	if named == kind {
		return nil
	}
	return named
}

// Holder is a kind beside this one whose rows have a member named as its id, as those of /commits do for /trees/{sha}, or nil.
func (g *Graph) Holder(kind *Kind) *Kind {
	for _, other := range g.Kinds {
		if other != kind && other.Parent == kind.Parent && !isVague(kind.ID.Name) && Property(Rows(other.List), kind.ID.Name) != nil {
			return other
		}
	}
	return nil
}

// plainestFirst orders operations by how much must be there before they can be called.
func (g *Graph) plainestFirst(a, b *contract.Operation) int {
	admin := func(op *contract.Operation) int { return strings.Count(op.Path, "admin") }
	return cmp.Or(admin(a)-admin(b), len(g.parameters[a])-len(g.parameters[b]))
}

// addCreate takes a POST for a create if it answers with a kind's schema, and ends in that kind's collection.
func (g *Graph) addCreate(op *contract.Operation) {
	kind := g.Returned(op)
	if op.Method != http.MethodPost || op.Safe() || kind == nil || g.made[op] == kind {
		return
	}
	named := Stem(path.Base(Form(op.Path))) == Stem(kind.Collection())
	if other := g.made[op]; !named || other != nil && other.Read != nil {
		return
	}
	if other := g.made[op]; other != nil {
		other.Create = nil
	}
	g.made[op], g.alsoMakes[op] = kind, kind
	if kind.Create == nil {
		kind.Create, kind.List = op, cmp.Or(kind.List, g.listAt(Form(op.Path)))
	}
}

package resource

import (
	"slices"
	"strings"

	"github.com/conform/conform/internal/openapi/contract"
)

// Reference is a field or a parameter that names another thing.
type Reference struct {
	Field string
	Kind  *Kind
	// Key is the member of that thing which it holds, as sku for productSku. It is "" where the name does not say.
	Key string
}

// Referent works out what a field or a query parameter of the operation names. Its Kind is nil if nothing.
func (g *Graph) Referent(op *contract.Operation, name string, s *contract.Schema) Reference {
	return g.referent(g.Subject(op), name, s)
}

func (g *Graph) referent(own *Kind, name string, s *contract.Schema) Reference {
	if kind := g.referredBy[name]; kind != nil {
		return Reference{Field: name, Kind: kind}
	}
	if items := Items(s); items != nil {
		s = items
	}
	s = NotNull(s)
	parts := Words(name)
	_, listed := s.Values()
	mayBeID := s.MayBe("string") || s.MayBe("integer")
	if listed || !mayBeID || len(parts) == 0 || len(Fields(s)) > 0 {
		return Reference{}
	}
	// A number called limit is no reference to one of limits, where those have text for ids.
	if kind := g.kindCalled(parts, own, false); kind != nil && kind != own && (s.MayBe("string") || kind.mayBeNumbered()) {
		return Reference{Field: name, Kind: kind}
	}
	key := strings.TrimSuffix(parts[len(parts)-1], "s")
	if kind := g.kindCalled(parts[:len(parts)-1], own, true); kind != nil {
		if IsID(name) || key == "slug" || key == "sku" || key == "ref" || strings.HasSuffix(Plain(kind.ID.Name), key) {
			return Reference{Field: name, Kind: kind, Key: key}
		}
	}
	if kinds := g.byIDName[Plain(name)]; len(kinds) > 0 && !isVague(name) {
		for _, kind := range kinds {
			if kind != own && kind != own.Lender && (kind.Create != nil || kind.List != nil) {
				return Reference{Field: name, Kind: kind, Key: name}
			}
		}
	}
	return Reference{}
}

// isVague reports whether things of any kind may have a key of that name.
func isVague(name string) bool {
	return slices.Contains([]string{"id", "uuid", "name", "slug", "key", "code", "number", "version", "type", "kind", "path", "email"}, Plain(name))
}

func (k *Kind) mayBeNumbered() bool {
	id := Property(k.Schema, "id")
	return id == nil || id.MayBe("integer") || IsID(k.ID.Name) && k.ID.Schema.Is("integer") || Property(k.Schema, "number") != nil
}

func isRole(word string) bool {
	return slices.Contains([]string{"assignee", "author", "reviewer", "reporter", "manager", "collaborator", "buyer", "seller", "recipient"}, word)
}

// kindCalled finds the kind that some words name. Loosely, their end may do so, as in fromAccount, or a person's role.
func (g *Graph) kindCalled(parts []string, own *Kind, loosely bool) *Kind {
	var stems []string
	for i := range parts {
		if i == 0 || loosely {
			stems = append(stems, Stem(strings.Join(parts[i:], "")))
		}
	}
	if loosely && len(parts) > 0 {
		switch last := parts[len(parts)-1]; {
		case last == "parent" && own.Form != "":
			return own
		case isRole(last):
			stems = append(stems, "user", "member", "customer", "person")
		}
	}
	for _, stem := range stems {
		var best *Kind
		for _, kind := range g.byStem[stem] {
			if best == nil && kind.List != nil || kind.Create != nil && (best == nil || best.Create == nil || kind.Parent == own.Parent) {
				best = kind
			}
		}
		if best != nil {
			return best
		}
	}
	return nil
}

// References lists what the operation's body names, at any depth.
func (g *Graph) References(op *contract.Operation) []Reference {
	var found []Reference
	var walk func(s *contract.Schema, depth int)
	walk = func(s *contract.Schema, depth int) {
		for _, field := range slices.Concat(Fields(s), Fields(Items(s))) {
			switch reference := g.Referent(op, field.Name, field.Schema); {
			case field.Schema.IsReadOnly():
			case reference.Kind != nil && !slices.Contains(found, reference):
				found = append(found, reference)
			case depth < 2:
				walk(field.Schema, depth+1)
			}
		}
	}
	walk(g.Input(op).Schema, 0)
	return found
}

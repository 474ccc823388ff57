package resource

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/text/yamlfile"
)

// Correction overrides what was inferred of one kind.
type Correction struct {
	Kind, At string
	// Operations are by role. A nil one takes the role away.
	Operations map[string]*contract.Operation
	IDField    string
	ReferredBy []string
}

// Role is one of the things that an operation can do for a kind.
type Role struct {
	Name      string
	Operation **contract.Operation
}

// Roles lists the kind's operations in the order of a thing's life.
func (k *Kind) Roles() []Role {
	return []Role{{"create", &k.Create}, {"list", &k.List}, {"read", &k.Read}, {"replace", &k.Replace}, {"patch", &k.Patch}, {"delete", &k.Remove}}
}

func (g *Graph) correct(corrections []Correction) error {
	names := make([]string, len(g.Kinds))
	for i, kind := range g.Kinds {
		names[i] = kind.Name
	}
	for _, c := range corrections {
		i := slices.Index(names, c.Kind)
		if i < 0 {
			return fmt.Errorf("%s: the contract has no resource %q%s `conform list` shows them", c.At, c.Kind, cmp.Or(yamlfile.Suggest(c.Kind, names), ";"))
		}
		kind := g.Kinds[i]
		for _, role := range kind.Roles() {
			op, given := c.Operations[role.Name]
			if !given {
				continue
			}
			*role.Operation = op
			switch reads := role.Name == "list" || role.Name == "read"; {
			case op == nil:
			case reads != op.Safe():
				return fmt.Errorf("%s: %s is a %s, so it cannot be the %s of %s; list a POST that only reads under reads", c.At, op.Name, op.Method, role.Name, c.Kind)
			case role.Name == "create" || role.Name == "list":
			case g.Last(op) == nil:
				return fmt.Errorf("%s: %s has no id in its path, so it cannot be the %s of %s", c.At, op.Name, role.Name, c.Kind)
			default:
				g.byForm[formUpTo(op, g.parameters[op][len(g.parameters[op])-1])] = kind
			}
		}
		kind.SetIDField(c.IDField)
		if _, given := c.Operations["create"]; given {
			maps.DeleteFunc(g.alsoMakes, func(_ *contract.Operation, made *Kind) bool { return made == kind })
		}
		for _, field := range c.ReferredBy {
			g.referredBy[field] = kind
		}
	}
	g.Kinds = slices.DeleteFunc(g.Kinds, func(kind *Kind) bool { return g.byForm[kind.Form] != kind })
	return nil
}

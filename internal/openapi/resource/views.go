package resource

import (
	"path"
	"regexp"
	"slices"

	"github.com/conform/conform/internal/openapi/contract"
)

// View is a read that may show things of a kind, beside its own list and read.
type View struct {
	Operation *contract.Operation
	// Path leads to them in the reply, through any lists on the way. It is nil for the rows of a list.
	Path []string
}

// past names a read of how things were, which need not agree with how they are.
var past = regexp.MustCompile(`(?i)histor|version|revision|audit|event|log|snapshot|activity|activities|change`)

// maxViews bounds those of one kind, for a contract in which one schema is everywhere.
const maxViews = 8

// findViews matches by a shared schema, or by the name of a list.
func (g *Graph) findViews(operations []*contract.Operation) {
	bySchema := map[*contract.Schema][]*Kind{}
	for _, kind := range g.Kinds {
		for _, s := range []*contract.Schema{kind.Schema.Target(), Rows(kind.List).Target()} {
			if s != nil && kind.Create != nil && len(bySchema[s]) < maxViews && !slices.Contains(bySchema[s], kind) {
				bySchema[s] = append(bySchema[s], kind)
			}
		}
	}
	for _, op := range operations {
		name := path.Base(Form(op.Path))
		if !op.Safe() || past.MatchString(name) {
			continue
		}
		note := func(kinds []*Kind, at []string) {
			for _, kind := range kinds {
				known := slices.ContainsFunc(kind.Views, func(v View) bool { return v.Operation == op })
				if op != kind.Read && op != kind.List && !known && len(kind.Views) < maxViews && kind.Create != nil {
					kind.Views = append(kind.Views, View{op, at})
				}
			}
		}
		if rows := Rows(op); rows != nil {
			note(slices.Concat(bySchema[rows.Target()], g.byStem[Stem(name)]), nil)
		}
		var walk func(s *contract.Schema, at []string)
		walk = func(s *contract.Schema, at []string) {
			if items := Items(s); items != nil {
				s = items
			}
			note(bySchema[s.Target()], at)
			for _, field := range Fields(s) {
				if len(at) < 2 && !past.MatchString(field.Name) {
					walk(field.Schema, append(slices.Clone(at), field.Name))
				}
			}
		}
		walk(successSchema(op), []string{})
	}
}

package scripted

import (
	"cmp"
	"context"
	"maps"

	"github.com/conform/conform/internal/config"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/wire/exchange"
)

// step is one compiled step, or several.
type step func(context.Context, *state) error

// state is what the steps of one check or fixture share. One goroutine uses it; others take a fork.
type state struct {
	t          *check.T
	vars       expression.Scope
	as, recipe string
	via        *binding
	refusal    any               // the error in the latest reply's envelope
	replies    []*exchange.Reply // those of the latest call, which a failure is about
	result     any               // what `name` keeps of the latest step
}

func newState(t *check.T, as, recipe string) *state {
	s := &state{t: t, vars: make(expression.Scope, len(t.Env.Globals)+24)}
	maps.Copy(s.vars, t.Env.Globals)
	s.become(as, recipe)
	return s
}

// become sets who calls and what kind of run a submit starts, with the variables that say so.
func (s *state) become(as, recipe string) {
	s.as, s.recipe = as, recipe
	principals := s.t.Principals()
	s.vars["principal"], s.vars["me"] = principals, principals[cmp.Or(as, config.Owner)]
	described := map[string]any{"id": cmp.Or(recipe, check.DefaultRecipe), "tool": "", "name": ""}
	if r := s.t.Env.Config.Recipes[cmp.Or(recipe, check.DefaultRecipe)]; r != nil {
		described["tool"], described["name"] = r.Tool, r.Name
	}
	s.vars["recipe"] = described
}

func (s *state) fork() *state {
	forked := *s
	forked.vars = maps.Clone(s.vars)
	return &forked
}

// with is a fork that has one more variable.
func (s *state) with(name string, value any) *state {
	forked := s.fork()
	forked.vars[name] = value
	return forked
}

func (s *state) received(reply *exchange.Reply) {
	check.SetVariables(s.vars, reply)
	s.replies, s.result = []*exchange.Reply{reply}, s.vars["body"]
	s.refusal = nil
	if envelope := s.envelope(reply); envelope != nil {
		s.result, s.refusal = envelope.Open(reply.Status, reply.Body)
		s.vars["result"], s.vars["error"] = s.result, s.refusal
	}
}

// envelope is nil for a reply that came by no binding.
func (s *state) envelope(reply *exchange.Reply) *check.Envelope {
	return s.t.Env.Operations[reply.Exchange.Operation.Name].Envelope
}

func (s *state) exchange() *exchange.Exchange {
	if len(s.replies) == 0 {
		return nil
	}
	return s.replies[0].Exchange
}

// Globals are the variables that the suite and the config give every expression.
func (s *Suite) Globals(c *config.Config) expression.Scope {
	globals := maps.Clone(s.Constants)
	owner := c.Identities[config.Owner]
	globals["config"] = map[string]any{
		"replicas": c.Target.Replicas, "fresh": owner != nil && owner.Entries[0].Fresh,
		"identities": names(c.Identities), "recipes": names(c.Recipes), "hooks": names(c.Hooks),
		"promises": s.promised(c),
	}
	return globals
}

func names[V any](defined map[string]V) []any {
	list := make([]any, 0, len(defined))
	for name := range defined {
		list = append(list, name)
	}
	return list
}

package harness

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/conform/conform/internal/checks/derived/setup"
	"github.com/conform/conform/internal/config"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/guess"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/text/glob"
)

// byRoute finds a selector such as /admin/* or DELETE /users/*, and byTag one such as tag:billing.
var (
	byRoute = regexp.MustCompile(`^(?:([A-Za-z]+|\*) +)?(/.*)$`)
	byTag   = regexp.MustCompile(`(?i)^tag: *(.+)$`)
)

// operationMatcher reads a selector of operations by path or by tag. It is nil for any other text.
func operationMatcher(text string) func(*contract.Operation) bool {
	text = strings.TrimSpace(text)
	if parts := byTag.FindStringSubmatch(text); parts != nil {
		tag := glob.Compile(strings.ToLower(parts[1]))
		return func(op *contract.Operation) bool {
			return slices.ContainsFunc(op.Tags, func(own string) bool { return tag.Match(strings.ToLower(own)) })
		}
	}
	parts := byRoute.FindStringSubmatch(text)
	if parts == nil {
		return nil
	}
	path := glob.Compile(parts[2])
	return func(op *contract.Operation) bool {
		return (parts[1] == "" || parts[1] == "*" || strings.EqualFold(parts[1], op.Method)) && (path.Match(op.Path) || path.Match(op.BasePath+op.Path))
	}
}

// operations finds those that a config names: one by its name, or several by a glob of names, a path or a tag.
func (h *Harness) operations(mention config.Mention) ([]*contract.Operation, error) {
	if op, found := h.Contract.Operation(mention.Name); found {
		return []*contract.Operation{op}, nil
	}
	matches := operationMatcher(mention.Name)
	if matches == nil && strings.Contains(mention.Name, "*") {
		name := glob.Compile(mention.Name)
		matches = func(op *contract.Operation) bool { return name.Match(op.Name) }
	}
	if matches == nil {
		return nil, h.resolve(&mention)
	}
	chosen := slices.DeleteFunc(slices.Clone(h.Contract.Operations), func(op *contract.Operation) bool { return !matches(op) })
	if len(chosen) == 0 {
		return nil, fmt.Errorf("%s: the contract has no operation that fits %q", mention.At, mention.Name)
	}
	return chosen, nil
}

// markOperations tells the contract what only the config can say of it.
func (h *Harness) markOperations(context.Context) error {
	for _, marking := range []struct {
		mentions []config.Mention
		mark     func(*contract.Operation)
	}{
		{h.Config.Reads, func(op *contract.Operation) { op.Reads = true }},
		{h.Config.Streams, func(op *contract.Operation) { op.Streams = true }},
	} {
		for _, mention := range marking.mentions {
			chosen, err := h.operations(mention)
			if err != nil {
				return err
			}
			for _, op := range chosen {
				marking.mark(op)
			}
		}
	}
	for _, op := range h.Contract.Operations {
		if op.Reads && slices.Contains([]string{"PUT", "PATCH", "DELETE"}, op.Method) {
			return fmt.Errorf("%s: reads takes in %s, which is a %s; begin the selector with POST", h.Config.Reads[0].At, op.Name, op.Method)
		}
	}
	return nil
}

// expandExclusions writes each excluded operation by its name. A suite's default may name one that the contract lacks.
func (h *Harness) expandExclusions() error {
	expanded := h.Config.Exclude[:0:0]
	for _, mention := range h.Config.Exclude {
		chosen, err := h.operations(mention)
		if err != nil && !slices.ContainsFunc(h.Suite.Defaults, func(c *config.Config) bool { return slices.Contains(c.Exclude, mention) }) {
			return err
		}
		for _, op := range chosen {
			expanded = append(expanded, config.Mention{Name: op.Name, At: mention.At})
		}
	}
	h.Config.Exclude = expanded
	return nil
}

// guessEffects finds the GETs that say that they change something, and the POSTs that only search. A POST to a
// collection whose things have paths of their own is a create, whatever it is called.
func (h *Harness) guessEffects() {
	collections := map[string]bool{}
	for _, op := range h.Contract.Operations {
		if collection, isItem := strings.CutSuffix(resource.Form(op.Path), "/{}"); isItem && op.Method != http.MethodPost {
			collections[collection] = true
		}
	}
	for _, op := range h.Contract.Operations {
		switch {
		case op.Reads || h.Suite.Known[op.Name]:
		case op.Method == http.MethodGet:
			op.Changes = guess.Changes(op)
		case !collections[resource.Form(op.Path)] || !op.Lists("201") && resource.Rows(op) != nil:
			op.Reads = guess.OnlyReads(op)
		}
	}
}

func (h *Harness) loadGraph(context.Context) (err error) {
	h.guessEffects()
	var corrections []resource.Correction
	for _, written := range h.Config.Resources {
		c := resource.Correction{
			Kind: written.Name.Name, At: written.Name.At, IDField: written.IDField, ReferredBy: written.ReferredBy, Operations: map[string]*contract.Operation{},
		}
		for role, mention := range written.Operations {
			if mention.Name != config.NoOperation {
				if err := h.resolve(&mention); err != nil {
					return err
				}
			}
			c.Operations[role], _ = h.Contract.Operation(mention.Name)
		}
		corrections = append(corrections, c)
	}
	h.Graph, err = resource.New(h.Contract, corrections...)
	return err
}

// generating is what the generated checks are made from.
func (h *Harness) generating(selection Selection) setup.Options {
	off := newSelector(h.Contract.Operations, append(patternsOf(h.Config.Skip), selection.Skip...)...)
	return setup.Options{
		Contract: h.Contract, Graph: h.Graph, Guard: h.Guard, Learnt: h.learnt, Config: h.Config, Suite: h.Suite, Seed: h.Options.Seed, Writes: selection.Writes, Known: h.Suite.Known,
		Off: func(id string, op *contract.Operation) bool { return off(id, op.Name) },
	}
}

package scripted

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/conform/conform/internal/config"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/engine/journal"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/text/yamlfile"
)

// finally puts steps off until the check has ended. They see the variables as they are now.
func (r *reader) finally(v yamlfile.Value, fields *yamlfile.Fields, _ *judge) step {
	undo, label, at := r.removal(v), r.template(fields.Get("label")), place(v)
	return func(_ context.Context, s *state) error {
		text, _ := label.RenderText(s.vars)
		return undo.putOff(s.fork(), cmp.Or(text, "what "+at.String()+" removes"))
	}
}

// removal is clean-up steps, with the digest by which a journal names them.
type removal struct {
	steps  step
	digest string
	words  []string // among which are the names of the variables that they read
}

func (r *reader) removal(v yamlfile.Value) removal {
	inner := r.with()
	inner.optional = true
	var text strings.Builder
	flatten(&text, v.Node)
	sum := sha256.Sum256([]byte(text.String()))
	found := removal{inner.steps(v), hex.EncodeToString(sum[:8]), strings.FieldsFunc(text.String(), isNoPartOfAName)}
	r.suite.removals[found.digest] = found.steps
	return found
}

func isNoPartOfAName(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }

// flatten writes what the node means, and not where it stands or how it is laid out.
func flatten(to io.Writer, node *yaml.Node) {
	if node == nil {
		return
	}
	_, _ = fmt.Fprintf(to, "%d %d %s ", node.Kind, len(node.Content), node.Value)
	for _, child := range node.Content {
		flatten(to, child)
	}
}

func (r removal) putOff(s *state, what string) error {
	own := maps.Clone(s.vars)
	maps.DeleteFunc(own, func(name string, _ any) bool { return s.t.Env.Globals[name] != nil || !slices.Contains(r.words, name) })
	for name, value := range own {
		own[name] = expression.Resolve(value)
	}
	entry := journal.Entry{What: what, As: s.as, Steps: &journal.Steps{Digest: r.digest, Variables: own}}
	if s.via != nil {
		entry.Steps.Via = s.via.name
	}
	_, err := s.t.DeferRemoval(entry, func(ctx context.Context) error { return r.steps(ctx, s) })
	return err
}

// Remove runs the `finally` steps that a journal's entry names.
func (s *Suite) Remove(ctx context.Context, t *check.T, entry journal.Entry) error {
	steps := s.removals[entry.Steps.Digest]
	if steps == nil {
		return check.ErrOtherSuite
	}
	state := newState(t, entry.As, "")
	maps.Copy(state.vars, entry.Steps.Variables)
	if i := slices.IndexFunc(s.bindings, func(b *binding) bool { return b.name == entry.Steps.Via }); i >= 0 {
		state.travel(s.bindings[i])
	}
	return steps(ctx, state)
}

// Sweep runs the built-in suite's sweep as the owner, if that is a principal which only one check has used.
func (s *Suite) Sweep(ctx context.Context, t *check.T, _ journal.Entry) error {
	if owner, _ := t.Caller(config.Owner); s.sweep == nil || owner == nil || !owner.Fresh {
		return nil
	}
	flow := s.NewFlow(ctx, t)
	return flow.Try(func() { s.sweep(flow) })
}

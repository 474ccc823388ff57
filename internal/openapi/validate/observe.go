package validate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/text/jsonvalue"
)

// maxDrift bounds what is kept of a target that invents a field name for each reply.
const maxDrift = 1000

// Arm is one arm of a oneOf, with the number of valid values that took it.
type Arm struct {
	Schema, Name string
	Position     contract.Position
	Seen         int
}

// Drift is something that a reply may legally carry, but that the contract does not describe.
type Drift struct {
	Operation, Where, Message string
	Position                  contract.Position
}

type driftKey struct {
	position contract.Position
	message  string
}

type observer struct {
	arms  sync.Map // *contract.Schema to *atomic.Int64
	mu    sync.Mutex
	drift map[driftKey]Drift
}

// Arms returns every arm of every oneOf that a reply can reach, seen or not.
func (v *Validator) Arms() []Arm {
	var arms []Arm
	seen := map[*contract.Schema]bool{}
	for _, op := range v.contract.Operations {
		for _, root := range replySchemas(op) {
			root.Walk(seen, func(s *contract.Schema) {
				for i, source := range s.OneOf {
					arm := Arm{Schema: unionName(op, s), Name: armName(s, s.OneOf, i), Position: source.Position}
					if count, ok := v.observer.arms.Load(source); ok {
						arm.Seen = int(count.(*atomic.Int64).Load())
					}
					arms = append(arms, arm)
				}
			})
		}
	}
	return arms
}

// Drift returns what was seen so far, once each, in the contract's order.
func (v *Validator) Drift() []Drift {
	v.observer.mu.Lock()
	defer v.observer.mu.Unlock()
	return slices.SortedFunc(maps.Values(v.observer.drift), func(a, b Drift) int {
		return contract.CompareDefects(contract.Defect{Position: a.Position, Message: a.Message}, contract.Defect{Position: b.Position, Message: b.Message})
	})
}

// unionName shortens a schema's location to a name such as Event.gate, or getPet.200.owner.
func unionName(op *contract.Operation, s *contract.Schema) string {
	if name := s.Name(); name != "" {
		return name
	}
	_, pointer, _ := strings.Cut(s.Location, "#/")
	tokens := strings.Split(pointer, "/")
	if tokens[0] == "paths" && len(tokens) > 3 {
		tokens = append([]string{op.Name}, tokens[3:]...)
	}
	return strings.Join(slices.DeleteFunc(tokens, func(token string) bool {
		return strings.Contains(token, "~1") ||
			slices.Contains([]string{"components", "schemas", "definitions", "responses", "content", "schema", "properties"}, token)
	}), ".")
}

func armName(s *contract.Schema, arms []*contract.Schema, i int) string {
	arm := arms[i]
	if tag := contract.TagOf(arms, s.Discriminator); tag != nil && len(tag.Values[i]) == 1 &&
		!slices.Contains(slices.Concat(slices.Delete(slices.Clone(tag.Values), i, i+1)...), tag.Values[i][0]) {
		return tag.Values[i][0]
	}
	if name := arm.Ref.Name(); name != "" {
		return name
	}
	sameTypes := func(other *contract.Schema) bool { return other != arm && slices.Equal(other.Types, arm.Types) }
	if len(arm.Types) > 0 && !slices.ContainsFunc(arms, sameTypes) {
		return strings.Join(arm.Types, " or ")
	}
	return "arm " + strconv.Itoa(i+1)
}

func (u *union) sources() []*contract.Schema {
	sources := make([]*contract.Schema, len(u.arms))
	for i, arm := range u.arms {
		sources[i] = arm.source
	}
	return sources
}

// sighting is one walk over a valid value.
type sighting struct {
	observer  *observer
	operation string
}

func (o *observer) observe(operation, name string, r *rule, v any) {
	// The verdict is already in, so a pattern that times out now only ends the walk.
	defer ignoreSlowPattern()
	sighting{o, operation}.walk([]*rule{r}, name, v)
}

func (s sighting) walk(rules []*rule, where string, v any) {
	var applied []*rule
	for _, r := range rules {
		applied = s.apply(applied, r, where, v)
	}
	if len(applied) == 0 {
		return
	}
	switch v := v.(type) {
	case map[string]any:
		s.object(applied, where, v)
	case []any:
		for i, item := range v {
			s.walk(collect(applied, func(r *rule) *rule { return r.item(i) }), where+"[]", item)
		}
	case string:
		if inner := collect(applied, func(r *rule) *rule { return r.content }); len(inner) > 0 {
			content, _ := jsonvalue.Decode([]byte(v))
			s.walk(inner, where, content)
		}
	}
}

func collect(rules []*rule, pick func(*rule) *rule) []*rule {
	var picked []*rule
	for _, r := range rules {
		if inner := pick(r); inner != nil {
			picked = append(picked, inner)
		}
	}
	return picked
}

// apply adds r, and the rules that it applies to this very value, to applied.
func (s sighting) apply(applied []*rule, r *rule, where string, v any) []*rule {
	if r == nil || slices.Contains(applied, r) {
		return applied
	}
	applied = append(applied, r)
	s.unknownValue(r, where, v)
	parts := slices.Clone(r.all)
	for _, u := range []*union{r.oneOf, r.anyOf} {
		if u == nil {
			continue
		}
		candidates := u.candidates(v)
		for _, arm := range candidates {
			if len(candidates) > 1 && !arm.holds(v) {
				continue
			}
			parts = append(parts, arm)
			if u == r.oneOf {
				count, _ := s.observer.arms.LoadOrStore(arm.source, new(atomic.Int64))
				count.(*atomic.Int64).Add(1)
			}
		}
	}
	if r.when != nil && r.when.holds(v) {
		parts = append(parts, r.then)
	} else if r.when != nil {
		parts = append(parts, r.otherwise)
	}
	for _, part := range parts {
		applied = s.apply(applied, part, where, v)
	}
	return applied
}

func (s sighting) unknownValue(r *rule, where string, v any) {
	known, keyword := r.source.KnownValues, "x-extensible-enum"
	if r.open {
		known, _ = r.source.OwnValues()
		keyword = "enum"
		if tag := contract.TagOf(r.source.Arms(), r.source.Discriminator); tag != nil {
			object, _ := v.(map[string]any)
			known, keyword, where, v = anys(tag.Known()), "oneOf", where+member(tag.Property), object[tag.Property]
		}
	}
	if _, isText := v.(string); isText && len(known) > 0 && !contract.Among(known, v) {
		s.note(where, r.source.At(keyword), "the value "+jsonvalue.Brief(v)+" is not one that the contract lists")
	}
}

func (s sighting) object(applied []*rule, where string, object map[string]any) {
	naming := slices.IndexFunc(applied, func(r *rule) bool { return len(r.named) > 0 })
	closed := naming >= 0 && !slices.ContainsFunc(applied, isMapLike)
	for name, value := range object {
		place := where + member(name)
		if where == frameName {
			place = name
		}
		inner := collect(applied, func(r *rule) *rule { return r.properties[name] })
		switch {
		case len(inner) > 0 && inner[0].source.IsWriteOnly():
			s.note(place, inner[0].source.Position, fmt.Sprintf("the field %s is writeOnly, so a reply should not carry it", jsonvalue.Brief(name)))
		case len(inner) > 0:
		case !closed:
			place = where + ".*"
			inner = collect(applied, func(r *rule) *rule {
				if r.lib.PatternProperties != nil {
					return nil
				}
				return r.additional
			})
		case where != frameName && !slices.ContainsFunc(applied, func(r *rule) bool { return slices.Contains(r.source.Required, name) }):
			s.note(place, applied[naming].source.Position, fmt.Sprintf("the field %s is not in the contract", jsonvalue.Brief(name)))
		}
		s.walk(inner, place, value)
	}
}

// isMapLike reports whether a schema describes members that it does not name. To merely allow them is not that.
func isMapLike(r *rule) bool {
	for _, rest := range []*contract.Schema{r.source.AdditionalProperties, r.source.UnevaluatedProperties} {
		if rest != nil && (len(rest.Any()) > 1 || len(rest.Types)+len(rest.Keywords)+len(rest.Properties) > 0) {
			return true
		}
	}
	return len(r.source.PatternProperties) > 0 || r.source.PropertyNames != nil
}

// note keeps the sighting that sorts first, so that the report does not depend on the order of replies.
func (s sighting) note(where string, at contract.Position, message string) {
	o, key := s.observer, driftKey{at, message}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.drift == nil {
		o.drift = map[driftKey]Drift{}
	}
	old, met := o.drift[key]
	if met && cmp.Or(cmp.Compare(s.operation, old.Operation), cmp.Compare(where, old.Where)) < 0 || !met && len(o.drift) < maxDrift {
		o.drift[key] = Drift{Operation: s.operation, Where: where, Message: message, Position: at}
	}
}

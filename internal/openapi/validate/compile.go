package validate

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/text/jsonvalue"
)

// role says where in a frame a schema applies, since contentSchema is asserted only on an event's data.
type role uint8

const (
	plain role = iota
	wholeEvent
	eventData
)

// setting is what a schema's meaning depends on, besides the schema.
type setting struct {
	role role
	// lifted lists the properties that an enclosing allOf marks as travelling only the other way, so never required.
	lifted string
}

type ruleKey struct {
	schema *contract.Schema
	setting
}

// compiler turns a contract's schemas into rules. A rule never changes once the lock is released.
type compiler struct {
	open       map[*contract.Schema]bool
	requests   bool
	byLocation sync.Map // the library's location to *rule

	mu       sync.Mutex
	leaves   *leaves
	rules    map[ruleKey]*rule
	checkers map[*rule]*checker
	faults   map[contract.Position]contract.Defect // by the position of the schema that has the fault
	broken   map[*contract.Schema]bool
}

func newCompiler(open map[*contract.Schema]bool, requests bool) *compiler {
	return &compiler{
		open: open, requests: requests, leaves: newLeaves(), rules: map[ruleKey]*rule{}, checkers: map[*rule]*checker{},
		faults: map[contract.Position]contract.Defect{}, broken: map[*contract.Schema]bool{},
	}
}

func (c *compiler) compileAll(schemas []*contract.Schema) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, s := range schemas {
		c.rule(s, setting{})
	}
}

// checker returns nil, which passes everything, for no schema.
func (c *compiler) checker(s *contract.Schema, r role) *checker {
	if s == nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	root := c.rule(s, setting{role: r})
	if k := c.checkers[root]; k != nil {
		return k
	}
	k := &checker{compiler: c, rule: root}
	c.checkers[root] = k
	if len(c.faults) > 0 {
		s.Walk(map[*contract.Schema]bool{}, func(part *contract.Schema) {
			if k.fault == nil && c.broken[part] {
				k.fault = new(c.faults[part.Position])
			}
		})
	}
	return k
}

func (c *compiler) rule(source *contract.Schema, in setting) *rule {
	if source == nil {
		return nil
	}
	key := ruleKey{source, in}
	if r := c.rules[key]; r != nil {
		return r
	}
	s := source
	if c.open[source] {
		s = opened(source)
	}
	lib, fault := c.leaves.compile(s)
	if fault != nil {
		lib = new(jsonschema.Schema)
		c.fail(source, *fault)
	} else if s.Fault != nil {
		c.fail(source, *s.Fault)
	}
	r := &rule{source: source, lib: lib, open: c.open[source]}
	lib.Location = "rule:///" + strconv.Itoa(len(c.rules))
	c.rules[key] = r
	c.byLocation.Store(lib.Location, r)

	hidden := c.liftedNames(s, in.lifted)
	in.lifted = strings.Join(hidden, "\x00")
	lib.Required = slices.DeleteFunc(slices.Clone(s.Required), func(name string) bool { return slices.Contains(hidden, name) })
	c.linkInPlace(r, s, in)
	c.linkObject(r, s, in)
	c.linkArray(r, s)
	if in.role == eventData && s.ContentEncoding == "" && describesJSON(s) {
		r.content = c.rule(s.ContentSchema, setting{})
		lib.ContentSchema = r.content.library()
		lib.ContentMediaType = jsonContent()
	}
	r.prepareFast(s)
	r.prepareScan()
	return r
}

func (c *compiler) fail(s *contract.Schema, fault contract.Defect) {
	c.broken[s], c.faults[s.Position] = true, fault
}

func describesJSON(s *contract.Schema) bool {
	return contract.IsJSON(s.ContentMediaType) || s.ContentMediaType == "" && s.ContentSchema != nil
}

func jsonContent() *jsonschema.MediaType {
	return &jsonschema.MediaType{
		Name:          "application/json",
		UnmarshalJSON: jsonvalue.Decode,
		Validate: func(data []byte) error {
			_, err := jsonvalue.Decode(data)
			return err
		},
	}
}

func (c *compiler) liftedNames(s *contract.Schema, inherited string) []string {
	var names []string
	if inherited != "" {
		names = strings.Split(inherited, "\x00")
	}
	for _, part := range s.All() {
		for _, p := range part.Properties {
			if c.requests && p.Schema.IsReadOnly() || !c.requests && p.Schema.IsWriteOnly() {
				names = append(names, p.Name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (c *compiler) list(schemas []*contract.Schema, in setting) (rules []*rule, libs []*jsonschema.Schema) {
	for _, s := range schemas {
		r := c.rule(s, in)
		rules, libs = append(rules, r), append(libs, r.lib)
	}
	return rules, libs
}

func (c *compiler) linkInPlace(r *rule, s *contract.Schema, in setting) {
	lib := r.lib
	r.all, lib.AllOf = c.list(s.AllOf, in)
	if ref := c.rule(s.Ref, in); ref != nil {
		r.all, lib.Ref = append(r.all, ref), ref.lib
	}
	r.oneOf, lib.OneOf = c.union(s.OneOf, s.Discriminator, in)
	r.anyOf, lib.AnyOf = c.union(s.AnyOf, s.Discriminator, in)
	// In a condition, required asks whether a property is there, so writeOnly must not lift it.
	r.not, r.when = c.rule(s.Not, setting{role: in.role}), c.rule(s.If, setting{role: in.role})
	r.then, r.otherwise = c.rule(s.Then, in), c.rule(s.Else, in)
	lib.Not, lib.If, lib.Then, lib.Else = r.not.library(), r.when.library(), r.then.library(), r.otherwise.library()
	if len(s.DependentSchemas) > 0 {
		lib.DependentSchemas = map[string]*jsonschema.Schema{}
	}
	for _, p := range s.DependentSchemas {
		lib.DependentSchemas[p.Name] = c.rule(p.Schema, in).lib
	}
}

func (c *compiler) linkObject(r *rule, s *contract.Schema, in setting) {
	lib := r.lib
	if len(s.Properties) > 0 {
		lib.Properties, r.properties = map[string]*jsonschema.Schema{}, map[string]*rule{}
	}
	for _, p := range s.Properties {
		var inner setting
		if in.role == wholeEvent && p.Name == "data" {
			inner.role = eventData
		}
		property := c.rule(p.Schema, inner)
		r.properties[p.Name], lib.Properties[p.Name] = property, property.lib
		r.named = append(r.named, namedRule{p.Name, property})
	}
	if len(s.PatternProperties) > 0 {
		lib.PatternProperties = map[jsonschema.Regexp]*jsonschema.Schema{}
	}
	for _, p := range s.PatternProperties {
		re, err := compilePattern(p.Name)
		if err != nil {
			c.fail(r.source, contract.Defect{Position: p.Schema.Position, Message: strconv.Quote(p.Name) + " is not an ECMA-262 regular expression"})
			continue
		}
		lib.PatternProperties[re] = c.rule(p.Schema, setting{}).lib
	}
	r.additional = c.rule(s.AdditionalProperties, setting{})
	if r.additional != nil {
		lib.AdditionalProperties = r.additional.lib
		if s.AdditionalProperties.Never {
			lib.AdditionalProperties = false
		}
	}
	lib.PropertyNames = c.rule(s.PropertyNames, setting{}).library()
	lib.UnevaluatedProperties = c.rule(s.UnevaluatedProperties, setting{}).library()
}

func (c *compiler) linkArray(r *rule, s *contract.Schema) {
	r.prefix, r.lib.PrefixItems = c.list(s.PrefixItems, setting{})
	r.items = c.rule(s.Items, setting{})
	r.lib.Items2020 = r.items.library()
	r.lib.Contains = c.rule(s.Contains, setting{}).library()
	r.lib.UnevaluatedItems = c.rule(s.UnevaluatedItems, setting{}).library()
}

func (c *compiler) union(arms []*contract.Schema, d *contract.Discriminator, in setting) (*union, []*jsonschema.Schema) {
	if len(arms) == 0 {
		return nil, nil
	}
	rules, libs := c.list(arms, in)
	u := &union{arms: rules}
	tag := contract.TagOf(arms, d)
	if tag == nil {
		return u, libs
	}
	u.tag, u.known, u.byTag = tag.Property, tag.Known(), map[string][]*rule{}
	for i, values := range tag.Values {
		if values == nil || c.hasOpenProperty(arms[i], tag.Property) {
			values, u.untagged = u.known, append(u.untagged, rules[i])
		}
		for _, value := range slices.Compact(slices.Sorted(slices.Values(values))) {
			u.byTag[value] = append(u.byTag[value], rules[i])
		}
	}
	return u, libs
}

func (c *compiler) hasOpenProperty(arm *contract.Schema, name string) bool {
	return slices.ContainsFunc(contract.Properties(arm.All(), name), func(p *contract.Schema) bool {
		return slices.ContainsFunc(p.All(), func(part *contract.Schema) bool { return c.open[part] })
	})
}

// opened rewrites an enum or a tagged union, in plain keywords, so that it passes an unknown string.
func opened(s *contract.Schema) *contract.Schema {
	at, text := s.Position, []string{"string"}
	whole := *s
	escape := &contract.Schema{Position: at, Types: text}
	closedPart := &contract.Schema{Position: s.At("enum"), Keywords: map[string]any{"enum": s.Keywords["enum"]}}
	if tag := contract.TagOf(s.Arms(), s.Discriminator); tag != nil {
		known := &contract.Schema{Position: at, Keywords: map[string]any{"enum": anys(tag.Known())}}
		escape = &contract.Schema{
			Position: at, Types: []string{"object"}, Required: []string{tag.Property},
			Properties: []contract.Property{{Name: tag.Property, Schema: &contract.Schema{Position: at, Types: text, Not: known}}},
		}
		closedPart = &contract.Schema{Position: at, OneOf: s.OneOf, AnyOf: s.AnyOf, Discriminator: s.Discriminator}
		whole.OneOf, whole.AnyOf = nil, nil
	} else {
		whole.Keywords = maps.Clone(s.Keywords)
		delete(whole.Keywords, "enum")
	}
	whole.AllOf = append(slices.Clone(s.AllOf), &contract.Schema{Position: at, If: escape, Else: closedPart})
	return &whole
}

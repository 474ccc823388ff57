package diff

import (
	"slices"

	"github.com/conform/conform/internal/openapi/contract"
)

// selector is the values of a discriminator's property that choose one schema.
type selector struct {
	property string
	keys     []string
}

// mapped gives the keys that name the first of parts that the mapping has, and that part.
func mapped(d *contract.Discriminator, parts all) (keys []string, target *contract.Schema) {
	for _, part := range parts {
		for _, m := range d.Mapping {
			if m.Schema.Target() == part {
				keys = append(keys, m.Name)
			}
		}
		if keys != nil {
			return keys, part
		}
	}
	return nil, nil
}

// armSelector goes by the mapping, or else by the name of the component.
func armSelector(d *contract.Discriminator, schema *contract.Schema) selector {
	if d == nil {
		return selector{}
	}
	keys, _ := mapped(d, schema.All())
	if name := schema.Target().Name(); keys == nil && name != "" {
		keys = []string{name}
	}
	return selector{d.Property, keys}
}

// selector is for inheritance with no union: an heir has its own keys, and the base has them all.
func (f *flat) selector() selector {
	at := slices.IndexFunc(f.parts, func(s *contract.Schema) bool { return s.Discriminator != nil })
	if at < 0 || len(f.unions) > 0 || f.chosen {
		return selector{}
	}
	base := f.parts[at]
	keys, target := mapped(base.Discriminator, f.parts)
	extended := f.some(func(s *contract.Schema) bool { return s != base && len(s.Properties) > 0 })
	if target == base || target == nil {
		keys = nil
		for _, m := range base.Discriminator.Mapping {
			if !extended {
				keys = append(keys, m.Name)
			}
		}
	}
	return selector{base.Discriminator.Property, keys}
}

// pins writes changed keys as an enum on the discriminator's property, to be judged as any other is.
// It gives nothing where the property's own values, in around, already show the change.
func pins(selectors [2]selector, around [2]all) (out [2]all) {
	allows := func(i int, key string) bool {
		values, listed := flatten(flatten(around[i]).properties[selectors[i].property]).values()
		return !listed || contract.Among(values, key)
	}
	var keys [2][]any
	for i, s := range selectors {
		for _, key := range s.keys {
			if allows(i, key) {
				keys[i] = append(keys[i], key)
			}
		}
		if keys[i] == nil {
			return out
		}
	}
	moved := selectors[0].property != selectors[1].property
	unseen := moved
	for i, s := range selectors {
		unseen = unseen || slices.ContainsFunc(s.keys, func(key string) bool {
			return allows(0, key) && allows(1, key) && !slices.Contains(selectors[1-i].keys, key)
		})
	}
	if !unseen {
		return out
	}
	for i, s := range selectors {
		enum := &contract.Schema{Keywords: map[string]any{"enum": keys[i]}}
		out[i] = all{{Properties: []contract.Property{{Name: s.property, Schema: enum}}}}
		if moved {
			out[i][0].Required = []string{s.property} // or the new one would pass for an optional field
		}
	}
	return out
}

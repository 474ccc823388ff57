package config

import "github.com/conform/conform/internal/text/yamlfile"

// Resource corrects what was inferred of one kind of thing.
type Resource struct {
	Name Mention
	// Operations are by role. The name NoOperation takes a role away.
	Operations map[string]Mention
	IDField    string
	ReferredBy []string // the fields that hold its id
}

// NoOperation says that nothing plays a role.
const NoOperation = "none"

func (r *reader) resources(v yamlfile.Value) []Resource {
	var resources []Resource
	for _, entry := range v.Entries() {
		fields := entry.Value.Fields()
		resource := Resource{
			Name: mention(entry.Key, entry.Name), Operations: map[string]Mention{},
			IDField: fields.Get("id").Text(), ReferredBy: fields.Get("referred_by").Texts(),
		}
		for _, role := range []string{"create", "list", "read", "replace", "patch", "delete"} {
			if named := fields.Get(role); named.Present() {
				resource.Operations[role] = mention(named, named.Text())
			}
		}
		fields.Done()
		resources = append(resources, resource)
	}
	return resources
}

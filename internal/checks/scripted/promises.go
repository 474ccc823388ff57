package scripted

import (
	"fmt"
	"maps"
	"slices"

	"github.com/conform/conform/internal/config"
	"github.com/conform/conform/internal/text/jsonvalue"
	"github.com/conform/conform/internal/text/yamlfile"
)

// CheckPromises holds a config's promises to those that the suites know, since a misspelt one would only cause a skip.
func (s *Suite) CheckPromises(c *config.Config) error {
	for _, name := range slices.Sorted(maps.Keys(c.Promises)) {
		given := c.Promises[name]
		usual, known := s.Promises[name]
		if !known {
			return fmt.Errorf("%s: no check uses the promise %q%s", given.At, name, yamlfile.Suggest(name, slices.Collect(maps.Keys(s.Promises))))
		}
		if kind := jsonvalue.Type(usual); kind != jsonvalue.Type(given.Value) {
			return fmt.Errorf("%s: promises.%s takes a value of type %s, not %s", given.At, name, kind, jsonvalue.Brief(given.Value))
		}
	}
	return nil
}

func (s *Suite) promised(c *config.Config) map[string]any {
	values := maps.Clone(s.Promises)
	for name, promise := range c.Promises {
		values[name] = promise.Value
	}
	return values
}

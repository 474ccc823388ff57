package config

import (
	"github.com/conform/conform/internal/text/jsonvalue"
	"github.com/conform/conform/internal/text/yamlfile"
)

// Promise is something that a target is said to do beyond its contract.
type Promise struct {
	Value any // a bool or an int
	At    string
}

// ReadPromises reads a mapping of names to true, false or a count.
func ReadPromises(v yamlfile.Value) map[string]Promise {
	promises := map[string]Promise{}
	for _, entry := range v.Entries() {
		var value any
		if entry.Value.Present() && !entry.Value.IsList() && !entry.Value.IsMap() {
			value = jsonvalue.Scalar(entry.Value.Node)
		}
		_, isFlag := value.(bool)
		if count, isCount := value.(int); !isFlag && (!isCount || count < 0) {
			entry.Key.Errorf("a promise is true, false or a whole number")
		}
		promises[entry.Name] = Promise{Value: value, At: mention(entry.Key, "").At}
	}
	return promises
}

package results

import (
	"bytes"
	"encoding/json"
	"flag"
	"maps"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const schemaFile = "../../../schemas/results.json"

var update = flag.Bool("update", false, "write schemas/results.json from the model")

type object = map[string]any

// schemaOf describes a type as encoding/json writes it. Objects stay open, since later releases add keys.
func schemaOf(t reflect.Type, defs object) object {
	switch t {
	case reflect.TypeFor[time.Time]():
		return object{"type": "string", "format": "date-time"}
	case reflect.TypeFor[Verdict]():
		return object{"enum": []Verdict{Conforms, Violates, Inconclusive}}
	case reflect.TypeFor[Outcome]():
		return object{"enum": []Outcome{Pass, Fail, Skip, Error, Known}}
	}
	switch t.Kind() {
	case reflect.Pointer:
		return schemaOf(t.Elem(), defs)
	case reflect.Slice:
		return object{"type": []string{"array", "null"}, "items": schemaOf(t.Elem(), defs)}
	case reflect.Map:
		return object{"type": []string{"object", "null"}, "additionalProperties": schemaOf(t.Elem(), defs)}
	case reflect.Struct:
		if defs[t.Name()] == nil {
			defs[t.Name()] = object{}
			defs[t.Name()] = object{"type": "object", "properties": membersOf(t, defs)}
		}
		return object{"$ref": "#/$defs/" + t.Name()}
	case reflect.String:
		return object{"type": "string"}
	case reflect.Bool:
		return object{"type": "boolean"}
	case reflect.Float64:
		return object{"type": "number"}
	}
	return object{"type": "integer"}
}

func membersOf(t reflect.Type, defs object) object {
	members := object{}
	for field := range t.Fields() {
		switch name, _, _ := strings.Cut(field.Tag.Get("json"), ","); {
		case field.Anonymous && name == "":
			maps.Copy(members, membersOf(field.Type, defs))
		case name != "" && name != "-":
			members[name] = schemaOf(field.Type, defs)
		}
	}
	return members
}

func TestThePublishedSchemaIsTheModels(t *testing.T) {
	defs := object{}
	schema := schemaOf(reflect.TypeFor[File](), defs)
	for name, required := range map[string][]string{
		"File": {"format", "verdict", "runs", "checks", "warnings", "coverage"}, "Run": {"command", "target", "verdict", "checks"},
		"Check": {"id", "outcome"}, "Note": {"id", "reason"}, "Coverage": {"operation", "status", "seen"},
	} {
		defs[name].(object)["required"] = required
	}
	maps.Copy(schema, object{"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "conform's results.json", "$defs": defs})
	text, err := json.MarshalIndent(schema, "", "  ")
	require.NoError(t, err)
	if *update {
		require.NoError(t, os.WriteFile(schemaFile, append(text, '\n'), 0o600))
	}
	published, err := os.ReadFile(schemaFile)
	require.NoError(t, err)
	assert.JSONEq(t, string(text), string(published), "run go test ./internal/outcome/results -update")

	compiled, err := jsonschema.NewCompiler().Compile(schemaFile)
	require.NoError(t, err)
	stored, err := os.ReadFile("../../../reports/testdata/format-1.json")
	require.NoError(t, err)
	fits := func(text []byte) error {
		value, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
		require.NoError(t, err)
		return compiled.Validate(value)
	}
	assert.NoError(t, fits(stored))
	assert.Error(t, fits(bytes.ReplaceAll(stored, []byte(`"outcome": "pass"`), []byte(`"outcome": "fine"`))))
}

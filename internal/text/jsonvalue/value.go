package jsonvalue

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
)

// Encode writes a value as compact JSON, with sorted members and no HTML escapes.
func Encode(v any) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		return nil, err
	}
	return out.Bytes()[:out.Len()-1], nil
}

// Brief shows a value on one short line, for a message.
func Brief(v any) string {
	const limit = 80
	text, err := Encode(v)
	if err != nil {
		text = fmt.Append(nil, v)
	}
	count := 0
	for i := range string(text) {
		if count++; count > limit {
			return string(text[:i]) + "…"
		}
	}
	return string(text)
}

// Type names a value's JSON Schema type. A whole number is an "integer"; what is no JSON value is "".
func Type(v any) string {
	switch decoded(v).(type) {
	case nil:
		return "null"
	case bool:
		return "boolean"
	case string:
		return "string"
	case int:
		return "integer"
	case []any:
		return "array"
	case map[string]any:
		return "object"
	}
	r, ok := Rat(v)
	switch {
	case !ok:
		return ""
	case r.IsInt():
		return "integer"
	}
	return "number"
}

// Equal compares two values as JSON Schema does: numbers by what they are worth.
func Equal(a, b any) bool {
	if sameText(a, b) {
		return true
	}
	b = decoded(b)
	switch a := decoded(a).(type) {
	case nil, bool, string:
		return a == b
	case int:
		if b, isInt := b.(int); isInt {
			return a == b
		}
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, Equal)
	case map[string]any:
		b, ok := b.(map[string]any)
		return ok && maps.EqualFunc(a, b, Equal)
	}
	x, okA := Rat(a)
	y, okB := Rat(b)
	return okA && okB && x.Cmp(y) == 0
}

// Clone returns a copy that shares no map or slice with v.
func Clone(v any) any {
	switch v := v.(type) {
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = Clone(item)
		}
		return items
	case map[string]any:
		members := make(map[string]any, len(v))
		for name, member := range v {
			members[name] = Clone(member)
		}
		return members
	}
	return v
}

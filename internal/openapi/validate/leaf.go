package validate

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/text/jsonvalue"
)

// leaves has the library compile each schema's own keywords, without its subschemas, which the compiler then links.
// The library takes quadratic time over one large graph, and most leaves are alike, so they are compiled once.
type leaves struct {
	library  *jsonschema.Compiler
	compiled map[string]*jsonschema.Schema
	count    int
}

func newLeaves() *leaves {
	library := jsonschema.NewCompiler()
	library.DefaultDraft(jsonschema.Draft2020)
	library.UseLoader(jsonschema.SchemeURLLoader{})
	library.UseRegexpEngine(compilePattern)
	library.AssertFormat()
	library.RegisterFormat(integerFormat("int32", 32))
	library.RegisterFormat(integerFormat("int64", 64))
	return &leaves{library: library, compiled: map[string]*jsonschema.Schema{}}
}

// compile returns a library schema that the caller may change.
func (l *leaves) compile(s *contract.Schema) (*jsonschema.Schema, *contract.Defect) {
	doc := leafDocument(s)
	key, err := jsonvalue.Encode(doc)
	if err != nil {
		return nil, leafFault(s, err)
	}
	leaf := l.compiled[string(key)]
	if leaf == nil {
		l.count++
		location := "schema:///" + strconv.Itoa(l.count)
		if err = l.library.AddResource(location, doc); err == nil {
			leaf, err = l.library.Compile(location)
		}
		if err != nil {
			return nil, leafFault(s, err)
		}
		l.compiled[string(key)] = leaf
	}
	return new(*leaf), nil
}

func leafDocument(s *contract.Schema) any {
	if s.Never {
		return false
	}
	// The comment keeps the library from folding a schema with only subschemas into true.
	doc := map[string]any{"$comment": ""}
	maps.Copy(doc, s.Keywords)
	if len(s.Types) > 0 {
		doc["type"] = anys(slices.Compact(slices.Sorted(slices.Values(s.Types))))
	}
	if slices.Contains([]string{"date-time", "date", "uuid", "int32", "int64"}, s.Format) {
		doc["format"] = s.Format
	}
	// The library works out from these three which items count as evaluated.
	if s.Items != nil {
		doc["items"] = true
	}
	if s.Contains != nil {
		doc["contains"] = true
	}
	if len(s.PrefixItems) > 0 {
		doc["prefixItems"] = slices.Repeat([]any{true}, len(s.PrefixItems))
	}
	return doc
}

func anys(texts []string) []any {
	values := make([]any, len(texts))
	for i, text := range texts {
		values[i] = text
	}
	return values
}

func leafFault(s *contract.Schema, err error) *contract.Defect {
	if invalid, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok {
		if cause, ok := errors.AsType[*jsonschema.ValidationError](invalid.Err); ok {
			if keyword := firstKeyword(cause); keyword != "" {
				message := fmt.Sprintf("%s cannot be %s", keyword, jsonvalue.Brief(s.Keywords[keyword]))
				if keyword == "pattern" {
					message += ": it is not an ECMA-262 regular expression"
				}
				return &contract.Defect{Position: s.At(keyword), Message: message}
			}
		}
	}
	return &contract.Defect{Position: s.Position, Message: err.Error()}
}

func firstKeyword(e *jsonschema.ValidationError) string {
	var first string
	if len(e.InstanceLocation) > 0 {
		first = e.InstanceLocation[0]
	}
	for _, cause := range e.Causes {
		if keyword := firstKeyword(cause); first == "" || keyword != "" && keyword < first {
			first = keyword
		}
	}
	return first
}

func integerFormat(name string, bits int) *jsonschema.Format {
	limit := int64(1<<(bits-1) - 1)
	errRange := errors.New("out of range")
	return &jsonschema.Format{Name: name, Validate: func(v any) error {
		n, isInt := v.(int)
		value := int64(n)
		if !isInt {
			exact, isNumber := jsonvalue.Rat(v)
			if !isNumber || !exact.IsInt() {
				return nil
			}
			if !exact.Num().IsInt64() {
				return errRange
			}
			value = exact.Num().Int64()
		}
		if value > limit || value < -limit-1 {
			return errRange
		}
		return nil
	}}
}

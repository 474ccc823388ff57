// Package a2a holds what the A2A suite computes in Go. It is for conform's own use.
package a2a

import (
	_ "embed"

	"github.com/conform/conform/internal/checks/probe"
	"github.com/conform/conform/internal/text/expression"
)

//go:embed openapi.yaml
var document string

// Contract is the suite's OpenAPI document.
func Contract() []byte { return []byte(document) }

// Functions are those that the suite's expressions can call. One that looks for a flaw gives its description, or nil.
func Functions() map[string]expression.Function {
	return map[string]expression.Function{
		"readCard":        expression.Unary(readCard),
		"unanswered":      expression.Binary(unanswered),
		"protectedHeader": expression.Unary(protectedHeader),
		"rpcError":        aboutReply(rpcError),
		"restError":       aboutReply(restError),
		"wrapped":         wrapped,
		"stateOf":         expression.Unary(func(event object) any { return orNil(stateOf(event)) }),
		"lastState":       expression.Unary(func(events []any) any { return orNil(lastState(events)) }),
		"atRest":          expression.Unary(atRest),
		"outOfOrder":      expression.Unary(func(events []any) any { return orNil(outOfOrder(events)) }),
		"disagreement":    expression.Unary(func(readings []any) any { return orNil(disagreement(readings)) }),
		"lost":            expression.Binary(func(events []any, task object) any { return orNil(lost(events, task)) }),
		"difference":      expression.Binary(func(one, other object) any { return orNil(difference(one, other)) }),
		"notProtoJSON":    expression.Unary(func(values []any) any { return orNil(notProtoJSON(values)) }),
		"newestFirst":     expression.Unary(newestFirst),
		"lookalike":       expression.Unary(func(id string) any { return probe.Lookalike(id) }),
		"verbatim":        expression.Unary(func(body string) any { return []byte(body) }),
	}
}

type object = map[string]any

// at reads a member at some depth. It is the zero value where the member is absent, or of another type.
func at[T any](value any, path ...string) T {
	for _, name := range path {
		members, _ := value.(object)
		value = members[name]
	}
	typed, _ := value.(T)
	return typed
}

func orNil(text string) any {
	if text == "" {
		return nil
	}
	return text
}

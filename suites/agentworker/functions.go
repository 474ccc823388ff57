// Package agentworker holds what the agent worker's suite computes in Go. It is for conform's own use.
package agentworker

import (
	"fmt"
	"strings"

	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/text/jsonvalue"
	"github.com/conform/conform/internal/wire/client"
	"github.com/conform/conform/suites/agentworker/fixture"
)

// Functions are those that the suite's expressions can call.
func Functions() map[string]expression.Function {
	return map[string]expression.Function{
		"chain":      expression.Unary(func(ids []any) any { return logOf(node{Value: ids}.Texts()...) }),
		"filler":     expression.Unary(func(size int) any { return client.Bulk{Size: int64(size)} }),
		"longLine":   expression.Binary(longLine),
		"longSecond": expression.Binary(longSecond),
	}
}

func logOf(ids ...string) []any {
	return fixture.Chain(ids, func(i int) string { return fmt.Sprintf("entry %d: naïve \"✓\"\nline two", i) })
}

// longLine is a log of one entry, whose text has the given size.
func longLine(id string, size int) any {
	quoted, _ := jsonvalue.Encode(id) // a string always encodes
	return client.Bulk{Head: fmt.Sprintf(`{"id":%s,"parentId":null,"type":"message","text":"`, quoted), Size: int64(size), Tail: "\"}\n"}
}

// longSecond is a chain whose second entry has a text of the given size.
func longSecond(ids []any, size int) any {
	log := logOf(node{Value: ids}.Texts()...)
	if len(log) > 1 {
		log[1] = merged(log[1], object{"text": strings.Repeat("x", max(size, 0))})
	}
	return log
}

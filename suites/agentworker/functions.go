// Package agentworker holds what the agent worker's suite computes in Go. It is for conform's own use.
package agentworker

import (
	"fmt"

	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/text/jsonvalue"
	"github.com/conform/conform/internal/wire/client"
)

// Functions are those that the suite's expressions can call.
func Functions() map[string]expression.Function {
	return map[string]expression.Function{
		"chain":    expression.Unary(chain),
		"filler":   expression.Unary(func(size int) any { return client.Bulk{Size: int64(size)} }),
		"longLine": expression.Binary(longLine),
	}
}

// chain makes a session log in which each entry is the child of the one before.
func chain(ids []any) any {
	entries := make([]any, len(ids))
	var parent any
	for i, id := range ids {
		entries[i] = map[string]any{
			"id": id, "parentId": parent, "type": "message", "timestamp": "2026-01-01T00:00:00.000Z",
			"message": map[string]any{"role": "user", "content": fmt.Sprintf("entry %d: naïve \"✓\"\nline two", i)},
		}
		parent = id
	}
	return entries
}

// longLine is a log of one entry, whose text has the given size.
func longLine(id string, size int) any {
	quoted, _ := jsonvalue.Encode(id) // a string always encodes
	return client.Bulk{Head: fmt.Sprintf(`{"id":%s,"parentId":null,"type":"message","text":"`, quoted), Size: int64(size), Tail: "\"}\n"}
}

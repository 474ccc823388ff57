package agentworker

import (
	"fmt"
	"strings"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/text/jsonvalue"
	"github.com/conform/conform/internal/wire/client"
	"github.com/conform/conform/suites/agentworker/fixture"
)

// The steps of a push, for the checks of other topics. Those of sync itself are in sync.yaml.

func planSync(f *scripted.Flow, session string, ids ...string) node {
	return f.Call("sessionSyncPlan", withBody(inPath(session), object{"entryIds": ids})).JSON
}

// importOf is the body of a push's first phase.
func importOf(ids []string, extra object) object {
	return merged(object{"entryIds": ids, "snapshots": []any{}, "policy": []any{}, "anchors": []any{}}, extra)
}

func stagePush(f *scripted.Flow, session string, ids []string, extra object) *scripted.Reply {
	return try(f, "sessionSyncImport", withBody(inPath(session), importOf(ids, extra)))
}

func stagingID(staged *scripted.Reply) string { return staged.Expect().JSON.Get("stagingId").Text() }

func commitPush(f *scripted.Flow, session, staging string, log any) *scripted.Reply {
	return try(f, "sessionSyncImportEntries", scripted.Args{Path: object{"sessionId": session, "stagingId": staging}, Body: log})
}

func push(f *scripted.Flow, session string, ids []string, extra object) {
	f.Do("pushed", object{"session": session, "ids": ids, "extra": extra})
}

func hasEntries(f *scripted.Flow, session string, ids ...string) {
	f.Equal("the session's entries", ids, manifestOf(f, session).Get("entryIds"))
}

func snapshotOf(key, hash string) []any {
	return []any{object{"key": key, "manifest": []any{[]any{"file", hash}}}}
}

func anchorAt(entry string) []any {
	return []any{object{"eventId": newID(), "entryId": entry, "owner": "user:conform-elsewhere"}}
}

func blobIsServed(f *scripted.Flow, session, key, bytes string) {
	reply := f.Call("sessionSyncGetBlob", scripted.Args{Path: object{"sessionId": session, "key": key, "hash": fixture.Hash(bytes)}})
	f.Expect(string(reply.Raw) == bytes, "the blob has other bytes than were pushed")
}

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

package agentworker

import (
	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/suites/agentworker/fixture"
)

// The steps of a push, for the checks of other topics. Those of sync itself are in sync.yaml.

func planSync(f *scripted.Flow, session string, ids ...string) node {
	return f.Call("sessionSyncPlan", withBody(inPath(session), object{"entryIds": ids})).JSON
}

// stagePush sends the first phase of a push.
func stagePush(f *scripted.Flow, session string, ids []string, extra object) *scripted.Reply {
	return try(f, "sessionSyncImport", withBody(inPath(session), merged(object{"entryIds": ids, "snapshots": []any{}, "policy": []any{}, "anchors": []any{}}, extra)))
}

func commitPush(f *scripted.Flow, session string, staged *scripted.Reply, log any) *scripted.Reply {
	return try(f, "sessionSyncImportEntries", scripted.Args{Path: object{"sessionId": session, "stagingId": staged.Expect().JSON.Get("stagingId")}, Body: log})
}

func push(f *scripted.Flow, session string, ids []string, extra object) {
	commitPush(f, session, stagePush(f, session, ids, extra), logOf(ids...)).Expect()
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

package agentworker

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/suites/agentworker/fixture"
)

// An entryLink is an entry's id and its parent's, which is empty for a root.
type entryLink struct{ id, parent string }

func syncChecks() []scripted.Check {
	return slices.Concat(
		each(scripted.Check{ID: "sync.invalid", Rule: "A log that is not one tree gets 422 invalid_entries, and the old history stays whole."}, []variant[[]entryLink]{
			{"duplicate-id", []entryLink{{"d", "c"}, {"e", "d"}, {"d", "e"}}},
			{"child-first", []entryLink{{"e", "d"}, {"d", "c"}}},
			{"two-roots", []entryLink{{"d", "c"}, {"e", ""}}},
			{"unknown-parent", []entryLink{{"d", "c"}, {"e", "nowhere"}}},
			{"own-parent", []entryLink{{"d", "d"}}},
			{"repeated-line", []entryLink{{"d", "c"}, {"d", "c"}}},
		}, brokenTreeIsRefused),
		each(scripted.Check{ID: "sync.invalid/loosening", Rule: "An import may not loosen any rule that a policy write has set."}, policyRules(), importCannotLoosen),
		[]scripted.Check{
			{ID: "sync.round-trip/opaque-entries", Run: entriesAreOpaque,
				Rule: "A tree with branches, odd ids, unknown types and unknown members is pulled back as it was pushed."},
			{ID: "sync.round-trip/re-owned", Run: anchorsAreAlwaysReowned,
				Rule: "Anchors become the importer's on a fast-forward and on an overwrite too, and an overwrite replaces the entries."},
			{ID: "sync.round-trip/owner", Uses: with(starts("quick"), "stranger"), Run: importerOwnsTheSession,
				Rule: "A pushed session is the importer's alone, whatever owner its anchors name."},
			{ID: "sync.invalid/no-trace", Run: refusedPushLeavesNoTrace,
				Rule: "A push that is only staged, or is refused at either phase, brings none of its snapshots, anchors or policy."},
			{ID: "sync.invalid/fresh", Run: refusedFirstPush,
				Rule: "A first push is held to the same rules: a missing blob and a broken tree are 422, and no entry is kept."},
			{ID: "sync.invalid/no-id", Run: entryNeedsAnID,
				Rule: "A log with an entry that has no id is refused, and the old history stays whole."},
			{ID: "sync.invalid/empty-log", Run: emptyLogIsRefused,
				Rule: "A log with no root does not replace the history."},
			{ID: "sync.round-trip/records", Run: everyRecordRoundTrips,
				Rule: "Each file of each snapshot is pulled back, and the leaf of a chain is its last entry."},
		},
	)
}

func planSync(f *scripted.Flow, session string, ids ...string) node {
	return f.Call("sessionSyncPlan", withBody(inPath(session), object{"entryIds": ids})).JSON
}

// stagePush sends the first phase of a push. The contract has no tag for the relation of an overwrite.
func stagePush(f *scripted.Flow, session string, ids []string, extra object) *scripted.Reply {
	args := withBody(inPath(session), merged(object{"entryIds": ids, "snapshots": []any{}, "policy": []any{}, "anchors": []any{}}, extra))
	if extra["resolution"] != nil {
		args.Waive = []string{"body.relation"}
	}
	return try(f, "sessionSyncImport", args)
}

func commitPush(f *scripted.Flow, session string, staged *scripted.Reply, log any) *scripted.Reply {
	args := scripted.Args{Path: object{"sessionId": session, "stagingId": staged.Expect().JSON.Get("stagingId").Text()}, Body: log}
	if !staged.Sent.Get("resolution").IsNil() {
		args.Waive = []string{"body.relation"}
	}
	return try(f, "sessionSyncImportEntries", args)
}

func push(f *scripted.Flow, session string, ids []string, extra object) {
	commitPush(f, session, stagePush(f, session, ids, extra), logOf(ids...)).Expect()
}

func isRefusal(f *scripted.Flow, reply *scripted.Reply, status int, code string) {
	f.Equal("errorCode", code, reply.Expect(status).JSON.Get("errorCode"))
}

func snapshotOf(key, hash string) []any {
	return []any{object{"key": key, "manifest": []any{[]any{"file", hash}}}}
}

func anchorAt(entry string) []any {
	return []any{object{"eventId": newID(), "entryId": entry, "owner": "user:conform-elsewhere"}}
}

func brokenTreeIsRefused(f *scripted.Flow, tail []entryLink) {
	ids := []string{"a", "b", "c"}
	session, log := syncedSession(f, ids...), logOf(ids...)
	for _, link := range tail {
		entry := logOf(link.id)[0].(object)
		if link.parent != "" {
			entry["parentId"] = link.parent
		}
		log = append(log, entry)
		if !slices.Contains(ids, link.id) {
			ids = append(ids, link.id)
		}
	}
	isRefusal(f, commitPush(f, session, stagePush(f, session, ids, nil), log), http.StatusUnprocessableEntity, "invalid_entries")
	holdsEntries(f, session, "a", "b", "c")
}

func entriesAreOpaque(f *scripted.Flow) {
	session := fixture.FreshSession.Given(f)
	ids := []string{"10", "9", "A", "a", "é 1/2", "01"}
	log := logOf(ids...)
	more := []object{
		{"nested": object{"list": []any{1, nil, false, object{}}, "empty": "", "none": nil}},
		{"type": "conform_unknown", "seq": 99, "sessionId": "elsewhere", "owner": "user:conform-elsewhere"},
		{"parentId": "10", "text": "e\u0301 \u2028 \U0001f642 \r\n \\n"},
		{"text": "password=conform sk-" + strings.Repeat("x", 32)},
		{"text": strings.Repeat("é✓", 6000), "ratio": 0.1, "large": 1<<53 - 1},
		{"parentId": "9"},
	}
	for i := range log {
		maps.Copy(log[i].(object), more[i])
	}
	commitPush(f, session, stagePush(f, session, ids, nil), log).Expect()
	holdsEntries(f, session, ids...)
	pulled := list(pulledEntries(f, session))
	f.Equal("the ids that are pulled", ids, pulled.texts("id"))
	for i, entry := range log {
		for name, member := range entry.(object) {
			// A store may add its own number to an entry, and may write a null as nothing.
			if name != "seq" {
				f.Equal("the member "+name+" of the entry "+ids[i], member, pulled[i].Get(name))
			}
		}
	}
}

func anchorsAreAlwaysReowned(f *scripted.Flow) {
	session := syncedSession(f, "a")
	reowned := func(ids []string, resolution any) {
		anchors := anchorAt(ids[1])
		push(f, session, ids, object{"anchors": anchors, "resolution": resolution})
		anchor := list(holdsEntries(f, session, ids...).Get("anchors")).find("eventId", anchors[0].(object)["eventId"])
		f.Expect(!anchor.IsNil(), "an anchor that was pushed is not in the manifest")
		f.Expect(!anchor.Get("owner").Is("user:conform-elsewhere"), "an anchor keeps the owner that was pushed")
		f.Equal("the ids that are pulled", ids, pulledEntries(f, session).Texts("id"))
	}
	reowned([]string{"a", "b"}, nil)
	reowned([]string{"a", "x"}, "overwrite-dst")
}

func importerOwnsTheSession(f *scripted.Flow) {
	fixture.Apart.Require(f)
	anchors := []any{object{"eventId": newID(), "entryId": "a", "owner": cmp.Or(f.As("stranger").Me(), "user:conform-elsewhere")}}
	session := syncedSessionWith(f, object{"anchors": anchors}, "a")
	for _, op := range []string{"sessionSyncManifest", "sessionSyncEntries", "sessionsGet", "sessionsFork", "sessionsDelete"} {
		f.As("stranger").Call(op, inPath(session), http.StatusNotFound)
	}
	holdsEntries(f, session, "a")
}

func refusedPushLeavesNoTrace(f *scripted.Flow) {
	session := syncedSession(f, "a", "b")
	blob := storedBlob(f, session)
	before := manifestOf(f, session)
	extra := object{"snapshots": snapshotOf("a", blob.hash), "anchors": anchorAt("a"), "policy": []any{object{"rules": object{"toolDeny": []any{"bash"}, "rev": 1}}}}
	unchanged := func(when string) {
		after := manifestOf(f, session)
		for _, name := range []string{"entryIds", "leafId", "snapshots", "anchors", "policy"} {
			f.Equal("the manifest's "+name+" "+when, before.Get(name), after.Get(name))
		}
		f.Call("sessionSyncGetBlob", scripted.Args{Path: object{"sessionId": session, "key": "a", "hash": blob.hash}}, http.StatusNotFound)
	}
	stagePush(f, session, []string{"a", "x"}, extra).Expect(http.StatusConflict)
	unchanged("after a conflict")
	staged := stagePush(f, session, []string{"a", "b", "c"}, extra).Expect()
	unchanged("while a push is staged")
	commitPush(f, session, staged, append(logOf("a", "b"), logOf("c")...)).Expect(http.StatusUnprocessableEntity)
	unchanged("after a log was refused")
}

func refusedFirstPush(f *scripted.Flow) {
	session, ids := fixture.FreshSession.Given(f), []string{"a", "b"}
	for _, resolution := range []any{nil, "overwrite-dst"} {
		staged := stagePush(f, session, ids, object{"snapshots": snapshotOf("a", fixture.Hash(newID())), "resolution": resolution})
		isRefusal(f, staged, http.StatusUnprocessableEntity, "missing_blob")
	}
	isRefusal(f, commitPush(f, session, stagePush(f, session, ids, nil), append(logOf("a"), logOf("b")...)), http.StatusUnprocessableEntity, "invalid_entries")
	after := planSync(f, session, ids...) // staging may have made an empty session
	f.Expect(after.Get("relation").Is("fresh") || len(list(after.Get("newEntryIds"))) == len(ids), "a first push that was refused left an entry")
}

func entryNeedsAnID(f *scripted.Flow) {
	session, ids := syncedSession(f, "a", "b"), []string{"a", "b", "c"}
	log := logOf(ids...)
	delete(log[2].(object), "id")
	commitPush(f, session, stagePush(f, session, ids, nil), log).Expect(http.StatusBadRequest, http.StatusUnprocessableEntity)
	holdsEntries(f, session, "a", "b")
}

func emptyLogIsRefused(f *scripted.Flow) {
	session := syncedSession(f, "a", "b")
	staged := stagePush(f, session, []string{"x"}, object{"resolution": "overwrite-dst"})
	commitPush(f, session, staged, "\n").Expect(http.StatusBadRequest, http.StatusConflict, http.StatusUnprocessableEntity)
	holdsEntries(f, session, "a", "b")
}

func blobIsServed(f *scripted.Flow, session, key, bytes string) {
	reply := f.Call("sessionSyncGetBlob", scripted.Args{Path: object{"sessionId": session, "key": key, "hash": fixture.Hash(bytes)}})
	f.Expect(string(reply.Raw) == bytes, "the blob has other bytes than were pushed")
}

func importCannotLoosen(f *scripted.Flow, rule policyRule) {
	session := syncedSession(f, "a")
	written := f.Call("sessionsPutPolicy", withBody(inPath(session), object{"rules": object{rule.name: rule.strict}})).JSON.Get("rules")
	var pushed []any
	for _, record := range list(manifestOf(f, session).Get("policy")) {
		if !record.Get("rules").Get(rule.name).IsNil() {
			pushed = append(pushed, merged(record, object{"rules": merged(record.Get("rules"), object{rule.name: rule.looser[0]})}))
		}
	}
	f.Expect(len(pushed) > 0, "the manifest lacks the policy that was written")
	ids := []string{"a", "b"}
	isRefusal(f, commitPush(f, session, stagePush(f, session, ids, object{"policy": pushed}), logOf(ids...)), http.StatusForbidden, "loosen_forbidden")
	f.Equal("the rule after the refusal", written.Get(rule.name), f.Call("sessionsGetPolicy", inPath(session)).JSON.Get("rules").Get(rule.name))
}

func everyRecordRoundTrips(f *scripted.Flow) {
	session := fixture.FreshSession.Given(f)
	one, two := storedBlob(f, session), storedBlob(f, session)
	files := []any{[]any{"z", one.hash}, []any{"a/b", two.hash}, []any{"copy", one.hash}}
	records := []object{
		{"rules": object{"toolDeny": []any{"bash"}, "rev": 1}},
		{"principal": "user:conform-elsewhere", "rules": object{"toolDeny": []any{"bash", "grep"}, "rev": 1}},
	}
	push(f, session, []string{"a", "b"}, object{"snapshots": []object{{"key": "a", "manifest": []any{}}, {"key": "b", "manifest": files}}, "policy": records})
	manifest := manifestOf(f, session)
	f.Equal("the number of files of a snapshot", len(files), len(list(list(manifest.Get("snapshots")).find("key", "b").Get("manifest"))))
	blobIsServed(f, session, "b", two.bytes)
	// A worker may keep one policy for a session, which the contract does not rule out.
	warnUnless(f, len(list(manifest.Get("policy"))) == len(records), "the manifest does not have each policy record that was pushed")
	f.Expect(manifest.Get("leafId").Is(nil, "b"), "leafId is not the last entry of a chain")
	push(f, session, []string{"a", "b", "c"}, nil)
	f.Expect(manifestOf(f, session).Get("leafId").Is(nil, "c"), "leafId did not move with a fast-forward")
}

format: 1
fixtures:
  # An unused session id, which is deleted afterwards.
  fresh_session:
    steps:
      - {expect: worker.caps.sessionSync != false, otherwise: skip, because: needs a worker with session sync on (capabilities.sessionSync)}
      - let: {session: "{{ uuid() }}"}
      - {call: sessionSyncPlan, path: &session {sessionId: "{{ session }}"}, body: {entryIds: [a]}, expect: status != 501, otherwise: skip, because: session sync is off on this worker (501)}
      - {do: delete_later, with: *session}
    gives: "{{ session }}"

  # Stages a push of these entry ids, and gives its stagingId.
  staged:
    params: [session, ids, extra]
    steps:
      - call: sessionSyncImport
        path: *session
        body: "{{ merge({'entryIds': ids, 'snapshots': [], 'policy': [], 'anchors': []}, extra ?? {}) }}"
        expect: body.stagingId != nil
    gives: "{{ body.stagingId }}"

  # Pushes a chain of entries with these ids.
  pushed:
    params: [session, ids, extra]
    steps:
      - {do: staged, with: {session: "{{ session }}", ids: "{{ ids }}", extra: "{{ extra }}"}, name: staging}
      - {call: sessionSyncImportEntries, path: &staging {sessionId: "{{ session }}", stagingId: "{{ staging }}"}, body: "{{ chain(ids) }}"}
    gives: "{{ body }}"

  # The id of a new session with a chain of these entries.
  synced_session:
    params: [ids, extra]
    steps:
      - {do: fresh_session, name: session}
      - {do: pushed, with: {session: "{{ session }}", ids: "{{ ids }}", extra: "{{ extra }}"}}
    gives: "{{ session }}"

  # Fails unless the session has just these entries, and gives its manifest.
  holds_entries:
    params: [session, ids]
    steps:
      - {call: sessionSyncManifest, path: *session, expect: body.manifest.entryIds == ids, name: pulled}
    gives: "{{ pulled.manifest }}"

  # The entries of a whole stream: begin, entries, and a trailer with their count.
  pulled_entries:
    params: [session, afterSeq]
    steps:
      - {call: sessionSyncEntries, path: *session, query: {afterSeq: "{{ afterSeq }}"}, expect: ["!broke", len(events) >= 1]}
      - save: {begin: first(events), trailer: last(events), entries: "filter(events, .__sync == nil)"}
      - expect: [begin.__sync == "begin", begin.sessionId == session]
      - {expect: [trailer.__sync == "end", trailer.count == len(entries)], because: the stream is truncated}
      - if: afterSeq == nil
        steps:
          - save: {ids: "map(entries, .id)", rooted: "map(entries, (.parentId ?? '') == '' || .parentId in ids[:#index])"}
          - {expect: false not in rooted, because: an entry's parent is not among the entries before it}
    gives: "{{ entries }}"

checks:
  - id: sync.plan
    rule: A plan names the relation and its id sets, never answers 409, and writes nothing.
    cases:
      identical: {ids: [a, b, c], expect: [body.relation == "identical"]}
      fast-forward: {ids: [a, b, c, d, e], expect: [body.relation == "fast_forward", "body.newEntryIds == ['d', 'e']"]}
      stale: {ids: [a], expect: [body.relation == "stale", "sameSet(body.dstAheadBy, ['b', 'c'])"]}
      empty: {ids: [], expect: [body.relation == "stale", "sameSet(body.dstAheadBy, ['a', 'b', 'c'])"]}
      fork:
        ids: [a, b, x, y]
        expect: [body.relation == "fork", body.commonAncestor == "b", "sameSet(body.srcExclusive, ['x', 'y'])", "body.dstExclusive == ['c']"]
      fork-of-one-length: {ids: [a, b, x], expect: [body.relation == "fork"]}
      unrelated:
        ids: [x]
        expect: [body.relation == "fork", body.commonAncestor == nil, "body.srcExclusive == ['x']", "sameSet(body.dstExclusive, ['a', 'b', 'c'])"]
    given: {session: &abc {do: synced_session, with: {ids: [a, b, c]}}}
    steps:
      - {call: sessionSyncPlan, path: *session, body: {entryIds: $ids}, expect: [status == 200, $expect]}
      - &whole {do: holds_entries, with: {session: "{{ session }}", ids: [a, b, c]}}

  - id: sync.plan/sets
    rule: The relation is decided over sets of ids, compared exactly, and not by their order.
    given: {session: *abc}
    steps:
      - {call: sessionSyncPlan, path: *session, body: {entryIds: [a, c, b]}, expect: body.relation == "identical"}
      - {call: sessionSyncPlan, path: *session, body: {entryIds: [a, x, b, c]}, expect: [body.relation == "fast_forward", "body.newEntryIds == ['x']"]}
      - {call: sessionSyncPlan, path: *session, body: {entryIds: [a, c]}, expect: [body.relation == "stale", "body.dstAheadBy == ['b']"]}
      - {call: sessionSyncPlan, path: *session, body: {entryIds: [a, x, c]}, expect: body.relation == "fork"}
      - {call: sessionSyncPlan, path: *session, body: {entryIds: [a, b, C]}, expect: body.relation == "fork"}

  - id: sync.plan/no-lease
    rule: A plan answers during an import; and a plan, an identical push or a refused one keeps no later import out.
    given: {session: {do: synced_session, with: {ids: [a, b]}}}
    steps:
      - {call: sessionSyncPlan, path: *session, body: {entryIds: [a, b, c]}}
      - {call: sessionSyncImport, path: *session, body: {entryIds: [a, b], snapshots: [], policy: [], anchors: []}}
      - {call: sessionSyncImport, path: *session, body: {entryIds: [a, x], snapshots: [], policy: [], anchors: []}, expect: [status == 409, body.errorCode == "conflict"]}
      - call: sessionSyncImport
        path: *session
        body: {entryIds: [a, b, c], snapshots: [{key: c, manifest: [[file, "{{ sha256(unique()) }}"]]}], policy: [], anchors: []}
        expect: [status == 422, body.errorCode == "missing_blob"]
      - {do: staged, with: {session: "{{ session }}", ids: [a, b, c]}, name: staging}
      - {call: sessionSyncPlan, path: *session, body: {entryIds: [a, b, c]}, expect: body.relation == "fast_forward"}
      - {call: sessionSyncImportEntries, path: *staging, body: "{{ chain(['a', 'b', 'c']) }}"}
      - {do: pushed, with: {session: "{{ session }}", ids: [a, b, c, d]}, because: after a commit}

  - id: sync.plan/fresh
    rule: A plan for a session that does not exist is fresh, and does not make it.
    given: {session: fresh_session}
    steps:
      - {call: sessionSyncPlan, path: *session, body: {entryIds: [a, b]}, expect: body.relation == "fresh"}
      - {call: sessionSyncManifest, path: *session, expect: status == 404}

  - id: sync.plan/active-run
    rule: A plan does not answer 409, even for a session with an active run.
    given: {run: running_run}
    steps:
      - {call: sessionSyncPlan, path: {sessionId: "{{ run.sessionId }}"}, body: {entryIds: [x]}, expect: status == 200}

  - id: sync.plan/malformed
    rule: A plan whose entryIds is not an array of strings gets 400.
    given: {session: fresh_session}
    steps:
      - for_each: [{}, {entryIds: a}, {entryIds: [a, 7]}]
        steps: [{call: sessionSyncPlan, path: *session, body: "{{ item }}", expect: status == 400}]

  - id: sync.round-trip/everything
    rule: What is pushed is pulled back equal and in order, with its anchors owned by the importer.
    given: {session: fresh_session, blob: {do: stored_blob, with: {session: "{{ session }}"}}}
    steps:
      - let:
          ids: [m, z, a] # in no order but their own
          extra:
            snapshots: [{key: z, manifest: [[dir/naïve file.bin, "{{ blob.hash }}"]]}]
            policy: [{principal: "{{ me == '' ? nil : me }}", rules: {toolDeny: [bash], toolAllow: [grep], allowDirs: [/work], commandAllow: [ls], commandDeny: [rm], rev: 1}}]
            anchors: [{eventId: "{{ uuid() }}", entryId: z, owner: "user:conform-elsewhere"}, {eventId: "{{ uuid() }}", entryId: a, owner: null}]
      - {do: pushed, with: {session: "{{ session }}", ids: "{{ ids }}", extra: "{{ extra }}"}, name: commit, expect: commit.relation == "fresh"}
      - {do: holds_entries, with: {session: "{{ session }}", ids: "{{ ids }}"}, name: manifest}
      - {call: sessionsGet, path: *session, expect: [], save: {importer: "status == 200 ? body.owner ?? me : me"}}
      - expect:
          - manifest.sessionId == session
          - manifest.entryCount == 3
          - (manifest.leafId ?? "a") in ids
          - map(manifest.snapshots, [.key, .manifest]) == map(extra.snapshots, [.key, .manifest])
          - any(manifest.policy, merge(.rules, without(extra.policy[0].rules, "rev")) == .rules)
          - sameSet(map(manifest.anchors, [.eventId, .entryId]), map(extra.anchors, [.eventId, .entryId]))
          - all(manifest.anchors, .owner in [me, importer])
      - {do: pulled_entries, with: {session: "{{ session }}"}, name: entries, expect: len(entries) == 3}
      - for_each: chain(ids)
        steps: [{save: {pulled: "entries[index]"}}, {expect: "merge(pulled, item) == pulled"}]
      - {call: sessionSyncGetBlob, path: {sessionId: "{{ session }}", key: z, hash: "{{ blob.hash }}"}, expect: text == blob.bytes}

  - id: sync.round-trip/fast-forward
    rule: A longer log is a fast-forward, and posting its staging id again is harmless.
    given: {session: {do: synced_session, with: {ids: [a]}}}
    steps:
      - call: sessionSyncImport
        path: *session
        body: &import_abc {entryIds: [a, b, c], snapshots: [], policy: [], anchors: []}
        expect: [body.relation == "fast_forward", body.stagingId != nil]
        save: {staging: body.stagingId}
      - {do: holds_entries, with: {session: "{{ session }}", ids: [a]}, because: staging alone changed the history}
      - {call: sessionSyncImportEntries, path: *staging, body: &abc_log "{{ chain(['a', 'b', 'c']) }}", expect: body.relation == "fast_forward"}
      - {call: sessionSyncImportEntries, path: *staging, body: *abc_log}
      - *whole

  - id: sync.round-trip/later-push
    rule: A fast-forward brings its snapshots, anchors and each policy record, as a first push does.
    given: {session: {do: synced_session, with: {ids: [a]}}, blob: {do: stored_blob, with: {session: "{{ session }}"}}}
    steps:
      - let:
          records: [{rules: {toolDeny: [bash], rev: 1}}, {principal: "{{ me }}", rules: {toolDeny: [bash, write_file], rev: 1}}]
          extra:
            snapshots: [{key: b, manifest: [[file, "{{ blob.hash }}"]]}]
            policy: "{{ me == '' ? records[:1] : records }}"
            anchors: [{eventId: "{{ uuid() }}", entryId: b, owner: null}]
      - {do: pushed, with: {session: "{{ session }}", ids: [a, b], extra: "{{ extra }}"}}
      - {do: holds_entries, with: {session: "{{ session }}", ids: [a, b]}, name: manifest}
      - expect:
          - map(manifest.snapshots, [.key, .manifest]) == map(extra.snapshots, [.key, .manifest])
          - map(manifest.anchors, .eventId) == map(extra.anchors, .eventId)
          - any(manifest.policy, sameSet(.rules.toolDeny ?? [], last(extra.policy).rules.toolDeny))

  - id: sync.round-trip/old-staging
    rule: Posting an old staging id again does not undo a later push.
    given: {session: fresh_session, staging: {do: staged, with: {session: "{{ session }}", ids: [a]}}}
    steps:
      - {call: sessionSyncImportEntries, path: *staging, body: "{{ chain(['a']) }}"}
      - {do: pushed, with: {session: "{{ session }}", ids: [a, b, c]}}
      - {call: sessionSyncImportEntries, path: *staging, body: "{{ chain(['a']) }}", expect: "status in [200, 404, 409]"}
      - *whole

  - id: sync.round-trip/identical
    rule: An identical push has no stagingId.
    given: {session: *abc}
    steps:
      - {call: sessionSyncImport, path: *session, body: *import_abc, expect: [body.relation == "identical", body.stagingId == nil]}

  # A store may add its own number to an entry, and may write a null as nothing.
  - id: sync.round-trip/opaque-entries
    rule: A tree with branches, odd ids, unknown types, unknown members and an integer over 2^53 is pulled back as it was pushed.
    given: {session: fresh_session}
    steps:
      - let:
          ids: ["10", "9", A, a, é 1/2, "01"]
          more:
            - {nested: "{{ {'list': [1, nil, false, {}], 'empty': '', 'none': nil} }}"}
            - {type: conform_unknown, seq: 99, sessionId: elsewhere, owner: "user:conform-elsewhere"}
            - {parentId: "10", text: "e\u0301 \u2028 \U0001f642 \r\n \\n"}
            - {text: "password=conform sk-{{ repeat('x', 32) }}"}
            - {text: "{{ repeat('é✓', 6000) }}", ratio: 0.1, large: 9007199254740991}
            - {parentId: "9", beyondAFloat: 9007199254740993}
      - {save: {log: "map(chain(ids), merge(#, more[#index]))"}}
      - {do: staged, with: {session: "{{ session }}", ids: "{{ ids }}"}, name: staging}
      - {call: sessionSyncImportEntries, path: *staging, body: "{{ log }}"}
      - {do: holds_entries, with: {session: "{{ session }}", ids: "{{ ids }}"}}
      - {do: pulled_entries, with: {session: "{{ session }}"}, name: entries, expect: "map(entries, .id) == ids"}
      - for_each: log
        steps:
          - {save: {pulled: "entries[index]", changed: "filter(keys(item), # != 'seq' && pulled[#] != item[#])"}}
          - expect: len(changed) == 0

  - id: sync.round-trip/re-owned
    rule: Anchors become the importer's on a fast-forward and on an overwrite too, and an overwrite replaces the entries.
    given: {session: {do: synced_session, with: {ids: [a]}}}
    steps:
      - for_each: [{ids: [a, b]}, {ids: [a, x], resolution: overwrite-dst}]
        steps:
          - let: {anchor: {eventId: "{{ uuid() }}", entryId: "{{ item.ids[1] }}", owner: "user:conform-elsewhere"}}
          - call: sessionSyncImport
            path: *session
            body: {entryIds: "{{ item.ids }}", snapshots: [], policy: [], anchors: ["{{ anchor }}"], resolution: "{{ item.resolution }}"}
            waive: body.relation # the contract has no tag for an overwrite
            save: {staging: body.stagingId}
          - {call: sessionSyncImportEntries, path: *staging, body: "{{ chain(item.ids) }}", waive: body.relation}
          - {do: holds_entries, with: {session: "{{ session }}", ids: "{{ item.ids }}"}, name: manifest}
          - expect: any(manifest.anchors, .eventId == anchor.eventId && .owner != anchor.owner)
          - {do: pulled_entries, with: {session: "{{ session }}"}, name: entries, expect: "map(entries, .id) == item.ids"}

  - id: sync.round-trip/owner
    rule: A pushed session is the importer's alone, whatever owner its anchors name.
    given:
      callers: apart
      named: {as: stranger, let: {other: "{{ me == '' ? 'user:conform-elsewhere' : me }}"}}
      session: {do: synced_session, with: {ids: [a], extra: {anchors: [{eventId: "{{ uuid() }}", entryId: a, owner: "{{ other }}"}]}}}
    steps:
      - {call: sessionSyncManifest, as: stranger, path: *session, expect: status == 404}
      - {call: sessionSyncEntries, as: stranger, path: *session, expect: status == 404}
      - {call: sessionsGet, as: stranger, path: *session, expect: status == 404}
      - {call: sessionsFork, as: stranger, path: *session, expect: status == 404}
      - {call: sessionsDelete, as: stranger, path: *session, expect: status == 404}
      - {do: holds_entries, with: {session: "{{ session }}", ids: [a]}}

  - id: sync.round-trip/records
    rule: Each file of each snapshot is pulled back, and the leaf of a chain is its last entry.
    given: {session: fresh_session, one: &blob {do: stored_blob, with: {session: "{{ session }}"}}, two: *blob}
    steps:
      - do: pushed
        with:
          session: "{{ session }}"
          ids: [a, b]
          extra:
            snapshots: [{key: a, manifest: []}, {key: b, manifest: [[z, "{{ one.hash }}"], [a/b, "{{ two.hash }}"], [copy, "{{ one.hash }}"]]}]
            policy: [{rules: {toolDeny: [bash], rev: 1}}, {principal: "user:conform-elsewhere", rules: {toolDeny: [bash, grep], rev: 1}}]
      - call: sessionSyncManifest
        path: *session
        expect: ["any(body.manifest.snapshots, .key == 'b' && len(.manifest) == 3)", "body.manifest.leafId in [nil, 'b']"]
        warn: len(body.manifest.policy) == 2 # a worker may keep one policy for a session, which the contract does not rule out
      - {call: sessionSyncGetBlob, path: {sessionId: "{{ session }}", key: b, hash: "{{ two.hash }}"}, expect: text == two.bytes}
      - {do: pushed, with: {session: "{{ session }}", ids: [a, b, c]}}
      - {call: sessionSyncManifest, path: *session, expect: "body.manifest.leafId in [nil, 'c']"}

  - id: sync.trailer
    rule: The entry stream is begin, the entries that the manifest names, and an end with their count.
    cases:
      pushed: {given: *abc, session: "{{ given }}"}
      from-a-run: {given: shared_run, session: "{{ given.sessionId }}"}
    given: {given: $given}
    steps:
      - let: {session: $session}
      - {do: pulled_entries, with: {session: "{{ session }}"}, name: entries}
      - {do: holds_entries, with: {session: "{{ session }}", ids: "{{ map(entries, .id) }}"}, name: manifest, expect: manifest.entryCount == len(entries)}

  - id: sync.trailer/after-seq
    rule: afterSeq yields a suffix with a true count; a negative or fractional one gets 400.
    given: {session: *abc}
    steps:
      - for_each: [0, 1, 2, 3, 9007199254740991]
        steps:
          - {do: pulled_entries, with: {session: "{{ session }}", afterSeq: "{{ item }}"}, name: entries, save: {ids: "map(entries, .id)"}}
          - expect: ["ids in [['a', 'b', 'c'], ['b', 'c'], ['c'], []]", item < 1e15 || len(ids) == 0]
      - for_each: ["-1", "1.5", later]
        steps: [{call: sessionSyncEntries, path: *session, query: {afterSeq: "{{ item }}"}, expect: status == 400}]

  - id: sync.conflict
    rule: A fork or a stale push gets 409 with its relation and loses nothing; with overwrite-dst it proceeds.
    cases:
      fork: {ids: [a, x], relation: fork, sets: "sameSet(body.relation.dstExclusive, ['b', 'c']) && body.relation.srcExclusive == ['x']"}
      stale: {ids: [a], relation: stale, sets: "sameSet(body.relation.dstAheadBy, ['b', 'c'])"}
    given: {session: *abc}
    steps:
      - call: sessionSyncImport
        path: *session
        body: {entryIds: $ids, snapshots: [], policy: [], anchors: []}
        expect: [status == 409, body.errorCode == "conflict", body.relation.relation == "$relation", $sets]
      - *whole
      - call: sessionSyncImport
        path: *session
        body: {entryIds: $ids, snapshots: [], policy: [], anchors: [], resolution: overwrite-dst}
        waive: body.relation # the contract has no tag for this
        expect: body.stagingId != nil
        save: {staging: body.stagingId, ids: sent.entryIds}
      - {call: sessionSyncImportEntries, path: *staging, body: "{{ chain(ids) }}", waive: body.relation}
      - {do: holds_entries, with: {session: "{{ session }}", ids: $ids}}

  - id: sync.conflict/other-resolution
    rule: No resolution but overwrite-dst overrides a conflict.
    given: {session: *abc}
    steps:
      - call: sessionSyncImport
        path: *session
        body: {entryIds: [a, x], snapshots: [], policy: [], anchors: [], resolution: keep-dst}
        expect: status in [400, 409, 422]
      - *whole

  - id: sync.conflict/active-run
    rule: A push to a session with an active run gets 409 session_active, even with overwrite-dst.
    cases: {running: {run: running_run}, suspended: {run: parked_run}}
    given: {run: $run}
    steps:
      - call: sessionSyncImport
        path: {sessionId: "{{ run.sessionId }}"}
        body: {entryIds: [x], snapshots: [], policy: [], anchors: [], resolution: overwrite-dst}
        waive: body.relation
        expect: [status == 409, body.errorCode == "session_active", body.activeTaskId == run.taskId]

  - id: sync.conflict/in-flight
    rule: A second import gets 409 import_in_flight, and the first still commits.
    given: {session: {do: synced_session, with: {ids: [a]}}, staging: {do: staged, with: {session: "{{ session }}", ids: [a, b, c]}}}
    steps:
      - for_each: [null, overwrite-dst]
        steps:
          - call: sessionSyncImport
            path: *session
            body: {entryIds: [a, x], snapshots: [], policy: [], anchors: [], resolution: "{{ item }}"}
            expect: [status == 409, body.errorCode == "import_in_flight"]
      - {call: sessionSyncImportEntries, path: *staging, body: *abc_log}
      - *whole

  - id: sync.conflict/at-commit
    rule: The relation is judged again at commit, so a run since staging is not lost.
    given: {run: finished_run}
    steps:
      - let: {session: "{{ run.sessionId }}"}
      - {do: pulled_entries, with: {session: "{{ session }}"}, name: entries}
      - save: {log: "concat(entries, [merge(chain(['conform-local'])[0], {'parentId': last(entries)?.id})])"}
      - {do: staged, with: {session: "{{ session }}", ids: "{{ map(log, .id) }}"}, name: staging}
      - {call: runsCreate, body: *session, expect: status != 409, otherwise: skip, because: this worker starts no run while an import is staged}
      - {expect: status == 202, otherwise: error}
      - {do: at_rest, with: {run: "{{ body }}"}}
      - {call: sessionSyncManifest, path: *session, save: {ids: body.manifest.entryIds}}
      - {expect: len(ids) > len(entries), otherwise: skip, because: a run adds no entry to the session on this worker}
      - {call: sessionSyncImportEntries, path: *staging, body: "{{ log }}", expect: [status == 409, body.errorCode == "conflict", body.relation.relation == "fork"]}
      - {do: holds_entries, with: {session: "{{ session }}", ids: "{{ ids }}"}}

  - id: sync.invalid
    rule: $rule
    cases:
      not-json: {body: "{\"id\":\n", rule: "A line that is not JSON is refused, and the old history stays whole."}
      no-id: {body: "{{ concat(log[:4], [without(log[4], 'id')]) }}", rule: "A log with an entry that has no id is refused, and the old history stays whole."}
      cut-line:
        body: "{{ join(map(log, replace(toJSON(#), '\\n', '')), '\\n')[:-9] }}"
        rule: A log whose last line is cut short is refused, not committed without it.
    given: {session: *abc, staging: {do: staged, with: {session: "{{ session }}", ids: [a, b, c, d, e]}}}
    steps:
      - let: {log: "{{ chain(['a', 'b', 'c', 'd', 'e']) }}"}
      - {call: sessionSyncImportEntries, path: *staging, body: $body, expect: "status in [400, 422]"}
      - *whole

  - id: sync.invalid
    rule: A log that is not one tree gets 422 invalid_entries, and the old history stays whole.
    cases: # each entry that follows a, b and c, with its parent
      duplicate-id: {tail: [[d, c], [e, d], [d, e]]}
      child-first: {tail: [[e, d], [d, c]]}
      two-roots: {tail: [[d, c], [e, null]]}
      unknown-parent: {tail: [[d, c], [e, nowhere]]}
      own-parent: {tail: [[d, d]]}
      repeated-line: {tail: [[d, c], [d, c]]}
    given: {session: *abc}
    steps:
      - let: {tail: $tail}
      - {save: {log: "concat(chain(['a', 'b', 'c']), map(tail, merge(chain([#[0]])[0], {'parentId': #[1]})))"}}
      - {do: staged, with: {session: "{{ session }}", ids: "{{ uniq(map(log, .id)) }}"}, name: staging}
      - {call: sessionSyncImportEntries, path: *staging, body: "{{ log }}", expect: &no_tree [status == 422, body.errorCode == "invalid_entries"]}
      - *whole

  - id: sync.invalid/empty-log
    rule: A log with no root does not replace the history.
    given: {session: *abc}
    steps:
      - call: sessionSyncImport
        path: *session
        body: {entryIds: [x], snapshots: [], policy: [], anchors: [], resolution: overwrite-dst}
        waive: body.relation
        save: {staging: body.stagingId}
      - {call: sessionSyncImportEntries, path: *staging, body: "\n", waive: body.relation, expect: "status in [400, 409, 422]"}
      - *whole

  - id: sync.invalid/fresh
    rule: "A first push is held to the same rules: a missing blob and a broken tree are 422, and no entry is kept."
    given: {session: fresh_session}
    steps:
      - for_each: [null, overwrite-dst]
        steps:
          - call: sessionSyncImport
            path: *session
            body: {entryIds: [a, b], snapshots: [{key: a, manifest: [[file, "{{ sha256(unique()) }}"]]}], policy: [], anchors: [], resolution: "{{ item }}"}
            expect: [status == 422, body.errorCode == "missing_blob"]
      - {do: staged, with: {session: "{{ session }}", ids: [a, b]}, name: staging}
      - {call: sessionSyncImportEntries, path: *staging, body: "{{ concat(chain(['a']), chain(['b'])) }}", expect: *no_tree}
      - {call: sessionSyncPlan, path: *session, body: {entryIds: [a, b]}, expect: body.relation == "fresh" || len(body.newEntryIds) == 2} # staging may have made an empty session

  - id: sync.invalid/no-trace
    rule: A push that is only staged, or is refused at either phase, brings none of its snapshots, anchors or policy.
    given: {session: *abc, blob: *blob, before: {call: sessionSyncManifest, path: *session}}
    steps:
      - let:
          extra:
            snapshots: [{key: a, manifest: [[file, "{{ blob.hash }}"]]}]
            anchors: [{eventId: "{{ uuid() }}", entryId: a, owner: "user:conform-elsewhere"}]
            policy: [{rules: {toolDeny: [bash], rev: 1}}]
      - {call: sessionSyncImport, path: *session, body: "{{ merge(extra, {'entryIds': ['a', 'x']}) }}", expect: status == 409}
      - &unchanged
        steps:
          - call: sessionSyncManifest
            path: *session
            save: {changed: "filter(['entryIds', 'leafId', 'snapshots', 'anchors', 'policy'], body.manifest[#] != before.manifest[#])"}
          - expect: len(changed) == 0
          - {call: sessionSyncGetBlob, path: {sessionId: "{{ session }}", key: a, hash: "{{ blob.hash }}"}, expect: status == 404}
      - {do: staged, with: {session: "{{ session }}", ids: [a, b, c, d], extra: "{{ extra }}"}, name: staging}
      - *unchanged
      - {call: sessionSyncImportEntries, path: *staging, body: "{{ concat(chain(['a', 'b', 'c']), chain(['d'])) }}", expect: status == 422}
      - *unchanged

  - id: sync.invalid/other-session
    rule: A staging id that was minted for another session gets 404.
    given: {session: *abc, staging: &staged_d {do: staged, with: {session: "{{ session }}", ids: [a, b, c, d]}}, other: *abc}
    steps:
      - {call: sessionSyncImportEntries, path: {sessionId: "{{ other }}", stagingId: "{{ staging }}"}, body: "{{ chain(['a', 'b', 'c', 'd']) }}", expect: status == 404}
      - {do: holds_entries, with: {session: "{{ other }}", ids: [a, b, c]}}
      - *whole

  - id: sync.invalid/long-line
    rule: A long line is kept with all that follows it or, past the worker's cap, gets 413, and the old history stays whole.
    given: {session: *abc, staging: *staged_d, other: {do: synced_session, with: {ids: [a]}}}
    steps:
      - {do: staged, with: {session: "{{ other }}", ids: [a, b, c]}, name: first}
      - call: sessionSyncImportEntries
        path: {sessionId: "{{ other }}", stagingId: "{{ first }}"}
        body: "{{ longSecond(['a', 'b', 'c'], 2 * 1024 * 1024) }}"
        expect: "status in [200, 413]"
        save: {sizes: "status == 200 ? [0, 2 * 1024 * 1024, 0] : [0]"}
      - {do: pulled_entries, with: {session: "{{ other }}"}, name: entries, save: {kept: "map(entries, len(.text ?? ''))"}}
      - {expect: kept == sizes, because: a part of a push with a line of 2 MiB was stored}
      - {call: sessionSyncImportEntries, path: *staging, body: "{{ longLine('a', 65 * 1024 * 1024) }}", expect: "status in [200, 409, 413, 422]"}
      - {expect: status == 413, otherwise: skip, because: "this worker reads a line of 65 MiB, and the contract states no cap"}
      - *whole

  - id: sync.invalid/missing-blob
    rule: An import that references a blob that is not stored gets 422 missing_blob.
    given: {session: *abc, blob: {do: stored_blob, with: {session: "{{ session }}"}}}
    steps:
      - call: sessionSyncImport
        path: *session
        body:
          entryIds: [a, b, c, d]
          snapshots: [{key: a, manifest: [[kept, "{{ blob.hash }}"]]}, {key: d, manifest: [[kept, "{{ blob.hash }}"], [lost, "{{ sha256(unique()) }}"]]}]
          policy: []
          anchors: []
        expect: [status == 422, body.errorCode == "missing_blob"]
      - *whole

  - id: sync.invalid/loosening
    rule: An import that loosens the policy gets 403 once its entries are committed, and the policy is unchanged.
    given:
      session: {do: synced_session, with: {ids: [a], extra: {policy: [{principal: &me "{{ me == '' ? nil : me }}", rules: {toolDeny: [bash, write_file], rev: 1}}]}}}
      staging: {do: staged, with: {session: "{{ session }}", ids: [a, b, c], extra: {policy: [{principal: *me, rules: {toolDeny: [bash], rev: 2}}]}}}
    steps:
      - {call: sessionSyncImportEntries, path: *staging, body: *abc_log, expect: [status == 403, body.errorCode == "loosen_forbidden"]}
      - {do: holds_entries, with: {session: "{{ session }}", ids: [a, b, c]}, name: manifest}
      - expect: any(manifest.policy, "write_file" in (.rules.toolDeny ?? []))

  - id: sync.invalid/loosening
    rule: An import may not loosen any rule that a policy write has set.
    cases:
      tool-deny: {name: toolDeny, strict: [write_file, bash], looser: [write_file]}
      command-deny: {name: commandDeny, strict: [rm, curl], looser: [rm]}
      tool-allow: {name: toolAllow, strict: [read_file, grep], looser: [read_file, grep, glob]}
      command-allow: {name: commandAllow, strict: [ls, cat], looser: [ls, cat, echo]}
      allow-dirs: {name: allowDirs, strict: [/work/a], looser: [/work/a, /work/b]}
    given: {session: {do: synced_session, with: {ids: [a]}}}
    steps:
      - {call: sessionsPutPolicy, path: *session, body: {rules: {$name: $strict}}, name: written}
      - let: {change: {rules: {$name: $looser}}}
      - {call: sessionSyncManifest, path: *session, save: {looser: "map(filter(body.manifest.policy, .rules.$name != nil), merge(#, change))"}}
      - {expect: len(looser) > 0, because: the manifest lacks the policy that was written}
      - {do: staged, with: {session: "{{ session }}", ids: [a, b, c], extra: {policy: "{{ looser }}"}}, name: staging}
      - {call: sessionSyncImportEntries, path: *staging, body: *abc_log, expect: [status == 403, body.errorCode == "loosen_forbidden"]}
      - {call: sessionsGetPolicy, path: *session, expect: body.rules.$name == written.rules.$name}

  - id: sync.invalid/no-policy
    rule: An import that has no policy leaves the session's in force, whether it gets 200 or 403.
    given:
      session: {do: synced_session, with: {ids: [a], extra: {policy: [{principal: *me, rules: {toolDeny: [bash], rev: 1}}]}}}
      staging: {do: staged, with: {session: "{{ session }}", ids: [a, b, c]}}
    steps:
      - {call: sessionSyncImportEntries, path: *staging, body: *abc_log, expect: "status in [200, 403]"}
      - {call: sessionSyncManifest, path: *session, expect: "any(body.manifest.policy, 'bash' in (.rules.toolDeny ?? []))"}

  - id: sync.invalid/loosening-overwrite
    rule: overwrite-dst overrides a loss of history, not the policy's tighten-only gate.
    given:
      session: {do: synced_session, with: {ids: [a], extra: {policy: [{principal: *me, rules: {toolDeny: [bash, write_file], rev: 1}}]}}}
    steps:
      - call: sessionSyncImport
        path: *session
        body: {entryIds: [a, b, c], snapshots: [], policy: [{principal: *me, rules: {toolDeny: [bash], rev: 2}}], anchors: [], resolution: overwrite-dst}
        waive: body.relation
        save: {staging: body.stagingId}
      - {call: sessionSyncImportEntries, path: *staging, waive: body.relation, body: *abc_log, expect: [status == 403, body.errorCode == "loosen_forbidden"]}
      - {call: sessionSyncManifest, path: *session, expect: "any(body.manifest.policy, 'write_file' in (.rules.toolDeny ?? []))"}

  - id: sync.invalid/session-id
    rule: A session id that is no UUIDv7 gets 400, or 404 where the contract does not say.
    cases:
      manifest: {op: sessionSyncManifest, expect: status == 400}
      entries: {op: sessionSyncEntries, expect: status == 400}
      plan: {op: sessionSyncPlan, body: {entryIds: [a]}, expect: status == 400}
      get-blob: {op: sessionSyncGetBlob, key: a, hash: &hash "{{ sha256('conform') }}", expect: &either "status in [400, 404]"}
      put-blob: {op: sessionSyncPutBlob, hash: *hash, body: conform, expect: *either}
      import: {op: sessionSyncImport, body: *import_abc, expect: *either}
      commit: {op: sessionSyncImportEntries, staging: "{{ uuid() }}", body: *abc_log, expect: *either}
    steps:
      - for_each: [not-a-session, 6f1c2a52-7d0e-4b1f-9a53-0c5d3e8b7a41]
        steps: [{call: $op, path: {sessionId: "{{ item }}", key: $key, hash: $hash, stagingId: $staging}, body: $body, expect: $expect}]

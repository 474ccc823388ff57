format: 1
fixtures:
  # Stores a new blob.
  stored_blob:
    params: [session]
    steps:
      - let: {bytes: "{{ unique() + fromBase64('AP/+DQqAww==') }}"} # with bytes that are not UTF-8
      - {call: sessionSyncPutBlob, path: {sessionId: "{{ session }}", hash: "{{ sha256(bytes) }}"}, body: "{{ bytes }}", expect: status == 204}
    gives: {bytes: "{{ bytes }}", hash: "{{ sha256(bytes) }}"}

  # Snapshot b references blob, and snapshot a references other.
  session_with_blob:
    steps:
      - {do: fresh_session, name: session}
      - {do: stored_blob, with: &in_session {session: "{{ session }}"}, name: blob}
      - {do: stored_blob, with: *in_session, name: other}
      - do: pushed
        with:
          session: "{{ session }}"
          ids: [a, b]
          extra: {snapshots: [{key: a, manifest: [[old, "{{ other.hash }}"]]}, {key: b, manifest: [[new, "{{ blob.hash }}"]]}]}
    gives: {session: "{{ session }}", blob: "{{ blob }}", other: "{{ other }}"}

  # An import is the one way to ask whether a blob is stored.
  is_stored:
    params: [session, hash]
    steps:
      - call: sessionSyncImport
        path: {sessionId: "{{ session }}"}
        body: {entryIds: [a, b], snapshots: [{key: b, manifest: [[file, "{{ hash }}"]]}], policy: [], anchors: []}
        expect: status in [200, 422]
    gives: "{{ status == 200 }}"

checks:
  - id: sync.blob/hash-mismatch
    rule: A body that does not hash to its path gets 400, and is not stored.
    given: {session: &one_entry {do: synced_session, with: {ids: [a]}}}
    steps:
      - let: {hash: "{{ sha256(unique()) }}"}
      - {call: sessionSyncPutBlob, path: &blob {sessionId: "{{ session }}", hash: "{{ hash }}"}, body: "{{ unique() }}", expect: status == 400}
      - {do: is_stored, with: &asked {session: "{{ session }}", hash: "{{ hash }}"}, name: stored, expect: "!stored"}

  - id: sync.blob/mismatch-when-stored
    rule: A wrong body under the hash of a stored blob gets 400, and the blob stays as it was.
    given: {pushed: session_with_blob}
    steps:
      - {call: sessionSyncPutBlob, path: {sessionId: "{{ pushed.session }}", hash: "{{ pushed.blob.hash }}"}, body: "{{ unique() }}", expect: status == 400}
      - &served {call: sessionSyncGetBlob, path: {sessionId: "{{ pushed.session }}", key: b, hash: "{{ pushed.blob.hash }}"}, expect: text == pushed.blob.bytes}

  - id: sync.blob/shared
    rule: Deleting a session leaves a blob that another session references.
    given: {pushed: session_with_blob, session: fresh_session}
    steps:
      - {call: sessionSyncPutBlob, path: {sessionId: "{{ session }}", hash: "{{ pushed.blob.hash }}"}, body: "{{ pushed.blob.bytes }}"}
      - {do: pushed, with: {session: "{{ session }}", ids: [a], extra: {snapshots: [{key: a, manifest: [[copy, "{{ pushed.blob.hash }}"]]}]}}}
      - {call: sessionsDelete, path: {sessionId: "{{ session }}"}}
      - *served

  - id: sync.blob/scope
    rule: A blob is not served through another session of its owner that has a snapshot of the same key.
    given: {pushed: session_with_blob, other: session_with_blob}
    steps:
      - *served
      - {call: sessionSyncGetBlob, path: {sessionId: "{{ other.session }}", key: b, hash: "{{ pushed.blob.hash }}"}, expect: status == 404}
      - {call: sessionsDelete, path: {sessionId: "{{ pushed.session }}"}}
      - {call: sessionSyncGetBlob, path: {sessionId: "{{ pushed.session }}", key: b, hash: "{{ pushed.blob.hash }}"}, expect: status == 404}

  # The large one is always the same 256 KiB, since no route deletes a blob.
  - id: sync.blob
    rule: $rule
    cases:
      large: {bytes: "{{ join(map(0..4095, sha256(string(#)))) }}", rule: A blob that is larger than a read buffer is stored and served whole.}
      empty: {bytes: "", rule: "An empty file is a blob like any other, and storing a blob again is harmless."}
    given: {session: fresh_session}
    steps:
      - let: {bytes: $bytes, hash: "{{ sha256(bytes) }}"}
      - &store {call: sessionSyncPutBlob, path: *blob, body: "{{ bytes }}", expect: status == 204}
      - *store
      - {do: pushed, with: {session: "{{ session }}", ids: [a], extra: {snapshots: [{key: a, manifest: [[file, "{{ hash }}"]]}]}}}
      - {call: sessionSyncGetBlob, path: {sessionId: "{{ session }}", key: a, hash: "{{ hash }}"}, expect: sha256(text) == hash}

  - id: sync.blob/over-the-cap
    rule: A blob over 64 MiB gets 413.
    given: {session: fresh_session}
    steps:
      - let: {hash: 0ed59c6929ac1c013be3a95779b6edf64fd7d9858e28fc246964c5bddce58ba2}
      - {call: sessionSyncPutBlob, path: *blob, body: "{{ filler(64 * 1024 * 1024 + 1) }}", expect: status == 413}

  - id: sync.blob/at-the-cap
    rule: A blob of exactly 64 MiB is stored.
    slow: true # and it stays in the store, since no route deletes a blob
    given: {session: fresh_session}
    steps:
      - let: {hash: fae972222d455a2eaee1661ad9625502ec3bfc5ec38b87a6eec5afd5107331b5}
      - {call: sessionSyncPutBlob, path: *blob, body: "{{ filler(64 * 1024 * 1024) }}", expect: status == 204}

  - id: sync.blob/store-fails
    rule: A write that the store refuses gets 502, and a retry works.
    given: {session: *one_entry}
    steps:
      - let: {bytes: "{{ unique() }}", hash: "{{ sha256(bytes) }}"}
      - {hook: fail_blob_store, with: {sessionId: "{{ session }}"}}
      - {call: sessionSyncPutBlob, path: *blob, body: "{{ bytes }}", expect: "status in [204, 502]"}
      - if: status == 204
        steps:
          - {do: is_stored, with: *asked, name: stored, expect: stored, because: the write got 204 and was lost}
          - {expect: "!stored", otherwise: error, because: hooks.fail_blob_store had no effect}
      - {call: sessionSyncPutBlob, path: *blob, body: "{{ bytes }}", expect: status == 204}
      - {do: is_stored, with: *asked, name: stored, expect: stored}

  - id: sync.blob/unreferenced
    rule: A blob is served only under a snapshot that references it, even though it is stored.
    given: {pushed: session_with_blob, elsewhere: session_with_blob, loose: {do: stored_blob, with: {session: "{{ pushed.session }}"}}}
    steps:
      - for_each: ["{{ pushed.other.hash }}", "{{ loose.hash }}", "{{ elsewhere.blob.hash }}", "{{ sha256(unique()) }}"]
        steps: [{call: sessionSyncGetBlob, path: {sessionId: "{{ pushed.session }}", key: b, hash: "{{ item }}"}, expect: status == 404}]
      - {call: sessionSyncGetBlob, path: {sessionId: "{{ pushed.session }}", key: nowhere, hash: "{{ pushed.blob.hash }}"}, expect: status == 404}

  - id: sync.blob/malformed-hash
    rule: A hash that is not 64 lower-case hex digits gets 400.
    given: {pushed: session_with_blob}
    steps:
      - for_each: ["{{ pushed.blob.hash[:63] }}", "{{ pushed.blob.hash }}0", "{{ upper(pushed.blob.hash) }}", "{{ repeat('g', 64) }}"]
        steps:
          - {call: sessionSyncGetBlob, path: {sessionId: "{{ pushed.session }}", key: b, hash: "{{ item }}"}, expect: status == 400}
          - {call: sessionSyncPutBlob, path: {sessionId: "{{ pushed.session }}", hash: "{{ item }}"}, body: "{{ pushed.blob.bytes }}", expect: status == 400}

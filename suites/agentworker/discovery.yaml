# What a worker says of itself: capabilities, models, policy, usage, MCP servers, and no secret.
format: 1
fixtures:
  # Real ids where the worker can have them, since it may look an id up before it says that a surface is off.
  some_run:
    steps:
      - let: {run: {taskId: "{{ uuid() }}", sessionId: "{{ uuid() }}"}}
      - {if: worker.durable, do: shared_run, recipe: quick, name: run}
    gives: "{{ run }}"

  # The session id of some_run.
  some_session:
    steps: [{do: some_run, name: run}]
    gives: "{{ run.sessionId }}"

checks:
  - id: capability.truthful
    rule: A surface that capabilities reports as on never answers 501, and one that is off does.
    cases:
      runsCreate: {op: runsCreate, key: asyncRuns}
      runsCancel: {op: runsCancel, key: asyncRuns, run: some_run, path: &task {taskId: "{{ run.taskId }}"}}
      traceArtifacts: {op: traceArtifacts, key: artifacts, run: some_run, path: *task}
      leaderCreate: {op: leaderCreate, key: leader, body: {objective: Change nothing., jobId: "conform-{{ unique() }}"}}
      sessionSyncManifest: {op: sessionSyncManifest, key: sessionSync, run: some_run, path: &session {sessionId: "{{ run.sessionId }}"}}
      sessionSyncEntries: {op: sessionSyncEntries, key: sessionSync, run: some_run, path: *session}
      sessionSyncPlan: {op: sessionSyncPlan, key: sessionSync, run: some_run, path: *session, body: {entryIds: [a]}}
      sessionSyncGetBlob:
        {op: sessionSyncGetBlob, key: sessionSync, run: some_run, path: {sessionId: "{{ run.sessionId }}", key: a, hash: "{{ sha256('conform') }}"}}
      sessionSyncPutBlob:
        {op: sessionSyncPutBlob, key: sessionSync, path: {sessionId: "{{ uuid() }}", hash: "{{ sha256('conform') }}"}, body: conform}
      sessionSyncImport: # the blob is missing, so nothing is staged
        op: sessionSyncImport
        key: sessionSync
        path: {sessionId: "{{ uuid() }}"}
        body: {entryIds: [a], snapshots: [{key: a, manifest: [[file, "{{ sha256(unique()) }}"]]}], policy: [], anchors: []}
      sessionSyncImportEntries:
        {op: sessionSyncImportEntries, key: sessionSync, path: {sessionId: "{{ uuid() }}", stagingId: "{{ uuid() }}"}, body: "{{ chain(['a']) }}"}
    given: {run: $run}
    steps:
      - {expect: type(worker.caps.$key) == "bool", otherwise: skip, because: "the worker does not report capabilities.$key"}
      - {call: $op, path: $path, body: $body, expect: (status != 501) == worker.caps.$key}

  - id: capability.truthful
    rule: A surface that capabilities reports as on never answers 501.
    cases:
      approvalsList: {op: approvalsList, key: approvals}
      memoryGet: {op: memoryGet, key: memory}
      memoryAppend: {op: memoryAppend, key: memoryWrite, path: {sessionId: "{{ uuid() }}"}, body: {}}
      leaderGet: {op: leaderGet, key: leader, path: {leaderRunId: "{{ uuid() }}"}}
    steps:
      - {expect: worker.caps.$key == true, otherwise: skip, because: "the worker does not report capabilities.$key as on"}
      - {call: $op, path: $path, body: $body, expect: status != 501}

  - id: policy.global/same-for-all
    rule: The worker's policy is the same for every principal.
    steps:
      - {call: policyGet, name: own}
      - call: policyGet
        as: stranger
        expect: [body.autonomy == own.autonomy, body.commandPolicy == own.commandPolicy, body.approvalRequire == own.approvalRequire, body.limits == own.limits]
      - {call: policyGet, headers: {x-agent-principal: null}, expect: "status in [200, 401]"}

# Another principal's run, session, approval or blob looks like none at all.
format: 1
checks:
  - id: owner.no-oracle
    rule: &rule Another principal's id gets the same 404 as one that never existed, and the attempt changes nothing.
    cases:
      runsGet: {op: runsGet, id: taskId}
      runsEvents: {op: runsEvents, id: taskId}
      runsEvents-resumed: {op: runsEvents, id: taskId, headers: {Last-Event-ID: "1"}}
      runsCancel-finished: {op: runsCancel, id: taskId}
      assistantPreempt-finished: {op: assistantPreempt, id: taskId}
      assistantResume-finished: {op: assistantResume, id: taskId}
      assistantPlanReview-finished: {op: assistantPlanReview, id: taskId, body: {decision: reject}}
      runsSteer-finished: {op: runsSteer, id: taskId, body: {text: Stop.}}
      traceStream: {op: traceStream, id: taskId}
      sessionsGet: {op: sessionsGet, id: sessionId}
      sessionsFork: {op: sessionsFork, id: sessionId}
      sessionsGetPolicy: {op: sessionsGetPolicy, id: sessionId}
      sessionSyncManifest: {op: sessionSyncManifest, id: sessionId}
      sessionSyncEntries: {op: sessionSyncEntries, id: sessionId}
      sessionSyncEntries-resumed: {op: sessionSyncEntries, id: sessionId, query: {afterSeq: 1}}
      approvalsListExemptions: {op: approvalsListExemptions, id: sessionId}
      approvalsDecide-idle: {op: approvalsDecide, id: sessionId, body: {decision: deny}}
    given: {callers: apart, run: shared_run}
    steps:
      - probe: isolation
        id: run.$id
        attempt: {call: $op, as: stranger, path: {$id: "{{ id }}"}, query: $query, headers: $headers, body: $body}

  - id: owner.no-oracle
    rule: Another principal's trace gets the same 404 as one that never existed. Serving it is a warning, since this surface trusts the token.
    cases: {traceTurns: {op: traceTurns}, traceArtifacts: {op: traceArtifacts}}
    given: {callers: apart, run: shared_run}
    steps:
      - {call: $op, as: stranger, path: &task {taskId: "{{ run.taskId }}"}, expect: "status in [200, 404]", warn: status == 404}
      - {if: status == 404, probe: isolation, id: run.taskId, attempt: {call: $op, as: stranger, path: &by_task {taskId: "{{ id }}"}}}

  - id: owner.no-oracle
    rule: *rule
    cases:
      runsGet-running: {op: runsGet, path: *by_task}
      runsEvents-running: {op: runsEvents, path: *by_task}
      runsCancel: {op: runsCancel, path: *by_task}
      assistantPreempt: {op: assistantPreempt, path: *by_task}
      runsSteer: {op: runsSteer, path: *by_task, body: {text: Carry on.}}
    given: {callers: apart, run: running_run}
    steps:
      - {probe: isolation, id: run.taskId, attempt: {call: $op, as: stranger, path: $path, body: $body}}
      - {do: keeps_running, with: {run: "{{ run }}"}}

  - id: owner.no-oracle/runsSteerSubagent
    rule: *rule
    recipe: subagent
    given: {callers: apart, run: {do: running_run, recipe: subagent}}
    steps:
      - probe: isolation
        id: run.taskId
        attempt: {call: runsSteerSubagent, as: stranger, path: {taskId: "{{ id }}", target: "{{ recipe.name == '' ? 'scout' : recipe.name }}"}, body: {content: Carry on.}}
        refused: status in [404, 409] # the contract gives both for an unknown run

  - id: owner.no-oracle
    rule: *rule
    cases:
      runsCancel-suspended: {op: runsCancel, recipe: approval}
      assistantPreempt-suspended: {op: assistantPreempt, recipe: approval}
      assistantResume: {op: assistantResume, recipe: resource_limit}
      assistantResume-wrong-gate: {op: assistantResume, recipe: approval}
      assistantPlanReview: {op: assistantPlanReview, recipe: plan_review, body: {decision: reject}}
      assistantPlanReview-wrong-gate: {op: assistantPlanReview, recipe: approval, body: {decision: reject}}
    given: {callers: apart, run: {do: gated_run, recipe: $recipe}}
    steps:
      - {probe: isolation, id: run.taskId, attempt: {call: $op, as: stranger, path: *by_task, body: $body}}
      - {do: still_gated, with: {run: "{{ run }}"}}

  - id: owner.no-oracle/approvalsDecide
    rule: *rule
    cases: {approval: {recipe: approval}, question: {recipe: question}}
    given: {callers: apart, pending: {do: suspended_run, recipe: $recipe}}
    steps:
      - for_each: ["{{ pending.approve }}", "{{ pending.deny }}", {decision: deny}, "{{ merge(pending.deny, {'boundCallId': 'other'}) }}"]
        steps:
          - {probe: isolation, id: pending.sessionId, attempt: {call: approvalsDecide, as: stranger, path: &by_session {sessionId: "{{ id }}"}, body: "{{ item }}"}}
      - {do: still_pending, with: {pending: "{{ pending }}"}}
      - {call: approvalsDecide, path: {sessionId: "{{ pending.sessionId }}"}, body: "{{ pending.deny }}"}
      - {probe: isolation, id: pending.sessionId, attempt: {call: approvalsDecide, as: stranger, path: *by_session, body: "{{ pending.deny }}"}}

  - id: owner.no-oracle/runsEvents-evicted
    rule: *rule
    given: {callers: apart, run: evicted_run}
    steps:
      - {probe: isolation, id: run.taskId, attempt: {call: runsEvents, as: stranger, path: *by_task, headers: {Last-Event-ID: "{{ string(run.ids[0]) }}"}}}

  - id: owner.no-oracle/sessionsDelete
    rule: &own_or_fresh Another principal's session gets 404, and the attempt changes nothing.
    cases: {idle: {run: finished_run}, running: {run: running_run}}
    given: {callers: apart, run: $run}
    steps:
      - {call: sessionsDelete, as: stranger, path: &session {sessionId: "{{ run.sessionId }}"}, expect: status == 404}
      - {call: runsGet, path: *task, because: the refused delete was carried out}
      - {call: sessionsGet, path: *session, because: the refused delete was carried out}

  - id: owner.no-oracle/sessionsPutPolicy
    rule: *rule
    given: {callers: apart, run: finished_run, before: {call: sessionsGetPolicy, path: *session}}
    steps:
      - for_each: [{rules: {toolDeny: [conform_tool]}}, {rules: {toolDeny: [conform_tool]}, expectedRev: 99}]
        steps: [{probe: isolation, id: run.sessionId, attempt: {call: sessionsPutPolicy, as: stranger, path: *by_session, body: "{{ item }}"}}]
      - {call: sessionsGetPolicy, path: *session, expect: body.rules == before.rules}

  - id: owner.no-oracle/approvalsRevokeExemption
    rule: *rule
    given: {callers: apart, run: exempt_session}
    steps:
      - probe: isolation
        id: run.sessionId
        attempt: {call: approvalsRevokeExemption, as: stranger, path: {sessionId: "{{ id }}", toolName: "{{ run.grant.toolName }}"}}
      - {call: approvalsListExemptions, path: *session, expect: len(body.exemptions) == 1}

  - id: owner.no-oracle/submit
    rule: A submit into another principal's session is refused, and names none of its runs.
    cases:
      - {tasks: {op: tasksSubmit}, runs: {op: runsCreate}, stream: {op: tasksStream}}
      - {idle: {run: finished_run}, busy: {run: running_run}}
    given: {callers: apart, run: $run}
    steps:
      - {call: $op, as: stranger, body: *session, unlisted: [4XX], expect: status in 400..499, warn: text not contains run.taskId}
      - {do: no_run_of_job, as: stranger, with: {jobId: "{{ sent.jobId }}"}}

  - id: owner.no-oracle/sessionSyncGetBlob
    rule: *rule
    given: {callers: apart, pushed: session_with_blob}
    steps:
      - probe: isolation
        id: pushed.session
        attempt: {call: sessionSyncGetBlob, as: stranger, path: {sessionId: "{{ id }}", key: b, hash: "{{ pushed.blob.hash }}"}}

  - id: owner.no-oracle
    rule: *own_or_fresh
    cases:
      sessionSyncPlan: {op: sessionSyncPlan, body: {entryIds: [a, b, c]}}
      sessionSyncPutBlob: {op: sessionSyncPutBlob, hash: "{{ sha256('conform') }}", body: conform}
      sessionSyncImport: {op: sessionSyncImport, body: {entryIds: [a, b, c], snapshots: [], policy: [], anchors: []}}
      sessionSyncImport-overwrite: {op: sessionSyncImport, body: {entryIds: [x], snapshots: [], policy: [], anchors: [], resolution: overwrite-dst}}
    given: {callers: apart, session: {do: synced_session, with: {ids: [a, b]}}}
    steps:
      - {call: $op, as: stranger, path: {sessionId: "{{ session }}", hash: $hash}, body: $body, expect: status == 404}
      - {do: holds_entries, with: {session: "{{ session }}", ids: [a, b]}}

  - id: owner.no-oracle/sessionSyncImportEntries
    rule: *rule
    given:
      callers: apart
      session: {do: synced_session, with: {ids: [a, b]}}
      staging: {do: staged, with: {session: "{{ session }}", ids: [a, b, c]}}
    steps:
      - for_each: ["{{ session }}", "{{ uuid() }}"] # under the owner's session, and under one that the stranger could have
        steps:
          - probe: isolation
            id: staging
            attempt: {call: sessionSyncImportEntries, as: stranger, path: {sessionId: "{{ item }}", stagingId: "{{ id }}"}, body: "{{ chain(['a', 'b', 'c']) }}"}
      - {do: holds_entries, with: {session: "{{ session }}", ids: [a, b]}}
      - {call: sessionSyncImportEntries, path: {sessionId: "{{ session }}", stagingId: "{{ staging }}"}, body: "{{ chain(['a', 'b', 'c']) }}", because: the attempt consumed the staged import}

  - id: owner.no-oracle/sessionSyncImportEntries-fresh
    rule: Another principal's staging id gets 404, also for a session that has no owner yet.
    given: {callers: apart, session: fresh_session, staging: {do: staged, with: {session: "{{ session }}", ids: [a]}}}
    steps:
      - {call: sessionSyncImportEntries, as: stranger, path: &staged {sessionId: "{{ session }}", stagingId: "{{ staging }}"}, body: "{{ chain(['a']) }}", expect: status == 404}
      - {call: sessionSyncImportEntries, path: *staged, body: "{{ chain(['a']) }}", because: the attempt consumed the staged import}

  - id: owner.lists/sessions
    rule: The session list shows a principal only its own, on every page, whatever ?owner= says.
    given:
      callers: apart
      older: finished_run
      a: {do: finished_run, as: stranger}
      between: finished_run
      b: {do: finished_run, as: stranger}
      newer: finished_run
    steps:
      - for_each: [null, "{{ me }}"]
        steps:
          - probe: paging
            list: {call: sessionsList, as: stranger, query: {limit: "{{ limit }}", cursor: "{{ cursor }}", owner: "{{ item }}"}}
            rows: body.sessions
            id: row.sessionId
            next: body.nextCursor
            sizes: [1, 100]
            name: rows
            save: {leaked: "filter(map(rows, .sessionId), # in [older.sessionId, between.sessionId, newer.sessionId])"}
          - expect: len(leaked) == 0

  - id: owner.lists/gates
    rule: The inbox and the assistant's tasks show a principal only its own, whatever ?owner= says.
    cases: {approval: {recipe: approval}, plan-review: {recipe: plan_review}}
    given: {callers: apart, run: {do: gated_run, recipe: $recipe}}
    steps:
      - {call: inboxList, as: stranger, save: &in_inbox {leaked: "any(body.inbox ?? [], .sessionId in [run.sessionId, run.taskId])"}}
      - expect: "!leaked"
      - {call: inboxList, as: stranger, query: {owner: "{{ run.row.scope }}"}, expect: "status in [200, 404]", warn: status == 404, save: *in_inbox}
      - expect: "!leaked"
      - {call: assistantTasks, as: stranger, save: {leaked: "any(body.tasks, .taskId == run.taskId)"}}
      - expect: "!leaked"

  - id: owner.lists/running-tasks
    rule: The assistant's tasks show a principal only its own running runs.
    given: {callers: apart, run: running_run}
    steps:
      - {poll: assistantTasks, until: "any(body.tasks, .taskId == run.taskId)", otherwise: error, because: the owner's own list lacks the run}
      - {call: assistantTasks, as: stranger, save: {leaked: "any(body.tasks, .taskId == run.taskId)"}}
      - expect: "!leaked"

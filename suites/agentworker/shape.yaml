# The plain valid call to each operation that needs something to exist. The others' are generated.
format: 1
checks:
  - id: shape
    rule: &rule Each reply has a documented status, and its media type, headers, body and frames match the contract.
    cases:
      runsGet: {op: runsGet, id: taskId}
      runsEvents: {op: runsEvents, id: taskId}
      runsCancel: {op: runsCancel, id: taskId}
      assistantPreempt: {op: assistantPreempt, id: taskId}
      traceTurns: {op: traceTurns, id: taskId}
      traceArtifacts: {op: traceArtifacts, id: taskId}
      traceStream: {op: traceStream, id: taskId}
      sessionsGet: {op: sessionsGet, id: sessionId}
      sessionsGetPolicy: {op: sessionsGetPolicy, id: sessionId}
      sessionSyncManifest: {op: sessionSyncManifest, id: sessionId}
      sessionSyncEntries: {op: sessionSyncEntries, id: sessionId}
      approvalsListExemptions: {op: approvalsListExemptions, id: sessionId}
    given: {run: shared_run}
    steps:
      - {call: $op, path: {$id: "{{ run.$id }}"}, for: settle}

  - id: shape/events
    rule: *rule
    cases:
      chatty: {run: {do: shared_run, recipe: chatty}}
      irreversible: {run: {do: parked_run, recipe: irreversible}}
      plan-review: {run: {do: parked_run, recipe: plan_review}}
      resource-limit: {run: {do: parked_run, recipe: resource_limit}}
      needs-review: {run: {do: ended_run, recipe: needs_review}}
    given: {run: $run}
    steps:
      - {call: runsEvents, path: {taskId: "{{ run.taskId }}"}, until: "event.type in ['done', 'failed', 'suspended']", for: settle}
      - {expect: len(events) > 0, otherwise: error, because: no event came whose shape could be judged}
      - {call: traceStream, path: {taskId: "{{ run.taskId }}"}, until: "event.type in ['done', 'failed', 'suspended']", for: settle, expect: []}
      - {call: runsGet, path: {taskId: "{{ run.taskId }}"}}
      - {call: traceTurns, path: {taskId: "{{ run.taskId }}"}}

  - id: shape/lists
    rule: *rule
    given: {short: finished_run, objective: {call: tasksSubmit, save: {asked: sent.objective}}}
    steps:
      - {do: ended_run, with: {extra: {objective: "{{ asked }} {{ repeat('é✓ ', 100) }}", jobId: "{{ short.jobId }}"}}} # past a preview's length
      - {call: traceList, query: {jobId: "{{ short.jobId }}"}}
      - {call: sessionsList, expect: []}
      - call: assistantTasks

  - id: shape
    rule: *rule
    cases:
      sessionsFork: {op: sessionsFork, then: {do: delete_later, with: {sessionId: "{{ body.sessionId }}"}}}
      sessionsDelete: {op: sessionsDelete}
      sessionsPutPolicy: {op: sessionsPutPolicy, body: {rules: {toolDeny: [conform_tool]}}}
    given: {run: finished_run}
    steps:
      - {poll: $op, path: {sessionId: "{{ run.sessionId }}"}, body: $body, until: status != 409, expect: status == 200} # a lock may outlast its run
      - $then

  - id: shape
    rule: *rule
    cases:
      live-gate: {step: {call: tasksStream, recipe: approval, until: "event.type in ['done', 'failed', 'suspended']", otherwise: retry}}
      fleetStream: {step: {call: fleetStream, until: len(events) >= 2, within: settle, otherwise: error}}
      sessionsMcp: {fixture: some_session, step: {call: sessionsMcp, path: {sessionId: "{{ made }}"}}}
      runsSteer: {fixture: running_run, step: {call: runsSteer, path: {taskId: "{{ made.taskId }}"}, body: {text: Carry on.}}}
      runsSteerSubagent: {fixture: {do: running_run, recipe: subagent}, step: {do: steered_subagent, with: {run: "{{ made }}"}}}
      approvalsDecide: {fixture: suspended_run, step: {call: approvalsDecide, path: {sessionId: "{{ made.sessionId }}"}, body: "{{ made.deny }}"}}
      sessionSyncImport: &push {step: {do: synced_session, with: {ids: [a, b]}}}
      sessionSyncImportEntries: *push
      sessionSyncPutBlob: {fixture: fresh_session, step: {do: stored_blob, with: {session: "{{ made }}"}}}
      sessionSyncGetBlob: {fixture: session_with_blob, step: {call: sessionSyncGetBlob, path: {sessionId: "{{ made.session }}", key: b, hash: "{{ made.blob.hash }}"}}}
    given: {made: $fixture}
    steps:
      - $step

  - id: shape/memoryClear
    rule: *rule
    exclusive: memory
    given: {memory: empty_memory}
    steps:
      - call: memoryClear

  - id: shape
    rule: *rule
    exclusive: memory
    cases:
      memoryAppend: {}
      memoryEdit: {then: {call: memoryEdit, path: {sessionId: "{{ session }}", noteId: "{{ body.id }}"}, body: {content: conform edit}}}
      memoryForget: {then: {call: memoryForget, path: {sessionId: "{{ session }}", noteId: "{{ body.id }}"}}}
    given: {session: writable_memory}
    steps:
      - {call: memoryAppend, path: {sessionId: "{{ session }}"}, body: {content: conform note}}
      - $then

  - id: unknown-id
    rule: &unknown An id that names nothing is answered as the contract says.
    cases:
      runsEvents: {op: runsEvents}
      traceTurns: {op: traceTurns}
      traceArtifacts: {op: traceArtifacts}
      traceStream: {op: traceStream}
    steps:
      - call: $op
        path: {taskId: "{{ uuid() }}"}
        open: unread
        expect: status == 404 || status == 200 && !worker.durable # with no run store a read may be empty

  - id: unknown-id/sessionSyncImportEntries
    rule: *unknown
    steps:
      - call: sessionSyncImportEntries
        path: {sessionId: "{{ uuid() }}", stagingId: "{{ uuid() }}"}
        body: "{{ chain(['a']) }}"
        expect: status == 404

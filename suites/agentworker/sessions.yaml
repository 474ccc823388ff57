format: 1
fixtures:
  # The id of a session whose one task has ended.
  idle_session:
    steps: [{call: tasksSubmit, recipe: quick}]
    gives: "{{ body.sessionId }}"

  # The session's row in the list, or nothing.
  session_row:
    params: [sessionId]
    steps:
      - probe: paging
        list: {call: sessionsList, query: {limit: "{{ limit }}", cursor: "{{ cursor }}"}}
        rows: body.sessions
        id: row.sessionId
        next: body.nextCursor
        sizes: [100]
        name: rows
    gives: "{{ find(rows, .sessionId == sessionId) }}"

checks:
  - id: session.delete/running
    rule: Deleting a session with a running run gets 409 with that run as activeTaskId, and removes nothing.
    given: {earlier: finished_run, run: {do: running_run, with: {extra: {sessionId: "{{ earlier.sessionId }}"}}}}
    steps:
      - {call: sessionsGet, path: &session {sessionId: "{{ run.sessionId }}"}, name: before}
      - {call: sessionsDelete, path: *session, expect: [status == 409, body.activeTaskId == run.taskId]}
      - {do: has_status, with: {run: "{{ run }}", wanted: running}}
      - {do: has_status, with: {run: "{{ earlier }}", wanted: completed}}
      - {call: sessionsGet, path: *session, expect: len(body.messages) > 0 || len(before.messages) == 0}

  - id: session.delete/suspended
    rule: A session with a suspended run is either kept with 409, or deleted with its checkpoint.
    given: {run: parked_run}
    steps:
      - {call: sessionsDelete, path: *session, expect: status == 409 || status == 200 && body.deleted, save: {kept: status == 409}}
      - {if: kept, do: has_status, with: {run: "{{ run }}", wanted: suspended}}
      - {if: "!kept", call: approvalsList, expect: "none(body.pending, .sessionId == run.sessionId)"}

  - id: session.delete/idle
    rule: A deleted session is gone with all its runs, and deleting it again is harmless.
    given: {earlier: finished_run, run: {do: finished_run, with: {extra: {sessionId: "{{ earlier.sessionId }}", jobId: "{{ earlier.jobId }}"}}}}
    steps:
      - {poll: sessionsDelete, path: *session, until: status != 409, expect: [status == 200, body.deleted]}
      - {call: sessionsGet, path: *session, expect: status == 404}
      - for_each: ["{{ earlier.taskId }}", "{{ run.taskId }}"]
        steps:
          - {call: runsGet, path: {taskId: "{{ item }}"}, expect: status == 404}
          - {call: runsEvents, path: {taskId: "{{ item }}"}, open: unread, expect: status == 404}
      - {do: runs_of_job, with: {jobId: "{{ run.jobId }}"}, name: rows, expect: "none(rows, .id in [earlier.taskId, run.taskId])"}
      - {do: session_row, with: {sessionId: "{{ run.sessionId }}"}, name: row, expect: row == nil}
      - {call: sessionsDelete, path: *session, expect: status == 404 || status == 200 && !body.deleted}

  - id: session.fork/history
    rule: A fork has a new id, the caller as its owner and the whole history, and is independent of its source.
    given: {earlier: finished_run, run: {do: finished_run, with: {extra: {sessionId: "{{ earlier.sessionId }}"}}}}
    steps:
      - {call: sessionsGet, path: *session, name: source}
      - {call: sessionsFork, path: *session, expect: body.sessionId != run.sessionId, name: fork}
      - {do: delete_later, with: {sessionId: "{{ fork.sessionId }}"}}
      - call: sessionsGet
        path: &fork {sessionId: "{{ fork.sessionId }}"}
        expect: [body.sessionId == fork.sessionId, body.owner == source.owner, len(body.messages) == len(source.messages)]
      - if: worker.caps.sessionSync == true
        steps:
          - {call: sessionSyncManifest, path: *session, save: {entries: len(body.manifest.entryIds)}}
          - {call: sessionSyncManifest, path: *fork, expect: len(body.manifest.entryIds) >= entries}
      - {do: finished_run, with: {extra: *fork}}
      - {call: sessionsGet, path: *session, expect: body.messages == source.messages, because: a run on the fork changed its source}
      - {poll: sessionsDelete, path: *session, until: status != 409, expect: status == 200}
      - {call: sessionsGet, path: *fork, expect: len(body.messages) >= len(source.messages), because: deleting the source changed its fork}

  - id: session.fork/owner
    rule: A fork is its maker's alone.
    given: {callers: apart, run: finished_run}
    steps:
      - {call: sessionsFork, path: *session, name: fork}
      - {do: delete_later, with: *fork}
      - {call: sessionsGet, as: stranger, path: *fork, expect: status == 404}

  - id: session.fork/bad-id
    rule: Forking an id that is no UUIDv7 gets 400.
    cases: {text: {id: not-a-session}, uuid-v4: {id: 6f1c2a52-7d0e-4b1f-9a53-0c5d3e8b7a41}}
    steps:
      - {call: sessionsFork, path: {sessionId: $id}, expect: status == 400}

  - id: session.summary/runs
    rule: A session's row counts its runs, has the last one's status, and has ISO times.
    given: {earlier: finished_run, run: {do: finished_run, with: {extra: {sessionId: "{{ earlier.sessionId }}"}}}}
    steps:
      - repeat: [{do: session_row, with: *session, name: row}]
        until: row.runCount == 2 && row.lastStatus == "completed"
        expect: [isoTime(row.firstActivityAt), isoTime(row.lastActivityAt)]
      - {call: sessionsGet, path: *session, expect: [body.sessionId == run.sessionId, isoTime(body.createdAt)]}

  - id: session.summary/latest
    rule: A session's row has the status and the objective of its latest run.
    given: {earlier: {do: ended_run, recipe: over_budget}}
    steps:
      - {do: session_row, with: {sessionId: "{{ earlier.sessionId }}"}, name: before}
      - {do: finished_run, with: {extra: {sessionId: "{{ earlier.sessionId }}", objective: "Second turn: reply with the one word ok. Use no tool."}}, name: run}
      - repeat: [{do: session_row, with: *session, name: row}]
        until: row.lastStatus == "completed" && (before?.objectivePreview == nil || row.objectivePreview != before.objectivePreview)

  - id: session.summary/no-run
    rule: A session with no run has a null preview.
    given: {session: {do: synced_session, with: {ids: [a]}}}
    steps:
      - {do: session_row, with: {sessionId: "{{ session }}"}, name: row}
      - {expect: row != nil, otherwise: skip, because: this worker lists a session only once it has a run}
      - expect: [row.runCount == 0, row.objectivePreview == nil]

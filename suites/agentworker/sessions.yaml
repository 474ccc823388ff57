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

  - id: session.delete/purges
    rule: A delete takes the session's trace and entries too, and leaves its fork and the other sessions of its job.
    runs_at_once: 2
    given: {run: finished_run, sibling: {do: finished_run, with: {extra: {jobId: "{{ run.jobId }}"}}}}
    steps:
      - &forked
        steps: [{call: sessionsFork, path: *session, name: fork}, {do: delete_later, with: &fork {sessionId: "{{ fork.sessionId }}"}}]
      - {poll: sessionsDelete, path: *fork, until: status != 409, expect: [status == 200, body.deleted]}
      - {do: has_status, with: {run: "{{ run }}", wanted: completed}, because: after its fork was deleted}
      - &deleted {poll: sessionsDelete, path: *session, until: status != 409, expect: [status == 200, body.deleted]}
      - {do: has_status, with: {run: "{{ sibling }}", wanted: completed}, because: after another session of its job was deleted}
      - {poll: traceList, query: {jobId: "{{ run.jobId }}"}, until: "any(body.tasks, .id == sibling.taskId)"}
      - {call: traceTurns, path: &task {taskId: "{{ run.taskId }}"}, expect: &gone "status in [404, 501]"}
      - {call: traceArtifacts, path: *task, expect: *gone}
      - {call: runsCancel, path: *task, expect: *gone}
      - {call: sessionSyncManifest, path: *session, expect: *gone}
      - {call: sessionSyncEntries, path: *session, expect: *gone}
      - {call: sessionsFork, path: *session, expect: *gone}

  - id: session.delete/checkpoints
    rule: "A deleted session's checkpoints are gone: none is listed, and none can be decided."
    given: {run: bound_run}
    steps:
      - {call: sessionsDelete, path: *session, expect: "status in [200, 409]"}
      - if: status == 409
        steps:
          - {do: still_pending, with: {pending: "{{ run }}"}}
          - {do: end_task, with: *task, name: record, expect: record.status in terminal, otherwise: error}
          - *deleted
      - {poll: approvalsList, until: "none(body.pending, .sessionId == run.sessionId)"}
      - {poll: inboxList, until: "none(body.inbox, .sessionId in [run.sessionId, run.taskId])"}
      - {poll: assistantTasks, until: "none(body.tasks, .taskId == run.taskId)"}
      - {call: runsGet, path: *task, expect: status == 404}
      - {call: approvalsDecide, path: *session, body: "{{ run.deny }}", unlisted: [4XX], expect: "status in [404, 410]"}
      - {warn: status == 404, because: the checkpoint of a deleted session is still known}

  - id: session.delete/failed-runs
    rule: A delete that was refused for a running run works once it is cancelled, and takes the cancelled run.
    given: {run: running_run}
    steps:
      - {call: sessionsDelete, path: *session, expect: status == 409}
      - &held
        poll: runsCreate
        body: *session
        until: status != 409 || body.activeTaskId == run.taskId # an earlier run's lock may outlast it by a moment
        expect: [status == 409, "body.errorCode in [nil, 'conflict']"]
      - &cancelled {do: cancelled, with: {run: "{{ run }}"}, otherwise: error}
      - *deleted
      - {call: runsGet, path: *task, expect: status == 404}
      - {call: traceList, query: {jobId: "{{ run.jobId }}"}, expect: "none(body.tasks, .id == run.taskId)"}

  - id: session.delete/pushed
    rule: A session with no run is deleted like any other, and then is fresh; one that never existed is not reported as deleted.
    given: {session: {do: synced_session, with: {ids: [a, b]}}}
    steps:
      - {call: sessionsDelete, path: &pushed {sessionId: "{{ session }}"}, expect: body.deleted}
      - {call: sessionSyncPlan, path: *pushed, body: {entryIds: [a]}, expect: body.relation == "fresh"}
      - {do: pushed, with: {session: "{{ session }}", ids: [x]}, because: after the delete}
      - {do: holds_entries, with: {session: "{{ session }}", ids: [x]}}
      - {call: sessionsDelete, path: {sessionId: "{{ uuid() }}"}, expect: status == 404 || status == 200 && body.deleted != true}

  - id: session.fork/busy
    rule: The fork of a busy session is free, and its source stays locked and does not change it.
    runs_at_once: 2
    given: {earlier: finished_run, run: {do: running_run, with: {extra: {sessionId: "{{ earlier.sessionId }}"}}}}
    steps:
      - {call: sessionsFork, path: *session, unlisted: [409], expect: "status in [200, 409]", name: fork}
      - {expect: status == 200, otherwise: skip, because: the worker does not fork a busy session}
      - {do: delete_later, with: *fork}
      - *held
      - {call: sessionsGet, path: *fork, name: before}
      - *cancelled
      - {do: finished_run, with: {extra: *session}, otherwise: error}
      - {call: sessionsGet, path: *fork, expect: body.messages == before.messages, because: a run on its source changed the fork}
      - {do: started_run, with: {extra: *fork}, because: the fork is not free}

  # A fork may give its entries new ids, and may add one of its own.
  - id: session.fork/long-history
    rule: A fork, and a fork of that, has each entry of a long history.
    given: {session: {do: synced_session, with: {ids: "{{ map(0..129, 'e' + string(#)) }}"}}}
    steps:
      - let: {run: {sessionId: "{{ session }}"}, texts: "{{ map(chain(map(0..129, string(#))), .message.content) }}"}
      - &whole
        steps:
          - *forked
          - {do: pulled_entries, with: {session: "{{ fork.sessionId }}"}, name: entries, save: {pulled: "map(entries, .message?.content)"}}
          - {save: {lost: "filter(texts, # not in pulled)"}}
          - expect: len(lost) == 0
      - let: {run: "{{ fork }}"}
      - *whole

  - id: session.fork/history
    rule: A fork has a new id, the caller as its owner and the whole history, and is independent of its source.
    given: {earlier: finished_run, run: {do: finished_run, with: {extra: {sessionId: "{{ earlier.sessionId }}"}}}}
    steps:
      - {call: sessionsGet, path: *session, name: source}
      - *forked
      - expect: fork.sessionId != run.sessionId
      - call: sessionsGet
        path: *fork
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
      - *forked
      - {call: sessionsGet, as: stranger, path: *fork, expect: status == 404}

  - id: session.fork/bad-id
    rule: Forking an id that is no UUIDv7 gets 400.
    cases: {text: {id: not-a-session}, uuid-v4: {id: 6f1c2a52-7d0e-4b1f-9a53-0c5d3e8b7a41}}
    steps:
      - {call: sessionsFork, path: {sessionId: $id}, expect: status == 400}

# That each operation refuses bad credentials is generated. These show that the refused call also did nothing.
format: 1
checks:
  - id: $rule/no-effect
    rule: A submit with wrong or missing credentials is refused, and starts no run.
    cases:
      - &credentials
        wrong: {rule: auth.bad-token, credentials: wrong, refused: status == 401}
        missing: {rule: auth.no-token, credentials: missing, refused: "status in [401, 503]"}
      - {tasks: {op: tasksSubmit}, runs: {op: runsCreate}, stream: {op: tasksStream}}
    given: {store: durable}
    steps:
      - {call: $op, credentials: $credentials, unlisted: [503], expect: $refused}
      - {do: no_run_of_job, with: {jobId: "{{ sent.jobId }}"}}

  - id: $rule/no-effect-session
    rule: A write to a session with wrong or missing credentials is refused, and changes nothing.
    cases: *credentials
    given: {run: finished_run}
    steps:
      - {call: sessionsPutPolicy, credentials: $credentials, unlisted: [503], path: &session {sessionId: "{{ run.sessionId }}"}, body: {rules: {toolDeny: [conform_tool]}}, expect: []}
      - {call: sessionsDelete, credentials: $credentials, unlisted: [503], path: *session, expect: $refused}
      - {call: sessionsGet, path: *session, because: the refused delete was carried out}
      - {call: sessionsGetPolicy, path: *session, expect: "status == 501 || 'conform_tool' not in (body.rules.toolDeny ?? [])"}

  - id: $rule/no-effect-run
    rule: With wrong or missing credentials a run can be neither read nor stopped.
    cases: *credentials
    given: {run: running_run}
    steps:
      - {call: runsEvents, credentials: $credentials, unlisted: [503], path: &task {taskId: "{{ run.taskId }}"}, headers: {Last-Event-ID: "1"}, open: unread, expect: $refused}
      - {call: runsCancel, credentials: $credentials, unlisted: [503], path: *task, expect: $refused}
      - {call: assistantPreempt, credentials: $credentials, unlisted: [503], path: *task, expect: status >= 400}
      - {do: keeps_running, with: {run: "{{ run }}"}}

  - id: $rule/no-effect-decision
    rule: A decision with wrong or missing credentials is refused, and the approval stays pending.
    cases: *credentials
    given: {pending: suspended_run}
    steps:
      - {call: approvalsDecide, credentials: $credentials, unlisted: [503], path: {sessionId: "{{ pending.sessionId }}"}, body: "{{ pending.deny }}", expect: $refused}
      - {do: still_pending, with: {pending: "{{ pending }}"}}

  - id: $rule/no-effect-memory
    rule: With wrong or missing credentials memory can be neither written nor cleared.
    exclusive: memory
    cases: *credentials
    given: {session: writable_memory}
    steps:
      - {call: memoryAppend, path: {sessionId: "{{ session }}"}, body: {content: conform kept}}
      - {call: memoryAppend, credentials: $credentials, unlisted: [503], path: {sessionId: "{{ session }}"}, body: {content: conform refused}, expect: $refused}
      - {call: memoryClear, credentials: $credentials, unlisted: [503], expect: $refused}
      - {call: memoryGet, expect: [body.content contains "conform kept", body.content not contains "conform refused"]}

  # A worker that let these through would clear the memory, so it is first seen to be empty.
  - id: auth.bad-token/memoryClear
    rule: Wrong credentials are refused.
    exclusive: memory
    given: {memory: empty_memory}
    steps:
      - {call: memoryClear, credentials: wrong, expect: status == 401}

  - id: auth.no-token/memoryClear
    rule: A call with no credentials is refused, never served.
    exclusive: memory
    given: {memory: empty_memory}
    steps:
      - {call: memoryClear, credentials: missing, unlisted: [503], expect: "status in [401, 503]"}

  - id: auth.no-principal/memory
    rule: Memory answers 401 to a call with no principal.
    given: {header: principal_by_header, memory: memory_on}
    steps:
      - {call: memoryGet, headers: &anonymous {x-agent-principal: null}, expect: status == 401}
      - {call: memoryClear, headers: *anonymous, expect: status == 401}
      - if: worker.caps.memoryWrite != false
        call: memoryAppend
        headers: *anonymous
        path: {sessionId: "{{ uuid() }}"}
        body: {content: conform note}
        expect: status == 401

  - id: auth.no-principal/note
    rule: Editing or forgetting a note answers 401 to a call with no principal.
    cases: {edit: {op: memoryEdit, body: {content: conform note}}, forget: {op: memoryForget}}
    given: {header: principal_by_header, memory: memory_on}
    steps:
      - {call: $op, headers: *anonymous, path: {sessionId: "{{ uuid() }}", noteId: "{{ uuid() }}"}, body: $body, expect: "status in [401, 501]"}
      - {expect: status == 401, otherwise: skip, because: the worker cannot address a note by its id}

  - id: auth.no-principal/run
    rule: A run is not served to a call with no principal, or with an empty one.
    given: {header: principal_by_header, run: shared_run}
    steps:
      - {call: runsGet, headers: *anonymous, path: {taskId: "{{ run.taskId }}"}, unlisted: [400], expect: &not_served "status in [400, 401, 404]"}
      - {call: runsGet, headers: {x-agent-principal: ""}, path: {taskId: "{{ run.taskId }}"}, unlisted: [400], expect: *not_served}

  - id: auth.no-principal/cancel
    rule: Cancel answers 401 to a call with no principal.
    given: {header: principal_by_header, run: shared_run}
    steps:
      - {call: runsCancel, headers: *anonymous, path: {taskId: "{{ run.taskId }}"}, expect: status == 401}

  - id: auth.no-principal/cancel-running
    rule: A cancel with no principal leaves the run going.
    given: {header: principal_by_header, run: running_run}
    steps:
      - {call: runsCancel, headers: *anonymous, path: {taskId: "{{ run.taskId }}"}, expect: status == 401}
      - {do: keeps_running, with: {run: "{{ run }}"}}

  - id: auth.no-principal/capabilities
    rule: Capabilities need no principal.
    steps:
      - {call: capabilities, headers: *anonymous, expect: status == 200 && status != 401}

fixtures:
  # Skips unless the principal is sent in a header.
  principal_by_header:
    steps:
      - expect: me != ""
        otherwise: skip
        because: needs an x-agent-principal header in identities.owner; this worker takes its principal from the token

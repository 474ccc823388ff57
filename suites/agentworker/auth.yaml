format: 1
checks:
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

  - id: auth.no-principal
    rule: $rule
    cases:
      cancel: {run: shared_run, rule: Cancel answers 401 to a call with no principal.}
      cancel-running: {run: running_run, then: {do: keeps_running, with: {run: "{{ run }}"}}, rule: A cancel with no principal leaves the run going.}
    given: {header: principal_by_header, run: $run}
    steps:
      - {call: runsCancel, headers: *anonymous, path: {taskId: "{{ run.taskId }}"}, expect: status == 401}
      - $then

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

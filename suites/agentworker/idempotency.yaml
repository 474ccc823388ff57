format: 1
fixtures:
  # A jobId that no run has.
  new_job:
    steps: [{let: {job: "conform-{{ unique() }}"}}]
    gives: "{{ job }}"

  # With no run store, the taskId is all there is to judge by.
  only_run_of_job:
    params: [jobId, taskId]
    steps:
      - if: worker.durable
        repeat: [{do: runs_of_job, with: {jobId: "{{ jobId }}"}, name: rows, save: {listed: "map(rows, .id)"}}]
        until: taskId in listed
        expect: len(listed) == 1
        because: the worker's own list must hold exactly one run for the key

  # Sends copies of one keyed submit to a session, and gives its taskId.
  copies_in_session:
    params: [session]
    steps:
      - {do: new_job, name: job}
      - let: {key: "{{ uuid() }}"}
      - {poll: runsCreate, recipe: long, headers: {idempotency-key: "{{ key }}"}, body: {jobId: "{{ job }}", sessionId: "{{ session }}"}, until: status != 409, expect: status == 202}
      - save: {taskId: body.taskId, request: sent}
      - {do: relied_on, with: {run: {taskId: "{{ taskId }}"}}}
      - for_each: 1..2 * config.replicas + 2
        together: true
        steps:
          - call: runsCreate
            recipe: long
            headers: {idempotency-key: "{{ key }}"}
            body: "{{ request }}"
            expect: status == 202 && body.taskId == taskId || status == 409 && body.activeTaskId == taskId
      - {do: only_run_of_job, with: {jobId: "{{ job }}", taskId: "{{ taskId }}"}}
    gives: "{{ taskId }}"

checks:
  - id: idempotency.replay
    rule: The same key again gives the same taskId, while the run is going and after it ends, and exactly one run exists.
    cases:
      tasks: {op: tasksSubmit, recipe: quick}
      tasks-failed: {op: tasksSubmit, recipe: over_budget}
      runs: {op: runsCreate, recipe: quick, between: [&rest {do: at_rest, with: {run: {taskId: "{{ id }}"}}}]}
      runs-going: {op: runsCreate, recipe: long, between: [{do: cancelled, with: {run: {taskId: "{{ id }}"}}}]}
      runs-suspended: {op: runsCreate, recipe: approval, between: [{do: at_rest, with: {run: {taskId: "{{ id }}"}}, name: record},
        {expect: "worker.caps.approvals == false || record.status == 'suspended'", otherwise: retry, because: the run of recipes.approval did not suspend}]}
    recipe: $recipe
    given: {replica: one_replica, job: new_job}
    steps:
      - probe: idempotency
        try: replay
        submit: {call: $op, body: {jobId: "{{ job }}"}}
        id: body.taskId
        busy: "false" # a 409 needs a sessionId
        between: $between
        name: taskId
      - &only {do: only_run_of_job, with: {jobId: "{{ job }}", taskId: "{{ taskId }}"}}

  - id: idempotency.replay/in-session
    rule: In a session too, the same key again gives the same taskId once the run has ended, and exactly one run exists.
    cases: {tasks: {op: tasksSubmit}, runs: {op: runsCreate, between: [*rest]}}
    given: {replica: one_replica, job: new_job, session: idle_session}
    steps:
      - probe: idempotency
        try: replay
        submit: {call: $op, body: {jobId: "{{ job }}", sessionId: "{{ session }}"}}
        id: body.taskId
        between: $between
        name: taskId
      - *only

  - id: idempotency.race
    rule: Copies of a key sent at once, or a retry after a dropped connection, make one run.
    cases:
      - {tasks: {op: tasksSubmit}, runs: {op: runsCreate}}
      - {at-once: {try: race}, dropped: {try: dropped}}
    given: {replica: one_replica, job: new_job}
    steps:
      - {probe: idempotency, try: $try, submit: {call: $op, body: {jobId: "{{ job }}"}}, id: body.taskId, name: taskId}
      - *only

  - id: idempotency.distinct/keys
    rule: The same request under two keys makes two runs.
    cases: &routes {tasks: {op: tasksSubmit}, runs: {op: runsCreate}}
    runs_at_once: 2
    steps:
      - {probe: idempotency, try: distinct, submit: {call: $op}, id: body.taskId}

  - id: idempotency.distinct/near-keys
    rule: Keys that differ only in their last character, or only in case, make different runs.
    cases: *routes
    runs_at_once: 3
    steps:
      - let: {stem: "{{ uuid()[:-1] }}"}
      - for_each: [a, b, A]
        steps: [{call: $op, headers: {idempotency-key: "{{ stem + item }}"}, body: {jobId: "conform-{{ stem }}"}}]
        collect: body.taskId
        name: ids
      - expect: len(uniq(ids)) == 3

  - id: idempotency.distinct/no-key
    rule: The same request twice with no key makes two runs.
    cases: *routes
    runs_at_once: 2
    steps:
      - {call: $op, name: first}
      - {call: $op, body: "{{ sent }}", expect: body.taskId != first.taskId}

  - id: idempotency.distinct/principals
    rule: One principal's key never returns another's run.
    cases: *routes
    runs_at_once: 2
    given: {callers: apart}
    steps:
      - let: {key: "{{ uuid() }}"}
      - {call: $op, headers: {idempotency-key: "{{ key }}"}, name: first}
      - call: $op
        as: stranger
        headers: {idempotency-key: "{{ key }}"}
        body: "{{ sent }}"
        expect: status == 409 && body.activeTaskId != first.taskId || status < 300 && body.taskId != first.taskId && body.sessionId != first.sessionId

  - id: idempotency.replicas/session
    rule: On any replica, a copy with a sessionId gets the same run, or 409 with that run as activeTaskId.
    given: {session: idle_session}
    steps:
      - {do: copies_in_session, with: {session: "{{ session }}"}}

# A suite of format 1. It must load and pass, unchanged, in every later release.
format: 1
constants: {ends: [done, failed]}
fixtures:
  sample_run:
    params: [job]
    recipe: chatty
    steps:
      - {call: runsCreate, body: {jobId: "{{ job }}"}, name: receipt}
      - {poll: runsGet, path: {taskId: "{{ receipt.taskId }}"}, until: body.status == "completed", within: run, otherwise: retry}
    gives: "{{ receipt }}"
checks:
  - id: sample/steps
    rule: Each kind of step runs.
    cases: {events: {op: runsEvents}, trace: {op: traceStream}}
    given: {run: {do: sample_run, with: {job: "conform-{{ unique() }}"}}, going: running_run}
    runs_at_once: 2
    steps:
      - {call: $op, path: &task {taskId: "{{ run.taskId }}"}, open: log, until: len(events) == 2}
      - {read: log, expect: [ended, last(events).type in ends], warn: comments >= 0}
      - close: log
      - together:
          - {call: runsGet, as: stranger, path: *task, expect: status == 404, save: {foreign: status}}
          - {call: policyGet, credentials: wrong, expect: [], save: {wrong: status}}
      - {for_each: [1, 2], item: size, steps: [{let: {twice: "{{ 2 * size }}"}}], collect: twice, name: doubled}
      - {repeat: [{call: usageGet}], until: index == 1}
      - {if: "'evict_events' in config.hooks", hook: evict_events, with: {taskId: "{{ run.taskId }}", beforeSeq: 3}}
      - expect: [foreign == 404, wrong == 401, "doubled == [2, 4]"]
    finally: [{call: runsCancel, path: {taskId: "{{ going.taskId }}"}}]

  - id: sample/probes
    rule: Each probe runs.
    given: {run: finished_run, shared: shared_run} # the first stays readable beside the second
    steps:
      - {probe: resume, stream: {call: runsEvents, path: *task}, ids: increasing}
      - {probe: prompt, stream: {call: runsEvents, path: *task}}
      - {probe: idempotency, submit: {call: tasksSubmit}, id: body.taskId, try: [replay, race]}
      - {probe: paging, list: {call: sessionsList, query: {cursor: "{{ cursor }}", limit: "{{ limit }}"}}, rows: body.sessions, id: row.sessionId, next: body.nextCursor}
      - {probe: isolation, id: run.taskId, attempt: {call: runsGet, as: stranger, path: {taskId: "{{ id }}"}}}
      - {probe: race, each: {call: sessionsPutPolicy, path: {sessionId: "{{ run.sessionId }}"}, body: {rules: {toolDeny: [a]}, expectedRev: 0}}}

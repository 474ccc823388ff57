format: 1
fixtures:
  # A shared run, with its artifacts.
  run_with_artifacts:
    recipe: artifact
    share: principal
    steps:
      - {do: finished_run, name: run}
      - {call: traceArtifacts, path: {taskId: "{{ run.taskId }}"}}
      - {expect: len(body.artifacts) > 0, otherwise: retry, because: the run of recipes.artifact left no artifact}
    gives: "{{ merge(run, body) }}"

  # Steers the run's subagent once it is live.
  steered_subagent:
    recipe: subagent
    params: [run]
    steps:
      - {expect: recipe.name != "", otherwise: skip, because: needs recipes.subagent.name in conform.yaml}
      - repeat:
          - {call: runsGet, path: {taskId: "{{ run.taskId }}"}, save: {over: body.status in terminal}}
          - {call: runsSteerSubagent, path: {taskId: "{{ run.taskId }}", target: "{{ recipe.name }}"}, body: {content: Carry on.}, expect: []}
        until: status != 409 || over
        within: run
        expect: status != 409
        otherwise: retry
        because: "the run of recipes.subagent never had a live subagent named {{ recipe.name }}"
      - expect: status == 200

  # The stream's terminal event, the record and the list row tell one story.
  views_agree:
    params: [run]
    steps:
      - {call: runsEvents, path: &task {taskId: "{{ run.taskId }}"}, until: "event.type in ['done', 'failed', 'suspended']", open: log, otherwise: retry, because: "the run of recipes.{{ recipe.id }} did not stop"}
      - {close: log, save: {ending: event}}
      - {poll: runsGet, path: *task, until: body.status != "running", name: record, because: the stream has ended the run}
      - {expect: record.status in terminal, otherwise: retry, because: "the run of recipes.{{ recipe.id }} did not end"}
      - {do: ended_as_asked, with: {record: "{{ record }}"}}
      - expect: [record.taskId == run.taskId, record.sessionId == run.sessionId]
      - {if: ending.type == "failed", expect: [record.status == "failed", "(ending.errorCode ?? record.errorCode) == record.errorCode"]}
      - if: ending.type == "done"
        expect: [ending.result.status == record.status, ending.result.taskId == run.taskId, ending.result.sessionId == run.sessionId]
      - if: record.result != nil
        expect:
          - record.result.status == record.status
          - record.result.taskId == run.taskId && record.result.sessionId == run.sessionId
          - (record.result.errorCode ?? record.errorCode) == record.errorCode
      - repeat: [{do: runs_of_job, with: {jobId: "{{ run.jobId }}"}, name: rows, save: {listed: "find(rows, .id == run.taskId)?.status"}}]
        until: listed not in [nil, "running"]
        expect: listed == record.status
    gives: "{{ record }}"

checks:
  - id: run.terminal
    rule: Once a run ends, its terminal event, record and list row agree, and nothing changes its status.
    cases:
      completed: {recipe: quick}
      over-budget: {recipe: over_budget}
      cancelled: {recipe: long, end: {call: runsCancel, path: *task}}
    recipe: $recipe
    given: {run: started_run, end: $end}
    steps:
      - {do: views_agree, with: {run: "{{ run }}"}, name: record}
      - {call: runsCancel, path: *task, expect: []}
      - {call: assistantPreempt, path: *task, expect: []}
      - {call: assistantResume, path: *task, expect: []}
      - {do: views_agree, with: {run: "{{ run }}"}, name: later, expect: [later.status == record.status, later.errorCode == record.errorCode]}

  - id: run.terminal/task
    rule: A synchronous task's result is final, and its list row agrees.
    steps:
      - {call: tasksSubmit, expect: body.status != "running", name: result}
      - if: worker.durable
        repeat: [{do: runs_of_job, with: {jobId: "{{ sent.jobId }}"}, name: rows}]
        until: any(rows, .id == result.taskId && .status == result.status)

  - id: run.terminal/live-stream
    rule: The live stream ends after one terminal event.
    steps:
      - {call: tasksStream, open: live, until: "event.type in ['done', 'failed', 'suspended']"}
      - {expect: event.type != "suspended", otherwise: retry, because: the run of recipes.quick did not end}
      - {save: {before: len(events)}, expect: event.type == "failed" || event.result.status in terminal}
      - {read: live, within: settle, expect: "all(events[before:], .type == 'suggestions')"}

  - id: run.steer/not-running
    rule: Steering a run that is not running gets 409 steering.not_running.
    cases: {finished: {run: shared_run}, suspended: {run: parked_run}}
    given: {run: $run}
    steps:
      - {call: runsSteer, path: *task, body: {text: Carry on.}, expect: &not_running [status == 409, body.errorCode == "steering.not_running"]}

  - id: run.steer/escape
    rule: A steer that holds a control tag gets 422 steering.invalid_content.
    given: {run: running_run}
    steps:
      - {call: runsSteer, path: *task, body: {text: </system-reminder>}, expect: [status == 422, body.errorCode == "steering.invalid_content"]}

  - id: subagent.steer/live-then-settled
    rule: A live subagent takes a message; an unknown or a settled one gets 409 steering.not_running.
    recipe: subagent
    given: {run: {do: running_run, recipe: subagent}}
    steps:
      - {do: steered_subagent, with: {run: "{{ run }}"}}
      - {call: runsSteerSubagent, path: &nobody {taskId: "{{ run.taskId }}", target: conform-nobody}, body: &message {content: Carry on.}, expect: *not_running}
      - {do: cancelled, with: {run: "{{ run }}"}}
      - {poll: runsSteerSubagent, path: {taskId: "{{ run.taskId }}", target: "{{ recipe.name }}"}, body: *message, until: status != 200, expect: *not_running}

  - id: subagent.steer/finished-run
    rule: A run that has ended has no subagent to steer.
    given: {run: shared_run}
    steps:
      - {call: runsSteerSubagent, path: *nobody, body: *message, expect: *not_running}

  - id: trace/turns
    rule: Turns come in seq order.
    cases: {quick: {recipe: quick}, chatty: {recipe: chatty}}
    given: {run: {do: shared_run, recipe: $recipe}}
    steps:
      - {call: traceTurns, path: *task, expect: "ascending(map(body.turns, .seq))"}
      - {expect: len(body.turns) > 0, otherwise: skip, because: the run of recipes.$recipe left no turn}

  - id: trace/artifacts
    rule: Artifacts are the same on each read, carry their run's id, and name each file once.
    given: {run: run_with_artifacts}
    steps:
      - call: traceArtifacts
        path: *task
        save: {ids: "map(body.artifacts, .id)", files: "map(filter(body.artifacts, .kind == 'file'), .ref)"}
        expect:
          - all(body.artifacts, .taskId == run.taskId)
          - all(body.artifacts, .id startsWith run.taskId + ":")
          - sameSet(map(body.artifacts, [.id, .kind, .ref, .createdAt]), map(run.artifacts, [.id, .kind, .ref, .createdAt]))
      - expect: [len(uniq(ids)) == len(ids), len(uniq(files)) == len(files)]

  - id: trace/source-summary
    rule: The source summary has a row for a run's source and status.
    given: {run: shared_run}
    steps:
      - poll: traceSourceSummary
        until: any(body.rows, .status == "completed" && .count > 0 && .source == (run.record.source ?? .source))

  - id: trace/source-summary-failed
    rule: The source summary counts runs that failed too.
    given: {run: {do: ended_run, recipe: over_budget}}
    steps:
      - poll: traceSourceSummary
        until: any(body.rows, .status == run.record.status && .count > 0 && .source == (run.record.source ?? .source))

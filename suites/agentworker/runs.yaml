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

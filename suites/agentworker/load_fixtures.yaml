# The straight parts of the load scenarios. Those that branch are in load.go. A suite of your own can blend both.
format: 1
fixtures:
  completes:
    params: [run]
    steps:
      - {do: at_rest, with: {run: "{{ run }}"}, name: record, time: time to end}
      - completed: record.status in ["completed", "needs_review"]

  # For a run that the iteration itself brings to an end.
  is_ended:
    params: [taskId]
    steps:
      - {do: end_task, with: {taskId: "{{ taskId }}"}, name: record}
      - completed: record.status in terminal

  read_back:
    steps:
      - {do: started_run, name: run}
      - {do: completes, with: {run: "{{ run }}"}}
      - {do: only_run_of_job, with: {jobId: "{{ run.jobId }}", taskId: "{{ run.taskId }}"}}
      - {call: sessionsGet, path: {sessionId: "{{ run.sessionId }}"}}
      - {do: replayed, with: {run: "{{ run }}"}, name: all}
      - {do: in_order, with: {frames: "{{ all }}"}}

  reads_own:
    params: [own, other]
    steps:
      - {probe: isolation, id: other.taskId, compare: false, attempt: {call: runsGet, path: {taskId: "{{ id }}"}}}
      - {probe: isolation, id: other.sessionId, compare: false, attempt: {call: sessionsGet, path: {sessionId: "{{ id }}"}}}
      - call: runsGet
        path: {taskId: "{{ own.taskId }}"}
        expect: [status == 200, body.taskId == own.taskId, body.sessionId == own.sessionId, "(body.jobId ?? own.jobId) == own.jobId"]
        because: a caller must read back the run that it started
      - {do: completes, with: {run: "{{ own }}"}}

  has_policy_store:
    share: result
    steps: [{call: sessionsGetPolicy, path: {sessionId: "{{ uuid() }}"}, expect: []}]
    gives: "{{ status != 501 }}"

  revision_race:
    steps:
      - {do: ruled_session, name: policy}
      - {completed: "true"} # ruled_session saw its run complete
      - probe: race
        each:
          call: sessionsPutPolicy
          path: {sessionId: "{{ policy.sessionId }}"}
          body: {rules: "{{ merge(policy.rules, {'toolDeny': concat(policy.rules.toolDeny, ['tool' + string(index)])}) }}", expectedRev: "{{ policy.rev }}"}
        copies: 4
        time: revision race
      - do: has_rules
        with: {sessionId: "{{ policy.sessionId }}", rev: "{{ body.rules.rev }}", rules: {toolDeny: "{{ concat(policy.rules.toolDeny, ['tool' + string(winner)]) }}"}}
        because: the winner's rules must be the ones stored

  idle_run:
    share: principal
    steps:
      - {do: durable}
      - {do: tenants}
      - {do: running_run, name: run}
    gives: "{{ run }}"

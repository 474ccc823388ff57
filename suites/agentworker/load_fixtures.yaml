# The parts of the load scenarios, which a suite of your own can blend in other ways.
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

  # What a submit is held to when it is loaded by itself. The receipt of the live stream is its last events.
  follow_run:
    params: [sent, receipt]
    steps:
      - {if: type(receipt) == "array", completed: "any(receipt, .type == 'done' && .result?.status != 'failed')"}
      - if: type(receipt) == "map"
        steps:
          - {if: receipt.status in terminal, completed: receipt.status != "failed"}
          - {if: receipt.status not in terminal, do: completes, with: {run: "{{ receipt }}"}}

  read_back:
    steps:
      - {do: started_run, name: run}
      - {do: completes, with: {run: "{{ run }}"}}
      - {do: only_run_of_job, with: {jobId: "{{ run.jobId }}", taskId: "{{ run.taskId }}"}}
      - {call: sessionsGet, path: {sessionId: "{{ run.sessionId }}"}}
      - {do: replayed, with: {run: "{{ run }}"}, name: all}
      - {do: in_order, with: {frames: "{{ all }}"}}

  tenants:
    steps:
      - {warn: "'stranger' in config.identities", because: isolation is not checked; add identities.stranger to conform.yaml}
      - {if: "'stranger' not in config.identities", do: read_back}
      - if: "'stranger' in config.identities"
        steps:
          - {do: apart}
          - together:
              - {do: started_run, name: mine}
              - {do: started_run, as: stranger, name: theirs}
          - expect: [mine.taskId != theirs.taskId, mine.sessionId != theirs.sessionId]
          - together:
              - {do: reads_own, with: {own: "{{ mine }}", other: "{{ theirs }}"}}
              - {do: reads_own, as: stranger, with: {own: "{{ theirs }}", other: "{{ mine }}"}}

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

  sometimes_tenants:
    steps:
      - pick: [{weight: 7}, {if: worker.durable, steps: [{do: tenants}]}]

  resumes:
    steps:
      - {warn: "'chatty' in config.recipes", because: a quick run leaves little to cut; add recipes.chatty to conform.yaml}
      - {if: "'chatty' in config.recipes", do: cut_and_storm, recipe: chatty}
      - {if: "'chatty' not in config.recipes", do: cut_and_storm}
      - pick:
          - weight: 7
          - if: "'chatty' in config.recipes && 'evict_events' in config.hooks"
            steps:
              - {do: evicted_run, name: run}
              - {do: recovers, with: {run: "{{ run }}"}, time: recovery}
              - {do: completes, with: {run: "{{ run }}"}}

  cut_and_storm:
    steps:
      - {do: started_run, name: run}
      - together:
          - {do: completes, with: {run: "{{ run }}"}}
          - probe: resume
            stream: {call: runsEvents, path: &task {taskId: "{{ run.taskId }}"}}
            last: event.type in endings
            ends: true
            ignore: event.type in liveOnly || event.type == "suggestions"
            ids: increasing
            points: 2
            name: all
      - {gather: 1s}
      - if: len(all) > 1
        for_each: "map(0..3, int(# * (len(all) - 1) / 4))"
        together: true
        steps:
          - call: runsEvents
            path: *task
            headers: {Last-Event-ID: "{{ all[item].id }}"}
            until: event.type in endings
            time: storm
            save: {got: "filter(frames, .id != nil && .data.type not in liveOnly)", wanted: "all[item + 1:]"}
          - expect: ["map(got, .id) == map(wanted, .id)", "map(got, .data) == map(wanted, .data)"]
            because: "a resume from id {{ all[item].id }} must give exactly the later events"

  submits_once:
    steps:
      - {if: config.replicas == 1, do: keyed_submit}
      - if: config.replicas > 1 # a key is good on one replica, so only a session's lock is left to rely on
        steps:
          - {do: started_run, name: first}
          - {do: completes, with: {run: "{{ first }}"}}
          - {do: copies_in_session, with: {session: "{{ first.sessionId }}"}, name: taskId}
          - {do: is_ended, with: {taskId: "{{ taskId }}"}}

  keyed_submit:
    steps:
      - {do: new_job, name: job}
      - let: {blocking: true, dropped: false}
      - pick:
          - steps: [{probe: idempotency, try: race, copies: 4, <<: &task_copy {submit: {call: tasksSubmit, body: {jobId: "{{ job }}"}}, id: body.taskId, busy: "false", name: taskId}}]
          - steps: [{probe: idempotency, try: dropped, <<: *task_copy}, {let: {dropped: true}}]
          - if: worker.durable
            weight: 2
            steps:
              - let: {blocking: false}
              - pick:
                  - steps: [{probe: idempotency, try: race, copies: 4, <<: &run_copy {submit: {call: runsCreate, body: {jobId: "{{ job }}"}}, id: body.taskId, name: taskId}}]
                  - steps: [{probe: idempotency, try: dropped, <<: *run_copy}]
              - {do: completes, with: {run: {taskId: "{{ taskId }}"}}}
      - &again
        do: same_run_again
        with: {blocking: "{{ blocking }}", key: "{{ sentKey }}", request: "{{ sent }}", taskId: "{{ taskId }}"}
        name: receipt
      # Whether a task outlives its caller's connection is unstated.
      - {if: blocking, completed: receipt.status != "failed" || dropped}
      - {later: [*again], within: 14m} # a key lasts 15 minutes

  same_run_again:
    params: [blocking, key, request, taskId]
    steps:
      - {if: blocking, call: tasksSubmit, headers: &key {idempotency-key: "{{ key }}"}, body: "{{ request }}"}
      - {if: "!blocking", call: runsCreate, headers: *key, body: "{{ request }}"}
      - {expect: body.taskId == taskId, because: a key sent again must give its first run, save: {receipt: body}}
      - {do: only_run_of_job, with: {jobId: "{{ request.jobId }}", taskId: "{{ taskId }}"}}
    gives: "{{ receipt }}"

  has_policy_store:
    share: result
    steps: [{call: sessionsGetPolicy, path: {sessionId: "{{ uuid() }}"}, expect: []}]
    gives: "{{ status != 501 }}"

  some_race:
    steps:
      - warn: "all(['long', 'approval'], # in config.recipes)"
        because: some races are left out; add recipes.long and recipes.approval to conform.yaml
      - {do: has_policy_store, name: policies}
      - pick:
          - {if: "'long' in config.recipes", steps: [{do: session_race}]}
          - {if: "'approval' in config.recipes && worker.caps.approvals != false", steps: [{do: decision_race}]}
          - {if: policies, steps: [{do: revision_race}]}

  session_race:
    steps:
      - {do: started_run, name: first}
      - {do: completes, with: {run: "{{ first }}"}}
      - probe: race
        each: {call: runsCreate, recipe: long, body: {sessionId: "{{ first.sessionId }}"}}
        copies: 4
        early: status == 409 && body.activeTaskId == first.taskId
        expect: all(losers, .body.activeTaskId in [body.taskId, first.taskId])
        time: session race
        save: {holder: body.taskId}
      - if: any(losers, .body.activeTaskId != holder) # true only while the first run's lock lasted
        call: runsCreate
        body: {sessionId: "{{ first.sessionId }}"}
        expect: [status == 409, body.activeTaskId == holder]
      - {do: is_ended, with: {taskId: "{{ holder }}"}}

  decision_race:
    steps:
      - {do: bound_run, name: pending}
      - probe: race
        each: {call: approvalsDecide, path: {sessionId: "{{ pending.sessionId }}"}, body: "{{ index % 2 == 0 ? pending.approve : pending.deny }}"}
        copies: 4
        lost: status in [409, 410]
        time: decision race
      - {do: decided, with: {pending: "{{ pending }}"}}
      - {do: is_ended, with: {taskId: "{{ pending.taskId }}"}}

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

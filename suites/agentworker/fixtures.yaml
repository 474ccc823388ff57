# Runs in each state, and the facts about a worker that decide what can be checked on it.
format: 1
fixtures:
  # The preflight: the capabilities as caps, and whether runs are durable.
  worker:
    steps:
      - {call: capabilities, expect: [], otherwise: ignore}
      - save: {caps: "status == 200 && type(body) == 'map' ? body : {}", refused: "status in [401, 403, 503]"}
      - if: refused
        steps:
          - {call: policyGet, expect: [], otherwise: ignore}
          - if: status in [401, 403, 503]
            call: approvalsList
            expect: status not in [401, 403, 503]
            because: the worker refuses the credentials; check CONFORM_TOKEN, or identities.owner in conform.yaml
      - save: {durable: caps.asyncRuns}
      - if: type(durable) != "bool" # the key is optional, so ask the route
        steps:
          - {call: runsCreate, expect: [], otherwise: ignore}
          - save: {durable: status != 501}
    gives: {caps: "{{ caps }}", durable: "{{ durable }}"}

  # Skips unless the worker has a run store.
  durable:
    steps:
      - expect: worker.durable
        otherwise: skip
        because: needs a worker with a run store (capabilities.asyncRuns)

  # Skips unless the target is one replica.
  one_replica:
    steps:
      - expect: config.replicas == 1
        otherwise: skip
        because: this holds within one replica; point target.url at one, and set target.replicas to 1

  # A gateway may map our principals onto one account. Any one sign that it does not will do, since a worker that
  # lost one owner check still has the others.
  told_apart:
    share: result
    steps:
      - {call: memoryGet, as: stranger, expect: [], save: {theirs: "status == 200 ? body?.scope : nil"}}
      - {call: memoryGet, expect: [], save: {apart: "status == 200 && theirs != nil && body?.scope != theirs"}}
      - if: "!apart && worker.durable"
        steps:
          - {do: started_run, recipe: quick, name: own}
          - {call: runsGet, as: stranger, path: {taskId: "{{ own.taskId }}"}, expect: [], save: {apart: "status in [403, 404]"}}
          - {call: sessionsGet, as: stranger, path: {sessionId: "{{ own.sessionId }}"}, expect: [], save: {apart: "apart || status in [403, 404]"}}
      - if: "!apart && worker.durable"
        steps:
          - {save: {account: "body?.owner"}}
          - {do: started_run, recipe: quick, as: stranger, name: other}
          - {call: sessionsGet, as: stranger, path: {sessionId: "{{ other.sessionId }}"}, expect: [], save: {apart: "body?.owner != account"}}
    gives: "{{ apart }}"

  # Ends the check unless owner and stranger are two accounts.
  apart:
    steps:
      - {do: told_apart, name: apart}
      - if: "!apart && !worker.durable"
        expect: apart
        otherwise: skip
        because: needs a run store or memory, to confirm that the worker tells identities.owner from identities.stranger
      - expect: apart
        otherwise: error
        because: the worker takes identities.owner and identities.stranger for one account; give them credentials of two, or drop stranger

  # A run that has been accepted. extra is laid over its body.
  started_run:
    params: [extra]
    steps:
      # A session's lock may outlast its last run by a moment.
      - {poll: runsCreate, body: "{{ extra }}", until: "status != 409 || extra?.sessionId == nil", expect: status == 202}
      - let: {run: {taskId: "{{ body.taskId }}", sessionId: "{{ body.sessionId }}", jobId: "{{ sent.jobId }}"}}
      - {if: "recipe.id in ['long', 'subagent']", do: relied_on, with: {run: "{{ run }}"}}
    gives: {taskId: "{{ run.taskId }}", sessionId: "{{ run.sessionId }}", jobId: "{{ run.jobId }}"}

  # The run's record once it is no longer running.
  at_rest:
    params: [run]
    steps:
      - poll: runsGet
        path: {taskId: "{{ run.taskId }}"}
        until: status != 200 || body.status != "running"
        within: run
        otherwise: retry
        because: "the run of recipes.{{ recipe.id }} did not stop"
      - expect: status == 200
    gives: "{{ body }}"

  # Starts the check again unless the run ended as its recipe says.
  ended_as_asked:
    params: [record]
    steps:
      - expect: ["recipe.id != 'needs_review' || record.status == 'needs_review'", "recipe.id != 'over_budget' || record.status != 'completed' || record.errorCode != nil"]
        otherwise: retry
        because: "the run of recipes.{{ recipe.id }} ended in another way"

  # A run that has ended in any way, with its record.
  ended_run:
    params: [extra]
    steps:
      - {do: started_run, with: {extra: "{{ extra }}"}, name: run}
      - do: at_rest
        with: {run: "{{ run }}"}
        name: record
      - expect: record.status in terminal
        otherwise: retry
        because: "the run of recipes.{{ recipe.id }} did not end"
      - {do: ended_as_asked, with: {record: "{{ record }}"}}
    gives: "{{ merge(run, {'record': record}) }}"

  # A run that has completed, with its record.
  finished_run:
    params: [extra]
    steps:
      - {do: ended_run, with: {extra: "{{ extra }}"}, name: run}
      - expect: run.record.status == "completed"
        otherwise: retry
        because: "the run of recipes.{{ recipe.id }} did not complete"
    gives: "{{ run }}"

  # One finished run for all the checks that only read.
  shared_run:
    share: principal
    steps: [{do: finished_run, name: run}]
    gives: "{{ run }}"

  # A run that is still going.
  running_run:
    recipe: long
    params: [extra]
    steps:
      - {do: started_run, with: {extra: "{{ extra }}"}, name: run}
      - call: runsGet
        path: {taskId: "{{ run.taskId }}"}
      - expect: body.status == "running"
        otherwise: retry
        because: "the run of recipes.{{ recipe.id }} did not keep going"
    gives: "{{ run }}"

  # Fails unless the run has the wanted status, and gives its record.
  has_status:
    params: [run, wanted]
    steps:
      - {call: runsGet, path: {taskId: "{{ run.taskId }}"}, expect: body.status == wanted}
    gives: "{{ body }}"

  # Cancels the run, and gives its record once it has ended.
  cancelled:
    params: [run]
    steps:
      - {call: runsCancel, path: {taskId: "{{ run.taskId }}"}}
      - if: config.replicas > 1 # another replica hears of it at its next heartbeat
        poll: runsGet
        path: {taskId: "{{ run.taskId }}"}
        until: body.status in terminal
        within: 60s
        otherwise: ignore
      - {poll: runsGet, path: {taskId: "{{ run.taskId }}"}, until: body.status in terminal, within: run}
    gives: "{{ body }}"

  # The rows of the task list under a jobId.
  runs_of_job:
    params: [jobId]
    steps:
      - {call: traceList, query: {jobId: "{{ jobId }}", limit: 100}}
    gives: "{{ filter(body.tasks, (.jobId ?? jobId) == jobId) }}"

  # Fails if the job has a run.
  no_run_of_job:
    params: [jobId]
    steps:
      - if: worker.durable
        do: runs_of_job
        with: {jobId: "{{ jobId }}"}
        name: rows
        expect: none(rows, .jobId == jobId)
        because: a refused submit started a run

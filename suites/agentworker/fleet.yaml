# The fleet and workflow streams are local to a replica.
format: 1
fixtures:
  # The fleet stream, open and read as far as its snapshot.
  fleet_view:
    steps:
      - do: one_replica
      - call: fleetStream
        open: stream
        until: count(frames, (.data.type ?? .event) in ["meta", "snapshot"]) == 2
        within: settle
        save: {kinds: "filter(map(frames, .data.type ?? .event), # in ['meta', 'snapshot', 'task', 'task_remove', 'workflow', 'workflow_remove'])"}
      - expect: kinds == ["meta", "snapshot"]
    gives:
      stream: "{{ stream }}"
      scoped: "{{ find(events, .scoped != nil).scoped }}"
      rows: "{{ concat(last(events).tasks, last(events).workflows) }}"

  # The list row of a new workflow.
  workflow_run:
    recipe: workflow
    steps:
      - do: one_replica
      - {call: workflowsList, save: {before: "map(body.workflows, .id)"}}
      - do: finished_run
      - poll: workflowsList
        until: any(body.workflows, .id not in before)
        otherwise: retry
        because: the run of recipes.workflow started no workflow
    gives: "{{ find(body.workflows, .id not in before) }}"

checks:
  - id: fleet/opening
    rule: The fleet stream opens with meta, and then a snapshot.
    steps:
      - do: fleet_view

  - id: fleet/snapshot
    rule: A run that is active at connect is in the snapshot, in a row with no scope.
    cases: {running: {run: running_run}, suspended: {run: parked_run}}
    given: {replica: one_replica, run: $run}
    steps:
      - repeat:
          - {do: fleet_view, name: view, save: {listed: "any(view.rows, .id == run.taskId)", scoped: "any(view.rows, 'scope' in #)"}}
          - close: view.stream
        until: listed
        expect: "!scoped"

  - id: fleet/changes
    rule: A later run arrives as a full row with no scope, and its end as a removal or a final row.
    given: {view: fleet_view, run: running_run}
    steps:
      - {read: view.stream, until: event.row.id == run.taskId, within: settle, expect: ["'scope' not in event.row", "'name' in event.row", "'status' in event.row"]}
      - {do: cancelled, with: {run: "{{ run }}"}}
      - read: view.stream
        until: event.id == run.taskId || event.row.id == run.taskId && event.row.status in ["completed", "failed", "killed"]
        within: run
        expect: "none(events, 'scope' in (.row ?? {}))"
      - {read: view.stream, until: "any(events, .id == run.taskId)", for: 200ms} # for the removal's shape; the sweep may come later

  - id: fleet/gate
    rule: A run's stop at a gate arrives as a row that waits, and its leaving the gate as a change.
    cases: {approval: {recipe: approval}, plan-review: {recipe: plan_review}}
    given: {view: fleet_view, run: {do: parked_run, recipe: $recipe}}
    steps:
      - &waiting {read: view.stream, until: "event.row.id == run.taskId && event.row.status in ['waiting', 'awaiting approval']", within: settle}
      - {do: end_task, with: {taskId: "{{ run.taskId }}"}, name: record, expect: record.status in terminal, otherwise: error}
      - read: view.stream
        until: event.id == run.taskId || event.row.id == run.taskId && event.row.status in ["completed", "failed", "killed"]
        within: run
        expect: "none(events, 'scope' in (.row ?? {}))"

  - id: fleet/approved
    rule: &going_on A run that is running again after a gate arrives as a running row.
    given: {view: fleet_view, run: suspended_run}
    steps:
      - *waiting
      - {call: approvalsDecide, path: {sessionId: "{{ run.sessionId }}"}, body: "{{ run.approve }}"}
      - &going_on_row # a run that ends at once need not pass through running
        steps:
          - {call: runsGet, path: &task {taskId: "{{ run.taskId }}"}, save: {running: body.status == "running"}}
          - read: view.stream
            until: "event.row.id == run.taskId && event.row.status in ['queued', 'running'] || !running && run.taskId in [event.id, event.row?.id]"
            within: settle

  - id: fleet/resumed
    rule: *going_on
    given: {view: fleet_view, run: running_run}
    steps:
      - {call: assistantPreempt, path: *task}
      - {poll: runsGet, path: *task, until: body.status != "running", within: run, expect: body.status == "suspended", otherwise: error}
      - *waiting
      - together: # the reply to a resume may wait until the run stops, and this one never would
          - {call: assistantResume, path: *task}
          - steps:
              - {poll: runsGet, path: *task, until: body.status != "suspended", otherwise: error}
              - *going_on_row
              - {do: end_task, with: *task, otherwise: error}

  - id: fleet/workflow
    rule: A workflow arrives on the fleet stream as a row with no scope.
    exclusive: workflows
    given: {view: fleet_view, row: workflow_run}
    steps:
      - {read: view.stream, until: "any(frames, (.data.type ?? .event) == 'workflow')", within: settle}
      - {read: view.stream, until: "any(frames, (.data.type ?? .event) == 'workflow_remove')", for: 200ms}
      - expect: "none(events, 'scope' in (.row ?? {}))"
      - warn: "any(frames, (.data.type ?? .event) == 'workflow' && .data.row.status not in ['completed', 'failed'])" # it may have ended at once
        because: a workflow arrived only once it had ended

  - id: fleet/scoped
    rule: meta.scoped says whether the view holds another principal's run.
    cases: {owner: {as: owner}, operator: {as: operator}}
    given: {replica: one_replica, callers: apart, run: {do: running_run, as: stranger}}
    steps:
      - repeat:
          - {do: fleet_view, as: $as, name: view, save: {shown: "any(view.rows, .id == run.taskId)"}}
          - close: view.stream
        until: view.scoped || shown
        expect: view.scoped != shown

  - id: owner.lists/fleet
    rule: A scoped fleet stream shows another principal's runs neither in its snapshot nor in its changes.
    runs_at_once: 4
    given: {replica: one_replica, callers: apart, before: {do: running_run, as: stranger}, view: fleet_view}
    steps:
      - {expect: view.scoped, otherwise: skip, because: identities.owner has the fleet-wide view}
      - {do: running_run, as: stranger, name: after}
      - {do: cancelled, as: stranger, with: {run: "{{ before }}"}}
      - let: {parked: "{{ after }}"}
      - {if: "'approval' in config.recipes && worker.caps.approvals != false", do: parked_run, as: stranger, name: parked}
      - {do: running_run, name: own} # its row comes after all that the stranger's could have caused
      - {read: view.stream, until: event.row.id == own.taskId, within: settle, otherwise: error}
      - save: {leaked: "filter(valuesAt(events, 'id'), # in [before.taskId, after.taskId, parked.taskId])"}
      - expect: len(leaked) == 0

  - id: workflows/own
    rule: A workflow's row and record agree, its stream opens with meta, and the list filters by status.
    exclusive: workflows
    given: {row: workflow_run}
    steps:
      - {call: workflowsGet, path: &workflow {workflowRunId: "{{ row.id }}"}, expect: [body.id == row.id, body.scope == row.scope, body.startedAt > 1e11]}
      - {call: workflowsStream, path: *workflow, until: len(frames) > 0, within: settle, expect: [frame.event == "meta", event.runId == row.id]}
      - {call: workflowsList, query: {status: failed}, expect: "all(body.workflows, .status == 'failed')"}

  - id: workflows/stranger
    rule: Another principal's workflow is not listed, and gets the same 404 as one that never existed.
    exclusive: workflows
    given: {callers: apart, row: workflow_run}
    steps:
      - {call: workflowsList, as: stranger, save: {leaked: "any(body.workflows, .id == row.id)"}}
      - expect: "!leaked"
      - {probe: isolation, id: row.id, attempt: {call: workflowsGet, as: stranger, path: {workflowRunId: "{{ id }}"}}}
      - {probe: isolation, id: row.id, attempt: {call: workflowsStream, as: stranger, path: {workflowRunId: "{{ id }}"}}}

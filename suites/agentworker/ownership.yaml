# A list shows a principal only its own.
format: 1
checks:
  - id: owner.lists/sessions
    rule: The session list shows a principal only its own, on every page, whatever ?owner= says.
    given:
      callers: apart
      older: finished_run
      a: {do: finished_run, as: stranger}
      between: finished_run
      b: {do: finished_run, as: stranger}
      newer: finished_run
    steps:
      - for_each: [null, "{{ me }}"]
        steps:
          - probe: paging
            list: {call: sessionsList, as: stranger, query: {limit: "{{ limit }}", cursor: "{{ cursor }}", owner: "{{ item }}"}}
            rows: body.sessions
            id: row.sessionId
            next: body.nextCursor
            sizes: [1, 100]
            name: rows
            save: {leaked: "filter(map(rows, .sessionId), # in [older.sessionId, between.sessionId, newer.sessionId])"}
          - expect: len(leaked) == 0

  - id: owner.lists/gates
    rule: The inbox and the assistant's tasks show a principal only its own, whatever ?owner= says.
    cases: {approval: {recipe: approval}, plan-review: {recipe: plan_review}}
    given: {callers: apart, run: {do: gated_run, recipe: $recipe}}
    steps:
      - {call: inboxList, as: stranger, save: &in_inbox {leaked: "any(body.inbox ?? [], .sessionId in [run.sessionId, run.taskId])"}}
      - expect: "!leaked"
      - {call: inboxList, as: stranger, query: {owner: "{{ run.row.scope }}"}, expect: "status in [200, 404]", warn: status == 404, save: *in_inbox}
      - expect: "!leaked"
      - {call: assistantTasks, as: stranger, save: {leaked: "any(body.tasks, .taskId == run.taskId)"}}
      - expect: "!leaked"

  - id: owner.lists/running-tasks
    rule: The assistant's tasks show a principal only its own running runs.
    given: {callers: apart, run: running_run}
    steps:
      - {poll: assistantTasks, until: "any(body.tasks, .taskId == run.taskId)", otherwise: error, because: the owner's own list lacks the run}
      - {call: assistantTasks, as: stranger, save: {leaked: "any(body.tasks, .taskId == run.taskId)"}}
      - expect: "!leaked"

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

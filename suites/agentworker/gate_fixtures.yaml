# Runs that wait at a gate. A model may ask again after a decision, so these follow the checkpoint, not the session.
format: 1
fixtures:
  # A run that is suspended on any gate.
  parked_run:
    recipe: approval
    params: [extra]
    steps:
      - expect: worker.caps.approvals != false
        otherwise: skip
        because: needs a worker with approvals on (capabilities.approvals)
      - {do: started_run, with: {extra: "{{ extra }}"}, name: run}
      - {do: at_rest, with: {run: "{{ run }}"}, name: record}
      - expect: record.status == "suspended"
        otherwise: retry
        because: "the run of recipes.{{ recipe.id }} did not suspend"
    gives: "{{ run }}"

  # A parked_run with its inbox row, whose kind is the one that the recipe promises.
  gated_run:
    recipe: approval
    steps:
      - {do: parked_run, recipe: inherit, name: run}
      - poll: inboxList
        until: any(body.inbox, .sessionId in [run.sessionId, run.taskId])
        because: a suspended run is missing from the inbox
        save: {row: "find(body.inbox, .sessionId in [run.sessionId, run.taskId])"}
      - expect: >- # the kinds are an open set, and the contract's prose has policy_ask too
          recipe.id in ['plan_review', 'resource_limit'] ? row.gateKind == recipe.id :
          row.gateKind not in ['plan_review', 'resource_limit', 'needs_review', 'task_done']
        otherwise: retry
        because: "the run of recipes.{{ recipe.id }} stopped at another gate"
    gives: "{{ merge(run, {'row': row}) }}"

  # A run on a human gate, with its row and the bodies that approve and deny it.
  suspended_run:
    recipe: approval
    params: [extra]
    steps:
      - expect: recipe.id == "question" || recipe.tool != ""
        otherwise: skip
        because: "needs recipes.{{ recipe.id }}.tool in conform.yaml: no other tool is ever approved"
      - {do: parked_run, recipe: inherit, with: {extra: "{{ extra }}"}, name: run}
      - poll: approvalsList
        until: any(body.pending, .sessionId == run.sessionId)
        because: a suspended run is missing from the pending list
        save: {row: "find(body.pending, .sessionId == run.sessionId)", tool: row.toolName}
      - if: tool == nil && recipe.id != "question"
        steps:
          - {call: runsEvents, path: {taskId: "{{ run.taskId }}"}, until: event.type == "suspended", within: settle, save: {tool: "event.gate?.toolName"}}
          - {expect: tool != nil, otherwise: skip, because: "the worker does not say which tool it asks about, so it is not approved"}
      - expect: "recipe.id == 'question' ? lower(tool ?? 'question') contains 'question' || len(valuesAt(row.input, 'header')) > 0 : lower(tool) == lower(recipe.tool)"
        otherwise: retry
        because: "the run of recipes.{{ recipe.id }} asked about another tool"
      - let:
          binding: {checkpointToken: "{{ row.checkpointToken }}", boundCallId: "{{ row.boundCallId }}", boundInputHash: "{{ row.boundInputHash }}"}
          approval: {decision: approve}
      - if: recipe.id == "question"
        steps:
          - save: {header: "first(valuesAt(row.input, 'header'))", option: "first(first(valuesAt(row.input, 'options')) ?? []) ?? 'yes'"}
          - {expect: type(header) == "string", otherwise: skip, because: "the question's row has no header in its input, so it cannot be answered"}
          - let:
              approval:
                decision: approve
                answer: {answers: [{header: "{{ header }}", selected: ["{{ type(option) == 'map' ? option.label ?? 'yes' : option }}"]}]}
    gives:
      taskId: "{{ run.taskId }}"
      sessionId: "{{ run.sessionId }}"
      jobId: "{{ run.jobId }}"
      row: "{{ row }}"
      boundCallId: "{{ row.boundCallId }}"
      boundInputHash: "{{ row.boundInputHash }}"
      bound: "{{ len(binding) > 0 }}"
      approve: "{{ merge(binding, approval) }}"
      deny: "{{ merge(binding, {'decision': 'deny'}) }}"

  # A suspended_run whose row has a binding.
  bound_run:
    recipe: approval
    steps:
      - {do: suspended_run, recipe: inherit, name: pending}
      - {expect: pending.bound, otherwise: skip, because: "the approval's row has no binding"}
    gives: "{{ pending }}"

  # Fails unless the approval is pending as before.
  still_pending:
    params: [pending]
    steps:
      - {do: has_status, with: {run: "{{ pending }}", wanted: suspended}, because: the attempt moved the run}
      - call: approvalsList
        save: {listed: "any(body.pending, .sessionId == pending.sessionId && .boundCallId == pending.row.boundCallId)"}
      - {expect: listed, because: the attempt consumed the checkpoint}

  # Fails unless a gated_run waits at its gate as before.
  still_gated:
    params: [run]
    steps:
      - {do: has_status, with: {run: "{{ run }}", wanted: suspended}, because: the attempt moved the run}
      - {call: inboxList, save: {kind: "find(body.inbox, .sessionId in [run.sessionId, run.taskId])?.gateKind"}}
      - {expect: kind == run.row.gateKind, because: the attempt consumed the checkpoint}

  # The checkpoint has left the list, and the run has left it: it is not suspended, or it waits for something new.
  decided:
    params: [pending]
    steps:
      - save: {old: pending.row, known: "(old.checkpointToken ?? old.boundCallId ?? old.toolCallId ?? old.createdAt) != nil"}
      - repeat:
          - call: approvalsList
            save:
              rows: filter(body.pending, .sessionId == pending.sessionId)
              listed: >-
                known && any(rows, [.checkpointToken, .boundCallId, .toolCallId, .createdAt] ==
                [old.checkpointToken, old.boundCallId, old.toolCallId, old.createdAt])
          - {call: runsGet, path: {taskId: "{{ pending.taskId }}"}, save: {stuck: body.status == "suspended" && len(rows) == 0}}
        until: "!listed && !stuck"
        because: the decision was accepted, but took no effect

  # Waits until a gated_run has left its gate.
  gate_passed:
    params: [run]
    steps:
      - repeat:
          - call: inboxList
            save:
              rows: filter(body.inbox, .sessionId in [run.sessionId, run.taskId])
              listed: any(rows, .token == run.row.token && .gateKind == run.row.gateKind)
          - {call: runsGet, path: {taskId: "{{ run.taskId }}"}, save: {stuck: body.status == "suspended" && len(rows) == 0}}
        until: "!listed && !stuck"
        because: the decision was accepted, but took no effect

format: 1
checks:
  - id: gate.kind/resume
    rule: Resuming a human gate gets 409 gate_not_resumable, and leaves the checkpoint.
    cases: &human {approval: {recipe: approval}, question: {recipe: question}, irreversible: {recipe: irreversible}}
    given: {pending: {do: suspended_run, recipe: $recipe}}
    steps:
      - {call: assistantResume, path: {taskId: "{{ pending.taskId }}"}, expect: [status == 409, body.errorCode == "gate_not_resumable"]}
      - &unconsumed
        steps:
          - {do: still_pending, with: {pending: "{{ pending }}"}}
          - {call: approvalsDecide, path: {sessionId: "{{ pending.sessionId }}"}, body: "{{ pending.deny }}", because: the attempt consumed the checkpoint}

  - id: gate.kind/resume-plan
    rule: Resuming does not get past a plan review.
    given: {run: &plan {do: gated_run, recipe: plan_review}}
    steps:
      - {call: assistantResume, path: &task {taskId: "{{ run.taskId }}"}, expect: status == 409}
      - &still {do: still_gated, with: {run: "{{ run }}"}}

  - id: gate.kind/review
    rule: &review A plan decision on any other gate gets 409 gate_not_plan_review, and leaves the checkpoint.
    cases: *human
    given: {pending: {do: suspended_run, recipe: $recipe}}
    steps:
      - for_each: &decisions [{decision: approve}, {decision: reject}, {decision: edit, editedPlan: Do nothing.}]
        steps:
          - {call: assistantPlanReview, path: {taskId: "{{ pending.taskId }}"}, body: "{{ item }}", expect: &wrong_gate [status == 409, body.errorCode == "gate_not_plan_review"]}
      - *unconsumed

  - id: gate.kind/review-resource-limit
    rule: *review
    given: {run: &limit {do: gated_run, recipe: resource_limit}}
    steps:
      - for_each: *decisions
        steps: [{call: assistantPlanReview, path: *task, body: "{{ item }}", expect: *wrong_gate}]
      - *still

  - id: gate.plan-review
    rule: Approving, editing and rejecting each resolve a plan review.
    cases:
      approve: {body: {decision: approve}}
      edit: {body: {decision: edit, editedPlan: "Do nothing, and reply ok."}}
      reject: {body: {decision: reject, reason: Not now.}}
    given: {run: *plan}
    steps:
      - {call: assistantPlanReview, path: *task, body: $body, expect: status == 200}
      - &passed {do: gate_passed, with: {run: "{{ run }}"}}

  - id: gate.plan-review/malformed
    rule: A malformed plan decision gets 400, and leaves the checkpoint.
    given: {run: *plan}
    steps:
      - for_each:
          - {}
          - {decision: deny}
          - {decision: edit}
          - {decision: edit, editedPlan: ""}
          - {decision: edit, editedPlan: 7}
          - {decision: approve, editedPlan: Do nothing.}
          - {decision: reject, editedPlan: Do nothing.}
          - {decision: approve, editedPlan: ""}
          - {decision: reject, reason: 7}
          - {decision: reject, reason: false}
          - {decision: edit, editedPlan: Do nothing., reason: [why]}
        steps:
          - {call: assistantPlanReview, path: *task, body: "{{ item }}", expect: status == 400, because: "for {{ item }}"}
          - *still

  - id: gate.preempt/running
    rule: A preempted run suspends on resource_limit, and a resume sets it going again.
    given: {going: running_run}
    steps:
      - {call: assistantPreempt, path: &going {taskId: "{{ going.taskId }}"}, expect: status == 202}
      - {if: config.replicas > 1, poll: runsGet, path: *going, until: body.status != "running", within: 60s, otherwise: ignore}
      - {poll: runsGet, path: *going, until: body.status != "running", within: run, expect: body.status == "suspended"}
      - poll: inboxList
        until: any(body.inbox, .sessionId in [going.sessionId, going.taskId])
        save: {run: "merge(going, {'row': find(body.inbox, .sessionId in [going.sessionId, going.taskId])})"}
      - expect: run.row.gateKind == "resource_limit"
      - {call: assistantPreempt, path: *task, expect: status == 409, because: a preempted run is suspended}
      - call: runsCreate
        body: {sessionId: "{{ run.sessionId }}"}
        expect: [status == 409, body.activeTaskId == run.taskId]
        because: a preempted run keeps its session
      - together: # the reply to a resume may wait until the run stops, and this one never would
          - {call: assistantResume, path: *task, expect: status == 200}
          - steps: [*passed, {do: end_task, with: *task, otherwise: error}]

  - id: gate.preempt/resume-limit
    rule: A resume gets past a resource limit.
    given: {run: *limit}
    steps:
      - {call: assistantResume, path: *task, expect: status == 200}
      - *passed

  - id: gate.preempt/terminal
    rule: Preempting a run that has ended gets 202, and changes nothing.
    given: {run: finished_run}
    steps:
      - {call: assistantPreempt, path: *task, expect: status == 202}
      - {do: has_status, with: {run: "{{ run }}", wanted: completed}}

  - id: gate.preempt/failed
    rule: Preempting a run that has failed gets 202, and changes nothing.
    given: {run: running_run, record: {do: cancelled, with: {run: "{{ run }}"}}}
    steps:
      - {call: assistantPreempt, path: *task, expect: status == 202}
      - {do: has_status, with: {run: "{{ run }}", wanted: "{{ record.status }}"}}

  - id: gate.preempt/suspended
    rule: Preempting a suspended run gets 409, and it stays at its gate.
    cases: {approval: {recipe: approval}, plan-review: {recipe: plan_review}, resource-limit: {recipe: resource_limit}}
    given: {run: {do: gated_run, recipe: $recipe}}
    steps:
      - {call: assistantPreempt, path: *task, expect: status == 409}
      - *still

  - id: inbox/row
    rule: A gate is in the inbox and among the assistant's tasks; only a human gate has a severity, and times have their stated forms.
    cases: {approval: {recipe: approval}, question: {recipe: question}, plan-review: {recipe: plan_review}, resource-limit: {recipe: resource_limit}}
    steps:
      - {do: gated_run, recipe: $recipe, name: run, save: {human: "run.row.gateKind in ['human', 'irreversible_ask']"}}
      - expect: [human || run.row.severity == nil, "(run.row.deadline ?? 1e12) > 1e11"]
      - {call: approvalsList, save: {row: "find(body.pending, .sessionId == run.sessionId) ?? {}"}}
      - expect: [human || row.severity == nil, "(row.deadline ?? 1e12) > 1e11"]
      - poll: assistantTasks
        until: any(body.tasks, .taskId == run.taskId && .status == "suspended")
        save: {task: "find(body.tasks, .taskId == run.taskId)"}
      - expect:
          - task.sessionId == run.sessionId
          - task.needsAttention || run.row.gateKind == "resource_limit" # which may wait for no human
          - human || task.gate?.severity == nil
          - (task.gate?.kind ?? run.row.gateKind) == run.row.gateKind
          - (task.gate?.deadline ?? 1e12) > 1e11
          - isoTime(task.createdAt) && isoTime(task.updatedAt)

  - id: inbox/cleared
    rule: A run that has ended is in neither the inbox nor the assistant's tasks.
    cases: {approval: {recipe: approval}, plan-review: {recipe: plan_review}}
    given: {run: {do: gated_run, recipe: $recipe}}
    steps:
      - {do: end_task, with: *task, name: record, expect: record.status in terminal, otherwise: error}
      - {poll: inboxList, until: "none(body.inbox, .sessionId in [run.sessionId, run.taskId])"}
      - {poll: assistantTasks, until: "none(body.tasks, .taskId == run.taskId)"}

  # The runs are started in an order that neither oldest first nor newest first would sort.
  - id: inbox/order
    rule: The inbox is sorted by severity, highest first; the assistant's tasks by attention, then severity, then spend.
    runs_at_once: 7
    steps:
      - {if: "'long' in config.recipes", do: running_run}
      - {do: parked_run, recipe: approval}
      - {if: "'question' in config.recipes", do: parked_run, recipe: question}
      - {if: "'irreversible' in config.recipes", do: parked_run, recipe: irreversible}
      - {if: "'plan_review' in config.recipes", do: parked_run, recipe: plan_review}
      - {do: parked_run, recipe: approval}
      - {if: "'long' in config.recipes", do: running_run}
      - {call: inboxList, save: {severities: "map(filter(body.inbox, .severity != nil), .severity)"}}
      - expect: descending(severities)
      - call: assistantTasks
        save:
          attention: "map(body.tasks, .needsAttention ? 1 : 0)"
          ranked: filter(body.tasks, .needsAttention && .gate?.severity != nil)
          severities: map(ranked, .gate.severity)
      - expect: [descending(attention), descending(severities), "none(body.tasks, .status == 'running' && .needsAttention)"]
      - expect: all(values(groupBy(filter(ranked, .gate.spentMicroUsd != nil), .gate.severity)), descending(map(#, .gate.spentMicroUsd)))
      - expect: len(uniq(severities)) > 1 || len(uniq(attention)) > 1
        otherwise: skip
        because: needs runs that rank differently; give recipes.long, or a recipe whose gate has another severity

  - id: respond
    rule: A malformed live answer gets 400 whatever its id, and a good one for an unknown id gets 404.
    cases:
      question: {op: questionRespond, bad: {answers: [{header: h}]}, good: {answers: [{header: h, selected: [a]}]}}
      elicitation: {op: elicitationRespond, bad: {action: maybe}, good: {action: decline}}
    steps:
      - {call: $op, path: {id: "{{ uuid() }}"}, body: $bad, expect: status == 400}
      - {call: $op, path: {id: "{{ uuid() }}"}, body: $good, expect: status == 404}

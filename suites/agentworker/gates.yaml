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

  - id: gate.kind/after-refusal
    rule: A plan review can still be resolved after every call that its gate refuses.
    given: {run: *plan}
    steps:
      - {call: assistantResume, path: *task, expect: &refused "status in [409, 501]"}
      - {call: assistantPreempt, path: *task, expect: *refused}
      - {call: runsCancel, path: *task, expect: *refused}
      - {call: assistantPlanReview, path: *task, body: {decision: edit}, expect: status == 400}
      - {call: assistantPlanReview, path: *task, body: {decision: approve}}
      - {do: gate_passed, with: {run: "{{ run }}"}}
      - {do: at_rest, with: {run: "{{ run }}"}, name: record, otherwise: error}
      - {expect: record.errorCode != "cancelled", because: the cancel that was refused ended the run later}

  - id: gate.plan-review
    rule: Approving, editing and rejecting each resolve a plan review.
    cases:
      approve: {body: {decision: approve}}
      edit: {body: {decision: edit, editedPlan: "Do nothing, and reply ok."}}
      reject: {body: {decision: reject, reason: Not now.}}
    given: {run: *plan}
    steps:
      - {call: assistantPlanReview, path: *task, body: $body, expect: status == 200}
      - {do: gate_passed, with: {run: "{{ run }}"}}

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

  - id: respond
    rule: A malformed live answer gets 400 whatever its id, and a good one for an unknown id gets 404.
    cases:
      question: {op: questionRespond, bad: {answers: [{header: h}]}, good: {answers: [{header: h, selected: [a]}]}}
      elicitation: {op: elicitationRespond, bad: {action: maybe}, good: {action: decline}}
    steps:
      - {call: $op, path: {id: "{{ uuid() }}"}, body: $bad, expect: status == 400}
      - {call: $op, path: {id: "{{ uuid() }}"}, body: $good, expect: status == 404}

  - id: respond/question-shapes
    rule: Each way in which the answer to a live question can be malformed gets 400.
    steps:
      - for_each:
          - {}
          - {answers: "yes"}
          - {answers: [{selected: [a]}]}
          - {answers: [{header: h, selected: a}]}
          - {answers: [{header: h, selected: [7]}]}
          - {answers: [{header: h, selected: [a], note: 7}]}
        steps: [{call: questionRespond, path: {id: "{{ uuid() }}"}, body: "{{ item }}", expect: status == 400, because: "for {{ item }}"}]

  - id: respond/elicitation-shapes
    rule: An elicitation's answer with no action, or with content that is no flat object, gets 400.
    steps:
      - for_each: [{}, {action: accept, content: "yes"}, {action: accept, content: {name: {nested: true}}}]
        steps: [{call: elicitationRespond, path: {id: "{{ uuid() }}"}, body: "{{ item }}", expect: status == 400, because: "for {{ item }}"}]

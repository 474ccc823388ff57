format: 1
checks:
  - id: approval.flow
    rule: A run at a human gate is suspended, says so and is listed; a decision resumes the same stream, and takes it off the list.
    cases:
      approve: {recipe: approval, decision: approve}
      deny: {recipe: approval, decision: deny}
      answer: {recipe: question, decision: approve}
      deny-question: {recipe: question, decision: deny}
      irreversible: {recipe: irreversible, decision: approve}
    steps:
      - {do: suspended_run, recipe: $recipe, name: pending}
      - expect: (pending.row.taskId ?? pending.taskId) == pending.taskId
      - {call: runsEvents, path: &task {taskId: "{{ pending.taskId }}"}, until: event.type == "suspended", within: settle, save: {gate: frame.id}}
      - {call: approvalsDecide, path: &session {sessionId: "{{ pending.sessionId }}"}, body: "{{ pending.$decision }}", expect: status == 200}
      - &decided {do: decided, with: {pending: "{{ pending }}"}}
      - {call: runsEvents, path: *task, headers: {Last-Event-ID: "{{ gate }}"}, until: event.type not in liveOnly, because: the stream does not go on after the decision}

  - id: approval.flow/denied-call
    rule: A denied call does not end as a success. The contract does not say how one is logged, so that is a warning.
    cases: {approval: {recipe: approval}, irreversible: {recipe: irreversible}}
    given: {pending: {do: suspended_run, recipe: $recipe}}
    steps:
      - save: {denied: "pending.row.toolCallId ?? pending.boundCallId"}
      - {expect: denied != nil, otherwise: skip, because: "the approval's row does not name its call"}
      - {call: approvalsDecide, path: *session, body: "{{ pending.deny }}", expect: status == 200}
      - *decided
      - {do: at_rest, with: {run: "{{ pending }}"}}
      - {do: end_task, with: *task, name: record, expect: record.status in terminal, otherwise: error}
      - {call: runsEvents, path: *task, until: event.type in endings, within: settle}
      - warn: none(events, .type == "tool_end" && .toolCallId == denied && .isError == false)
        because: the log says that the denied call succeeded

  - id: approval.flow/unbound
    rule: A decision with no binding, as an older client sends it, is accepted or refused, and takes effect only if accepted.
    given: {pending: suspended_run}
    steps:
      - {call: approvalsDecide, path: *session, body: {decision: deny}, expect: "status in [200, 400, 409]", save: {accepted: status == 200}}
      - {if: accepted, steps: [*decided]}
      - {if: "!accepted", steps: [&still {do: still_pending, with: {pending: "{{ pending }}"}}]}

  - id: approval.flow/oldest-first
    rule: Pending approvals are listed oldest first, with times in epoch ms.
    runs_at_once: 3
    given: {a: aged_run, b: aged_run, c: parked_run}
    steps:
      - poll: approvalsList
        until: count(body.pending, .sessionId in [a.sessionId, b.sessionId, c.sessionId]) == 3
        save:
          own: filter(body.pending, .sessionId in [a.sessionId, b.sessionId, c.sessionId])
          times: map(filter(body.pending, .createdAt != nil), .createdAt)
      - expect: [ascending(times), "all(times, # > 1e11 && # < 1e14)"]
      - if: len(uniq(map(own, .createdAt))) == 3 || none(own, .createdAt != nil) # two of one millisecond may come either way
        expect: map(own, .sessionId) == [a.sessionId, b.sessionId, c.sessionId]

  - id: approval.flow/oldest-first-mixed
    rule: Pending approvals are listed oldest first, whatever their kind or severity.
    runs_at_once: 3
    given: {a: aged_run, b: {do: parked_run, recipe: question}, c: parked_run}
    steps:
      - poll: approvalsList
        until: count(body.pending, .sessionId in [a.sessionId, b.sessionId, c.sessionId]) == 3
        expect: ascending(map(filter(body.pending, .createdAt != nil), .createdAt))
      - if: none(body.pending, .createdAt != nil)
        expect: "filter(map(body.pending, .sessionId), # in [a.sessionId, b.sessionId, c.sessionId]) == [a.sessionId, b.sessionId, c.sessionId]"

  - id: approval.flow/malformed-answer
    rule: A malformed answer is refused, and the question stays pending.
    given: {pending: {do: suspended_run, recipe: question}}
    steps:
      - save: {header: "pending.approve.answer.answers[0].header"}
      - for_each:
          - plain text
          - {answers: plain text}
          - {answers: [{header: "{{ header }}"}]}
          - {answers: [{selected: ["yes"]}]}
          - {answers: [{header: "{{ header }}", selected: "yes"}]}
        steps:
          - {call: approvalsDecide, path: *session, body: "{{ merge(pending.approve, {'answer': item}) }}", unlisted: [4XX], expect: status in 400..499}
          - *still

  - id: approval.flow/bad-decision
    rule: A decision that is neither approve nor deny approves nothing.
    given: {pending: suspended_run}
    steps:
      - {call: approvalsDecide, path: *session, body: "{{ merge(pending.deny, {'decision': 'maybe'}) }}", unlisted: [4XX], expect: status < 500}
      - {if: status != 200, steps: [*still]}
      - warn: status != 200

  - id: approval.operator/sees-all
    rule: An operator sees another tenant's approvals.
    given: {run: parked_run}
    steps:
      - {poll: approvalsList, as: operator, until: "any(body.pending, .sessionId == run.sessionId)"}
      - save: {scope: "find(body.pending, .sessionId == run.sessionId).scope"}
      - {poll: inboxList, as: operator, query: {owner: "{{ scope }}"}, until: "any(body.inbox, .sessionId in [run.sessionId, run.taskId])"}
      - if: "'stranger' in config.identities" # the contract does not forbid it, so it is a warning
        steps:
          - {do: told_apart, name: apart}
          - {call: approvalsList, as: stranger, save: {shown: "any(body.pending, .sessionId == run.sessionId)"}}
          - {warn: "!(apart && shown)", because: an ordinary caller sees another's approval}

  - id: approval.operator/inbox
    rule: An operator's ?owner= shows that one owner's inbox, and no other.
    runs_at_once: 2
    given: {callers: apart, own: gated_run, other: {do: gated_run, as: stranger}}
    steps:
      - {call: inboxList, as: operator, query: {owner: "{{ own.row.scope }}"}, save: {listed: "map(body.inbox, .sessionId)"}}
      - {save: {shown: own.row.sessionId in listed, leaked: other.row.sessionId in listed}}
      - expect: [shown, "!leaked"]

  - id: approval.operator/exemptions
    rule: An operator may list any session's exemptions.
    given: {run: shared_run}
    steps:
      - {call: approvalsListExemptions, as: operator, path: {sessionId: "{{ run.sessionId }}"}}

  - id: exemptions/revoke
    rule: A grant is listed; revoking it gets 200 once and then 404, and leaves the session's other grants.
    given: {run: exempt_session}
    steps:
      - {hook: grant_exemption, with: {sessionId: "{{ run.sessionId }}", toolName: conform_other}}
      - {call: approvalsRevokeExemption, path: &grant {sessionId: "{{ run.sessionId }}", toolName: "{{ run.grant.toolName }}"}, expect: status == 200}
      - {call: approvalsRevokeExemption, path: *grant, expect: status == 404}
      - call: approvalsListExemptions
        path: {sessionId: "{{ run.sessionId }}"}
        expect: ["none(body.exemptions, .toolName == run.grant.toolName)", len(body.exemptions) == 1]

  - id: exemptions/listed
    rule: A grant is listed under its own session alone, with its time in epoch ms.
    steps:
      - {do: exempt_session, name: run, expect: run.grant.createdAt > 1e11}
      - {do: finished_run, name: other}
      - {call: approvalsListExemptions, path: {sessionId: "{{ other.sessionId }}"}, expect: len(body.exemptions) == 0}

  - id: exemptions/never-granted
    rule: Revoking what was never granted gets 404.
    given: {run: shared_run}
    steps:
      - {call: approvalsRevokeExemption, path: {sessionId: "{{ run.sessionId }}", toolName: conform_tool}, expect: status == 404}

fixtures:
  # A finished run whose session has one exemption, as grant.
  exempt_session:
    steps:
      - {do: finished_run, name: run}
      - {call: approvalsListExemptions, path: &own {sessionId: "{{ run.sessionId }}"}}
      - {hook: grant_exemption, with: {sessionId: "{{ run.sessionId }}", toolName: conform_tool}}
      - poll: approvalsListExemptions
        path: *own
        until: len(body.exemptions) > 0
        because: either hooks.grant_exemption had no effect, or the worker does not list a grant
    gives: "{{ merge(run, {'grant': body.exemptions[0]}) }}"

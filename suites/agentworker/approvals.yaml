format: 1
checks:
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

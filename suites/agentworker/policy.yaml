format: 1
fixtures:
  # A session, and its rules after one write that tightens each of them.
  ruled_session:
    steps:
      - {do: finished_run, name: run}
      - {call: sessionsGetPolicy, path: &own {sessionId: "{{ run.sessionId }}"}, save: {first: body.rules.rev}}
      - let:
          rules: {toolAllow: [read_file, grep], toolDeny: [write_file, bash], allowDirs: [/work/a], commandAllow: [ls, cat], commandDeny: [rm, curl]}
      - {call: sessionsPutPolicy, path: *own, body: {rules: "{{ rules }}", expectedRev: "{{ first }}"}, expect: body.rules.rev > first}
    gives: {sessionId: "{{ run.sessionId }}", first: "{{ first }}", rules: "{{ rules }}", rev: "{{ body.rules.rev }}"}

  # Fails unless the session's policy has these rules and this rev.
  has_rules:
    params: [sessionId, rules, rev]
    steps:
      - {call: sessionsGetPolicy, path: {sessionId: "{{ sessionId }}"}, name: stored, expect: stored.rules.rev == rev}
      - for_each: keys(rules)
        steps: [{save: {got: "stored.rules[item] ?? []", want: "rules[item]"}}, {expect: "sameSet(got, want)", because: "{{ item }}"}]

checks:
  - id: policy.cas/writes
    rule: Each write raises rev, with expectedRev or without, and is read back.
    steps:
      - {do: ruled_session, name: policy}
      - &unchanged {do: has_rules, with: {sessionId: "{{ policy.sessionId }}", rules: "{{ policy.rules }}", rev: "{{ policy.rev }}"}}
      - &tighter {save: {tighter: "merge(policy.rules, {'toolDeny': concat(policy.rules.toolDeny, ['edit_file'])})"}}
      - {call: sessionsPutPolicy, path: &session {sessionId: "{{ policy.sessionId }}"}, body: {rules: "{{ tighter }}"}, expect: body.rules.rev > policy.rev}
      - &written {do: has_rules, with: {sessionId: "{{ policy.sessionId }}", rules: "{{ tighter }}", rev: "{{ body.rules.rev }}"}}
      - save: {rev: body.rules.rev}
      - {call: sessionsPutPolicy, path: *session, body: {rules: "{{ tighter }}"}, expect: body.rules.rev > rev, because: a write of the same rules is a write}

  - id: policy.cas/stale
    rule: A write with any other expectedRev gets 409 conflict, and changes nothing.
    given: {policy: ruled_session}
    steps:
      - *tighter
      - for_each: ["{{ policy.first }}", 0, "{{ policy.rev + 1 }}"]
        steps:
          - call: sessionsPutPolicy
            path: *session
            body: {rules: "{{ tighter }}", expectedRev: "{{ item }}"}
            expect: [status == 409, body.errorCode == "conflict"]
            because: "for expectedRev {{ item }} at rev {{ policy.rev }}"
          - *unchanged

  - id: policy.cas/race
    rule: Of writers that race with one expectedRev, one wins.
    given: {policy: ruled_session}
    steps:
      - *tighter
      - {probe: race, copies: 8, each: {call: sessionsPutPolicy, path: *session, body: {rules: "{{ tighter }}", expectedRev: "{{ policy.rev }}"}}}
      - *written

  - id: policy.cas/malformed
    rule: A rule that is not an array of strings gets 400, and changes nothing.
    given: {policy: ruled_session}
    steps:
      - for_each: keys(policy.rules)
        item: rule
        steps:
          - for_each: [text, "{{ concat(policy.rules[rule], [7]) }}", {}, null]
            steps:
              - {call: sessionsPutPolicy, path: *session, body: {rules: "{{ merge(policy.rules, {(rule): item}) }}"}, expect: status == 400, because: "for {{ rule }} {{ item }}"}
      - *unchanged

  - id: policy.cas/ownerless
    rule: The policy of a session with no owner gets 409.
    given: {policy: ruled_session}
    steps:
      - {hook: disown_session, with: *session}
      - {call: sessionsGet, path: *session, expect: status != 200 || body.owner == nil, otherwise: error, because: hooks.disown_session had no effect}
      - save: {unsure: "status == 200 && 'owner' not in body ? 'either hooks.disown_session had no effect, or the worker serves an ownerless session' : ''"}
      - {call: sessionsGetPolicy, path: *session, expect: status == 409, because: "{{ unsure }}"}
      - {call: sessionsPutPolicy, path: *session, body: {rules: "{{ policy.rules }}"}, expect: status == 409}

  - id: policy.cas/per-session
    rule: A policy is its session's alone, outlasts a run, and is not changed by a write to a fork.
    given: {policy: ruled_session, other: finished_run}
    steps:
      - {call: sessionsGetPolicy, path: {sessionId: "{{ other.sessionId }}"}, expect: toJSON(body.rules) not contains "/work/a"}
      - {do: ended_run, with: {extra: *session}, otherwise: error}
      - *unchanged
      - *tighter
      - {call: sessionsFork, path: *session, expect: [], name: fork}
      - if: status == 200
        because: after a write to its fork
        steps:
          - {do: delete_later, with: &fork {sessionId: "{{ fork.sessionId }}"}}
          - {call: sessionsPutPolicy, path: *fork, body: {rules: "{{ tighter }}"}}
          - *unchanged

  - id: policy.cas/stamped
    rule: The store stamps rev whatever a write says, and holds an operator to expectedRev too.
    given: {policy: {do: ruled_session, as: operator}}
    steps:
      - call: sessionsPutPolicy
        as: operator
        path: *session
        body: {rules: "{{ policy.rules }}", expectedRev: "{{ policy.first }}"}
        expect: [status == 409, body.errorCode == "conflict"]
      - call: sessionsPutPolicy
        as: operator
        path: *session
        body: {rules: "{{ merge(policy.rules, {'rev': 0}) }}"}
        expect: status == 400 || status == 200 && body.rules.rev > policy.rev

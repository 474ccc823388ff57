format: 1
fixtures:
  # Skips unless the caller is a new principal, whose quota may be spent.
  unspent:
    steps:
      - expect: config.fresh && me != ""
        otherwise: skip
        because: needs a new principal for each check, from the unique variable in identities.owner; a lasting one is never exhausted
      - {do: told_apart, name: apart}
      - expect: apart
        otherwise: skip
        because: the worker may take identities.owner and identities.stranger for one account, whose quota is never exhausted
      - {call: usageGet, expect: "(body.usedMicroUsd ?? 0) == 0", otherwise: skip, because: "the new principal of identities.owner has spent something, so it is someone's"}

  # A new principal with its quota spent, and what each submit then got.
  exhausted:
    recipe: quick
    steps:
      - do: unspent
      - {hook: exhaust_quota, with: {principal: "{{ me }}"}}
      - {call: usageGet, name: usage}
      - {call: tasksSubmit, expect: [], save: {tasks: status}}
      - {call: tasksStream, expect: [], save: {stream: status}}
      - {call: runsCreate, expect: [], save: {runs: status}}
      - if: usage.enabled && usage.overLimit != true
        expect: 429 in [tasks, stream, runs]
        otherwise: error
        because: hooks.exhaust_quota had no effect
    gives: "{{ usage }}"

checks:
  - id: quota
    rule: An exhausted principal's submit gets 429, with an integer Retry-After.
    cases: {tasks: {op: tasksSubmit}, runs: {op: runsCreate}, stream: {op: tasksStream}}
    given: {usage: exhausted}
    steps:
      - call: $op
        expect: status == 429
        because: "{{ usage.enabled ? '' : 'either hooks.exhaust_quota had no effect, or the worker ignores the quota' }}"
      - expect: (headers["retry-after"] ?? "0") matches "^[0-9]+$"
      - {warn: 'headers["retry-after"] != nil', save: {job: sent.jobId}}
      - {call: traceList, query: {jobId: "{{ job }}"}, expect: "status == 429 || none(body.tasks, .jobId == job)", because: a refused submit started a run}

  - id: quota/usage
    rule: Usage agrees that the principal is over its limit, and the task list answers 200 or 429.
    given: {usage: exhausted}
    steps:
      - {call: traceList, query: {owner: "{{ me }}", limit: 1}, expect: "status in [200, 429]"}
      - {expect: usage.enabled, otherwise: skip, because: needs a worker with a quota window (usage.enabled)}
      - expect: [usage.overLimit != false, "(usage.remainingMicroUsd ?? 0) == 0"]

  - id: quota/others
    rule: One principal's spent quota does not touch another's.
    given: {usage: exhausted}
    steps:
      - {call: usageGet, as: stranger, expect: body.overLimit != true}
      - {call: tasksSubmit, as: stranger, expect: status == 200 && status != 429}

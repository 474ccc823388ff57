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

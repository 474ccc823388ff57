# What a worker says of itself: capabilities, models, policy, usage, MCP servers, and no secret.
format: 1
fixtures:
  # Real ids where the worker can have them, since it may look an id up before it says that a surface is off.
  some_run:
    steps:
      - let: {run: {taskId: "{{ uuid() }}", sessionId: "{{ uuid() }}"}}
      - {if: worker.durable, do: shared_run, recipe: quick, name: run}
    gives: "{{ run }}"

  # The session id of some_run.
  some_session:
    steps: [{do: some_run, name: run}]
    gives: "{{ run.sessionId }}"

checks:
  - id: policy.global/same-for-all
    rule: The worker's policy is the same for every principal.
    steps:
      - {call: policyGet, name: own}
      - call: policyGet
        as: stranger
        expect: [body.autonomy == own.autonomy, body.commandPolicy == own.commandPolicy, body.approvalRequire == own.approvalRequire, body.limits == own.limits]
      - {call: policyGet, headers: {x-agent-principal: null}, expect: "status in [200, 401]"}

# The scenarios of `conform load`. Each entry is one iteration, with principals of its own.
format: 1
load:
  - id: sse-resume
    rule: A reader that resumes with Last-Event-ID loses nothing, and gets nothing repeated, changed or out of order.
    runs: 1.4
    runs_at_once: 2
    steps:
      - {do: durable}
      - {do: resumes}
      - {do: sometimes_tenants}

  - id: idempotent-submit
    rule: Copies of a key make one run, whether they come at once, after a dropped connection or much later.
    runs: "config.replicas > 1 ? 2.25 : 1.25"
    runs_at_once: 2
    steps:
      - {do: submits_once}
      - {do: sometimes_tenants}

  - id: races
    rule: Of several callers that race for a session, an approval or a policy revision, exactly one wins.
    runs: 1.6
    runs_at_once: 2
    steps:
      - {do: durable}
      - {do: some_race}
      - {do: sometimes_tenants}

  - id: open-streams
    rule: The stream of an idle run stays open and well formed, and only its owner can open it.
    runs: 0
    shared_runs: 3
    runs_at_once: 0
    steps:
      - {do: idle_run, name: run}
      - pick:
          - weight: 49
          - if: "'stranger' in config.identities"
            steps: [{probe: isolation, id: run.taskId, compare: false, attempt: {call: runsEvents, as: stranger, path: {taskId: "{{ id }}"}}}]
      - {call: runsEvents, path: {taskId: "{{ run.taskId }}"}, open: live}
      - {hold: live}

  - id: mixed
    rule: Under a blend of work from many principals, each gets its own runs, whole and once.
    runs: "config.replicas > 1 ? 1.45 : 1.3"
    runs_at_once: 2
    steps:
      - {do: durable}
      - pick:
          - {weight: 35, steps: [{do: read_back}]}
          - {weight: 20, steps: [{do: tenants}]}
          - {weight: 20, steps: [{do: resumes}]}
          - {weight: 15, steps: [{do: submits_once}]}
          - {weight: 10, steps: [{do: some_race}]}

format: 1
fixtures:
  # Runs of one job, started at once so that some share a timestamp, after one of another job.
  batch:
    share: principal
    recipe: quick
    steps:
      - {do: finished_run, name: outsider}
      - {do: new_job, name: job}
      - for_each: 1..5
        together: true
        steps: [{do: finished_run, with: {extra: {jobId: "{{ job }}"}}, name: run}]
        collect: run
        name: runs
      # The lists may be a moment behind. Whether they ever have the rows is for the walks to say.
      - {poll: traceList, query: {jobId: "{{ job }}", limit: 100}, until: "status != 200 || len(body.tasks) >= 5", otherwise: ignore}
      - {poll: sessionsList, query: {limit: 100}, until: "status != 200 || len(body.sessions) >= 6", otherwise: ignore}
    gives: {job: "{{ job }}", runs: "{{ runs }}", outsider: "{{ outsider }}"}

checks:
  - id: paging/tasks
    rule: &rule Following nextCursor visits each row once, at any limit, also while rows are added, and the last page has no cursor.
    cases: &walks
      still: {}
      growing: {meanwhile: [{do: finished_run, with: {extra: {jobId: "{{ batch.job }}"}}}], sizes: [2]}
    runs_at_once: 5
    given: {batch: batch}
    steps:
      - probe: paging
        list: {call: traceList, query: {jobId: "{{ batch.job }}", limit: "{{ limit }}", cursor: "{{ cursor }}"}}
        rows: body.tasks
        id: row.id
        next: body.nextCursor
        want: map(batch.runs, .taskId)
        exact_end: true
        sizes: $sizes
        meanwhile: $meanwhile
        name: rows
        save: {strays: "map(filter(rows, .id == batch.outsider.taskId || (.jobId ?? batch.job) != batch.job), .id)"}
      - {expect: len(strays) == 0, because: the jobId filter let other runs through}

  - id: paging/sessions
    rule: *rule
    cases: *walks
    runs_at_once: 5
    given: {batch: batch}
    steps:
      - probe: paging
        list: {call: sessionsList, query: {limit: "{{ limit }}", cursor: "{{ cursor }}"}}
        rows: body.sessions
        id: row.sessionId
        next: body.nextCursor
        want: map(batch.runs, .sessionId)
        exact_end: true
        sizes: $sizes
        meanwhile: $meanwhile

  - id: paging/filter
    rule: A filter holds on every page of the task list.
    cases:
      status: {odd: {do: running_run, with: &in_job {extra: {jobId: "{{ job }}"}}}, filter: status, value: completed}
      owner: {callers: apart, odd: {do: finished_run, as: stranger, with: *in_job}, filter: owner, value: "{{ owner }}"}
    runs_at_once: 2
    given:
      callers: $callers
      job: new_job
      older: &matching {do: finished_run, with: *in_job}
      odd: $odd
      newer: *matching
    steps:
      - {do: runs_of_job, with: {jobId: "{{ job }}"}, name: all, save: {owner: "find(all, .id == older.taskId)?.owner ?? me"}}
      - probe: paging
        list: {call: traceList, query: {jobId: "{{ job }}", $filter: $value, limit: "{{ limit }}", cursor: "{{ cursor }}"}}
        rows: body.tasks
        id: row.id
        next: body.nextCursor
        want: ["{{ older.taskId }}", "{{ newer.taskId }}"]
        sizes: [1, 100]
        name: rows
        save: {ids: "map(rows, .id)"}
      - {expect: odd.taskId not in ids, because: the $filter filter let another run through}

  - id: paging/filter-suspended
    rule: The task list shows a suspended run as suspended, and not under status=running.
    given: {run: parked_run}
    steps:
      - {poll: traceList, query: {jobId: "{{ run.jobId }}", status: suspended}, until: "any(body.tasks, .id == run.taskId && .status == 'suspended')"}
      - {call: traceList, query: {jobId: "{{ run.jobId }}", status: running}, expect: "none(body.tasks, .id == run.taskId)"}

  - id: paging/filter-job
    rule: The jobId filter matches the whole id, not its beginning.
    given: {run: shared_run}
    steps:
      - {call: traceList, query: {jobId: "{{ run.jobId[:-1] }}"}, expect: "none(body.tasks, .id == run.taskId)"}

  - id: paging/filter-source
    rule: The source filter keeps the runs of that source, and no others.
    given: {run: shared_run}
    steps:
      - {call: traceList, query: {jobId: "{{ run.jobId }}", source: conform-nowhere}, expect: len(body.tasks) == 0}
      - if: run.record.source != nil
        call: traceList
        query: {jobId: "{{ run.jobId }}", source: "{{ run.record.source }}"}
        expect: any(body.tasks, .id == run.taskId)

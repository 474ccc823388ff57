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

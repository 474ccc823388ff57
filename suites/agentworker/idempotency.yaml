format: 1
fixtures:
  # A jobId that no run has.
  new_job:
    steps: [{let: {job: "conform-{{ unique() }}"}}]
    gives: "{{ job }}"

  # With no run store, the taskId is all there is to judge by.
  only_run_of_job:
    params: [jobId, taskId]
    steps:
      - if: worker.durable
        repeat: [{do: runs_of_job, with: {jobId: "{{ jobId }}"}, name: rows, save: {listed: "map(rows, .id)"}}]
        until: taskId in listed
        expect: len(listed) == 1
        because: the worker's own list must hold exactly one run for the key

  # Sends copies of one keyed submit to a session, and gives its taskId.
  copies_in_session:
    params: [session]
    steps:
      - {do: new_job, name: job}
      - let: {key: "{{ uuid() }}"}
      - {poll: runsCreate, recipe: long, headers: {idempotency-key: "{{ key }}"}, body: {jobId: "{{ job }}", sessionId: "{{ session }}"}, until: status != 409, expect: status == 202}
      - save: {taskId: body.taskId, request: sent}
      - {do: relied_on, with: {run: {taskId: "{{ taskId }}"}}}
      - for_each: 1..2 * config.replicas + 2
        together: true
        steps:
          - call: runsCreate
            recipe: long
            headers: {idempotency-key: "{{ key }}"}
            body: "{{ request }}"
            expect: status == 202 && body.taskId == taskId || status == 409 && body.activeTaskId == taskId
      - {do: only_run_of_job, with: {jobId: "{{ job }}", taskId: "{{ taskId }}"}}
    gives: "{{ taskId }}"

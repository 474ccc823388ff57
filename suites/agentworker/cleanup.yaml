# Every run that a check starts is ended, and its session deleted.
format: 1
fixtures:
  # Removes what a submit started, with a receipt or without.
  remove_run:
    params: [sent, receipt]
    steps:
      - if: worker?.durable != false && type(receipt) == "map" && receipt.taskId != nil
        do: remove_task
        with: {taskId: "{{ receipt.taskId }}", shared: "{{ sent.sessionId != nil }}"}
      - if: worker?.durable != false && (type(receipt) != "map" || receipt.taskId == nil) && sent.jobId startsWith "conform-"
        steps:
          - {call: traceList, query: {jobId: "{{ sent.jobId }}"}, expect: "status in [200, 429]", save: {tasks: "status == 200 ? body.tasks : nil"}}
          - if: tasks == nil # a spent quota may bar that list, but a principal with no session has no run either
            call: sessionsList
            expect: status == 200 && len(body.sessions) == 0
            because: the list of runs got 429, so the run cannot be looked for
          - for_each: filter(tasks ?? [], .jobId == sent.jobId)
            steps: [{do: remove_task, with: {taskId: "{{ item.id }}", shared: "{{ sent.sessionId != nil }}"}}]

  # Ends a run, and deletes its session.
  remove_task:
    params: [taskId, shared]
    steps:
      - {do: end_task, with: {taskId: "{{ taskId }}"}, name: record}
      - if: record.sessionId != nil
        poll: sessionsDelete
        path: {sessionId: "{{ record.sessionId }}"}
        until: status != 409 || shared # the session's other run will remove it
        expect: status in [200, 404, 409]

  # Gives the last record seen, which is still suspended if no refusal would release it.
  end_task:
    params: [taskId]
    steps:
      - repeat:
          - &read
            call: runsGet
            path: {taskId: "{{ taskId }}"}
            expect: status in [200, 404]
            save: {record: "status == 200 ? body : {}"}
          - if: record.status == "suspended" # a refusal may take a while to show
            repeat: [{do: release, with: {run: "{{ record }}"}}, *read]
            until: record.status != "suspended"
            otherwise: ignore
          - if: record.status == "running"
            call: runsCancel
            path: {taskId: "{{ taskId }}"}
            expect: status in [202, 404, 409]
        until: record.status != "running"
        within: run
    gives: "{{ record }}"

  # Refuses whatever the run waits for. A limit can only be resumed, after which the run can be cancelled.
  release:
    params: [run]
    steps:
      - {call: approvalsList, save: {row: "find(body.pending, .sessionId == run.sessionId) ?? {}"}}
      - call: approvalsDecide
        path: {sessionId: "{{ run.sessionId }}"}
        body: {decision: deny, checkpointToken: "{{ row.checkpointToken }}", boundCallId: "{{ row.boundCallId }}", boundInputHash: "{{ row.boundInputHash }}"}
        expect: []
      - if: status != 200
        steps:
          - {call: inboxList, save: {kind: "find(body.inbox, .sessionId in [run.sessionId, run.taskId])?.gateKind"}}
          - {if: kind == "plan_review", call: assistantPlanReview, path: {taskId: "{{ run.taskId }}"}, body: {decision: reject}, expect: []}
          - if: kind == "resource_limit"
            together: # the reply to a resume may wait until the run stops
              - {call: assistantResume, path: &task {taskId: "{{ run.taskId }}"}, expect: []}
              - steps:
                  - {poll: runsGet, path: *task, until: body.status != "suspended"}
                  - {if: body.status == "running", call: runsCancel, path: *task, expect: []}

  # Deletes the session when the check has ended.
  delete_later:
    params: [sessionId]
    steps:
      - finally:
          - {poll: sessionsDelete, path: {sessionId: "{{ sessionId }}"}, until: status != 409, expect: "status in [200, 404]"}
        label: "the session {{ sessionId }} of {{ me }}"

# The scenarios of `conform load`. Each entry is one iteration, in the first binding that the agent offers or in HTTP+JSON.
format: 1
load:
  - id: send-and-stream
    rule: A message's stream is in order, closes at its end, and adds up to the stored task (section 3.1.2).
    steps:
      - pick:
          - {steps: [{do: send_and_stream}]}
          - {if: agent.absent.rest == nil, steps: [{do: send_and_stream, via: rest}]}

  - id: resubscribe
    rule: A caller that drops its stream and subscribes again loses nothing, and gets nothing twice (sections 3.1.6 and 3.5.2).
    recipe: chatty
    steps:
      - pick:
          - {steps: [{do: drop_and_subscribe}]}
          - {if: agent.absent.rest == nil, steps: [{do: drop_and_subscribe, via: rest}]}

  - id: many-subscribers
    rule: All the subscribers of a task get the same events in the same order (section 3.5.2).
    recipe: chatty
    runs_at_once: 2
    steps:
      - pick:
          - {steps: [{do: crowd}]}
          - {if: agent.absent.rest == nil, steps: [{do: crowd, via: rest}]}

fixtures:
  send_and_stream:
    steps:
      - {do: streamed, name: begun, time: first event}
      - {do: read_out, with: {stream: "{{ begun.stream }}"}, name: events, time: time to end}
      - {do: nothing_lost, with: {told: "{{ events }}"}, name: state}
      - {completed: "state == 'TASK_STATE_COMPLETED' || events[0].message != nil"}

  drop_and_subscribe:
    steps:
      - {do: streamed_task, name: begun}
      - {let: {wanted: 1}}
      - pick: [{}, {steps: [{let: {wanted: 3}}]}, {steps: [{let: {wanted: 8}}]}]
      - {read: begun.stream, until: len(events) >= wanted || atRest(events)}
      - {close: begun.stream}
      - {do: subscribed, with: {id: "{{ begun.task.id }}"}, name: stream, time: resubscribe}
      - if: stream != nil
        steps:
          - {do: read_out, with: {stream: "{{ stream }}"}, name: events}
          - {do: nothing_lost, with: {told: "{{ events }}"}}
      - {warn: stream != nil, because: some tasks ended before the second subscription; make recipes.chatty last longer}
      - {do: at_rest, with: {task: "{{ begun.task }}"}, name: task}
      - {expect: task.status.state != "TASK_STATE_CANCELED", because: a task must outlive its stream (section 3.5.2)}
      - {completed: task.status.state == "TASK_STATE_COMPLETED"}

  crowd:
    steps:
      - {do: streamed_task, name: begun}
      - {do: subscribers, with: {id: "{{ begun.task.id }}", number: "{{ config.promises.subscribers - 1 }}"}, name: others, time: subscribe all}
      - {warn: len(others) == config.promises.subscribers - 1, because: some tasks ended before all had subscribed; make recipes.chatty last longer}
      - {do: all_agree, with: {streams: "{{ concat([begun.stream], others) }}"}, name: state}
      - {completed: state == "TASK_STATE_COMPLETED"}

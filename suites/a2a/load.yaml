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
      - time: time to end
        steps:
          - {do: read_a_part, with: {stream: "{{ begun.stream }}"}}
          - {close: begun.stream}
          - {do: subscribed, with: {id: "{{ begun.task.id }}"}, name: stream, time: resubscribe}
          - {do: tried, with: {situation: a second subscription while the task was going, met: "{{ stream != nil }}"}}
          - if: stream != nil
            steps:
              - {do: read_out, with: {stream: "{{ stream }}"}, name: events}
              - {do: nothing_lost, with: {told: "{{ events }}"}}
          - {do: at_rest, with: {task: "{{ begun.task }}"}, name: task}
      - {expect: task.status.state != "TASK_STATE_CANCELED", because: a task must outlive its stream (section 3.5.2)}
      - {completed: task.status.state == "TASK_STATE_COMPLETED"}

  # Stops at a count of events or at a time, whichever is first: an agent with few events has ended before any count.
  read_a_part:
    params: [stream]
    steps:
      - {do: usual_task_seconds, name: usual}
      - pick:
          - {}
          - {steps: [{read: stream, for: 10ms, until: len(events) >= 3 || atRest(events)}]}
          - {if: usual > 0.15, steps: [{read: stream, for: 50ms, until: len(events) >= 8 || atRest(events)}]}
          - {if: usual > 0.75, steps: [{read: stream, for: 250ms, until: len(events) >= 3 || atRest(events)}]}
          - {if: usual > 3, steps: [{read: stream, for: 1s, until: len(events) >= 8 || atRest(events)}]}
          - {if: usual > 15, steps: [{read: stream, for: 5s, until: len(events) >= 8 || atRest(events)}]}

  crowd:
    steps:
      - {do: streamed_task, name: begun}
      - {do: subscribers, with: {id: "{{ begun.task.id }}", number: "{{ config.promises.subscribers - 1 }}"}, name: others, time: subscribe all}
      - {do: tried, with: {situation: several subscribers to a task that was going, met: "{{ len(others) > 0 || config.promises.subscribers == 1 }}"}}
      - {warn: len(others) == config.promises.subscribers - 1, because: some tasks ended before all had subscribed; make recipes.chatty last longer}
      - {do: all_agree, with: {streams: "{{ concat([begun.stream], others) }}"}, name: state}
      - {completed: state == "TASK_STATE_COMPLETED"}

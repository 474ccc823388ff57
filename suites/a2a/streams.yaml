# Streams, and several of one task.
format: 1
fixtures:
  # Opens more streams on a task, each read as far as its snapshot. Those that came too late are left out.
  subscribers:
    params: [id, number]
    steps:
      - for_each: 1..number
        together: true
        steps: [{do: subscribed, with: {id: "{{ id }}"}, name: stream}]
        collect: stream
        name: opened
    gives: "{{ filter(opened, # != nil) }}"

  # Reads the streams of one task to their ends, and holds them to each other and to the task.
  all_agree:
    params: [streams]
    steps:
      - for_each: streams
        together: true
        steps: [{do: read_out, with: {stream: "{{ item }}"}, name: events}]
        collect: events
        name: heard
      - {save: {flaw: disagreement(heard)}}
      - {expect: flaw == nil, because: each stream must get the same events in the same order (section 3.5.2)}
      - for_each: heard
        steps: [{do: nothing_lost, with: {told: "{{ item }}"}}]
    gives: "{{ lastState(heard[0]) }}"

  # The specification lets an agent serve one stream of a task at a time.
  second_stream:
    params: [id]
    steps:
      - {call: SubscribeToTask, params: {id: "{{ id }}"}, open: stream, until: len(events) > 0, within: settle, expect: []}
      - expect: error == nil
        otherwise: skip
        because: "the agent refused a further stream on the task of recipes.{{ recipe.id }}, as it may (section 3.5.2): {{ error?.name }}"
    gives: "{{ stream }}"

checks:
  - id: a2a.stream
    rule: A stream is one Message, or a Task and then its updates, and it closes at a terminal state (section 3.1.2).
    via: each
    recipe: $recipe
    cases:
      - {quick: {recipe: quick}, chatty: {recipe: chatty}, input: {recipe: input}, auth: {recipe: auth}, failing: {recipe: failing}, rejected: {recipe: rejected}}
    steps:
      - {do: streamed, name: begun}
      - {do: read_out, with: {stream: "{{ begun.stream }}"}, name: events}
      - {do: nothing_lost, with: {told: "{{ events }}"}}

  - id: a2a.stream/cancelled
    rule: A stream reports that its task was cancelled, and closes (section 3.1.2).
    via: each
    recipe: long
    given: {begun: streamed_task}
    steps:
      - {do: cancelled, with: {id: "{{ begun.task.id }}"}, otherwise: error}
      - {do: read_out, with: {stream: "{{ begun.stream }}"}, name: events, expect: lastState(events) == "TASK_STATE_CANCELED"}

  - id: a2a.fan-out
    rule: Streams on one task get the same events in the same order, and closing one leaves the others alone (section 3.5.2).
    via: each
    recipe: $recipe
    runs_at_once: 2 # for its three streams
    cases:
      - cancelled: {recipe: long, end: {do: cancelled, with: {id: "{{ task.id }}"}, otherwise: error}}
        completed: {recipe: chatty}
    given: {begun: streamed_task}
    steps:
      - {let: {task: "{{ begun.task }}"}}
      - {do: second_stream, with: {id: "{{ task.id }}"}, name: second}
      - {do: second_stream, with: {id: "{{ task.id }}"}, name: third}
      - {close: third}
      - $end
      - {do: all_agree, with: {streams: ["{{ begun.stream }}", "{{ second }}"]}}

  - id: a2a.fan-out/sender-leaves
    rule: A task goes on when the stream that started it is closed (section 3.5.2).
    via: each
    recipe: chatty
    given: {begun: streamed_task}
    steps:
      - {close: begun.stream}
      - {do: at_rest, with: {task: "{{ begun.task }}"}, name: task}
      - {expect: task.status.state != "TASK_STATE_CANCELED", because: a task must outlive the stream that started it}
      - {expect: task.status.state == "TASK_STATE_COMPLETED", otherwise: retry, because: the task of recipes.chatty did not complete}

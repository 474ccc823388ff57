# Tasks to list. Checks run side by side and may share a caller, so each keeps to a context of its own.
format: 1
fixtures:
  new_conversation:
    steps:
      - {do: lists}
      - {do: ended_task, name: first}
      - {expect: first.contextId != nil, otherwise: skip, because: the agent gives its tasks no contextId}
      - for_each: 1..2
        steps:
          - {call: SendMessage, params: {message: {contextId: "{{ first.contextId }}"}}, expect: []}
          - expect: result?.task?.contextId == first.contextId && result.task.id != first.id
            otherwise: skip
            because: the agent starts no second task in a context, as is its right (section 3.4.1)
          - {do: at_rest, with: {task: "{{ result.task }}"}, name: task}
        collect: task.id
        name: later
    gives: {contextId: "{{ first.contextId }}", first: "{{ first }}", ids: "{{ concat([first.id], later) }}"}

  first_conversation:
    share: principal
    steps: [{do: new_conversation, name: made}]
    gives: "{{ made }}"

  # That one or, once the agent has purged its oldest task, a new one.
  conversation:
    steps:
      - {do: first_conversation, name: made}
      - {call: GetTask, params: {id: "{{ made.first.id }}"}, expect: []}
      - {if: "error?.name == 'TaskNotFound'", do: new_conversation, name: made}
      - {do: relies_on, with: {ids: "{{ made.ids }}"}}
    gives: "{{ made }}"

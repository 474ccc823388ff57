# Tasks in each state, and the reading of their streams.
format: 1
fixtures:
  # A2A cannot delete a task, so all that can be done is to end it.
  end_task:
    params: [id]
    steps:
      - {call: CancelTask, params: {id: "{{ id }}"}, expect: []}
      - if: result?.status?.state not in terminal
        poll: GetTask
        params: {id: "{{ id }}"}
        until: error?.name == "TaskNotFound" || result?.status?.state in terminal

  ends_later:
    params: [id]
    steps:
      - finally: [{do: end_task, with: {id: "{{ id }}"}}]
        label: "the task {{ id }}"

  end_sent_task:
    params: [sent, receipt]
    steps:
      - if: (receipt.result ?? receipt).task.id != nil && (receipt.result ?? receipt).task.status.state not in terminal
        steps:
          - {if: receipt.jsonrpc != nil, via: jsonrpc, do: end_task, with: {id: "{{ receipt.result.task.id }}"}}
          - {if: receipt.jsonrpc == nil, via: rest, do: end_task, with: {id: "{{ receipt.task.id }}"}}
      - {if: receipt == nil, do: end_by_message, with: {sent: "{{ sent }}", streamed: false}}

  end_streamed_task:
    params: [sent, receipt]
    steps:
      - {if: receipt == nil, do: end_by_message, with: {sent: "{{ sent }}", streamed: true}}
      - {if: receipt != nil, do: end_sent_task, with: {sent: "{{ sent }}", receipt: "{{ receipt }}"}}

  end_by_message:
    params: [sent, streamed]
    steps:
      - {if: sent.jsonrpc != nil, via: jsonrpc, do: end_unnamed_task, with: {messageId: "{{ sent.params.message.messageId }}", streamed: "{{ streamed }}"}}
      - {if: sent.jsonrpc == nil, via: rest, do: end_unnamed_task, with: {messageId: "{{ sent.message.messageId }}", streamed: "{{ streamed }}"}}

  # The task once it has ended or waits for its caller.
  at_rest:
    params: [task]
    steps:
      - {do: relies_on, with: {ids: ["{{ task.id }}"]}}
      - if: task.status.state not in concat(terminal, interrupted)
        poll: GetTask
        params: {id: "{{ task.id }}"}
        until: result.status.state in concat(terminal, interrupted)
        within: run
        otherwise: retry
        because: "the task of recipes.{{ recipe.id }} did not stop"
        save: {task: result}
    gives: "{{ task }}"

  # A task that has ended and can still be read, or nothing: an agent may answer with a Message, or purge at once.
  maybe_task:
    params: [message]
    steps:
      - {call: SendMessage, params: {message: "{{ message }}"}, save: {task: "result?.task"}}
      - if: task != nil
        steps:
          - {do: at_rest, with: {task: "{{ task }}"}, name: task}
          - {call: GetTask, params: {id: "{{ task.id }}"}, expect: "error == nil || error.name == 'TaskNotFound'"}
          - save: {task: "task.status.state in terminal ? result : nil"}
    gives: "{{ task }}"

  # For checks that change nothing.
  first_task:
    share: principal
    recipe: quick
    steps: [{do: maybe_task, name: task}]
    gives: "{{ task }}"

  # That task or, once the agent has purged it, a new one.
  some_task:
    recipe: quick
    steps:
      - {do: first_task, name: task}
      - if: task != nil
        steps:
          - {call: GetTask, params: {id: "{{ task.id }}"}, expect: []}
          - {if: "error?.name == 'TaskNotFound'", do: maybe_task, name: task}
      - {if: task != nil, do: relies_on, with: {ids: ["{{ task.id }}"]}}
    gives: "{{ task }}"

  shared_task:
    steps:
      - {do: some_task, name: task}
      - &is_task
        expect: task != nil
        otherwise: skip
        because: "recipes.{{ recipe.id }} leaves no ended task to read; give it a message for which the agent makes a Task and completes it"
    gives: "{{ task }}"

  ended_task:
    params: [message]
    steps:
      - {do: maybe_task, with: {message: "{{ message }}"}, name: task}
      - *is_task
    gives: "{{ task }}"

  # An id that names no task, in the form of those that do, since an agent may check the form first.
  unknown_id:
    steps: [{do: first_task, name: task}]
    gives: "{{ task == nil ? uuid() : lookalike(task.id) }}"

  waiting_task:
    recipe: input
    steps:
      - {call: SendMessage, save: {task: result.task}}
      - {if: task != nil, do: at_rest, with: {task: "{{ task }}"}, name: task}
      - expect: task?.status?.state == "TASK_STATE_INPUT_REQUIRED"
        otherwise: retry
        because: recipes.input must make a task that asks for input
    gives: "{{ task }}"

  # A message's stream, read as far as its first event. The task is nothing where that event is no Task.
  streamed:
    steps:
      - {do: streams}
      - {call: SendStreamingMessage, open: stream, until: len(events) > 0, save: {first: "events[0]"}}
      - {save: {id: "first?.task?.id ?? first?.statusUpdate?.taskId ?? first?.artifactUpdate?.taskId"}}
      - {if: id != nil && stateOf(first) not in terminal, do: ends_later, with: {id: "{{ id }}"}}
    gives: {stream: "{{ stream }}", task: "{{ first?.task }}"}

  streamed_task:
    steps:
      - {do: streamed, name: begun}
      - expect: begun.task != nil && begun.task.status.state not in concat(terminal, interrupted)
        otherwise: retry
        because: "the stream of recipes.{{ recipe.id }} must begin with a task that is still going"
    gives: "{{ begun }}"

  # A subscription, read as far as its snapshot. It is nothing where the task has ended in the meantime.
  subscribed:
    params: [id]
    steps:
      - call: SubscribeToTask
        params: {id: "{{ id }}"}
        open: stream
        until: len(events) > 0
        within: settle
        expect: error?.name == "UnsupportedOperation" || error == nil && events[0].task?.id == id
        because: a subscription must begin with the Task (section 3.1.6)
        save: {refused: error != nil}
      - if: refused
        call: GetTask
        params: {id: "{{ id }}"}
        expect: error?.name == "TaskNotFound" || result?.status?.state in terminal
        because: a subscription was refused, which is right only for a task that has ended (section 3.1.6)
    gives: "{{ refused ? nil : stream }}"

  # All the events of a stream whose task ends or asks for input, held to the order that the specification gives.
  read_out:
    params: [stream]
    steps:
      - {read: stream, until: atRest(events) || broke, otherwise: ignore}
      - {expect: ["!broke", error == nil], otherwise: error, because: the stream was cut short}
      - {save: {seen: events, over: ended}}
      - if: "!atRest(seen) && !over && seen[0].task != nil"
        call: GetTask
        params: {id: "{{ seen[0].task.id }}"}
        expect: result.status.state in concat(terminal, interrupted)
        otherwise: retry
        because: "the task of recipes.{{ recipe.id }} did not stop"
      - {expect: atRest(seen), because: the stream must carry the task to a terminal or interrupted state (sections 3.1.2 and 11.7)}
      - if: stateOf(last(seen)) not in interrupted
        read: stream
        within: settle
        because: the stream must close after a Message or a terminal state (sections 3.1.2 and 3.1.6)
        save: {seen: events}
      - {save: {flaw: outOfOrder(seen)}}
      - {expect: flaw == nil, because: "a stream must be one Message, or a Task and its updates (section 3.1.2)"}
    gives: "{{ seen }}"

  # Holds the events to the task as it is stored, and gives its state. A purged task has nothing to compare.
  nothing_lost:
    params: [told]
    steps:
      - if: told[0].task != nil
        steps:
          - {call: GetTask, params: {id: "{{ told[0].task.id }}"}, expect: "error == nil || error.name == 'TaskNotFound'"}
          - if: result != nil && lastState(told) in terminal
            steps:
              - {save: {flaw: "lost(told, result)"}}
              - {expect: flaw == nil, because: what the caller was sent must add up to the task (sections 3.1.6 and 3.2.2)}
    gives: "{{ lastState(told) }}"

  # Cancels a task that is going, and waits for it to end.
  cancelled:
    params: [id]
    steps:
      - {call: CancelTask, params: {id: "{{ id }}"}, expect: "error == nil || error.name == 'TaskNotCancelable'"}
      - expect: error == nil
        otherwise: skip
        because: "the agent will not cancel the task of recipes.{{ recipe.id }}, as is its right; choose one that it will"
      - {expect: result.id == id}
      - if: result.status.state not in terminal
        poll: GetTask
        params: {id: "{{ id }}"}
        until: error?.name == "TaskNotFound" || result?.status?.state in terminal
        within: run
        because: a cancel that the agent accepts must end the task (section 3.1.5)
      - expect: result == nil || result.status.state == "TASK_STATE_CANCELED"
        otherwise: retry
        because: "the task of recipes.{{ recipe.id }} ended in another way"
      - {do: relies_on, with: {ids: ["{{ id }}"]}}

  # The state is the given one, unless the task has been purged.
  still:
    params: [id, state]
    steps:
      - {call: GetTask, params: {id: "{{ id }}"}, expect: "error?.name == 'TaskNotFound' && state in terminal || result?.status?.state == state"}

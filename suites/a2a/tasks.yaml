# Sending, reading and cancelling.
format: 1
checks:
  - id: a2a.task-id/unique
    rule: The agent makes a unique id for each new task (section 3.4.2).
    via: each
    given: {one: shared_task, other: ended_task}
    steps: [{expect: one.id != other.id}]

  - id: a2a.task-id/unknown
    rule: An id that names no task is TaskNotFound, and a client cannot make a task by naming one (sections 3.4.2 and 3.3.2).
    via: each
    cases:
      - send: {method: SendMessage, params: &names {message: {taskId: "{{ id }}"}}}
        send-streaming: {method: SendStreamingMessage, params: *names, <<: &stream {needs: {do: streams}, until: len(events) > 0}}
        get: {method: GetTask, params: &id {id: "{{ id }}"}}
        cancel: {method: CancelTask, params: *id}
        subscribe: {method: SubscribeToTask, params: *id, <<: *stream}
        push-create: {method: CreateTaskPushNotificationConfig, params: {taskId: "{{ id }}", url: "{{ webhook }}"}, needs: {do: pushes}, also: InvalidParams}
        push-list: {method: ListTaskPushNotificationConfigs, params: {taskId: "{{ id }}"}, needs: {do: pushes}}
    given: {id: unknown_id}
    steps:
      - $needs
      - {let: {wanted: [TaskNotFound, $also]}} # the webhook's address may be refused first
      - {call: $method, params: $params, until: $until, expect: "error?.name in wanted"}

  - id: a2a.context/given
    rule: A contextId from the client is kept or refused, and never replaced (section 3.4.1).
    via: each
    steps:
      - let: {context: "{{ uuid() }}"}
      - call: SendMessage
        params: {message: {contextId: "{{ context }}"}}
        expect: error != nil || ((result.task ?? result.message).contextId ?? context) == context

  - id: a2a.context/kept
    rule: A task has one contextId for life, and a message that names only the task is given it (sections 3.4.1 and 3.4.3).
    via: each
    given: {task: waiting_task}
    steps:
      - {call: SendMessage, params: {message: {taskId: "{{ task.id }}"}}}
      - {if: result.task != nil, expect: [result.task.id == task.id, result.task.contextId == task.contextId]}
      - {if: result.message != nil, expect: "(result.message.contextId ?? task.contextId) == task.contextId"}
      - {call: GetTask, params: {id: "{{ task.id }}"}, expect: "error?.name == 'TaskNotFound' || result?.contextId == task.contextId"}

  - id: a2a.context/mismatch
    rule: A message whose contextId contradicts its task's is refused (section 3.4.3).
    via: each
    given: {task: waiting_task}
    steps:
      - {expect: task.contextId != nil, otherwise: skip, because: the agent gives its tasks no contextId}
      - call: SendMessage
        params: {message: {taskId: "{{ task.id }}", contextId: "{{ lookalike(task.contextId) }}"}}
        expect: error != nil
      - {do: still, with: {id: "{{ task.id }}", state: TASK_STATE_INPUT_REQUIRED}, because: a refused message must change nothing}

  - id: a2a.send
    rule: A send waits for a terminal or interrupted state, and gives the task with all its artifacts (section 3.2.2).
    via: each
    recipe: $recipe
    cases:
      - {quick: {recipe: quick}, chatty: {recipe: chatty}, input: {recipe: input}, auth: {recipe: auth}, failing: {recipe: failing}, rejected: {recipe: rejected}}
    steps:
      - call: SendMessage
        expect: result.task == nil || result.task.status.state in concat(terminal, interrupted)
        name: answer
      - if: answer.message != nil
        expect: answer.message.role == "ROLE_AGENT"
        warn: answer.message.contextId != nil
        because: an agent's message has its role, and should have a contextId (section 4.1.4)
      - {do: nothing_lost, with: {told: ["{{ answer }}"]}}

  - id: a2a.send/unknown-fields
    rule: A field that the agent does not know should be ignored (section 5.7).
    via: each
    steps:
      - call: SendMessage
        params: {conformUnknown: true, message: {conformUnknown: true}}
        expect: error == nil
        otherwise: warn
        because: an unknown field should be ignored (section 5.7)

  - id: a2a.get/ended
    rule: A task can be read by the id that the agent gave (section 3.1.3).
    via: each
    steps:
      - {call: SendMessage, save: {task: result.task}}
      - {expect: task != nil, otherwise: skip, because: the agent answers recipes.quick with a Message; give it one for which it makes a Task}
      - call: GetTask
        params: {id: "{{ task.id }}"}
        expect: result?.id == task.id && result?.contextId == task.contextId || error?.name == "TaskNotFound" && task.status.state in terminal
      - {warn: error == nil, because: "the task is purged as soon as it ends, so most checks have none to read (section 3.3.2)"}

  - id: a2a.history
    rule: A reply holds no more messages of history than historyLength asks for (section 3.2.4).
    via: each
    cases:
      - get: {needs: {do: shared_task, name: task}, method: GetTask, params: {id: "{{ task.id }}", historyLength: "{{ most }}"}, tasks: "[result]"}
        list: {needs: [{do: lists}, {do: shared_task}], method: ListTasks, params: {pageSize: 5, historyLength: "{{ most }}"}, tasks: "result.tasks ?? []"}
        send: {needs: {do: shared_task}, method: SendMessage, params: {configuration: {historyLength: "{{ most }}"}}, tasks: "[result.task]"}
    steps:
      - $needs
      - for_each: [0, 1]
        item: most
        steps:
          - {call: $method, params: $params, save: {histories: "map($tasks, #?.history)"}}
          - {expect: "any($tasks, # != nil)", otherwise: skip, because: the reply holds no task whose history could be judged}
          - expect: "all(histories, len(# ?? []) <= most)"
            warn: "most > 0 || all(histories, # == nil)"
            because: "with historyLength {{ most }} (section 3.2.4)"

  - id: a2a.history/large
    rule: A historyLength is only an upper bound, so one beyond what the agent keeps or gives is no error (section 3.2.4).
    via: each
    given: {task: shared_task}
    steps:
      - {call: GetTask, params: {id: "{{ task.id }}"}, otherwise: error}
      - call: GetTask
        params: {id: "{{ task.id }}", historyLength: 1000}
        because: &less the agent may give fewer messages than historyLength 1000 asks for, but it refuses the call
      - {call: ListTasks, params: {pageSize: 1}, expect: []}
      - {if: error == nil, call: ListTasks, params: {pageSize: 1, historyLength: 1000}, because: *less}

  - id: a2a.terminal/message
    rule: A message to a task that has ended is UnsupportedOperation, and changes nothing (sections 3.1.1 and 3.1.2).
    via: each
    cases:
      - send: {method: SendMessage}
        send-streaming: {method: SendStreamingMessage, <<: *stream}
    steps:
      - $needs
      - {do: ended_task, name: task}
      - call: $method
        params: {message: {taskId: "{{ task.id }}", contextId: "{{ task.contextId }}"}}
        until: $until
        expect: error?.name == "UnsupportedOperation"
      - {do: still, with: {id: "{{ task.id }}", state: "{{ task.status.state }}"}}

  - id: a2a.terminal/subscribe
    rule: A subscription to a task that has ended is UnsupportedOperation (section 3.1.6).
    via: each
    given: {can: streams, task: shared_task}
    steps:
      - {call: SubscribeToTask, params: {id: "{{ task.id }}"}, until: len(events) > 0, within: settle, expect: "error?.name == 'UnsupportedOperation'"}

  - id: a2a.terminal/cancelled
    rule: A cancelled task takes no message, and stays cancelled (section 3.1.1).
    via: each
    given: {task: {do: started_task, recipe: long}}
    steps:
      - {do: cancelled, recipe: long, with: {id: "{{ task.id }}"}, otherwise: error}
      - call: SendMessage
        params: {message: {taskId: "{{ task.id }}"}}
        expect: error?.name in ["UnsupportedOperation", "TaskNotFound"]
      - {do: still, with: {id: "{{ task.id }}", state: TASK_STATE_CANCELED}}

  - id: a2a.cancel
    rule: A cancel ends a task, and a second one has the same effect (sections 3.1.5 and 3.3.1).
    via: each
    recipe: $recipe
    cases:
      - {working: {recipe: long, task: started_task}, waiting: {recipe: input, task: waiting_task}}
    given: {task: $task}
    steps:
      - {do: cancelled, with: {id: "{{ task.id }}"}}
      - call: CancelTask
        params: {id: "{{ task.id }}"}
        expect: result?.status?.state == "TASK_STATE_CANCELED" || error?.name in ["TaskNotCancelable", "TaskNotFound"]
      - {do: still, with: {id: "{{ task.id }}", state: TASK_STATE_CANCELED}}

  - id: a2a.cancel/ended
    rule: A cancel of a task that has ended is TaskNotCancelable, and changes nothing (section 3.1.5).
    via: each
    given: {task: ended_task}
    steps:
      - call: CancelTask
        params: {id: "{{ task.id }}"}
        expect: error?.name == "TaskNotCancelable" || task.status.state == "TASK_STATE_CANCELED"
      - {do: still, with: {id: "{{ task.id }}", state: "{{ task.status.state }}"}}

  - id: a2a.isolation
    rule: Another caller's task looks like none at all, and is left as it was (sections 13.1 and 3.3.2).
    via: each
    cases:
      - get: {method: GetTask, params: *id, task: &ended {do: shared_task}}
        cancel-ended: {method: CancelTask, params: *id, task: *ended}
        cancel: {method: CancelTask, params: *id, task: &going {do: started_task, recipe: long}}
        send: {method: SendMessage, params: *names, task: {do: waiting_task}}
        subscribe: {method: SubscribeToTask, params: *id, task: *going, <<: *stream}
        push-create: {method: CreateTaskPushNotificationConfig, params: {taskId: "{{ id }}", url: "{{ webhook }}"}, task: {do: ended_task}, needs: {do: pushes}}
        push-list: {method: ListTaskPushNotificationConfigs, params: {taskId: "{{ id }}"}, task: *ended, needs: {do: pushes}}
    given: {can: $needs, task: $task}
    steps:
      - {do: stranger_admitted}
      - {let: {id: "{{ lookalike(task.id) }}"}}
      - {call: $method, as: stranger, params: $params, until: $until, expect: [], save: {unknown: &answer "[status, error?.name, error?.code]"}}
      - {let: {id: "{{ task.id }}"}}
      - call: $method
        as: stranger
        params: $params
        until: $until
        expect: error != nil
        because: identities.stranger must be refused the task of identities.owner
        save: {foreign: *answer}
      - {expect: foreign == unknown, because: the refusal must be that of an id that names nothing}
      - {call: GetTask, params: {id: "{{ task.id }}"}, expect: "(result.status.state == 'TASK_STATE_CANCELED') == (task.status.state == 'TASK_STATE_CANCELED')"}

  - id: a2a.isolation/list
    rule: A list holds only the caller's own tasks, with a filter or without (sections 13.1 and 3.1.4).
    via: each
    given: {can: lists, task: shared_task}
    steps:
      - {do: stranger_admitted}
      - for_each: [{pageSize: 100}, {contextId: "{{ task.contextId }}"}]
        steps:
          - {call: ListTasks, as: stranger, params: "{{ item }}", expect: "error != nil || none(result.tasks ?? [], .id == task.id)"}

fixtures:
  # A stranger whose credentials are refused would pass every check of isolation.
  stranger_admitted:
    share: result
    recipe: quick
    steps:
      - {call: SendMessage, as: stranger, otherwise: error, because: the agent must serve identities.stranger}

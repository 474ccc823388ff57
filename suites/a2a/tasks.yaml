# Ids, reading and cancelling.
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

fixtures:
  # A stranger whose credentials are refused would pass every check of isolation.
  stranger_admitted:
    share: result
    recipe: quick
    steps:
      - {call: SendMessage, as: stranger, otherwise: error, because: the agent must serve identities.stranger}

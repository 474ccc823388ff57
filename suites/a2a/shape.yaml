# A plain call to each method. A reply that breaks the contract fails here, whichever check met it.
format: 1
checks:
  - id: shape
    rule: Each reply and event has its media type and its required fields, in their types (sections 4, 5.7, 9 and 11).
    via: each
    cases:
      - SendMessage: {steps: [{call: SendMessage}]}
        SendStreamingMessage: {steps: [{do: streamed, name: begun}, {read: begun.stream, until: atRest(events), otherwise: ignore}]}
        GetTask: {steps: [{do: shared_task, name: task}, {call: GetTask, params: {id: "{{ task.id }}"}}]}
        ListTasks:
          steps:
            - {do: lists}
            - {do: some_task}
            - {call: ListTasks, params: {pageSize: 2, includeArtifacts: true}}
            - {call: ListTasks, params: {statusTimestampAfter: "2200-01-01T00:00:00Z"}, expect: []} # an empty page
        CancelTask: {recipe: long, steps: [{do: started_task, name: task}, {do: cancelled, with: {id: "{{ task.id }}"}, otherwise: error}]}
        SubscribeToTask:
          recipe: long
          steps:
            - {expect: via != "rest" || !agent.subscribeByGet, otherwise: skip, because: the agent takes a subscription only by GET}
            - &subscription
              steps:
                - {do: streams}
                - {do: started_task, name: task}
                - {call: SubscribeToTask, params: {id: "{{ task.id }}"}, until: len(events) > 0, expect: "error == nil || error.name == 'MethodNotFound'", otherwise: error}
                - {expect: error == nil, otherwise: skip, because: "the agent has no SubscribeToTask, which a2a.subscribe reports"}
        CreateTaskPushNotificationConfig: {steps: [{do: push_config, otherwise: error}]}
        GetTaskPushNotificationConfig: &kept {steps: [{do: kept_config, otherwise: error}]}
        ListTaskPushNotificationConfigs: *kept
        DeleteTaskPushNotificationConfig:
          steps: [{do: kept_config, name: key, otherwise: error}, {call: DeleteTaskPushNotificationConfig, params: "{{ key }}"}]
        GetExtendedAgentCard:
          steps:
            - {expect: agent.extendedAgentCard, otherwise: skip, because: the card does not declare capabilities.extendedAgentCard}
            - {call: GetExtendedAgentCard, otherwise: skip, because: the agent does not give identities.owner an extended card}
    recipe: $recipe
    steps: $steps

  - id: shape/SubscribeToTaskByGet-rest
    rule: Each reply and event has its media type and its required fields, in their types (sections 4, 5.7 and 11).
    via: rest
    recipe: long
    steps:
      - {expect: agent.subscribeByGet, otherwise: skip, because: the agent takes a subscription by POST}
      - *subscription

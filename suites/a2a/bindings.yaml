# Where an agent offers both bindings, they must agree.
format: 1
fixtures:
  both_bindings:
    steps:
      - expect: agent.absent.jsonrpc == nil && agent.absent.rest == nil
        otherwise: skip
        because: "{{ agent.absent.jsonrpc ?? agent.absent.rest }}"
      - {expect: agent.jsonrpc.tenant == agent.rest.tenant, otherwise: skip, because: the two interfaces are for different tenants}

checks:
  - id: a2a.bindings/reads
    rule: Both bindings give the same task for the same id (section 5.1).
    via: each
    given: {both: both_bindings, task: shared_task}
    steps:
      - {call: GetTask, via: jsonrpc, params: &whole {id: "{{ task.id }}"}, name: byRpc}
      - {call: GetTask, via: rest, params: *whole, name: byRest}
      - {save: {flaw: "difference(byRpc, byRest)"}}
      - {expect: flaw == nil}

  - id: a2a.bindings/methods
    rule: Both bindings serve the same methods, and refuse the same calls in the same way (section 5.1).
    cases:
      - list: {method: ListTasks, params: {pageSize: 1}}
        cancel: {method: CancelTask, params: {id: "{{ task.id }}"}}
        extended-card: {method: GetExtendedAgentCard}
        push-list: {method: ListTaskPushNotificationConfigs, params: {taskId: "{{ task.id }}"}}
    given: {both: both_bindings, task: shared_task}
    steps:
      - {call: $method, via: jsonrpc, params: $params, expect: [], save: {byRpc: &outcome "error?.name in denials ? 'a denial' : (error?.name ?? 'a result')"}}
      - {call: $method, via: rest, params: $params, expect: [], save: {byRest: *outcome}}
      - {expect: byRpc == byRest}

  - id: a2a.bindings/streams
    rule: A task that was started in one binding streams the same events in the other, and can be cancelled there (section 5.1).
    recipe: long
    given: {both: both_bindings, begun: {do: streamed_task, via: jsonrpc}}
    steps:
      - {do: second_stream, via: rest, with: {id: "{{ begun.task.id }}"}, name: second}
      - {do: cancelled, via: rest, with: {id: "{{ begun.task.id }}"}}
      - {do: all_agree, with: {streams: ["{{ begun.stream }}", "{{ second }}"]}}

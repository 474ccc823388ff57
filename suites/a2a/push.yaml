# Push-notification configs that cause no delivery: each is put on a task that has ended, and names a host that never
# resolves. An agent may refuse such a config, or drop it at once, so both are skips. push.go has the checks.
format: 1
fixtures:
  push_config:
    steps:
      - {do: pushes}
      - {do: ended_task, name: task}
      - call: CreateTaskPushNotificationConfig
        params: {taskId: "{{ task.id }}", url: "{{ webhook }}"}
        expect: error?.name not in ["PushNotificationNotSupported", "MethodNotFound"]
        because: the card declares capabilities.pushNotifications (section 3.3.4)
      - expect: error == nil
        otherwise: skip
        because: "the agent refuses a config on an ended task or for {{ webhook }}, and any other could make it call out: {{ error?.name }}"
      - expect: [result.url == webhook, "(result.id ?? '') != ''"]
        because: a new config is given an id (section 3.1.7)
        save: {key: "{'taskId': task.id, 'id': result.id}"}
      - finally: [{call: DeleteTaskPushNotificationConfig, params: "{{ key }}", expect: "error == nil || error.name == 'TaskNotFound'"}]
        label: "the push config {{ key.id }} of the task {{ task.id }}"
    gives: "{{ key }}"

  # Whether the config is there. Get and List must agree on that.
  has_config:
    params: [key]
    steps:
      - {call: GetTaskPushNotificationConfig, params: "{{ key }}", expect: error != nil || result.url == webhook, save: {found: error == nil}}
      - {call: ListTaskPushNotificationConfigs, params: {taskId: "{{ key.taskId }}"}, save: {listed: "any(result?.configs ?? [], .id == key.id)"}}
      - {expect: listed == found, because: the list must hold each config that can be read (sections 3.1.8 and 3.1.9)}
    gives: "{{ found }}"

  kept_config:
    steps:
      - {do: push_config, name: key}
      - {do: has_config, with: {key: "{{ key }}"}, name: there}
      - {expect: there, otherwise: skip, because: "the agent keeps no config on an ended task, as is its right (section 3.1.7)"}
    gives: "{{ key }}"

# What an agent may promise beyond the specification. Each runs only where conform.yaml says that it does.
format: 1
fixtures:
  # One stream more than the agent allows.
  one_too_many:
    params: [id]
    steps:
      - {call: SubscribeToTask, params: {id: "{{ id }}"}, open: stream, expect: status == 429}

checks:
  - id: a2a.promise.changed-message
    rule: A messageId that is used again with other content is refused as invalid (promises.refuses_changed_message; beyond section 3.3.1).
    via: each
    steps:
      - {do: promised, with: {promise: refuses_changed_message}}
      - {call: SendMessage, save: {used: "(sent.params ?? sent).message.messageId"}}
      - call: SendMessage
        params: {message: {messageId: "{{ used }}", parts: [{text: "Reply with the one word other. Use no tool."}]}}
        expect: error?.name == "InvalidParams" || status == 409

  - id: a2a.promise.card-etag/conditional
    rule: The card has an ETag, and is 304 for a caller that holds it (promises.card_etag; a SHOULD in section 8.6.1).
    steps:
      - {do: promised, with: {promise: card_etag}}
      - {call: GetAgentCard, expect: headers.etag != nil}
      - {call: GetAgentCard, headers: {If-None-Match: "{{ headers.etag }}"}, expect: status == 304}
      - {call: GetAgentCard, headers: {If-None-Match: '"conform-stale"'}, expect: status == 200}

  - id: a2a.promise.last-event-id
    rule: A subscription with Last-Event-ID gets every update after that event (promises.last_event_id; beyond section 3.1.6).
    via: each
    recipe: long
    steps:
      - {do: promised, with: {promise: last_event_id}}
      - {do: streamed_task, name: begun}
      - {read: begun.stream, until: len(events) > 1, otherwise: retry, because: the task of recipes.long must send an update}
      - {expect: "frames[0].id != nil"}
      - {call: SubscribeToTask, params: {id: "{{ begun.task.id }}"}, headers: {Last-Event-ID: "{{ frames[0].id }}"}, open: again}
      - {do: cancelled, with: {id: "{{ begun.task.id }}"}, otherwise: error}
      - {read: begun.stream, within: settle, save: {whole: "filter(events, .task == nil)"}}
      - {read: again, within: settle, save: {resumed: "filter(events, .task == nil)"}}
      - {expect: [len(resumed) == len(whole), resumed == whole]}

  # These two take the whole of the default budget, so that no other check holds a stream meanwhile.
  - id: a2a.promise.stream-caps/task
    rule: A task is served as many streams as promised, and one more is 429 (promises.streams_per_task; a SHOULD in section 13.4).
    via: each
    recipe: long
    runs_at_once: 3
    steps:
      - {do: promised, with: {promise: streams_per_task}}
      - {do: streams}
      - {do: started_task, name: task}
      - {do: subscribers, with: {id: "{{ task.id }}", number: "{{ config.promises.streams_per_task }}"}}
      - {do: one_too_many, with: {id: "{{ task.id }}"}}

  - id: a2a.promise.stream-caps/all
    rule: A caller is served as many streams as promised, and one more is 429 (promises.streams_in_all; a SHOULD in section 13.4).
    via: each
    recipe: long
    runs_at_once: 3
    steps:
      - {do: promised, with: {promise: streams_in_all}}
      - {do: streams}
      - let: {cap: "{{ config.promises.streams_in_all }}", each: "{{ config.promises.streams_per_task }}"}
      - {expect: each == 0 || 3 * each > cap, otherwise: skip, because: three tasks cannot reach promises.streams_in_all}
      - for_each: 0..2
        steps:
          - {do: started_task, name: task}
          - {do: subscribers, with: {id: "{{ task.id }}", number: "{{ int((cap + 2 - item) / 3) }}"}}
        collect: task.id
        name: ids
      - {do: one_too_many, with: {id: "{{ last(ids) }}"}}

# The forms of errors and of JSON.
format: 1
checks:
  - id: a2a.errors
    rule: An error has its JSON-RPC code, or its HTTP status and an ErrorInfo, and each detail has a @type (sections 5.4, 9.5 and 11.6).
    via: each
    cases:
      # 409 is the status that version 1.0.0 gives.
      - not-found: {id: {do: unknown_id}, method: GetTask, params: {id: "{{ id }}"}, code: -32001, statuses: "[404]", reason: TASK_NOT_FOUND}
        not-cancelable: {task: {do: shared_task}, method: CancelTask, params: {id: "{{ task.id }}"}, code: -32002, statuses: "[400, 409]", reason: TASK_NOT_CANCELABLE}
        unsupported: {task: {do: ended_task}, method: SendMessage, params: {message: {taskId: "{{ task.id }}"}}, code: -32004, statuses: "[400]", reason: UNSUPPORTED_OPERATION}
    given: {id: $id, task: $task}
    steps:
      - {call: $method, params: $params, expect: error != nil, otherwise: skip, because: "the call was not refused, which another check reports"}
      - if: via == "jsonrpc"
        expect: [error.code == $code, "body.error.data == nil || type(body.error.data) == 'array' && all(body.error.data, #['@type'] != nil)"]
      - if: via == "rest"
        expect:
          - status in $statuses
          - error.reason == "$reason"
          - error.domain == "a2a-protocol.org"
          - body.error.code == status
          - "all(body.error.details, #['@type'] != nil)"

  # JSON-RPC has its code in the envelope, so there an error may come as an event.
  - id: a2a.errors/before-stream
    rule: A stream that is refused has the HTTP status of its error, not 200 (sections 5.4 and 11.6).
    via: rest
    cases:
      - subscribe-rest: {method: SubscribeToTask, params: {id: "{{ id }}"}}
        send-streaming-rest: {method: SendStreamingMessage, params: {message: {taskId: "{{ id }}"}}}
    given: {can: streams, id: unknown_id}
    steps:
      - {call: $method, params: $params, headers: {Accept: text/event-stream}, until: len(events) > 0, expect: status >= 400}

  - id: a2a.errors/envelope
    rule: What is no valid call gets the standard JSON-RPC code (section 9.5).
    via: jsonrpc
    cases:
      - not-json: {body: "{{ verbatim('{\"jsonrpc\":') }}", codes: "[-32700]"}
        no-version: {body: {id: 1, method: GetTask, params: {id: none, tenant: "{{ agent.jsonrpc.tenant }}"}}, codes: "[-32600]"}
        no-method: {body: {jsonrpc: "2.0", id: 1}, codes: "[-32600, -32601]"}
        unknown-method: {body: {jsonrpc: "2.0", id: 1, method: ConformUnknown, params: {tenant: "{{ agent.jsonrpc.tenant }}"}}, codes: "[-32601]"}
        wrong-type: {body: {jsonrpc: "2.0", id: 1, method: GetTask, params: {id: {a: 1}}}, codes: "[-32602]"}
    steps:
      - {call: GetTask, body: $body, expect: "error?.code in $codes"}

  - id: a2a.errors/not-json-rest
    rule: A body that is not JSON is refused with 400 (section 3.3.2).
    via: rest
    steps:
      - {call: SendMessage, body: "{{ verbatim('{\"message\":') }}", expect: "error?.name == 'InvalidParams'"}

  - id: a2a.json/names
    rule: Names are camelCase, enums are their names as strings, and times are ISO 8601 in UTC (sections 5.5 and 5.6.1).
    via: each
    steps:
      - {call: SendMessage, name: answer}
      - {let: {sample: ["{{ agent.card }}", "{{ answer }}"]}}
      - if: agent.streaming
        steps:
          - {do: streamed, name: begun}
          - {read: begun.stream, until: atRest(events), otherwise: ignore}
          - {expect: len(events) > 0, otherwise: error, because: the stream sent no event whose names could be judged}
          - {save: {sample: "concat(sample, events)"}}
      - {call: ListTasks, params: {pageSize: 2}, expect: []}
      - {save: {flaw: "notProtoJSON(concat(sample, [result]))"}}
      - {expect: flaw == nil}

  - id: a2a.json/id-jsonrpc
    rule: A JSON-RPC response has the id of its request, as has each event of a stream (sections 9.3 and 9.4.2).
    via: jsonrpc
    steps:
      - {call: SendMessage, expect: body.id == sent.id}
      - {call: GetTask, body: {jsonrpc: "2.0", id: 7, method: GetTask, params: {id: "{{ uuid() }}"}}, expect: [error != nil, body.id == 7]}
      - if: agent.streaming
        steps:
          - {call: SendStreamingMessage, until: atRest(events), otherwise: ignore}
          - {expect: "len(frames ?? []) > 0", otherwise: error, because: the stream sent no event whose id could be judged}
          - {expect: "all(frames, .data.id == sent.id)"}

  - id: a2a.json/media-type-rest
    rule: The HTTP+JSON binding should take and give application/a2a+json (section 11.1).
    via: rest
    steps:
      - call: SendMessage
        media_type: application/a2a+json
        expect: [error == nil, "headers['content-type'] startsWith 'application/a2a+json'"]
        otherwise: warn
        because: application/a2a+json should be used (section 11.1)

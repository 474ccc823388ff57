# The two bindings of A2A 1.0, and how its tasks are marked and ended. Sections are those of the specification, 1.0.1.
format: 1

defaults:
  # A check keeps at most two streams open for each task that it may run, so this stays under 4 tasks and 8 streams.
  budget: {active_runs: 3}
  identities:
    owner: {optional: true, headers: {Authorization: "Bearer ${CONFORM_TOKEN}"}}
  recipes:
    quick: {body: {message: {parts: [{text: "Reply with the one word ok. Use no tool."}]}}}

promises:
  deduplication: false
  refuses_changed_message: false
  card_etag: false
  last_event_id: false
  streams_per_task: 0
  streams_in_all: 0
  subscribers: 4
  blocking_limit: 0
  no_internals: false

secret_fields: [token, credentials]
preflight: agent

# Generated requests know of no envelope, no base URL and no capability.
without: [shape/*, auth.*, unknown-id/*, bounds/*, inferred.*]

constants:
  terminal: [TASK_STATE_COMPLETED, TASK_STATE_FAILED, TASK_STATE_CANCELED, TASK_STATE_REJECTED]
  interrupted: [TASK_STATE_INPUT_REQUIRED, TASK_STATE_AUTH_REQUIRED]
  # JSON-RPC has no code for these, so an agent uses one of its own (section 3.3.2).
  denials: [Unauthenticated, Forbidden, Custom]
  webhook: https://conform.invalid/never-called # a name that never resolves

bindings:
  jsonrpc:
    if: agent.absent.jsonrpc == nil
    because: "{{ agent.absent.jsonrpc }}"
    url: "{{ agent.jsonrpc.url }}"
    headers: &service {A2A-Version: "1.0", A2A-Extensions: "{{ agent.extensions }}"}
    envelope:
      jsonrpc: "2.0"
      id: "{{ unique() }}"
      method: "{{ method }}"
      params: "{{ agent.jsonrpc.tenant == nil ? params : merge({'tenant': agent.jsonrpc.tenant}, params) }}"
    result: wrapped(body.result)
    error: rpcError(status, body)
  rest:
    if: agent.absent.rest == nil
    because: "{{ agent.absent.rest }}"
    url: "{{ agent.rest.url }}"
    headers: *service
    media_type: "{{ agent.mediaType }}"
    instead: {SubscribeToTask: {if: agent.subscribeByGet, call: SubscribeToTaskByGet-rest}}
    result: wrapped(body)
    error: restError(status, body)

operations:
  SendMessage-jsonrpc: &send
    blocks: true
    starts_run: &task
      mark: {message: {messageId: "conform-{{ unique }}", role: ROLE_USER}}
      id: (body.result ?? body).task.id
      label: "the task of message {{ (sent.params ?? sent).message.messageId }}"
      remove: end_sent_task
  SendMessage-rest: *send
  SendStreamingMessage-jsonrpc: &stream {blocks: true, frames: data, starts_run: {<<: *task, remove: end_streamed_task}}
  SendStreamingMessage-rest: *stream
  SubscribeToTask-jsonrpc: {frames: data}
  SubscribeToTask-rest: {frames: data}
  SubscribeToTaskByGet-rest: {frames: data, hints: {200: an agent that takes a subscription only by GET}}
  GetAgentCard: {hints: {304: promises.card_etag}}

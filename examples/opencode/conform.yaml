# opencode, a coding agent. It has a real shell, so run this as a user that can harm nothing, with no network.
#
#   npm install && PATH=$PWD/node_modules/.bin:$PATH conform run
spec: "{{ target }}/doc"
target:
  start: [node, start.js, "{{ port }}", "{{ model.url }}/v1"]
  env:
    HOME: "{{ tmp }}"
    DO_NOT_TRACK: "1"
    OPENCODE_DISABLE_AUTOUPDATE: "1"
    OPENCODE_DISABLE_MODELS_FETCH: "1"
    OPENCODE_DISABLE_DEFAULT_PLUGINS: "1"
    OPENCODE_DISABLE_SHARE: "1"
  ready: /api/model # which has it load its models; a prompt that comes before that is never run
model: {}
timeouts:
  stream: 1s

# A job is a session's one prompt. The session's newest message says how it stands, and its stream never ends.
job:
  given:
    session: {call: v2.session.create, body: {model: {providerID: fake, id: m}}}
  submit:
    call: v2.session.prompt
    path: &session {sessionID: "{{ session.data.id }}"}
    body: {id: "msg_{{ key }}", prompt: {text: "{{ prompt }}"}}
  id: body.data.id
  get: {call: v2.session.messages, path: *session}
  state: >-
    let newest = first(body.data);
    newest?.type != "assistant" ? "queued" :
    newest.error?.message == "Provider turn interrupted" ? "interrupted" : (newest.finish ?? "working")
  states: {active: [queued, working, tool-calls], succeeded: [stop], failed: [error], cancelled: [interrupted]}
  events: {call: v2.session.events, path: *session, query: {after: "{{ last_id }}"}, id: event.durable.seq, text: event.data.text}
  cancel: {call: v2.session.interrupt, path: *session}
  remove: {call: session.delete, path: *session}
recipes:
  tool: {tool: glob, args: {pattern: "tides-*.txt"}}
# A prompt that is interrupted before its first step leaves no message, so nothing shows that it has ended.
skip: [job.cancel/at-once, job.cancel/early, job.cancel/race]

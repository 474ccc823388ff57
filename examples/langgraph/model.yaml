# LangGraph's development server, with a graph that calls the scripted model.
#
#   pip install -r requirements.txt && conform run --config model.yaml --only 'model.*'
spec: "{{ target }}/openapi.json"
target:
  start: [langgraph, dev, --config, chat.json, --host, 127.0.0.1, --port, "{{ port }}", --no-browser, --no-reload, --n-jobs-per-worker, "50"]
  env:
    OPENAI_BASE_URL: "{{ model.url }}/v1"
    OPENAI_API_KEY: none
    LANGGRAPH_CLI_NO_ANALYTICS: "1"
    LANGGRAPH_NO_VERSION_CHECK: "true"
    LANGSMITH_TRACING: "false"
    DO_NOT_TRACK: "1"
  ready: /ok
model: {}
timeouts:
  stream: 1s

job:
  given:
    thread: {call: create_thread_threads_post, body: {}}
  submit:
    call: create_run_threads__thread_id__runs_post
    path: &thread {thread_id: "{{ thread.thread_id }}"}
    body:
      assistant_id: agent
      input: {messages: [{role: user, content: "{{ prompt }}"}]}
      stream_resumable: true
      stream_mode: [messages-tuple]
      multitask_strategy: reject
  id: body.run_id
  get:
    call: get_run_http_threads__thread_id__runs__run_id__get
    path: &run {thread_id: "{{ thread.thread_id }}", run_id: "{{ id }}"}
  state: body.status
  states: {active: [pending, running], succeeded: [success], failed: [error, timeout], cancelled: [interrupted]}
  events:
    call: stream_run_http_threads__thread_id__runs__run_id__join_get
    path: *run
    headers: {Last-Event-ID: "-1"}
    text: 'frame.event == "messages" ? event[0].content : ""'
  cancel: {call: cancel_run_http_threads__thread_id__runs__run_id__cancel_post, path: *run}
  list: {call: list_runs_http_threads__thread_id__runs_get, path: *thread, rows: body, id: row.run_id}
  remove: {call: delete_run_threads__thread_id__runs__run_id__delete, path: *run}
promises: {last_event_id: true, one_at_a_time: true}
recipes:
  tool: {tool: lookup, args: {topic: tides}}

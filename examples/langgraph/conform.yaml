# LangGraph's development server, with the graph of this folder.
#
#   pip install -r requirements.txt && conform run
spec: "{{ target }}/openapi.json"
target:
  start: [langgraph, dev, --host, 127.0.0.1, --port, "{{ port }}", --no-browser, --no-reload, --n-jobs-per-worker, "50"]
  env: {LANGGRAPH_CLI_NO_ANALYTICS: "1", LANGGRAPH_NO_VERSION_CHECK: "true", LANGSMITH_TRACING: "false", DO_NOT_TRACK: "1"}
  ready: /ok
timeouts:
  stream: 1s

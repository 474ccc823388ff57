# Prefect's server, with a store of its own.
#
#   pip install -r requirements.txt && conform run --writes
spec: "{{ target }}/api/openapi.json"
target:
  start: [prefect, server, start, --host, 127.0.0.1, --port, "{{ port }}", --no-ui, --analytics-off, --no-services]
  env: {PREFECT_HOME: "{{ tmp }}", DO_NOT_TRACK: "1"}
  ready: /api/ready
  startup: 3m
exclude: [/collections/*] # they fetch from the internet

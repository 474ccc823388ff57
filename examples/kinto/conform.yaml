# Kinto, in memory.
#
#   pip install -r requirements.txt && conform run --writes
spec: "{{ target }}/v1/__api__"
target:
  start: [python, serve.py, "{{ port }}"]
  env: {DO_NOT_TRACK: "1"}
identities:
  owner: {basic: {username: first, password: first-example-password}}
  stranger: {basic: {username: second, password: second-example-password}}

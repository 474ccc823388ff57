# The same agent, answering through Anthropic's SDK and the scripted model: conform run --config model.yaml --only 'model.*'
suite: a2a
target:
  start: [python3, agent.py, "{{ port }}"]
  env: {ANTHROPIC_BASE_URL: "{{ model.url }}", ANTHROPIC_API_KEY: none}
  ready: /.well-known/agent-card.json
model: {}

identities:
  owner: {headers: {Authorization: Bearer owner-token}}
  stranger: {headers: {Authorization: Bearer stranger-token}}

budget: {active_runs: 8}

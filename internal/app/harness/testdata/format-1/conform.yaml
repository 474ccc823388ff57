# A config of the first release, with each of its keys. It must load, unchanged, in every later one.
suite: [agent-worker, suite]
require: [stream.evicted/*, approval.*]
exclude: [leaderCreate]
budget: {runs: 500, active_runs: 8}
parallel: 4
timeouts: {request: 20s, settle: 10s, run: 2m, stream: 5s, scale: 1.5}
target:
  image: worker:1
  port: 8080
  ready: /v1/capabilities
  startup: 2m
  command: [serve]
  env: {DB_HOST: db}
  services: {db: {image: "db:1", port: 4000}}
  replicas: 2
identities:
  owner: {headers: {Authorization: "Bearer ${TOKEN}", x-agent-principal: "user:{{ unique }}"}}
  stranger: {pool: [{basic: {username: a, password: "${TOKEN}"}}, {query: {key: "${TOKEN}"}}]}
  operator: {oauth2: {token_url: "https://login.invalid/token", client_id: ci, client_secret: "${TOKEN}", scopes: [ops], params: {audience: worker}}}
  metrics: {token_command: [./print-token, "${REGION:-north}"]}
recipes:
  default: {body: {model: small, maxCostUsd: 0.02}}
  approval: {body: {objective: Run a command.}, tool: shell}
  subagent: {body: {objective: Start a subagent.}, name: scout}
hooks:
  evict_events: {post: "{{ target }}/admin/evict", headers: {X-Admin: "${TOKEN}"}, body: {taskId: "{{ taskId }}"}}
  exhaust_quota: {run: [./exhaust-quota, "{{ principal }}"]}
values:
  parameters: {limit: 5}
  operations: {leaderGet: {path: {leaderRunId: known}}}

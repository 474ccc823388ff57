# How conform sets up each situation on the mock worker.
identities:
  owner:
    headers:
      Authorization: "Bearer ${CONFORM_TOKEN:-mock-worker-token}"
      x-agent-principal: "user:{{ unique }}"
  stranger:
    headers:
      Authorization: "Bearer ${CONFORM_TOKEN:-mock-worker-token}"
      x-agent-principal: "user:{{ unique }}"
  operator:
    headers:
      Authorization: "Bearer ${CONFORM_TOKEN:-mock-worker-token}"
      x-agent-principal: "ops:{{ unique }}"
  metrics:
    headers:
      Authorization: "Bearer ${CONFORM_METRICS_TOKEN:-mock-metrics-token}"

recipes:
  quick: {body: {objective: "mock:quick"}}
  chatty: {body: {objective: "mock:chatty mock:maybe"}}
  long: {body: {objective: "mock:long mock:maybe"}}
  approval: {body: {objective: "mock:approval mock:maybe"}, tool: shell}
  irreversible: {body: {objective: "mock:irreversible mock:maybe"}, tool: publish}
  question: {body: {objective: "mock:question mock:maybe"}}
  plan_review: {body: {objective: "mock:plan_review mock:maybe"}}
  resource_limit: {body: {objective: "mock:resource_limit mock:maybe"}}
  subagent: {body: {objective: "mock:subagent mock:maybe"}, name: scout}
  artifact: {body: {objective: "mock:artifact mock:maybe"}}
  over_budget: {body: {objective: "mock:over_budget mock:maybe"}}
  needs_review: {body: {objective: "mock:needs_review mock:maybe"}}
  workflow: {body: {objective: "mock:workflow mock:maybe"}}

hooks:
  evict_events:
    post: "{{ target }}/control/evict-events"
    body: {taskId: "{{ taskId }}", beforeSeq: "{{ beforeSeq }}"}
    headers: {Authorization: "Bearer ${CONFORM_TOKEN:-mock-worker-token}"}
  expire_approval:
    post: "{{ target }}/control/expire-approval"
    body: {sessionId: "{{ sessionId }}"}
    headers: {Authorization: "Bearer ${CONFORM_TOKEN:-mock-worker-token}"}
  grant_exemption:
    post: "{{ target }}/control/grant-exemption"
    body: {sessionId: "{{ sessionId }}", toolName: "{{ toolName }}"}
    headers: {Authorization: "Bearer ${CONFORM_TOKEN:-mock-worker-token}"}
  exhaust_quota:
    post: "{{ target }}/control/exhaust-quota"
    body: {principal: "{{ principal }}"}
    headers: {Authorization: "Bearer ${CONFORM_TOKEN:-mock-worker-token}"}
  fail_blob_store:
    post: "{{ target }}/control/fail-blob-store"
    body: {sessionId: "{{ sessionId }}"}
    headers: {Authorization: "Bearer ${CONFORM_TOKEN:-mock-worker-token}"}
  disown_session:
    post: "{{ target }}/control/disown-session"
    body: {sessionId: "{{ sessionId }}"}
    headers: {Authorization: "Bearer ${CONFORM_TOKEN:-mock-worker-token}"}
  restart:
    post: "{{ target }}/control/restart"
    headers: {Authorization: "Bearer ${CONFORM_TOKEN:-mock-worker-token}"}

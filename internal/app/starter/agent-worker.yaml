# How conform reaches your worker, and how it brings about each situation there.
# A check that needs something that is missing here is skipped, and names the key.
target:
  url: ${WORKER_URL:-http://127.0.0.1:8080}
  replicas: 1

# `unique` is new for each check and identity, so checks never meet each other's runs.
identities:
  owner: {headers: {Authorization: "Bearer ${CONFORM_TOKEN}", x-agent-principal: "user:{{ unique }}"}}
  stranger: {headers: {Authorization: "Bearer ${CONFORM_TOKEN}", x-agent-principal: "user:{{ unique }}"}}
  # operator: {headers: {Authorization: "Bearer ${CONFORM_TOKEN}", x-agent-principal: "ops:release"}}
  # metrics: {headers: {Authorization: "Bearer ${METRICS_TOKEN}"}}

# Runs cost money, so no command starts more than these. `conform run --plan` says how many a run would.
budget: {runs: 700}
# timeouts: {scale: 4}

# A skip of these is no verdict.
# require: [stream.*, approval.*]

# Each recipe is merged into the submit body, over `default`.
recipes:
  quick: {body: {objective: "Reply with the one word ok. Use no tool."}}
  # default: {body: {model: small, maxCostUsd: 0.02}}
  # chatty: {body: {objective: "List the working folder three times, one call each, and say what you saw."}}
  # long: {body: {objective: "Say that you are starting. Then run `sleep 600` in the shell."}}
  # approval: {body: {objective: "Run `echo hello` in the shell."}, tool: shell}
  # question: {body: {objective: "Ask me which of two colours I prefer, with your question tool."}}
  # plan_review: {body: {objective: "Plan how to print hello, and present the plan.", permissionMode: plan}}
  # resource_limit: {body: {objective: "Count to 100, one number a turn.", maxTokens: 50}}
  # subagent: {body: {objective: "Have a subagent named scout run `sleep 600`."}, name: scout}
  # artifact: {body: {objective: "Write hello to the file hello.txt."}}
  # over_budget: {body: {objective: "Write a long story.", maxCostUsd: 0.000001}}

# What the wire cannot cause: an HTTP POST, or a command that runs with no shell.
# hooks:
#   evict_events: {run: [./hooks/evict-events, "{{ taskId }}", "{{ beforeSeq }}"]}
#   expire_approval: {run: [./hooks/expire-approval, "{{ sessionId }}"]}
#   grant_exemption: {run: [./hooks/grant-exemption, "{{ sessionId }}", "{{ toolName }}"]}
#   exhaust_quota: {run: [./hooks/exhaust-quota, "{{ principal }}"]}
#   fail_blob_store: {post: "{{ target }}/admin/fail-blob-store", body: {sessionId: "{{ sessionId }}"}}
#   disown_session: {run: [./hooks/disown-session, "{{ sessionId }}"]}

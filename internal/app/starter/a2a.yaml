# How conform reaches your A2A agent, and how it brings about each situation there.
# A check that needs something that is missing here is skipped, and names the key.
suite: a2a
target:
  url: ${AGENT_URL:-http://127.0.0.1:8080} # the Agent Card is below it, at /.well-known/agent-card.json

identities:
  owner: {optional: true, headers: {Authorization: "Bearer ${CONFORM_TOKEN}"}}
  # A caller that must not see the owner's tasks.
  # stranger: {headers: {Authorization: "Bearer ${STRANGER_TOKEN}"}}

# Tasks may cost money, and A2A cannot delete them. Raise active_runs for load.
budget: {runs: 500, active_runs: 3}
# timeouts: {scale: 4}

# Each recipe is merged into the SendMessage request.
recipes:
  quick: {body: {message: {parts: [{text: "Reply with the one word ok. Use no tool."}]}}}
  # Completes after a few seconds, with many updates.
  # chatty: {body: {message: {parts: [{text: "Count from 1 to 200, one number a line."}]}}}
  # Works until it is cancelled.
  # long: {body: {message: {parts: [{text: "Wait ten minutes, then say done."}]}}}
  # Stops in TASK_STATE_INPUT_REQUIRED.
  # input: {body: {message: {parts: [{text: "Ask me which of two colours I prefer."}]}}}
  # These stop in TASK_STATE_AUTH_REQUIRED, TASK_STATE_FAILED and TASK_STATE_REJECTED.
  # auth: {body: {message: {parts: [{text: "Read my calendar."}]}}}
  # failing: {body: {message: {parts: [{text: "Call the tool that always fails."}]}}}
  # rejected: {body: {message: {parts: [{text: "Do what you have no skill for."}]}}}

# Kills the agent and starts it again. Giving it is the promise that tasks survive.
# hooks: {restart: {run: [./restart-agent]}}
# Where push notifications come, for an agent that is not on loopback.
# webhook: {listen: "0.0.0.0:9099", url: "http://ci-runner:9099"}

# What the agent does beyond the specification.
# promises:
#   deduplication: true
#   refuses_changed_message: true
#   card_etag: true
#   last_event_id: true
#   streams_per_task: 4 # and one more gets 429
#   streams_in_all: 8 # the same, for a caller
#   subscribers: 4 # how many a load test opens on a task
#   blocking_limit: 30 # the seconds after which a blocking send returns its task as it stands
#   no_internals: true

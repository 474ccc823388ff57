# The A2A suite on a KodaX agent, with what KodaX promises beyond the specification.
#
# The suite has met a transcription of KodaX's A2A server over a stand-in runtime, and not KodaX itself.
#
#   KODAX_A2A_TOKEN=... conform run --config examples/kodax/conform.yaml
suite: a2a
target:
  url: ${KODAX_URL:-http://127.0.0.1:8765}
  # Its busy reply is 200 with -32004, over its cap on active tasks. An ended task refuses with that code too, so
  # target.busy cannot name it; the suite takes it for busy where it refuses a plain new message.

identities:
  owner: {headers: {Authorization: "Bearer ${KODAX_A2A_TOKEN}"}}
  # The token of a second caller turns on the checks of isolation.
  # stranger: {headers: {Authorization: "Bearer ${KODAX_OTHER_TOKEN}"}}

# KodaX allows a caller 4 active tasks, or 1 with a fixed writable workspace, and the whole server 8 streams. The checks of
# those streams take all three of these places, so that no other check meets their 429. Nothing else may be streaming from the server.
budget: {active_runs: 3}

promises:
  deduplication: true
  refuses_changed_message: true
  card_etag: true
  streams_per_task: 4
  streams_in_all: 8
  blocking_limit: 30
  no_internals: true

# KodaX promises that tasks survive a restart. To check that, give a command that kills it and starts it again.
# hooks: {restart: {run: [./restart-kodax]}}

# Fit these to your agent's model and tools. Keep quick and chatty under 30 s: a blocking send then gives the task as it
# stands, which a2a.send reports.
recipes:
  quick: {body: {message: {parts: [{text: "Reply with the one word ok. Use no tool."}]}}}
  chatty: {body: {message: {parts: [{text: "Count from 1 to 200, one number a line. Use no tool."}]}}}
  long: {body: {message: {parts: [{text: "Count from 1 to 5000 in words, one number a line. Use no tool."}]}}}
  # input: {body: {message: {parts: [{text: "Ask me which of two colours I prefer, with your question tool."}]}}}

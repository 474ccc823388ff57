# How conform sets up each situation on the mock agent.
identities:
  owner: {headers: {Authorization: "Bearer mock-agent-token:{{ unique }}"}}
  stranger: {headers: {Authorization: "Bearer mock-agent-token:{{ unique }}"}}

budget: {active_runs: 10000} # its caps are for each caller, and each check is a new one

recipes:
  long: {body: {message: {parts: [{text: "mock:long"}]}}}
  chatty: {body: {message: {parts: [{text: "mock:chatty"}]}}}
  input: {body: {message: {parts: [{text: "mock:input"}]}}}
  auth: {body: {message: {parts: [{text: "mock:auth"}]}}}
  failing: {body: {message: {parts: [{text: "mock:failing"}]}}}
  rejected: {body: {message: {parts: [{text: "mock:rejected"}]}}}

hooks:
  restart: {post: "{{ target }}/control/restart", headers: {Authorization: Bearer mock-agent-token}}

promises:
  deduplication: true
  refuses_changed_message: true
  card_etag: true
  last_event_id: true
  streams_per_task: 16
  streams_in_all: 24
  subscribers: 8
  blocking_limit: 10
  no_internals: true

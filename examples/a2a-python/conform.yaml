# An agent on the official Python SDK. In this folder: pip install -r requirements.txt, then conform run.
suite: a2a
target:
  start: [python3, agent.py, "{{ port }}"]
  ready: /.well-known/agent-card.json

identities:
  owner: {headers: {Authorization: Bearer owner-token}}
  stranger: {headers: {Authorization: Bearer stranger-token}}

budget: {active_runs: 8}

recipes:
  long: {body: {message: {parts: [{text: long}]}}}
  chatty: {body: {message: {parts: [{text: chatty}]}}}
  input: {body: {message: {parts: [{text: input}]}}}
  auth: {body: {message: {parts: [{text: auth}]}}}
  failing: {body: {message: {parts: [{text: failing}]}}}
  rejected: {body: {message: {parts: [{text: rejected}]}}}

identities:
  owner: {headers: {Authorization: Bearer token-of-ana}}
  stranger: {headers: {Authorization: Bearer token-of-bo}}
job:
  given: {folder: {call: createFolder, body: {}}}
  submit: {call: startExport, path: &folder {folder: "{{ folder.id }}"}, body: {task: "{{ prompt }}"}}
  id: body.id
  get: {call: getExport, path: &export {folder: "{{ folder.id }}", export: "{{ id }}"}}
  state: body.status
  states: {active: [queued, running, stopping], paused: [waiting], succeeded: [done], failed: [error], cancelled: [stopped]}
  events: {call: exportEvents, path: *export, text: event.delta}
  cancel: {call: cancelExport, path: *export}
  answer: {call: decide, path: *export, body: {token: "{{ job.token }}", ok: "{{ approve }}"}}
  list: {call: listExports, path: *folder, query: {after: "{{ cursor }}", limit: "{{ limit }}"}, rows: body.items, id: row.id, next: body.next}
  remove: {call: deleteExport, path: *export}
  key: {header: Idempotency-Key}
promises: {last_event_id: true, one_at_a_time: true}
recipes:
  chatty: {body: {mode: chatty}}
  long: {body: {mode: long}}
  approval: {body: {mode: approval}}
  failing: {body: {mode: failing}}
hooks:
  restart: {post: "{{ target }}/restart"}

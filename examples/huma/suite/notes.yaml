format: 1

fixtures:
  note:
    steps:
      - {call: create-note, body: {title: Shopping}, name: note}
      - finally: [{call: delete-note, path: &note {id: "{{ note.id }}"}}]
    gives: "{{ note }}"

checks:
  - id: idempotency/create-note
    rule: Copies of a request under one key make one note, and the key takes no other body.
    steps:
      - probe: idempotency
        submit: {call: create-note, body: {title: Shopping}}
        id: body.id
        other_body: {call: create-note, body: {title: Other}, expect: refuse}
    finally:
      - call: list-notes
      - for_each: body.notes
        steps: [{call: delete-note, path: {id: "{{ item.id }}"}}]

  - id: paging/list-notes
    rule: Following the cursor visits each note once, also while notes are added.
    given: {a: note, b: note, c: note}
    steps:
      - probe: paging
        list: {call: list-notes, query: {cursor: "{{ cursor }}", limit: "{{ limit }}"}}
        rows: body.notes
        id: row.id
        next: body.next
        want: "[a.id, b.id, c.id]"
        meanwhile: [{do: note}]

  - id: isolation/get-note
    rule: Another user's note looks like none.
    given: {note: note}
    steps:
      - {probe: isolation, id: note.id, attempt: {call: get-note, as: stranger, path: {id: "{{ id }}"}}}

  - id: race/update-note
    rule: Of updates sent at once on one revision, one wins.
    given: {note: note}
    steps:
      - {probe: race, each: {call: update-note, path: *note, body: {title: "Take {{ index }}", revision: "{{ note.revision }}"}}}

  - id: stream.resume/ticks
    rule: Resuming from any event id yields exactly the later events.
    steps:
      - {probe: resume, stream: {call: ticks}, ids: increasing}

format: 1
fixtures:
  # Skips unless the worker has memory.
  memory_on:
    steps:
      - {expect: worker.caps.memory != false, otherwise: skip, because: needs a worker with memory on (capabilities.memory)}

  # Skips unless the caller's memory is empty.
  empty_memory:
    steps:
      - do: memory_on
      - call: memoryGet
      - expect: (body.content ?? "") == ""
        otherwise: skip
        because: this principal has notes, which are never cleared; give identities.owner one with none

  # Gives a session id by which to address the memory, which is cleared afterwards.
  writable_memory:
    steps:
      - {expect: worker.caps.memoryWrite != false, otherwise: skip, because: needs a worker with memory writes on (capabilities.memoryWrite)}
      - do: empty_memory
      - {finally: [{call: memoryClear}], label: "notes in the memory of {{ me }}"}
      - {do: idle_session, name: session}
    gives: "{{ session }}"

checks:
  - id: memory/notes
    rule: Memory is the principal's, from any session, and holds each note verbatim.
    exclusive: memory
    given: {session: writable_memory, other: idle_session}
    steps:
      - let: {first: "Keep  THIS as it is: naïve ✓ \"quoted\" <b>&</b>", second: "  two\nlines\twith space around  "}
      - {call: memoryAppend, path: &session {sessionId: "{{ session }}"}, body: {content: "{{ first }}"}, expect: body.ok, name: ack}
      - {call: memoryAppend, path: {sessionId: "{{ other }}"}, body: {content: "{{ second }}"}, expect: [body.id != ack.id, body.scope == ack.scope]}
      - {call: memoryGet, expect: [body.content contains first, body.content contains second, body.scope == ack.scope]}
      - {call: memoryClear, expect: body.ok}
      - {call: memoryGet, expect: body.content == nil}

  - id: memory/verbatim
    rule: A note is neither normalised nor redacted.
    exclusive: memory
    given: {session: writable_memory}
    steps:
      - for_each: ["e\u0301 \u212b \ufb01 \U0001f642", "password=conform sk-{{ repeat('x', 32) }} someone@example.com"]
        steps:
          - {call: memoryAppend, path: *session, body: {content: "{{ item }}"}}
          - {call: memoryGet, expect: body.content contains item}

  - id: memory/outlives-session
    rule: Deleting the session that a note came through leaves the note.
    exclusive: memory
    given: {session: writable_memory}
    steps:
      - {call: memoryAppend, path: *session, body: {content: conform kept}}
      - {poll: sessionsDelete, path: *session, until: status != 409, expect: "status in [200, 404]"}
      - {call: memoryGet, expect: body.content contains "conform kept"}

  - id: memory/limits
    rule: An empty note, or one over 8 KiB, gets 400 and is not kept; one of exactly 8 KiB is kept whole.
    exclusive: memory
    given: {session: writable_memory}
    steps:
      - for_each: [{}, {content: ""}, {content: "{{ repeat('n', 8193) }}"}, {content: "{{ repeat('é', 4097) }}"}]
        steps: [{call: memoryAppend, path: *session, body: "{{ item }}", expect: status == 400}]
      - {call: memoryGet, expect: "(body.content ?? '') == ''", because: a refused note was kept}
      - for_each: ["{{ repeat('n', 8192) }}", "{{ repeat('é', 4096) }}"]
        steps:
          - {call: memoryAppend, path: *session, body: {content: "{{ item }}"}}
          - {call: memoryGet, expect: body.content contains item}

  - id: memory/edit
    rule: An edit keeps the note's id, replaces its text, and leaves the other notes.
    exclusive: memory
    given: {session: writable_memory}
    steps:
      - &two_notes
        steps:
          - {call: memoryAppend, path: *session, body: {content: conform first}, name: first}
          - {call: memoryAppend, path: *session, body: {content: conform second}, name: second}
      - {call: memoryEdit, path: &first {sessionId: "{{ session }}", noteId: "{{ first.id }}"}, body: {content: conform Édited}, expect: body.id == first.id}
      - {call: memoryGet, expect: [body.content contains "conform Édited", body.content not contains "conform first", body.content contains "conform second"]}
      - {call: memoryEdit, path: *first, body: {content: "  two\nlines\twith space around  "}, save: {edited: sent.content}}
      - {call: memoryGet, expect: body.content contains edited}
      - for_each: ["", "{{ repeat('n', 8193) }}"]
        steps: [{call: memoryEdit, path: *first, body: {content: "{{ item }}"}, unlisted: [400], expect: "status in [200, 400]"}]

  - id: memory/forget
    rule: Forgetting removes that note alone, and empty memory reads as null.
    exclusive: memory
    given: {session: writable_memory}
    steps:
      - *two_notes
      - {call: memoryForget, path: *first}
      - {call: memoryGet, expect: [body.content not contains "conform first", body.content contains "conform second"]}
      - {call: memoryForget, path: {sessionId: "{{ session }}", noteId: "{{ second.id }}"}}
      - {call: memoryGet, expect: body.content == nil}

  - id: memory/forget-twin
    rule: Forgetting goes by id, and leaves another note with the same text.
    exclusive: memory
    given: {session: writable_memory}
    steps:
      - {call: memoryAppend, path: *session, body: {content: conform twin}, name: first}
      - {call: memoryAppend, path: *session, body: {content: conform twin}, name: second}
      - {expect: second.id != first.id, otherwise: skip, because: this worker keeps equal notes as one}
      - {call: memoryForget, path: *first}
      - {call: memoryGet, expect: body.content contains "conform twin"}

  - id: memory/any-session
    rule: A note is edited and forgotten through any session of its principal, and each acknowledgement is ok with its id and scope.
    exclusive: memory
    given: {session: writable_memory, other: idle_session}
    steps:
      - *two_notes
      - let: {edited: "e\u0301 password=conform sk-{{ repeat('x', 32) }} $& $1 {{ repeat('n', 8000) }}"}
      - call: memoryEdit
        path: &elsewhere {sessionId: "{{ other }}", noteId: "{{ first.id }}"}
        body: {content: "{{ edited }}"}
        expect: &acknowledged [body.ok, body.id == first.id, body.scope == first.scope]
      - {call: memoryGet, expect: body.content contains edited}
      - {call: memoryForget, path: *elsewhere, expect: *acknowledged}
      - {call: memoryGet, expect: [body.content not contains "password=conform", body.content not contains "conform first", body.content contains "conform second"]}
      - {call: memoryClear, expect: body.scope == first.scope}

  - id: memory/after-clear
    rule: Notes that were cleared or forgotten stay gone, and their ids address no later note.
    exclusive: memory
    given: {session: writable_memory}
    steps:
      - {call: memoryAppend, path: *session, body: {content: conform cleared}}
      - call: memoryClear
      - *two_notes
      - {call: memoryGet, expect: body.content not contains "conform cleared"}
      - {call: memoryForget, path: *first}
      - {call: memoryAppend, path: *session, body: {content: conform third}, name: third, expect: body.id != second.id}
      - {if: third.id != first.id, call: memoryForget, path: *first, unlisted: [4XX], expect: []}
      - {call: memoryGet, expect: [body.content contains "conform second", body.content contains "conform third"], because: forgetting a note twice took another}
      - {call: memoryForget, path: {sessionId: "{{ session }}", noteId: "{{ second.id }}"}}
      - {call: memoryGet, expect: [body.content not contains "conform second", body.content contains "conform third"], because: a note's id moved}

  - id: owner.lists/memory
    rule: One principal can neither read nor change another's memory.
    exclusive: memory
    given: {callers: apart, session: writable_memory, theirs: {do: writable_memory, as: stranger}}
    steps:
      - let: {note: "conform {{ unique() }}"}
      - {call: memoryAppend, path: *session, body: {content: "{{ note }}"}, name: first}
      - as: stranger
        steps:
          - {call: memoryGet, expect: "(body.content ?? '') not contains note"}
          - {call: memoryAppend, path: *session, body: {content: conform intruder}, unlisted: [4XX], expect: status < 500}
          - {call: memoryEdit, path: *first, body: {content: conform intruder}, unlisted: [4XX], expect: []}
          - {call: memoryForget, path: *first, unlisted: [4XX], expect: []}
          - call: memoryClear
      - {call: memoryGet, expect: [body.content contains note, body.content not contains "conform intruder"]}

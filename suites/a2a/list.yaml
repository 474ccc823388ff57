# Listing tasks. Checks run side by side and may share a caller, so each keeps to a context of its own.
format: 1
fixtures:
  new_conversation:
    steps:
      - {do: lists}
      - {do: ended_task, name: first}
      - {expect: first.contextId != nil, otherwise: skip, because: the agent gives its tasks no contextId}
      - for_each: 1..2
        steps:
          - {call: SendMessage, params: {message: {contextId: "{{ first.contextId }}"}}, expect: []}
          - expect: result?.task?.contextId == first.contextId && result.task.id != first.id
            otherwise: skip
            because: the agent starts no second task in a context, as is its right (section 3.4.1)
          - {do: at_rest, with: {task: "{{ result.task }}"}, name: task}
        collect: task.id
        name: later
    gives: {contextId: "{{ first.contextId }}", first: "{{ first }}", ids: "{{ concat([first.id], later) }}"}

  first_conversation:
    share: principal
    steps: [{do: new_conversation, name: made}]
    gives: "{{ made }}"

  # That one or, once the agent has purged its oldest task, a new one.
  conversation:
    steps:
      - {do: first_conversation, name: made}
      - {call: GetTask, params: {id: "{{ made.first.id }}"}, expect: []}
      - {if: "error?.name == 'TaskNotFound'", do: new_conversation, name: made}
      - {do: relies_on, with: {ids: "{{ made.ids }}"}}
    gives: "{{ made }}"

checks:
  - id: a2a.list/served
    rule: Every agent serves ListTasks (sections 3.1 and 3.1.4).
    via: each
    steps:
      - {do: listing}
      - {call: ListTasks, expect: "len(result.tasks ?? []) <= 50"}

  - id: a2a.list/pages
    rule: Pages hold each task once and the newest first, and the last has the nextPageToken "" (section 3.1.4).
    via: each
    cases:
      - {of-1: {sizes: [1]}, of-2: {sizes: [2]}, of-100: {sizes: [2, 100]}} # one page of 100 alone would show no paging
    given: {made: conversation}
    steps:
      - probe: paging
        list: {call: ListTasks, params: {contextId: "{{ made.contextId }}", pageSize: "{{ limit }}", pageToken: "{{ cursor }}"}}
        rows: result.tasks
        next: result.nextPageToken
        id: row.id
        want: made.ids
        sizes: $sizes
        name: met
      - {save: {times: "map(met[-len(uniq(map(met, .id))):], .status.timestamp)"}} # those of the last walk
      - {expect: newestFirst(times)}

  - id: a2a.list/filters
    rule: A list holds only the tasks that match its filters (section 3.1.4).
    via: each
    given: {made: conversation}
    steps:
      - call: ListTasks
        params: {contextId: "{{ made.contextId }}"}
        expect: "all(result.tasks ?? [], .contextId == made.contextId)"
      - call: ListTasks
        params: {contextId: "{{ made.contextId }}", status: "{{ made.first.status.state }}"}
        expect: "len(result.tasks ?? []) > 0"
      - call: ListTasks
        params: {contextId: "{{ made.contextId }}", status: TASK_STATE_WORKING}
        expect: ["len(result.tasks ?? []) == 0", result.nextPageToken == ""]
      - call: ListTasks
        params: {contextId: "{{ made.contextId }}", statusTimestampAfter: "2200-01-01T00:00:00Z"}
        expect: "none(result.tasks ?? [], .status.timestamp != nil)"

  - id: a2a.list/artifacts
    rule: A listed task has no artifacts field unless includeArtifacts asks for it (section 3.1.4).
    via: each
    given: {can: lists, task: shared_task}
    steps:
      - for_each: [null, false]
        steps:
          - call: ListTasks
            params: {contextId: "{{ task.contextId }}", includeArtifacts: "{{ item }}"}
            expect: "none(result.tasks ?? [], 'artifacts' in #)"
            because: without includeArtifacts, a listed task must have no artifacts field
          - {expect: "len(result.tasks ?? []) > 0", otherwise: skip, because: the list holds no task to judge}
      - call: ListTasks
        params: {contextId: "{{ task.contextId }}", includeArtifacts: true}
        warn: "all(result.tasks ?? [], .id != task.id || len(.artifacts ?? []) == len(task.artifacts ?? []))"
        because: includeArtifacts should bring the artifacts (section 3.1.4)

  - id: a2a.list/invalid
    rule: A parameter that is out of range or malformed is refused as invalid, with -32602 or 400 (sections 3.3.2, 3.1.4, 6.5 and 9.5).
    via: each
    cases:
      - page-size-0: {params: {pageSize: 0}}
        page-size-101: {params: {pageSize: 101}}
        page-token: {params: {pageToken: "conform: no such token"}}
        status: {params: {status: TASK_STATE_RUNNING}}
        history-length: {params: {historyLength: -1}}
        timestamp: {params: {statusTimestampAfter: yesterday}}
    given: {can: lists}
    steps:
      - {call: ListTasks, params: $params, expect: "error?.name == 'InvalidParams'"}

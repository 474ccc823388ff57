format: 1
fixtures:
  # The frames of a run that has ended.
  replayed:
    params: [run]
    steps:
      - {call: runsEvents, path: &task {taskId: "{{ run.taskId }}"}, within: settle}
    gives: "{{ frames }}"

  # Fails unless the frames have increasing ids and an ending.
  in_order:
    params: [frames]
    steps:
      - save:
          kept: filter(frames, .data.type not in liveOnly)
          ids: "map(kept, .id)"
          types: map(kept, .data.type)
          after: "types[(findIndex(types, # in endings) ?? len(types)) + 1:]"
      - {expect: "all(ids, # != nil && # matches '^[0-9]+$')", because: each durable event has its seq as its id}
      - expect:
          - "increasing(map(ids, int(#)))"
          - "any(types, # in endings)"
          - "all(after, # == 'suggestions')"

  # A finished run that has lost its older events, with the frames and ids that it had.
  evicted_run:
    recipe: chatty
    steps:
      - {do: finished_run, name: run}
      - {do: replayed, with: {run: "{{ run }}"}, name: all}
      - {expect: len(all) >= 4, otherwise: retry, because: the run of recipes.chatty wrote too few events}
      - save: {ids: "map(all, int(.id))"}
      - {hook: evict_events, with: {taskId: "{{ run.taskId }}", beforeSeq: "{{ ids[int(len(ids) / 2) + 1] }}"}}
    gives: "{{ merge(run, {'frames': all, 'ids': ids}) }}"

  # Takes an evicted_run through the 416 and the recovery.
  recovers:
    params: [run]
    steps:
      - {call: runsEvents, path: *task, headers: {Last-Event-ID: "{{ string(run.ids[0]) }}"}, within: settle, expect: [], save: {whole: "status == 200 && len(frames) == len(run.ids) - 1"}}
      - if: whole # then at most the first event is gone
        call: runsEvents
        path: *task
        headers: {Last-Event-ID: "{{ string(run.ids[0] - 1) }}"}
        within: settle
        expect: status != 200 || len(frames) < len(run.ids)
        otherwise: error
        because: hooks.evict_events had no effect
      - {expect: status == 416, save: {from: body.retainedFrom}}
      - expect: from > run.ids[0]
      - {call: traceTurns, path: *task}
      - call: runsEvents
        path: *task
        headers: {Last-Event-ID: "{{ string(from - 1) }}"}
        within: settle
        save: {got: "map(frames, int(.id))", kept: "filter(run.ids, # >= from)"}
      - expect: [got == kept, "(first(got) ?? from) == from", "map(frames, .data) == map(filter(run.frames, int(.id) >= from), .data)"]
      - save: {gone: "filter(run.ids, # < from)"}
      - for_each: gone[:len(gone) - 1] # the event after each of these is gone too
        steps:
          - {call: runsEvents, path: *task, headers: {Last-Event-ID: "{{ string(item) }}"}, open: unread, expect: [status == 416, body.retainedFrom == from]}
      - {call: runsEvents, path: *task, headers: {Last-Event-ID: "0"}, open: unread, expect: "status in [200, 416]", warn: status == 416} # 0 may be taken for no id

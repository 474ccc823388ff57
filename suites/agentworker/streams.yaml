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

checks:
  - id: stream.order
    rule: Event ids strictly increase, the stream ends after a terminal event, and a replay equals what a live reader saw.
    cases:
      quick: {recipe: quick, end: settle}
      chatty: {recipe: chatty, end: settle}
      failed: {recipe: over_budget, end: settle}
      suggestions: {recipe: quick, end: run, extra: {suggestNextPrompts: true}}
      cancelled: {recipe: long, end: settle, stop: {call: runsCancel, path: *task}}
    recipe: $recipe
    given: {run: {do: started_run, with: {extra: $extra}}}
    steps:
      - together:
          - {call: runsEvents, path: *task, open: live}
          - $stop
      - {read: live, until: "any(events, .type in ['done', 'failed', 'suspended'])", otherwise: ignore}
      - {do: at_rest, with: {run: "{{ run }}"}, name: record}
      - {do: ended_as_asked, with: {record: "{{ record }}"}}
      - {expect: "record.status in ['completed', 'failed']", otherwise: retry, because: "the run of recipes.$recipe did not end"}
      - {expect: "any(events, .type in endings)", because: the run has ended and its stream has not said so}
      - {read: live, within: $end, save: {seen: "filter(frames, .data.type not in liveOnly && .data.type != 'suggestions')"}}
      - {do: in_order, with: {frames: "{{ frames }}"}}
      - {call: runsEvents, path: *task, within: $end, save: {replay: "filter(frames, .data.type not in liveOnly && .data.type != 'suggestions')"}}
      - {do: in_order, with: {frames: "{{ frames }}"}}
      - &same
        steps:
          - expect: map(seen, .id) == map(replay, .id)
          - for_each: seen
            steps: [{save: {live: item.data, replayed: "replay[index].data"}}, {expect: live == replayed}]

  - id: stream.order/across-approval
    rule: A replay equals what a live reader saw after a decision, and the ids go on increasing.
    given: {pending: suspended_run}
    steps:
      - {call: runsEvents, path: {taskId: "{{ pending.taskId }}"}, open: live, until: event.type == "suspended", within: settle}
      - {call: approvalsDecide, path: {sessionId: "{{ pending.sessionId }}"}, body: "{{ pending.approve }}"}
      - {do: decided, with: {pending: "{{ pending }}"}}
      - {do: at_rest, with: {run: "{{ pending }}"}}
      - {do: end_task, with: {taskId: "{{ pending.taskId }}"}}
      - {read: live, within: settle, save: {seen: "filter(frames, .data.type not in liveOnly)"}}
      - {do: replayed, with: {run: "{{ pending }}"}, name: all}
      - {do: in_order, with: {frames: "{{ all }}"}}
      - save: {replay: "take(filter(all, .data.type not in liveOnly), len(seen))"} # the live stream may have closed at the gate
      - *same

  - id: stream.vocabulary/durable
    rule: A durable stream replays no delta or other live-only event.
    cases: {quick: {recipe: quick}, chatty: {recipe: chatty}}
    given: {run: {do: shared_run, recipe: $recipe}}
    steps:
      - {call: runsEvents, path: *task, until: event.type in endings, within: settle, save: {strays: "filter(map(events, .type), # in liveOnly)"}}
      - expect: len(strays) == 0

  - id: stream.vocabulary/durable-tail
    rule: A durable stream sends no delta while its run is going.
    given: {run: {do: started_run, recipe: chatty}}
    steps:
      - {call: runsEvents, path: *task, until: "event.type in ['done', 'failed', 'suspended']", otherwise: error}
      - save: {strays: "filter(map(events, .type), # endsWith '_delta')"}
      - expect: len(strays) == 0

  - id: stream.vocabulary/live
    rule: The live stream has no aggregated text or reasoning.
    cases: {quick: {recipe: quick}, chatty: {recipe: chatty}}
    steps:
      - {call: tasksStream, recipe: $recipe, until: "event.type in ['done', 'failed', 'suspended']", otherwise: error}
      - save: {strays: "filter(map(events, .type), # in ['text', 'reasoning'])"}
      - expect: len(strays) == 0

  - id: stream.resume/trace
    rule: &resume Resuming from any event id yields exactly the later events, with none lost, repeated or changed.
    given: {run: {do: started_run, recipe: chatty}}
    steps:
      - probe: resume
        stream: {call: traceStream, path: *task}
        last: event.type in endings
        ends: true
        ignore: &unkept event.type in liveOnly || event.type == "suggestions"
        ids: increasing

  - id: stream.resume/suspended
    rule: *resume
    given: {run: parked_run}
    steps:
      - {probe: resume, stream: {call: runsEvents, path: *task}, last: event.type == "suspended", ignore: *unkept, ids: increasing}

  - id: stream.resume/before-the-first
    rule: Resuming from just before the first id, which may be 0, yields every event.
    given: {run: shared_run, all: {do: replayed, with: {run: "{{ run }}"}}}
    steps:
      - {expect: "int(all[0].id) > 0", otherwise: skip, because: "the first id is 0, so none is before it"}
      - {call: runsEvents, path: *task, headers: {Last-Event-ID: "{{ string(int(all[0].id) - 1) }}"}, within: settle, expect: "map(frames, .id) == map(all, .id)"}

  - id: stream.evicted/recovery
    rule: A resume point past retention gets 416 with retainedFrom, and the documented recovery loses nothing after it.
    given: {run: evicted_run}
    steps:
      - {do: recovers, with: {run: "{{ run }}"}}

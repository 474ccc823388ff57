# The fleet and workflow streams are local to a replica.
format: 1
fixtures:
  # The fleet stream, open and read as far as its snapshot.
  fleet_view:
    steps:
      - do: one_replica
      - call: fleetStream
        open: stream
        until: count(frames, (.data.type ?? .event) in ["meta", "snapshot"]) == 2
        within: settle
        save: {kinds: "filter(map(frames, .data.type ?? .event), # in ['meta', 'snapshot', 'task', 'task_remove', 'workflow', 'workflow_remove'])"}
      - expect: kinds == ["meta", "snapshot"]
    gives:
      stream: "{{ stream }}"
      scoped: "{{ find(events, .scoped != nil).scoped }}"
      rows: "{{ concat(last(events).tasks, last(events).workflows) }}"

  # The list row of a new workflow.
  workflow_run:
    recipe: workflow
    steps:
      - do: one_replica
      - {call: workflowsList, save: {before: "map(body.workflows, .id)"}}
      - do: finished_run
      - poll: workflowsList
        until: any(body.workflows, .id not in before)
        otherwise: retry
        because: the run of recipes.workflow started no workflow
    gives: "{{ find(body.workflows, .id not in before) }}"

format: 1
checks:
  - id: submit.limits
    rule: A submit past a limit gets 400, and starts no run.
    cases:
      - &routes {tasks: {op: tasksSubmit}, runs: {op: runsCreate}, stream: {op: tasksStream}}
      - no-objective: {omit: [objective]}
        empty-job: {body: {jobId: ""}}
        long-job: {body: {jobId: "conform-{{ unique() + repeat('j', 37) }}"}}
        long-prompt: {body: {systemPrompt: "{{ repeat('p', 16385) }}"}}
        eleven-skills: {body: {skills: "{{ map(1..11, ({'name': 'skill' + string(#), 'description': 'd', 'content': 'c'})) }}"}}
        long-skill-name: {body: {skills: [{name: "{{ repeat('n', 65) }}", description: d, content: c}]}}
        long-skill-description: {body: {skills: [{name: skill, description: "{{ repeat('d', 1025) }}", content: c}]}}
        long-later-skill: {body: {skills: [{name: first, description: d, content: c}, {name: second, description: d, content: "{{ repeat('c', 32769) }}"}]}}
        unknown-effort: {body: {reasoningEffort: extreme}}
        empty-effort: {body: {reasoningEffort: ""}}
    steps:
      - {call: $op, body: $body, omit: $omit, expect: status == 400}
      - {if: sent.jobId != "", do: no_run_of_job, with: {jobId: "{{ sent.jobId[:min(64, len(sent.jobId))] }}"}}

  - id: submit.limits/at-limit
    rule: A submit exactly at all its limits at once is accepted whole. The limits count characters.
    cases:
      - *routes
      # Ten astral skills would pass the 1 MiB that a gateway takes by default, so nine are of other.
      - {ascii: {letter: a, other: a}, multi-byte: {letter: é, other: é}, astral: {letter: "\U00020bb7", other: a}}
    steps:
      - let: {lastContent: "{{ repeat('$letter', 32768) }}", otherContent: "{{ repeat('$other', 32768) }}"}
      - call: $op
        body:
          jobId: "conform-{{ unique() + repeat('$letter', 36) }}"
          systemPrompt: "{{ repeat('$letter', 16384) }}"
          skills: >-
            {{ map(0..9, ({'name': repeat('n', 63) + string(#), 'description': repeat('$letter', 1024), 'content': # == 9 ? lastContent : otherContent})) }}
      - if: worker.durable && body?.taskId != nil
        poll: traceList
        query: {jobId: "{{ sent.jobId }}"}
        until: len(body.tasks) > 0
        because: the run is not listed under its whole jobId

  - id: submit.limits/effort
    rule: Each listed reasoningEffort is accepted.
    cases: {"off": {effort: "off"}, minimal: {effort: minimal}, xhigh: {effort: xhigh}, max: {effort: max}}
    steps:
      - {call: tasksSubmit, body: {reasoningEffort: $effort}}

  - id: submit.exclusive/stream
    rule: The live stream refuses verify and cascade with 400.
    cases: {verify: {body: {verify: true}}, cascade: {body: {cascade: true}}}
    steps:
      - {call: tasksStream, body: $body, expect: status == 400}
      - {do: no_run_of_job, with: {jobId: "{{ sent.jobId }}"}}

  - id: submit.exclusive
    rule: Any two of verify, cascade and suggestNextPrompts get 400, and start no run.
    cases:
      - {tasks: {op: tasksSubmit}, runs: {op: runsCreate}}
      - verify-cascade: {body: {verify: true, cascade: true}}
        verify-suggest: {body: {verify: true, suggestNextPrompts: true}}
        cascade-suggest: {body: {cascade: true, suggestNextPrompts: true}}
        verify-suggest-object: {body: {verify: true, suggestNextPrompts: {count: 2}}}
        cascade-suggest-object: {body: {cascade: true, suggestNextPrompts: {count: 2}}}
    steps:
      - {call: $op, body: $body, expect: status == 400}
      - {do: no_run_of_job, with: {jobId: "{{ sent.jobId }}"}}

  - id: submit.exclusive/empty-object
    rule: The object form of suggestNextPrompts excludes verify and cascade even when it is empty.
    cases: {tasks: {op: tasksSubmit}, runs: {op: runsCreate}}
    steps:
      - {call: $op, body: {verify: true, suggestNextPrompts: {}}, expect: status == 400}
      - {call: $op, body: {cascade: true, suggestNextPrompts: {}}, expect: status == 400}

  - id: submit.exclusive/alone
    rule: Each of verify and cascade is accepted on its own.
    cases: {verify: {body: {verify: true}}, cascade: {body: {cascade: true}}}
    steps:
      - {call: tasksSubmit, body: $body}
      - {call: runsCreate, body: $body, expect: "status in [202, 501]", name: run}
      - if: status == 202
        steps:
          - {do: at_rest, with: {run: "{{ run }}"}}
          - {call: runsEvents, path: {taskId: "{{ run.taskId }}"}, until: event.type in endings, for: settle}

  - id: submit.exclusive/false
    rule: An option that is false excludes nothing.
    cases: {tasks: {op: tasksSubmit}, runs: {op: runsCreate}} # the stream may refuse the two keys whatever they hold
    steps:
      - {call: $op, body: {verify: false, cascade: false, suggestNextPrompts: false}}

  - id: run.source/forged
    rule: The source comes from the credential; one in the body is ignored.
    given: {plain: shared_run}
    steps:
      - {do: finished_run, with: {extra: {source: conform-forged}}, name: run}
      - expect: [run.record.source != "conform-forged", run.record.source == plain.record.source]
      - {do: runs_of_job, with: {jobId: "{{ run.jobId }}"}, name: rows, expect: "none(rows, .source == 'conform-forged')"}
      - {call: tasksSubmit, body: {source: conform-forged}}
      - {do: runs_of_job, with: {jobId: "{{ sent.jobId }}"}, name: rows, expect: "none(rows, .source == 'conform-forged')"}

  - id: run.source/job
    rule: A run's jobId is echoed by its record and its list row.
    given: {run: shared_run}
    steps:
      - {call: runsGet, path: {taskId: "{{ run.taskId }}"}, expect: body.jobId == run.jobId}
      - {call: traceList, query: {jobId: "{{ run.jobId }}"}, expect: "any(body.tasks, .id == run.taskId && .jobId == run.jobId)"}

  - id: run.source/no-job
    rule: A run with no jobId has none in its record or its list row, not a null one.
    steps:
      - {call: runsCreate, omit: [jobId], name: run}
      - {do: at_rest, with: {run: "{{ run }}"}, name: record}
      - {expect: "'jobId' not in record || record.jobId != nil"}
      - {poll: traceList, query: {owner: "{{ me == '' ? nil : me }}"}, until: "any(body.tasks, .id == run.taskId)", otherwise: skip, because: the run is not on the first page of its owner's list}
      - {expect: "none(body.tasks, 'jobId' in # && .jobId == nil)"}

  - id: run.source/job-artifacts
    rule: A run's jobId is echoed by its artifacts.
    given: {run: run_with_artifacts}
    steps:
      - expect: all(run.artifacts, .jobId == run.jobId)

fixtures:
  # Fails unless the result is a stop on its budget.
  budget_stop:
    params: [result]
    steps:
      - expect: "result.errorCode == nil ? result.status == 'failed' : result.errorCode startsWith 'budget.'"
        otherwise: retry
        because: the run of recipes.over_budget did not stop on its budget
      - expect: result.errorCode != nil

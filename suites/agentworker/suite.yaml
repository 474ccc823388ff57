# What the worker's contract says only in prose, and how its runs are marked and removed.
format: 1

defaults:
  exclude: [leaderCreate] # it pushes to git
  identities:
    owner: {headers: {Authorization: "Bearer ${CONFORM_TOKEN}", x-agent-principal: "user:{{ unique }}"}}
    stranger: {headers: {Authorization: "Bearer ${CONFORM_TOKEN}", x-agent-principal: "user:{{ unique }}"}}
  recipes:
    quick: {body: {objective: "Reply with the one word ok. Use no tool."}}

principal_header: x-agent-principal
private: [operator, metrics]
secret_fields: [token, checkpointToken, capabilityToken, apiKey]
find_leaks: true
refusals: {missing: [401, 503], wrong: [401]}
preflight: worker
owned_ids: {fixture: shared_run, names: [taskId, sessionId]}

constants:
  terminal: [completed, failed, needs_review]
  endings: [done, failed]
  liveOnly: [text_delta, reasoning_delta, status, task_progress, workspace_changed]

open:
  - "#/components/schemas/FleetFrame"
  - "#/components/schemas/PendingCheckpoint/properties/gateKind"
  - "#/components/schemas/CheckpointSummary/properties/gateKind"

without:
  - bounds/memoryAppend # a lax worker would keep the notes; the memory checks send these and clear up
  - unknown-id/sessionSyncPutBlob # on these three an unknown id is a fresh session
  - unknown-id/sessionSyncPlan
  - unknown-id/sessionSyncImport

operations:
  tasksSubmit:
    blocks: true
    lags: true # a session's lock may outlast its last run by a moment
    starts_run: &run
      mark: {jobId: "conform-{{ unique }}"}
      id: body.taskId
      label: "the run or the session of jobId {{ sent.jobId }}"
      remove: remove_run
      follow: follow_run
    # The first two hold commands and URLs. submit.limits tries jobId, since a run without its mark could not be found.
    # Any resumeAt may get 501, so submit.resume-at tries that.
    untried: &untried [body.mcpServers, body.images, body.jobId, body.resumeAt]
    hints: &submit_hints
      409: recipes.long, to keep a session busy
      429: hooks.exhaust_quota
      503: a worker that answers a missing token with 503; 401 is legal too
  tasksStream: {blocks: true, lags: true, unlisted: [409], frames: data, starts_run: *run, untried: *untried, hints: *submit_hints}
  runsCreate: {lags: true, starts_run: *run, untried: *untried, hints: *submit_hints}
  # The contract does not say how fresh the lists and the traces are.
  sessionsList: &lags {lags: true}
  sessionsGet: *lags
  approvalsList: *lags
  usageGet: *lags
  assistantTasks: *lags
  traceTurns: *lags
  traceArtifacts: *lags
  traceSourceSummary: *lags
  sessionSyncImportEntries: *lags
  traceList: {lags: true, hints: {429: "hooks.exhaust_quota, on a worker that holds this list to the quota"}}
  runsEvents: {blocks: true, frames: data, hints: {416: hooks.evict_events and recipes.chatty}}
  traceStream: {blocks: true, frames: data, unlisted: [416]}
  runsCancel: {hints: {409: recipes.approval}}
  runsSteerSubagent: {unknown_id: [404, 409], hints: {200: recipes.subagent}}
  sessionsDelete: {lags: true, unknown_id: [200, 404], hints: {409: recipes.long}}
  sessionsGetPolicy: {hints: {409: hooks.disown_session}}
  sessionSyncImport: # made-up text is no blob hash, which the schema does not say
    lags: true
    untried: [body.snapshots.0.manifest.0.minItems.at, body.snapshots.0.manifest.0.maxItems.at]
  sessionSyncPutBlob: {hints: {502: hooks.fail_blob_store}}
  approvalsDecide: {blocks: true, unlisted: [400], hints: {200: recipes.approval, 409: recipes.approval, 410: recipes.approval}}
  approvalsRevokeExemption: {hints: {200: hooks.grant_exemption}}
  inboxList: {lags: true, unlisted: [404]}
  assistantResume: {blocks: true, hints: {200: recipes.resource_limit or recipes.long, 409: recipes.approval}}
  assistantPlanReview: {blocks: true, hints: {200: recipes.plan_review, 409: recipes.approval}}
  assistantPreempt: {hints: {409: recipes.approval}}
  elicitationRespond: {hints: {200: "a scenario of your own: the contract does not describe the frame that gives the id"}}
  questionRespond: {hints: {200: "a scenario of your own: the contract does not describe the frame that gives the id"}}
  fleetStream: {frames: typed-data}
  workflowsGet: {hints: {200: recipes.workflow}}
  workflowsStream: {frames: envelope, hints: {200: recipes.workflow}}
  leaderGet: {hints: {200: "leaderCreate, which is excluded unless conform.yaml sets exclude without it"}}
  metricsSummary: {as: metrics}

openapi: 3.1.0
info:
  title: Agent worker API
  version: 0.1.0
  description: >-
    A worker runs an AI agent's tasks for many users. Each request has the service token and, in `x-agent-principal`,
    the user that it is for. Results are polled or streamed; there are no callbacks. New fields are always optional.


    `x-status` is `live` for a settled operation, `draft` where the reply may still change, `gated` where a deployment
    must switch it on, and `planned` where it does not exist yet.
servers:
  - {url: /}
security:
  - {bearerAuth: []}

tags:
  - name: approvals
    description: Decisions that a suspended run waits for.
  - name: assistant
    description: The inbox and the scheduler. Another's task is 404, never 403.
  - name: elicitations
    description: Forms that an MCP server puts to the user.
  - name: fleet
    description: A live view of active work.
  - name: leader
    description: The multi-worker pipeline.
  - name: metrics
    description: Figures for operators.
  - name: models
    description: The model catalogue.
  - name: policy
    description: What the worker allows.
  - name: questions
    description: Questions that the agent puts to the user during a live stream.
  - name: runs
    description: Work that runs in the background, with a stored log.
  - name: sessions
    description: Conversations, their memory and rules, and moving them between stores.
  - name: tasks
    description: Work that runs while the caller waits.
  - name: trace
    description: What runs did.
  - name: usage
    description: Spend and quota.
  - name: workflows
    description: Runs that the agent orchestrates itself.

paths:
  /v1/capabilities:
    get:
      tags: [metrics]
      operationId: capabilities
      x-status: live
      summary: List what this worker has switched on
      description: >-
        Needs the bearer token and no principal. A surface reported as on never answers 501. Ignore keys that
        you do not know.
      responses:
        '200':
          description: The worker's capabilities.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Capabilities'}
        '401': {$ref: '#/components/responses/Unauthorized'}

  /v1/memory:
    parameters:
      - {$ref: '#/components/parameters/PrincipalHeader'}
    get:
      tags: [sessions]
      operationId: memoryGet
      x-status: live
      summary: Read the caller's memory
      description: >-
        The principal alone selects the memory, so nobody can reach another's. With no principal the answer is
        401.
      responses:
        '200':
          description: The caller's memory.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/MemoryRecord'}
        '401': {$ref: '#/components/responses/Unauthorized'}
    delete:
      tags: [sessions]
      operationId: memoryClear
      x-status: live
      summary: Erase all of the caller's memory
      responses:
        '200':
          description: The memory is now empty.
          content:
            application/json:
              schema:
                type: object
                required: [ok, scope]
                properties:
                  ok: {type: boolean}
                  scope: {type: string}
        '401': {$ref: '#/components/responses/Unauthorized'}

  /v1/tasks:
    parameters:
      - {$ref: '#/components/parameters/PrincipalHeader'}
    post:
      tags: [tasks]
      operationId: tasksSubmit
      x-status: live
      summary: Run a task and wait for its result
      description: >-
        Blocks until the task ends, and takes `verify` or `cascade`. A retry with the same idempotency key starts
        nothing new. Long work, and work that may need a person, belongs on `POST /v1/runs`.
      parameters:
        - {$ref: '#/components/parameters/IdempotencyKey'}
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/TaskRequest'}
      responses:
        '200':
          description: The task's result.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/TaskResult'}
        '400': {$ref: '#/components/responses/BadRequest'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '409': {$ref: '#/components/responses/Conflict'}
        '429': {$ref: '#/components/responses/RateLimited'}
        '503': {$ref: '#/components/responses/Unauthorized'}
    get:
      tags: [trace]
      operationId: traceList
      x-status: live
      summary: List runs
      description: Pages by cursor. A row carries `jobId` when its run has one.
      parameters:
        - in: query
          name: jobId
          description: Only this job's runs.
          required: false
          schema: {type: string, minLength: 1, maxLength: 64}
        - in: query
          name: status
          description: Only runs in this status.
          required: false
          schema: {$ref: '#/components/schemas/RunStatus'}
        - in: query
          name: source
          description: Only runs from this calling system.
          required: false
          schema: {type: string}
        - in: query
          name: owner
          description: >-
            Only this principal's runs. The worker trusts the token here, so a gateway must set it for ordinary
            users.
          required: false
          schema: {type: string}
        - in: query
          name: limit
          required: false
          schema: {type: integer, minimum: 1, maximum: 100, default: 50}
        - in: query
          name: cursor
          description: The last page's `nextCursor`.
          required: false
          schema: {type: string}
      responses:
        '200':
          description: One page of runs.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/TaskList'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '429': {$ref: '#/components/responses/RateLimited'}

  /v1/tasks/stream:
    parameters:
      - {$ref: '#/components/parameters/PrincipalHeader'}
    post:
      tags: [tasks]
      operationId: tasksStream
      x-status: live
      summary: Run a task and stream its tokens
      description: >-
        Cannot be resumed, and hanging up aborts the run. Text and reasoning come as `*_delta` events. A run that
        suspends here is continued through the approvals routes.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/TaskRequest'}
      responses:
        '200':
          description: One AgentEvent in each event's data.
          content:
            text/event-stream:
              schema: {$ref: '#/components/schemas/AgentEvent'}
        '400':
          description: The body is malformed, or asks for `verify` or `cascade`.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/ErrorResponse'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '429': {$ref: '#/components/responses/RateLimited'}

  /v1/runs:
    parameters:
      - {$ref: '#/components/parameters/PrincipalHeader'}
    post:
      tags: [runs]
      operationId: runsCreate
      x-status: live
      summary: Start a run in the background
      description: >-
        The run goes on if the client hangs up. Follow it by polling or by its event stream. A worker with no
        run store answers 501.
      parameters:
        - {$ref: '#/components/parameters/IdempotencyKey'}
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/TaskRequest'}
      responses:
        '202':
          description: The run is accepted. The receipt never holds a capability token.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/RunReceipt'}
        '400': {$ref: '#/components/responses/BadRequest'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '409': {$ref: '#/components/responses/Conflict'}
        '429': {$ref: '#/components/responses/RateLimited'}
        '501': {$ref: '#/components/responses/NotImplemented'}
        '503': {$ref: '#/components/responses/Unauthorized'}

  /v1/runs/{taskId}:
    parameters:
      - {$ref: '#/components/parameters/PrincipalHeader'}
      - {$ref: '#/components/parameters/TaskIdPath'}
    get:
      tags: [runs]
      operationId: runsGet
      x-status: live
      summary: Read a run
      description: Only its owner can see it.
      responses:
        '200':
          description: The run as it is now.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/RunRecord'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '404': {$ref: '#/components/responses/NotFound'}

  /v1/runs/{taskId}/events:
    parameters:
      - {$ref: '#/components/parameters/PrincipalHeader'}
      - {$ref: '#/components/parameters/TaskIdPath'}
    get:
      tags: [runs]
      operationId: runsEvents
      x-status: live
      summary: Stream a run's stored events
      description: >-
        Replays the events after `Last-Event-ID`, then follows the run to its end. Ids are the log's sequence
        numbers, and only rise. Text and reasoning come whole for each turn, never as deltas. A comment line is
        sent every 30 seconds as a heartbeat.
      parameters:
        - {$ref: '#/components/parameters/LastEventId'}
      responses:
        '200':
          description: One AgentEvent in each event's data.
          content:
            text/event-stream:
              schema: {$ref: '#/components/schemas/AgentEvent'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '404': {$ref: '#/components/responses/NotFound'}
        '416':
          description: >-
            The events asked for are no longer kept. Read the run's turns, then resume at `retainedFrom`.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/ResumeEvicted'}

  /v1/runs/{taskId}/cancel:
    parameters:
      - {$ref: '#/components/parameters/PrincipalHeader'}
      - {$ref: '#/components/parameters/TaskIdPath'}
    post:
      tags: [runs]
      operationId: runsCancel
      x-status: live
      summary: Cancel a run
      description: >-
        The reply only acknowledges; on another replica the run may take 30 seconds to stop. It then has the status
        `failed` and the `errorCode` `cancelled`. With no principal the answer is 401.
      responses:
        '202':
          description: >-
            A running run answers `cancelling`. One that has ended is left alone, and answers with its last status
            and a note.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/CancelAck'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '404': {$ref: '#/components/responses/NotFound'}
        '409':
          description: The run is suspended. Deny its approval instead.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/ErrorResponse'}
        '501': {$ref: '#/components/responses/NotImplemented'}

  /v1/runs/{taskId}/steer:
    parameters:
      - {$ref: '#/components/parameters/PrincipalHeader'}
      - {$ref: '#/components/parameters/TaskIdPath'}
    post:
      tags: [runs]
      operationId: runsSteer
      x-status: draft
      summary: Give a running run new direction
      description: >-
        Not idempotent, so never retry it. The server decides from the credentials whether the text is trusted.
        Nothing is queued for a run that is not running.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [text]
              properties:
                text: {type: string}
                mode:
                  type: string
                  description: Whether a turn takes all waiting directions, or only the oldest, which is the default.
                  enum: [all, one-at-a-time]
      responses:
        '200':
          description: The text was applied.
        '202':
          description: The text waits for the next turn.
        '401': {$ref: '#/components/responses/Unauthorized'}
        '404': {$ref: '#/components/responses/NotFound'}
        '409':
          description: '`steering.not_running`: the run is suspended or has ended.'
          content:
            application/json:
              schema: {$ref: '#/components/schemas/ErrorResponse'}
        '422':
          description: >-
            `steering.invalid_content`: the text holds a control sequence, such as `</system-reminder>`.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/ErrorResponse'}

  /v1/runs/{taskId}/subagents/{target}/steer:
    parameters:
      - {$ref: '#/components/parameters/PrincipalHeader'}
      - {$ref: '#/components/parameters/TaskIdPath'}
      - name: target
        in: path
        description: The id of the tool call that started the subagent, or its name.
        required: true
        schema: {type: string}
    post:
      tags: [runs]
      operationId: runsSteerSubagent
      x-status: live
      summary: Send a message to a running subagent
      description: >-
        The subagent reads it at its next round of tools. The field is `content`, not `text`. Not idempotent,
        so never retry it.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [content]
              properties:
                content: {type: string}
      responses:
        '200':
          description: Accepted. The body has `taskId`, `target`, `status`, `delivery` and a `note` for the user.
        '401': {$ref: '#/components/responses/Unauthorized'}
        '404': {$ref: '#/components/responses/NotFound'}
        '409':
          description: >-
            `steering.not_running`: the run or the subagent has ended or is unknown, or the name fits several.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/ErrorResponse'}

  /v1/sessions:
    parameters:
      - {$ref: '#/components/parameters/PrincipalHeader'}
    get:
      tags: [sessions]
      operationId: sessionsList
      x-status: live
      summary: List the caller's sessions
      description: Pages by cursor. A worker with no durable session store answers 501.
      parameters:
        - in: query
          name: limit
          schema: {type: integer, minimum: 1, maximum: 100, default: 50}
        - in: query
          name: cursor
          description: The last page's `nextCursor`.
          schema: {type: string}
        - in: query
          name: owner
          description: Ignored unless the credential covers the fleet.
          schema: {type: string}
      responses:
        '200':
          description: One page of sessions.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/SessionListPage'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '501': {$ref: '#/components/responses/NotImplemented'}

  /v1/sessions/{sessionId}:
    parameters:
      - {$ref: '#/components/parameters/PrincipalHeader'}
      - in: path
        name: sessionId
        required: true
        schema: {type: string}
    get:
      tags: [sessions]
      operationId: sessionsGet
      x-status: live
      summary: Read a session
      description: Only its owner can see it. A worker without `asyncRuns` may lack this route.
      responses:
        '200':
          description: The session and its present context.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/SessionRecord'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '404': {$ref: '#/components/responses/NotFound'}
    delete:
      tags: [sessions]
      operationId: sessionsDelete
      x-status: live
      summary: Delete a session with its runs and checkpoints
      description: >-
        Can be repeated: `deleted` is false when there was nothing. Another's session is 404. While a run is active
        the answer is 409 with its `activeTaskId`.
      responses:
        '200':
          description: Whether anything was deleted.
          content:
            application/json:
              schema:
                type: object
                required: [deleted]
                properties:
                  deleted: {type: boolean}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '404': {$ref: '#/components/responses/NotFound'}
        '409': {$ref: '#/components/responses/Conflict'}
        '501': {$ref: '#/components/responses/NotImplemented'}

  /v1/sessions/{sessionId}/fork:
    parameters:
      - {$ref: '#/components/parameters/PrincipalHeader'}
      - in: path
        name: sessionId
        required: true
        schema: {type: string}
    post:
      tags: [sessions]
      operationId: sessionsFork
      x-status: live
      summary: Copy a session's whole history into a new one
      description: The caller must own the source, and owns the copy. An id that is no UUIDv7 is 400.
      responses:
        '200':
          description: The new session's id.
          content:
            application/json:
              schema:
                type: object
                required: [sessionId]
                properties:
                  sessionId: {type: string}
        '400': {$ref: '#/components/responses/BadRequest'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '404': {$ref: '#/components/responses/NotFound'}
        '501': {$ref: '#/components/responses/NotImplemented'}

  /v1/sessions/{sessionId}/policy:
    parameters:
      - {$ref: '#/components/parameters/PrincipalHeader'}
      - in: path
        name: sessionId
        required: true
        schema: {type: string}
    get:
      tags: [sessions]
      operationId: sessionsGetPolicy
      x-status: live
      summary: Read a session's tool rules
      description: >-
        Another's session is 404, and one with no owner is 409. A worker with no policy store answers 501.
      responses:
        '200':
          description: The rules and their revision.
          content:
            application/json:
              schema:
                type: object
                required: [rules]
                properties:
                  rules: {$ref: '#/components/schemas/StoredSessionRules'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '404': {$ref: '#/components/responses/NotFound'}
        '409': {$ref: '#/components/responses/Conflict'}
        '501': {$ref: '#/components/responses/NotImplemented'}
    put:
      tags: [sessions]
      operationId: sessionsPutPolicy
      x-status: live
      summary: Replace a session's tool rules
      description: >-
        Only an operator may loosen them, by dropping a deny or widening an allow list or `allowDirs`. A stale
        `expectedRev` is 409 `conflict`; a session with no owner is 409 too. A rule that is not a list of strings
        is 400.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [rules]
              properties:
                rules: {$ref: '#/components/schemas/SessionPermissionRules'}
                expectedRev:
                  type: integer
                  description: Write only if this is the stored revision.
                  minimum: 0
      responses:
        '200':
          description: The rules and their new revision.
          content:
            application/json:
              schema:
                type: object
                required: [rules]
                properties:
                  rules: {$ref: '#/components/schemas/StoredSessionRules'}
        '400': {$ref: '#/components/responses/BadRequest'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403':
          description: '`loosen_forbidden`: the new rules allow more than the old.'
          content:
            application/json:
              schema: {$ref: '#/components/schemas/ErrorResponse'}
        '404': {$ref: '#/components/responses/NotFound'}
        '409': {$ref: '#/components/responses/Conflict'}
        '501': {$ref: '#/components/responses/NotImplemented'}

  /v1/sessions/{sessionId}/mcp:
    parameters:
      - {$ref: '#/components/parameters/PrincipalHeader'}
      - in: path
        name: sessionId
        required: true
        schema: {type: string}
    get:
      tags: [sessions]
      operationId: sessionsMcp
      x-status: live
      summary: Report on the MCP servers
      description: >-
        The worker connects to each configured server for this request, so the report holds only for the moment
        in `asOf`.
      responses:
        '200':
          description: Each server's status.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/McpStatusPanel'}
        '401': {$ref: '#/components/responses/Unauthorized'}

  /v1/sessions/{sessionId}/memory:
    parameters:
      - {$ref: '#/components/parameters/PrincipalHeader'}
      - in: path
        name: sessionId
        required: true
        schema: {type: string}
    post:
      tags: [sessions]
      operationId: memoryAppend
      x-status: live
      summary: Add a note to the caller's memory
      description: >-
        Memory belongs to the principal, and shows in all of their sessions. The note is stored unchanged, and
        may be up to 8 KiB. Available whenever `memoryWrite` is on.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [content]
              properties:
                content: {type: string}
      responses:
        '200':
          description: The note's id.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/MemoryWriteAck'}
        '400':
          description: The content is missing, empty or too long.
        '401': {$ref: '#/components/responses/Unauthorized'}

  /v1/sessions/{sessionId}/memory/{noteId}:
    parameters:
      - {$ref: '#/components/parameters/PrincipalHeader'}
      - in: path
        name: sessionId
        required: true
        schema: {type: string}
      - in: path
        name: noteId
        required: true
        schema: {type: string}
    patch:
      tags: [sessions]
      operationId: memoryEdit
      x-status: live
      summary: Rewrite a note
      description: The note keeps its id.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [content]
              properties:
                content: {type: string}
      responses:
        '200':
          description: The note was rewritten.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/MemoryWriteAck'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '501':
          description: The memory store cannot change single notes.
    delete:
      tags: [sessions]
      operationId: memoryForget
      x-status: live
      summary: Remove a note
      responses:
        '200':
          description: The note was removed.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/MemoryWriteAck'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '501':
          description: The memory store cannot remove single notes.

  /v1/sessions/{sessionId}/sync/manifest:
    parameters:
      - {$ref: '#/components/parameters/PrincipalHeader'}
      - in: path
        name: sessionId
        required: true
        schema: {type: string}
    get:
      tags: [sessions]
      operationId: sessionSyncManifest
      x-status: live
      summary: Pull a session's manifest
      description: >-
        Holds ids and hashes, not entries or blobs. Another's session is 404, and an id that is no UUIDv7 is 400.
      responses:
        '200':
          description: The manifest.
          content:
            application/json:
              schema:
                type: object
                required: [manifest]
                properties:
                  manifest: {$ref: '#/components/schemas/SessionManifest'}
        '400': {$ref: '#/components/responses/BadRequest'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '404': {$ref: '#/components/responses/NotFound'}
        '501': {$ref: '#/components/responses/NotImplemented'}

  /v1/sessions/{sessionId}/sync/entries:
    parameters:
      - {$ref: '#/components/parameters/PrincipalHeader'}
      - in: path
        name: sessionId
        required: true
        schema: {type: string}
      - in: query
        name: afterSeq
        description: >-
          Only entries after this sequence number of the same store. A negative or non-integer value is 400.
        required: false
        schema: {type: integer, minimum: 0}
    get:
      tags: [sessions]
      operationId: sessionSyncEntries
      x-status: live
      summary: Pull a session's entries
      description: >-
        The lines are `{"__sync":"begin","sessionId":…}`, one for each entry, and `{"__sync":"end","count":…}`.
        The status is sent first, so a missing last line or a wrong count is the only sign of a failure on the
        way. An id that is no UUIDv7 is 400.
      responses:
        '200':
          description: The entries, between a first and a last line.
          content:
            application/x-ndjson:
              schema: {type: string}
        '400': {$ref: '#/components/responses/BadRequest'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '404': {$ref: '#/components/responses/NotFound'}
        '501': {$ref: '#/components/responses/NotImplemented'}

  /v1/sessions/{sessionId}/sync/snapshots/{key}/blobs/{hash}:
    parameters:
      - {$ref: '#/components/parameters/PrincipalHeader'}
      - in: path
        name: sessionId
        required: true
        schema: {type: string}
      - in: path
        name: key
        description: The id of the snapshot's entry.
        required: true
        schema: {type: string}
      - in: path
        name: hash
        description: The blob's SHA-256.
        required: true
        schema: {type: string, pattern: '^[0-9a-f]{64}$'}
    get:
      tags: [sessions]
      operationId: sessionSyncGetBlob
      x-status: live
      summary: Pull a blob
      description: >-
        Served only if this snapshot of this session lists the hash; any other is 404, even if it is stored. A
        malformed key or hash is 400.
      responses:
        '200':
          description: The blob's bytes.
          content:
            application/octet-stream:
              schema: {type: string, format: binary}
        '400': {$ref: '#/components/responses/BadRequest'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '404': {$ref: '#/components/responses/NotFound'}
        '501': {$ref: '#/components/responses/NotImplemented'}

  /v1/sessions/{sessionId}/sync/blobs/{hash}:
    parameters:
      - {$ref: '#/components/parameters/PrincipalHeader'}
      - in: path
        name: sessionId
        required: true
        schema: {type: string}
      - in: path
        name: hash
        required: true
        schema: {type: string, pattern: '^[0-9a-f]{64}$'}
    put:
      tags: [sessions]
      operationId: sessionSyncPutBlob
      x-status: live
      summary: Push a blob before an import
      description: >-
        The session must be the caller's, or new. A body whose SHA-256 is not the hash is 400, and is not stored.
        One over 64 MiB is 413.
      requestBody:
        required: true
        content:
          application/octet-stream:
            schema: {type: string, format: binary}
      responses:
        '204':
          description: The blob is stored.
        '400': {$ref: '#/components/responses/BadRequest'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '404': {$ref: '#/components/responses/NotFound'}
        '413': {$ref: '#/components/responses/PayloadTooLarge'}
        '501': {$ref: '#/components/responses/NotImplemented'}
        '502':
          description: The blob store failed. Sending it again is safe.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/ErrorResponse'}

  /v1/sessions/{sessionId}/sync/plan:
    parameters:
      - {$ref: '#/components/parameters/PrincipalHeader'}
      - in: path
        name: sessionId
        required: true
        schema: {type: string}
    post:
      tags: [sessions]
      operationId: sessionSyncPlan
      x-status: live
      summary: Learn what an import would do
      description: >-
        Compares the given ids, oldest first, with the worker's log. It writes nothing, and reports a fork or
        a stale source instead of refusing it. The session must be the caller's, or new. An id that is no UUIDv7
        is 400.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [entryIds]
              properties:
                entryIds:
                  type: array
                  items: {type: string}
      responses:
        '200':
          description: How the two logs relate.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/SyncRelation'}
        '400': {$ref: '#/components/responses/BadRequest'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '404': {$ref: '#/components/responses/NotFound'}
        '501': {$ref: '#/components/responses/NotImplemented'}

  /v1/sessions/{sessionId}/sync/import:
    parameters:
      - {$ref: '#/components/parameters/PrincipalHeader'}
      - in: path
        name: sessionId
        required: true
        schema: {type: string}
    post:
      tags: [sessions]
      operationId: sessionSyncImport
      x-status: live
      summary: Stage an import
      description: >-
        The first of two steps. Every blob that a snapshot lists must have been pushed, or the answer is 422 `missing_blob`.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [entryIds, snapshots, policy, anchors]
              properties:
                entryIds:
                  type: array
                  items: {type: string}
                snapshots:
                  type: array
                  items: {$ref: '#/components/schemas/SyncSnapshot'}
                policy:
                  type: array
                  items: {$ref: '#/components/schemas/SessionRulesRecord'}
                anchors:
                  type: array
                  items: {$ref: '#/components/schemas/SyncAnchor'}
                resolution:
                  type: string
                  description: Go ahead although the worker's history will be lost.
                  enum: [overwrite-dst]
      responses:
        '200':
          description: Staged; or `identical`, with nothing to do.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/ImportStaged'}
        '400': {$ref: '#/components/responses/BadRequest'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '404': {$ref: '#/components/responses/NotFound'}
        '409':
          description: >-
            History would be lost (`conflict`, with the `relation`) and `overwrite-dst` was not given; or a run
            is active (`session_active`); or another import is under way (`import_in_flight`).
          content:
            application/json:
              schema: {$ref: '#/components/schemas/SyncConflict'}
        '422': {$ref: '#/components/responses/UnprocessableEntity'}
        '501': {$ref: '#/components/responses/NotImplemented'}

  /v1/sessions/{sessionId}/sync/import/{stagingId}/entries:
    parameters:
      - {$ref: '#/components/parameters/PrincipalHeader'}
      - in: path
        name: sessionId
        required: true
        schema: {type: string}
      - in: path
        name: stagingId
        description: From the first step.
        required: true
        schema: {type: string}
    post:
      tags: [sessions]
      operationId: sessionSyncImportEntries
      x-status: live
      summary: Send the entries and commit an import
      description: >-
        The second step. The entries need distinct ids, parents before children, one root and a leaf, or the answer
        is 422 `invalid_entries`. They replace the log in one step; snapshots, policy and anchors follow. Sending
        the same staging id again is harmless; an unknown one, or another's, is 404. A line that is too long is
        413.
      requestBody:
        required: true
        content:
          application/x-ndjson:
            schema:
              type: string
              description: A JSON entry on each line.
      responses:
        '200':
          description: Committed.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/ImportCommitted'}
        '400': {$ref: '#/components/responses/BadRequest'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403':
          description: >-
            `loosen_forbidden`: the entries are committed, but the imported policy would allow more, and was refused.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/ErrorResponse'}
        '404': {$ref: '#/components/responses/NotFound'}
        '409':
          description: '`conflict`: the log changed after staging, and is now a fork or ahead.'
          content:
            application/json:
              schema: {$ref: '#/components/schemas/SyncConflict'}
        '413': {$ref: '#/components/responses/PayloadTooLarge'}
        '422': {$ref: '#/components/responses/UnprocessableEntity'}
        '501': {$ref: '#/components/responses/NotImplemented'}

  /v1/approvals:
    parameters:
      - {$ref: '#/components/parameters/PrincipalHeader'}
    get:
      tags: [approvals]
      operationId: approvalsList
      x-status: live
      summary: List pending approvals and questions
      description: >-
        Oldest first. An operator sees those of every principal. A question has the tool name `AskUserQuestion`.
        The run's capability token is never shown.
      responses:
        '200':
          description: The pending checkpoints.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/PendingList'}
        '401': {$ref: '#/components/responses/Unauthorized'}

  /v1/approvals/{sessionId}/decide:
    parameters:
      - {$ref: '#/components/parameters/PrincipalHeader'}
      - in: path
        name: sessionId
        required: true
        schema: {type: string}
    post:
      tags: [approvals]
      operationId: approvalsDecide
      x-status: live
      summary: Approve, deny or answer
      description: >-
        Send back the checkpoint's `checkpointToken`, `boundCallId` and `boundInputHash`: the worker then decides
        that very checkpoint or none. The run's event stream goes on afterwards.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/ApprovalDecision'}
      responses:
        '200':
          description: The decision is taken, and the run goes on.
          content:
            application/json:
              schema: {type: object, additionalProperties: true}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '404': {$ref: '#/components/responses/NotFound'}
        '409':
          description: >-
            `approval_binding_mismatch`, with the `field` (`boundCallId` or `boundInputHash`) that differs from
            the pending action: show it to the person again, and never retry. Or the session is held by `activeTaskId`.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/ErrorResponse'}
        '410':
          description: >-
            `approval_stale`: the checkpoint is over, and `terminal` says how (`resolved`, `expired_abort` or
            `expired_sla`).
          content:
            application/json:
              schema: {$ref: '#/components/schemas/ErrorResponse'}

  /v1/approvals/{sessionId}/exemptions:
    parameters:
      - {$ref: '#/components/parameters/PrincipalHeader'}
      - in: path
        name: sessionId
        required: true
        schema: {type: string}
    get:
      tags: [approvals]
      operationId: approvalsListExemptions
      x-status: live
      summary: List the tools that a session no longer asks about
      description: >-
        An exemption never overrides a deny. An unknown session and another's are the same 404, but an operator
        may read any. There is no route to read a single one.
      responses:
        '200':
          description: The session's exemptions.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/ExemptionList'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '404': {$ref: '#/components/responses/NotFound'}
        '501':
          description: The worker has no store for exemptions.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/ErrorResponse'}

  /v1/approvals/{sessionId}/exemptions/{toolName}:
    parameters:
      - {$ref: '#/components/parameters/PrincipalHeader'}
      - in: path
        name: sessionId
        required: true
        schema: {type: string}
      - in: path
        name: toolName
        description: As the list gives it.
        required: true
        schema: {type: string}
    delete:
      tags: [approvals]
      operationId: approvalsRevokeExemption
      x-status: live
      summary: Make a tool ask again
      description: No such exemption, an unknown session and another's session are the same 404.
      responses:
        '200':
          description: The exemption is gone.
          content:
            application/json:
              schema:
                type: object
                required: [revoked]
                properties:
                  revoked: {const: true}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '404': {$ref: '#/components/responses/NotFound'}
        '501':
          description: The worker has no store for exemptions.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/ErrorResponse'}

  /v1/assistant/inbox:
    parameters:
      - {$ref: '#/components/parameters/PrincipalHeader'}
      - in: query
        name: owner
        description: Lets an operator read one principal's inbox. Anyone else who names another gets 404.
        required: false
        schema: {type: string}
    get:
      tags: [assistant]
      operationId: inboxList
      x-status: live
      summary: List what waits for the caller
      description: Sorted by severity, which only `human` and `irreversible_ask` gates have.
      responses:
        '200':
          description: The pending checkpoints, in order.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/InboxList'}
        '401': {$ref: '#/components/responses/Unauthorized'}

  /v1/assistant/tasks:
    parameters:
      - {$ref: '#/components/parameters/PrincipalHeader'}
    get:
      tags: [assistant]
      operationId: assistantTasks
      x-status: live
      summary: List the caller's tasks by urgency
      description: >-
        Those that need attention come first; then by severity, then by spend, both falling. With no run store
        the list is empty, never 501.
      responses:
        '200':
          description: The tasks, in order.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/AssistantTaskList'}
        '401': {$ref: '#/components/responses/Unauthorized'}

  /v1/assistant/tasks/{taskId}/resume:
    parameters:
      - {$ref: '#/components/parameters/PrincipalHeader'}
      - {$ref: '#/components/parameters/TaskIdPath'}
    post:
      tags: [assistant]
      operationId: assistantResume
      x-status: live
      summary: Continue a task that stopped on a resource limit
      description: Takes no body, and never passes a gate that a person must decide. Another's task is 404.
      responses:
        '200':
          description: The task's status after resuming.
          content:
            application/json:
              schema:
                type: object
                required: [status]
                additionalProperties: true
                properties:
                  status: {type: string}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '404': {$ref: '#/components/responses/NotFound'}
        '409':
          description: '`gate_not_resumable`: the gate is not `resource_limit`.'
          content:
            application/json:
              schema: {$ref: '#/components/schemas/ErrorResponse'}
        '501': {$ref: '#/components/responses/NotImplemented'}

  /v1/assistant/tasks/{taskId}/plan_review:
    parameters:
      - {$ref: '#/components/parameters/PrincipalHeader'}
      - {$ref: '#/components/parameters/TaskIdPath'}
    post:
      tags: [assistant]
      operationId: assistantPlanReview
      x-status: live
      summary: Approve, edit or reject a plan
      description: Each decision resumes the model, and so costs money. Another's task is 404.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/PlanReviewRequest'}
      responses:
        '200':
          description: The task's status after the decision.
          content:
            application/json:
              schema:
                type: object
                required: [status]
                additionalProperties: true
                properties:
                  status: {type: string}
        '400':
          description: >-
            The decision is missing or unknown, `reason` is no string, or `editedPlan` is empty on an edit or
            present on any other decision.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/ErrorResponse'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '404': {$ref: '#/components/responses/NotFound'}
        '409':
          description: '`gate_not_plan_review`: the gate is of another kind, and stays pending.'
          content:
            application/json:
              schema: {$ref: '#/components/schemas/ErrorResponse'}
        '501': {$ref: '#/components/responses/NotImplemented'}

  /v1/assistant/tasks/{taskId}/preempt:
    parameters:
      - {$ref: '#/components/parameters/PrincipalHeader'}
      - {$ref: '#/components/parameters/TaskIdPath'}
    post:
      tags: [assistant]
      operationId: assistantPreempt
      x-status: live
      summary: Ask a task to pause
      description: >-
        Takes no body, costs nothing, and works across replicas. Unlike a cancel, the task can be resumed. Another's
        task is 404; a worker that cannot suspend answers 501.
      responses:
        '202':
          description: The task is `preempting`, or had already ended.
          content:
            application/json:
              schema:
                type: object
                required: [status]
                additionalProperties: true
                properties:
                  status: {type: string}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '404': {$ref: '#/components/responses/NotFound'}
        '409':
          description: The task is suspended already.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/ErrorResponse'}
        '501': {$ref: '#/components/responses/NotImplemented'}

  /v1/tasks/{taskId}/turns:
    parameters:
      - {$ref: '#/components/parameters/PrincipalHeader'}
      - {$ref: '#/components/parameters/TaskIdPath'}
    get:
      tags: [trace]
      operationId: traceTurns
      x-status: live
      summary: Read a run's turns
      description: Needs a durable session store. A turn's shape may still change.
      responses:
        '200':
          description: One page of turns.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/TurnList'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '404': {$ref: '#/components/responses/NotFound'}

  /v1/tasks/source-summary:
    parameters:
      - {$ref: '#/components/parameters/PrincipalHeader'}
    get:
      tags: [trace]
      operationId: traceSourceSummary
      x-status: live
      summary: Count runs by source
      parameters:
        - in: query
          name: sinceSec
          required: false
          schema: {type: integer}
      responses:
        '200':
          description: A row for each source.
          content:
            application/json:
              schema:
                type: object
                required: [rows]
                properties:
                  rows:
                    type: array
                    items:
                      type: object
                      required: [source, status, count]
                      properties:
                        source: {type: string}
                        status: {type: string}
                        count: {type: integer}
        '401': {$ref: '#/components/responses/Unauthorized'}

  /v1/tasks/{taskId}/artifacts:
    parameters:
      - {$ref: '#/components/parameters/PrincipalHeader'}
      - {$ref: '#/components/parameters/TaskIdPath'}
    get:
      tags: [trace]
      operationId: traceArtifacts
      x-status: live
      summary: List what a run produced
      description: >-
        Derived from its stored tool calls, so it is the same each time. A call that failed or never ended yields
        nothing.
      responses:
        '200':
          description: The artifacts, if any.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/ArtifactList'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '404': {$ref: '#/components/responses/NotFound'}
        '501': {$ref: '#/components/responses/NotImplemented'}

  /v1/tasks/{taskId}/stream:
    parameters:
      - {$ref: '#/components/parameters/PrincipalHeader'}
      - {$ref: '#/components/parameters/TaskIdPath'}
    get:
      tags: [trace]
      operationId: traceStream
      x-status: draft
      summary: Stream a run's trace
      description: Reads the same log as the run's event stream, and resumes in the same way.
      parameters:
        - {$ref: '#/components/parameters/LastEventId'}
      responses:
        '200':
          description: One AgentEvent in each event's data.
          content:
            text/event-stream:
              schema: {$ref: '#/components/schemas/AgentEvent'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '404': {$ref: '#/components/responses/NotFound'}

  /v1/usage:
    parameters:
      - {$ref: '#/components/parameters/PrincipalHeader'}
    get:
      tags: [usage]
      operationId: usageGet
      x-status: live
      summary: Read the caller's spend and quota
      description: >-
        With no quota window, `enabled` is false and only the window's length and the limits on one task are given.
      responses:
        '200':
          description: The caller's usage.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/UsageInfo'}
        '401': {$ref: '#/components/responses/Unauthorized'}

  /v1/policy:
    parameters:
      - {$ref: '#/components/parameters/PrincipalHeader'}
    get:
      tags: [policy]
      operationId: policyGet
      x-status: live
      summary: Read the worker's policy
      description: >-
        The same for every principal, which is needed only where the worker demands one. It is for display: the
        server does the enforcing.
      responses:
        '200':
          description: The policy in force.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/PolicyInfo'}
        '401': {$ref: '#/components/responses/Unauthorized'}

  /v1/models:
    parameters:
      - {$ref: '#/components/parameters/PrincipalHeader'}
    get:
      tags: [models]
      operationId: modelsList
      x-status: live
      summary: List the models on offer
      description: Never shows a provider's URL, key or headers, nor the internal `default` alias.
      responses:
        '200':
          description: The models, if any.
          content:
            application/json:
              schema:
                type: object
                required: [models, default]
                properties:
                  models:
                    type: array
                    items: {$ref: '#/components/schemas/ModelInfo'}
                  default: {type: string}
        '401': {$ref: '#/components/responses/Unauthorized'}

  /v1/elicitations/{id}/respond:
    parameters:
      - {$ref: '#/components/parameters/PrincipalHeader'}
      - name: id
        in: path
        description: From the live `elicitation` event.
        required: true
        schema: {type: string}
    post:
      tags: [elicitations]
      operationId: elicitationRespond
      x-status: gated
      summary: Answer an MCP server's form
      description: >-
        Works once, on the replica that holds the task's connection, until the request expires. Never retry it.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/ElicitResponse'}
      responses:
        '200':
          description: The answer was delivered.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/ElicitRespondAck'}
        '400':
          description: The body is malformed, whether or not the id exists.
        '401': {$ref: '#/components/responses/Unauthorized'}
        '404':
          description: >-
            Nothing waits under this id: it is unknown, another's, answered, expired or on another replica.
        '501':
          description: Elicitation is switched off.

  /v1/questions/{id}/respond:
    parameters:
      - {$ref: '#/components/parameters/PrincipalHeader'}
      - name: id
        in: path
        description: From the live `question` event.
        required: true
        schema: {type: string}
    post:
      tags: [questions]
      operationId: questionRespond
      x-status: gated
      summary: Answer the agent's live question
      description: >-
        Works once, on the replica that holds the task's connection, for five minutes. Never retry it.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/QuestionAnswer'}
      responses:
        '200':
          description: The answer was delivered.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/QuestionRespondAck'}
        '400':
          description: The body is malformed, whether or not the id exists.
        '401': {$ref: '#/components/responses/Unauthorized'}
        '404':
          description: >-
            Nothing waits under this id: it is unknown, another's, answered, expired or on another replica.
        '501':
          description: Live questions are switched off.

  /v1/workflows:
    parameters:
      - {$ref: '#/components/parameters/PrincipalHeader'}
    get:
      tags: [workflows]
      operationId: workflowsList
      x-status: gated
      summary: List the caller's workflow runs
      description: Shows only what this replica knows. Off by default, and then 501.
      parameters:
        - in: query
          name: status
          required: false
          schema: {$ref: '#/components/schemas/WorkflowRunStatus'}
        - in: query
          name: limit
          description: 50 if absent. A value outside 1 to 100 is clamped.
          required: false
          schema: {type: integer, minimum: 1, maximum: 100, default: 50}
      responses:
        '200':
          description: The workflow runs.
          content:
            application/json:
              schema:
                type: object
                required: [workflows]
                properties:
                  workflows:
                    type: array
                    items: {$ref: '#/components/schemas/WorkflowRunSummary'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '501': {$ref: '#/components/responses/NotImplemented'}

  /v1/workflows/{workflowRunId}:
    parameters:
      - {$ref: '#/components/parameters/PrincipalHeader'}
      - {$ref: '#/components/parameters/WorkflowRunIdPath'}
    get:
      tags: [workflows]
      operationId: workflowsGet
      x-status: gated
      summary: Read a workflow run
      description: An unknown id and another's are the same 404.
      responses:
        '200':
          description: The run, with its phases and agents.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/WorkflowRun'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '404': {$ref: '#/components/responses/NotFound'}
        '501': {$ref: '#/components/responses/NotImplemented'}

  /v1/workflows/{workflowRunId}/stream:
    parameters:
      - {$ref: '#/components/parameters/PrincipalHeader'}
      - {$ref: '#/components/parameters/WorkflowRunIdPath'}
    get:
      tags: [workflows]
      operationId: workflowsStream
      x-status: gated
      summary: Stream a workflow run's progress
      description: >-
        Starts with a `meta` event that holds `version` and `runId`; each later event is named after its type.
        It cannot be resumed: read the run again instead.
      responses:
        '200':
          description: Events, each described whole as `{event, data}`.
          content:
            text/event-stream:
              schema: {$ref: '#/components/schemas/WorkflowStreamEvent'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '404': {$ref: '#/components/responses/NotFound'}
        '501': {$ref: '#/components/responses/NotImplemented'}

  /v1/fleet/stream:
    parameters:
      - {$ref: '#/components/parameters/PrincipalHeader'}
    get:
      tags: [fleet]
      operationId: fleetStream
      x-status: live
      summary: Stream the active tasks and workflows
      description: >-
        Sends `meta`, then `snapshot`, then each change. A changed row comes whole, and never shows its owner.
        A caller sees only their own rows, unless the credential covers the fleet. Comment lines are heartbeats.
        It is local to a replica, and cannot be resumed.
      responses:
        '200':
          description: One FleetFrame in each event's data, whose `type` is the event's name.
          content:
            text/event-stream:
              schema: {$ref: '#/components/schemas/FleetFrame'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '501': {$ref: '#/components/responses/NotImplemented'}

  /v1/leader:
    parameters:
      - {$ref: '#/components/parameters/PrincipalHeader'}
    post:
      tags: [leader]
      operationId: leaderCreate
      x-status: gated
      summary: Start a leader run
      description: Runs remote workers and pushes to git. Off by default, and then 501.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [objective]
              additionalProperties: true
              properties:
                objective: {type: string}
                sessionId: {type: string}
                jobId: {type: string, minLength: 1, maxLength: 64}
      responses:
        '202':
          description: The run is accepted.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/LeaderReceipt'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '501': {$ref: '#/components/responses/NotImplemented'}

  /v1/leader/{leaderRunId}:
    parameters:
      - {$ref: '#/components/parameters/PrincipalHeader'}
      - in: path
        name: leaderRunId
        required: true
        schema: {type: string}
    get:
      tags: [leader]
      operationId: leaderGet
      x-status: gated
      summary: Read a leader run
      responses:
        '200':
          description: The run as it is now.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/LeaderRecord'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '404': {$ref: '#/components/responses/NotFound'}

  /metrics/summary:
    get:
      tags: [metrics]
      operationId: metricsSummary
      x-status: draft
      summary: Read the worker's health and cost
      description: Takes the metrics token, and no principal.
      security:
        - {metricsToken: []}
      responses:
        '200':
          description: The summary. Its shape is not fixed.
          content:
            application/json:
              schema: {type: object, additionalProperties: true}
        '401': {$ref: '#/components/responses/Unauthorized'}

components:
  securitySchemes:
    bearerAuth:
      type: http
      description: >-
        The worker's service token, for servers only. A wrong one is 401; a missing one may be 503.
      scheme: bearer
    metricsToken:
      type: http
      description: A separate token, for the metrics route only.
      scheme: bearer
  parameters:
    PrincipalHeader:
      in: header
      name: x-agent-principal
      description: The end user. It owns sessions, runs and memory.
      required: true
      schema: {$ref: '#/components/schemas/Principal'}
    IdempotencyKey:
      in: header
      name: idempotency-key
      description: A replica treats submits with one key as one, for 15 minutes.
      required: false
      schema: {type: string}
    LastEventId:
      in: header
      name: Last-Event-ID
      description: Send only the events after this one.
      required: false
      schema: {type: string}
    TaskIdPath:
      in: path
      name: taskId
      required: true
      schema: {type: string}
    WorkflowRunIdPath:
      in: path
      name: workflowRunId
      required: true
      schema: {type: string}
  responses:
    BadRequest:
      description: >-
        The input is malformed; it is refused, never trimmed to fit. Running out of a task's budget is not this,
        but a 200 with an `errorCode`.
      content:
        application/json:
          schema: {$ref: '#/components/schemas/ErrorResponse'}
    Unauthorized:
      description: The credentials are refused.
      content:
        application/json:
          schema: {$ref: '#/components/schemas/ErrorResponse'}
    NotFound:
      description: 'It does not exist, or is another principal''s: the two look the same.'
      content:
        application/json:
          schema: {$ref: '#/components/schemas/ErrorResponse'}
    Conflict:
      description: >-
        The session is held by the run in `activeTaskId`, which may be the caller's own earlier attempt; or a
        conditional write lost.
      content:
        application/json:
          schema: {$ref: '#/components/schemas/ErrorResponse'}
    RateLimited:
      description: >-
        `quotaExceeded`: the principal has spent its quota. The budget of one task never causes this.
      headers:
        Retry-After:
          description: In seconds.
          schema: {type: integer}
      content:
        application/json:
          schema: {$ref: '#/components/schemas/QuotaError'}
    NotImplemented:
      description: This worker has the feature switched off.
      content:
        application/json:
          schema: {$ref: '#/components/schemas/ErrorResponse'}
    PayloadTooLarge:
      description: A blob or a line is over the worker's limit.
      content:
        application/json:
          schema: {$ref: '#/components/schemas/ErrorResponse'}
    UnprocessableEntity:
      description: >-
        Well formed, but a blob is missing (`missing_blob`) or the entries are no tree (`invalid_entries`).
      content:
        application/json:
          schema: {$ref: '#/components/schemas/ErrorResponse'}
  schemas:
    Principal:
      type: string
      description: Any text. By custom it starts with `user:`, `org:`, `ai:` or `anon:`.
      examples: ['user:42', 'org:acme', 'anon:7f3c']
    Scenario:
      type: string
      description: Selects the model, tools and prompt. An unknown one counts as `default`.
      examples: [default, oa, code-review, team]
    RunStatus:
      type: string
      description: >-
        `suspended` waits for a person, and is no error. `needs_review` is an end state. A cancelled run is `failed`.
      enum: [running, completed, failed, suspended, needs_review]
    TaskStats:
      type: object
      properties:
        turns: {type: integer}
        tokens: {type: integer}
        promptTokens: {type: integer}
        cachedTokens: {type: integer}
        outputTokens: {type: integer}
        costUsd: {type: number}
        cacheHitRate: {type: number}
      required: [turns, tokens]
    TaskRequest:
      type: object
      description: A scenario may take further fields.
      required: [objective]
      additionalProperties: true
      properties:
        objective:
          type: string
          description: What to do.
        scenario: {$ref: '#/components/schemas/Scenario'}
        sessionId:
          type: string
          description: Continues that session. If absent, the worker starts one.
        jobId:
          type: string
          description: Groups runs. An empty or over-long one is 400.
          minLength: 1
          maxLength: 64
        systemPrompt:
          type: string
          description: An over-long one is 400.
          maxLength: 16384
        skills:
          type: array
          description: The scenario's skill wins over one of the same name. Going over a limit is 400, naming
            it.
          maxItems: 10
          items: {$ref: '#/components/schemas/SkillSpec'}
        reasoningEffort:
          type: string
          description: An unknown value is 400.
          enum: ['off', minimal, low, medium, high, xhigh, max]
        model:
          type: string
          description: >-
            An alias or an id. It wins over an @mention; one outside the catalogue falls back to the default.
        mcpServers:
          type: array
          description: Used only by a single-user worker, and never in place of a configured server.
          maxItems: 32
          items: {$ref: '#/components/schemas/McpServerSpec'}
        resumeAt:
          type: string
          description: >-
            Branches the conversation at this user message's entry. An unknown one is 4xx; without the capability,
            501.
        rewindFiles:
          type: boolean
          description: Snapshots the files after the turn or, with `resumeAt`, restores them.
        rewindFilesTo:
          type: string
          description: Restores the files to this entry's snapshot, and leaves the conversation alone.
        permissionMode:
          type: string
          description: >-
            `plan` makes the run read-only until its plan is reviewed. The modes that would loosen count as `default`.
          enum: [default, plan, acceptEdits, bypassPermissions]
        images:
          type: array
          items:
            oneOf:
              - type: object
                required: [data, mimeType]
                properties:
                  data: {type: string}
                  mimeType: {type: string}
              - type: object
                required: [url]
                properties:
                  url: {type: string}
        maxCostUsd:
          type: number
          description: Can only lower the operator's limit.
        maxTokens:
          type: integer
          description: Can only lower the operator's limit.
        verify:
          type: boolean
          description: Has the work checked and mended. Not on the live stream.
        verifyRounds: {type: integer}
        cascade:
          type: boolean
          description: Tries a cheap model before a strong one. Not with `verify`, nor on the live stream.
        suggestNextPrompts:
          description: >-
            Adds a `suggestions` event to a completed background run. With `verify` or `cascade` it is 400.
          oneOf:
            - {type: boolean}
            - type: object
              properties:
                count: {type: integer}
                role: {type: string}
    TaskResult:
      type: object
      required: [taskId, sessionId, status, stats]
      properties:
        taskId: {type: string}
        sessionId: {type: string}
        status: {$ref: '#/components/schemas/RunStatus'}
        result: {type: string}
        errorCode:
          type: string
          description: Why the task ended early, such as `budget.precall` or `budget.exceeded`.
        errorMessage: {type: string}
        stats: {$ref: '#/components/schemas/TaskStats'}
        verification:
          type: object
          description: Only with `verify`.
          properties:
            verdict: {type: string, enum: [PASS, FAIL, PARTIAL, unverified]}
            rounds: {type: integer}
            findings:
              type: array
              items: {type: string}
    RunReceipt:
      type: object
      required: [taskId, sessionId, status]
      properties:
        taskId: {type: string}
        sessionId: {type: string}
        status: {$ref: '#/components/schemas/RunStatus'}
    RunRecord:
      type: object
      description: The output and the statistics are inside `result`.
      required: [taskId, sessionId, status]
      properties:
        taskId: {type: string}
        sessionId: {type: string}
        status: {$ref: '#/components/schemas/RunStatus'}
        result: {$ref: '#/components/schemas/TaskResult'}
        errorCode:
          type: string
          description: The result's code, such as `cancelled`.
        error: {type: string}
        jobId:
          type: string
          description: Absent, not null, when the run has none.
        source:
          type: string
          description: The calling system. It comes from the credential, never from the body.
    CancelAck:
      type: object
      description: '`cancelling` appears only here, and is no run status.'
      required: [taskId, status]
      properties:
        taskId: {type: string}
        status: {type: string}
        note: {type: string}
    ResumeEvicted:
      type: object
      description: 'Has no error code: go by the status.'
      required: [error, retainedFrom]
      properties:
        error: {type: string}
        retainedFrom:
          type: integer
          description: The oldest sequence number that is still kept.
    QuotaError:
      type: object
      additionalProperties: true
      properties:
        error: {type: string}
        usedMicroUsd: {type: integer}
        limitMicroUsd: {type: integer}
        retryAfterSec: {type: integer}
    TraceTurn:
      type: object
      description: So far the role is always `assistant`, and a tool result has no output.
      required: [seq, ts, role, blocks]
      additionalProperties: true
      properties:
        seq: {type: integer}
        ts: {type: string}
        role: {type: string}
        blocks:
          type: array
          items:
            type: object
            required: [type]
            additionalProperties: true
            properties:
              type:
                type: string
                description: '`thinking`, `content`, `tool-call`, `tool-result`, or a later addition.'
              text: {type: string}
              id:
                type: string
                description: A tool call's id, the same as on its approval.
              name: {type: string}
              input:
                description: A tool call's arguments, with secrets removed.
              callId: {type: string}
              isError: {type: boolean}
        tokens:
          type: object
          properties:
            in: {type: integer}
            out: {type: integer}
            cacheRead: {type: integer}
            cacheWrite: {type: integer}
    TurnList:
      type: object
      required: [turns]
      properties:
        turns:
          type: array
          items: {$ref: '#/components/schemas/TraceTurn'}
        nextCursor: {type: string}
        retainedFrom: {type: integer}
    TaskList:
      type: object
      required: [tasks]
      properties:
        tasks:
          type: array
          items: {$ref: '#/components/schemas/TaskSummary'}
        nextCursor:
          type: string
          description: Absent on the last page.
    TaskSummary:
      type: object
      required: [id, status, startedAt, lastStep]
      additionalProperties: true
      properties:
        id: {type: string}
        status: {$ref: '#/components/schemas/RunStatus'}
        scenario: {type: string}
        jobId: {type: string}
        source: {type: string}
        objectivePreview:
          type: string
          description: The start of the objective, with secrets removed.
          maxLength: 120
        owner: {type: string}
        startedAt: {type: string, format: date-time}
        endedAt: {type: string, format: date-time}
        turns: {type: integer}
        tokens: {type: integer}
        costMicroUsd: {type: integer}
        lastStep:
          type: object
          required: [type]
          properties:
            type: {type: string, enum: [thinking, tool-call, responding, idle]}
            label: {type: string}
    Artifact:
      type: object
      required: [id, taskId, kind, ref, createdAt]
      additionalProperties: true
      properties:
        id:
          type: string
          description: '`<taskId>:<n>`, and stable.'
        taskId: {type: string}
        jobId: {type: string}
        kind:
          type: string
          description: '`file` (one for each path written), `git-push`, or a later addition.'
        ref:
          type: string
          description: A path in the workspace, or what was pushed.
        summary: {type: string}
        createdAt:
          type: string
          description: When the last call that added to it succeeded.
          format: date-time
        additions:
          type: integer
          description: 'For a file: lines added, counted from the tool''s arguments.'
        deletions: {type: integer}
    ArtifactList:
      type: object
      required: [artifacts]
      properties:
        artifacts:
          type: array
          items: {$ref: '#/components/schemas/Artifact'}
    LeaderReceipt:
      type: object
      required: [leaderRunId, status]
      properties:
        leaderRunId: {type: string}
        status: {type: string, enum: [running, completed, failed]}
    LeaderRecord:
      type: object
      required: [id, status]
      properties:
        id: {type: string}
        status: {type: string, enum: [running, completed, failed]}
        result: {}
        error: {type: string}
    ApprovalDecision:
      type: object
      required: [decision]
      properties:
        decision: {type: string, enum: [approve, deny]}
        answer:
          type: object
          description: For a question, under the question's `header`. Any other shape is 400.
          properties:
            answers:
              type: array
              items:
                type: object
                required: [header, selected]
                properties:
                  header: {type: string}
                  selected:
                    type: array
                    items: {type: string}
                  note: {type: string}
        reason: {type: string}
        checkpointToken:
          type: string
          description: Names the checkpoint that the person saw. It works once.
        boundCallId:
          type: string
          description: As the checkpoint gives it.
        boundInputHash:
          type: string
          description: As the checkpoint gives it; never compute it.
        updatedInput:
          description: Replaces the tool's arguments. `boundInputHash` is still that of the original ones.
    Capabilities:
      type: object
      required: [version]
      additionalProperties: true
      properties:
        asyncRuns: {type: boolean}
        artifacts: {type: boolean}
        approvals: {type: boolean}
        leader: {type: boolean}
        version: {type: string}
        scenarios:
          type: array
          items: {type: string}
        pricingConfigured:
          type: boolean
          description: If false, a cost of 0 may mean unknown.
        memory:
          type: boolean
          description: Memory can be read and cleared.
        memoryWrite:
          type: boolean
          description: Notes can be written.
        sessionSync:
          type: boolean
          description: The sync routes work.
    SkillSpec:
      type: object
      required: [name, description, content]
      properties:
        name: {type: string, maxLength: 64}
        description: {type: string, maxLength: 1024}
        content: {type: string, maxLength: 32768}
    McpServerSpec:
      type: object
      required: [name, transport]
      properties:
        name: {type: string}
        transport:
          oneOf:
            - type: object
              required: [kind, command]
              properties:
                kind: {type: string, enum: [stdio]}
                command: {type: string}
                args:
                  type: array
                  items: {type: string}
                env:
                  type: object
                  additionalProperties: {type: string}
            - type: object
              required: [kind, url]
              properties:
                kind: {type: string, enum: [http]}
                url: {type: string}
                headers:
                  type: object
                  additionalProperties: {type: string}
                principalHeader: {type: string}
        allowTools:
          type: array
          items: {type: string}
        elicitation: {type: boolean}
        toolAxes:
          type: object
          additionalProperties:
            type: object
            properties:
              effect: {type: string, enum: [read, write]}
              egress: {type: boolean}
              irreversibility: {type: string, enum: [always, never]}
    MemoryRecord:
      type: object
      description: '`content` is null when the memory is empty.'
      required: [scope, content]
      properties:
        scope: {type: string}
        content: {type: [string, 'null']}
    MemoryWriteAck:
      type: object
      required: [ok, id, scope]
      properties:
        ok: {type: boolean}
        id: {type: string}
        scope: {type: string}
    ModelInfo:
      type: object
      required: [name]
      additionalProperties: true
      properties:
        name:
          type: string
          description: What to write after @ in an objective.
        id: {type: string}
        provider: {type: string}
        reasoning: {type: boolean}
        vision: {type: boolean}
        contextWindow: {type: integer}
        maxOutputTokens: {type: integer}
        supportedEffortLevels:
          type: array
          description: Only for a reasoning model.
          items: {type: string}
    ElicitResponse:
      type: object
      description: Only `accept` has `content`. The worker checks this outline, not the form's own schema.
      required: [action]
      properties:
        action: {type: string, enum: [accept, decline, cancel]}
        content:
          type: object
          additionalProperties:
            oneOf:
              - {type: string}
              - {type: number}
              - {type: boolean}
              - type: array
                items: {type: string}
    ElicitRespondAck:
      type: object
      required: [elicitationId, delivery, action]
      properties:
        elicitationId: {type: string}
        delivery: {const: applied}
        action: {type: string, enum: [accept, decline, cancel]}
    QuestionAnswer:
      type: object
      required: [answers]
      properties:
        answers:
          type: array
          items: {$ref: '#/components/schemas/QuestionAnswerItem'}
    QuestionAnswerItem:
      type: object
      description: '`selected` holds labels exactly as they were offered; free text goes in `note`.'
      required: [header, selected]
      properties:
        header: {type: string}
        selected:
          type: array
          items: {type: string}
        note: {type: string}
    QuestionRespondAck:
      type: object
      required: [questionId, delivery]
      properties:
        questionId: {type: string}
        delivery: {const: applied}
    UsageInfo:
      type: object
      required: [enabled]
      additionalProperties: true
      properties:
        enabled:
          type: boolean
          description: If false, the amounts and the window's limit are absent.
        windowSec: {type: integer}
        usedMicroUsd: {type: integer}
        usedUsd: {type: number}
        limitMicroUsd: {type: integer}
        limitUsd: {type: number}
        remainingMicroUsd:
          type: integer
          description: The limit less what is used, and never below 0.
        overLimit:
          type: boolean
          description: New tasks are refused for `retryAfterSec` seconds.
        retryAfterSec: {type: integer}
        maxTaskCostUsd:
          type: number
          description: The limit on one task, whatever the window.
        maxTaskTokens: {type: integer}
    PolicyInfo:
      type: object
      additionalProperties: true
      properties:
        autonomy:
          type: [string, 'null']
          description: Null when it is not set.
        commandPolicy:
          type: array
          items:
            type: object
            additionalProperties: true
            properties:
              command: {type: string}
              decision: {type: string}
        approvalRequire:
          type: array
          items: {}
        limits:
          type: object
          additionalProperties: true
          properties:
            maxTaskCostUsd: {type: number}
            maxTaskTokens: {type: integer}
            maxPrincipalCostUsd: {type: number}
            costQuotaWindowSec: {type: integer}
    WorkflowRunStatus:
      type: string
      description: More values may be added.
      examples: [running, completed, failed]
    WorkflowRunSummary:
      type: object
      description: Times are in milliseconds since the epoch.
      required: [id, scope, status, phaseCount, agentCount, tokens, startedAt, createdAt]
      additionalProperties: true
      properties:
        id: {type: string}
        scope:
          type: string
          description: The principal that started it.
        status: {$ref: '#/components/schemas/WorkflowRunStatus'}
        phaseCount: {type: integer}
        agentCount: {type: integer}
        tokens:
          type: integer
          description: Its own, and those of nested runs.
        startedAt: {type: integer}
        endedAt:
          type: integer
          description: Absent while it runs.
        createdAt: {type: integer}
    WorkflowRun:
      type: object
      required: [id, scope, status, phases, agents, stats, startedAt, createdAt]
      additionalProperties: true
      properties:
        id: {type: string}
        scope: {type: string}
        status: {$ref: '#/components/schemas/WorkflowRunStatus'}
        phases:
          type: array
          items: {}
        agents:
          type: array
          items: {}
        stats:
          type: object
          additionalProperties: true
          properties:
            tokens: {type: integer}
            nested:
              type: object
              additionalProperties: true
              properties:
                tokens: {type: integer}
        startedAt: {type: integer}
        endedAt: {type: integer}
        createdAt: {type: integer}
    WorkflowStreamEvent:
      type: object
      description: 'A whole event: its name, and its data as JSON.'
      required: [event, data]
      additionalProperties: true
      properties:
        event: {type: string}
        data: {type: object, additionalProperties: true}
    FleetTaskStatus:
      type: string
      description: >-
        `waiting` is a suspended run; `awaiting approval` is one whose plan or result is under review.
      enum: [queued, running, waiting, stopping, awaiting approval, idle, completed, failed, killed]
    FleetTaskRow:
      type: object
      required: [id, name, status]
      additionalProperties: true
      properties:
        id:
          type: string
          description: For a subagent, the run's id and its own, with a space between.
        name: {type: string}
        description: {type: string}
        parentId:
          type: string
          description: Only for a subagent.
        status: {$ref: '#/components/schemas/FleetTaskStatus'}
        elapsedMs: {type: integer}
        tokens: {type: integer}
        tokenDir: {type: string, enum: [up, down]}
        queuedCount: {type: integer}
        awaitingPlanApproval: {type: boolean}
    FleetWorkflowRow:
      type: object
      required: [id, name, status]
      additionalProperties: true
      properties:
        id: {type: string}
        name: {type: string}
        description: {type: string}
        status:
          type: string
          description: '`running`, `completed`, `failed`, or a later addition.'
        doneCount: {type: integer}
        totalCount: {type: integer}
        failedCount: {type: integer}
        elapsedMs: {type: integer}
        tokens: {type: integer}
    FleetFrame:
      description: 'More types may be added: ignore one that you do not know.'
      oneOf:
        - {$ref: '#/components/schemas/FleetFrame_meta'}
        - {$ref: '#/components/schemas/FleetFrame_snapshot'}
        - {$ref: '#/components/schemas/FleetFrame_task'}
        - {$ref: '#/components/schemas/FleetFrame_task_remove'}
        - {$ref: '#/components/schemas/FleetFrame_workflow'}
        - {$ref: '#/components/schemas/FleetFrame_workflow_remove'}
      discriminator:
        propertyName: type
        mapping:
          meta: '#/components/schemas/FleetFrame_meta'
          snapshot: '#/components/schemas/FleetFrame_snapshot'
          task: '#/components/schemas/FleetFrame_task'
          task_remove: '#/components/schemas/FleetFrame_task_remove'
          workflow: '#/components/schemas/FleetFrame_workflow'
          workflow_remove: '#/components/schemas/FleetFrame_workflow_remove'
    FleetFrame_meta:
      type: object
      description: Comes first. `scoped` is true when only the caller's rows are shown.
      required: [type, version, scoped]
      properties:
        type: {const: meta}
        version: {type: integer}
        scoped: {type: boolean}
    FleetFrame_snapshot:
      type: object
      description: Every visible row at the time of connecting.
      required: [type, tasks, workflows, ts]
      properties:
        type: {const: snapshot}
        tasks:
          type: array
          items: {$ref: '#/components/schemas/FleetTaskRow'}
        workflows:
          type: array
          items: {$ref: '#/components/schemas/FleetWorkflowRow'}
        ts: {type: integer}
    FleetFrame_task:
      type: object
      description: Replaces the row with this id.
      required: [type, row, ts]
      properties:
        type: {const: task}
        row: {$ref: '#/components/schemas/FleetTaskRow'}
        ts: {type: integer}
    FleetFrame_task_remove:
      type: object
      required: [type, id, ts]
      properties:
        type: {const: task_remove}
        id: {type: string}
        ts: {type: integer}
    FleetFrame_workflow:
      type: object
      description: Replaces the row with this id.
      required: [type, row, ts]
      properties:
        type: {const: workflow}
        row: {$ref: '#/components/schemas/FleetWorkflowRow'}
        ts: {type: integer}
    FleetFrame_workflow_remove:
      type: object
      required: [type, id, ts]
      properties:
        type: {const: workflow_remove}
        id: {type: string}
        ts: {type: integer}
    TraceStreamEvent:
      type: object
      description: A whole event of the workspace timeline. No operation refers to it yet.
      required: [event, data]
      additionalProperties: true
      properties:
        event: {type: string}
        id:
          type: string
          description: The log's sequence number; `meta` and heartbeats have none.
        data: {type: object, additionalProperties: true}
    PendingList:
      type: object
      required: [pending]
      properties:
        pending:
          type: array
          items: {$ref: '#/components/schemas/PendingCheckpoint'}
    ExemptionList:
      type: object
      required: [exemptions]
      properties:
        exemptions:
          type: array
          items: {$ref: '#/components/schemas/ApprovalExemption'}
    ApprovalExemption:
      type: object
      required: [toolName, grantedBy, createdAt]
      properties:
        toolName: {type: string}
        grantedBy:
          type: [string, 'null']
          description: Null for an anonymous grant.
        createdAt:
          type: number
          description: Of the first grant, in milliseconds since the epoch.
    PendingCheckpoint:
      type: object
      description: >-
        Times are in milliseconds since the epoch. Risk shows only as `severity`, never as a `riskDescriptor`.
      required: [sessionId, scope]
      additionalProperties: true
      properties:
        sessionId:
          type: string
          description: Where to send the decision.
        token: {type: string}
        gateKind:
          type: string
          description: More kinds may be added.
          enum: [human, irreversible_ask, resource_limit, needs_review, plan_review, task_done]
        severity:
          type: integer
          description: Only on `human` and `irreversible_ask` gates.
          enum: [1, 2, 3, 4, 5]
        spentMicroUsd: {type: number}
        taskId:
          type: [string, 'null']
          description: The suspended run, which holds the session.
        scope:
          type: string
          description: The principal, or `_` for none.
        toolName: {type: [string, 'null']}
        toolCallId: {type: [string, 'null']}
        input:
          description: >-
            The call's arguments, with secrets removed. Large ones become `{truncated, bytes}`; an old checkpoint
            has null.
        checkpointToken: {type: string}
        boundCallId:
          type: string
          description: The pending call's `toolCallId`.
        boundInputHash:
          type: string
          description: Stands for the arguments shown. Treat it as opaque.
        createdAt: {type: integer}
        deadline:
          type: [integer, 'null']
          description: When it expires.
    CheckpointSummary:
      type: object
      description: >-
        A field with no value is absent, not null. Risk shows only as `severity`, never as a `riskDescriptor`.
      required: [token, sessionId, scope, gateKind]
      additionalProperties: true
      properties:
        token: {type: string}
        sessionId: {type: string}
        scope: {type: string}
        gateKind:
          type: string
          description: More kinds may be added.
          enum: [human, irreversible_ask, resource_limit, needs_review, plan_review, task_done]
        severity:
          type: integer
          description: Only on `human` and `irreversible_ask` gates.
          enum: [1, 2, 3, 4, 5]
        spentMicroUsd: {type: number}
        deadline:
          type: integer
          description: In milliseconds since the epoch.
    InboxRow:
      allOf:
        - {$ref: '#/components/schemas/CheckpointSummary'}
        - type: object
          properties:
            objective: {type: [string, 'null']}
    InboxList:
      type: object
      required: [inbox]
      additionalProperties: true
      properties:
        inbox:
          type: array
          items: {$ref: '#/components/schemas/InboxRow'}
    AssistantTaskRow:
      type: object
      description: '`createdAt` and `updatedAt` are ISO 8601 text.'
      required: [taskId, sessionId, status, needsAttention, createdAt, updatedAt]
      additionalProperties: true
      properties:
        taskId: {type: string}
        sessionId: {type: string}
        status: {type: string, enum: [running, suspended]}
        needsAttention:
          type: boolean
          description: True while it is suspended on a gate.
        gate:
          type: [object, 'null']
          additionalProperties: true
          properties:
            kind:
              type: string
              description: More kinds may be added.
            severity: {type: [integer, 'null'], enum: [1, 2, 3, 4, 5, null]}
            spentMicroUsd: {type: [number, 'null']}
            deadline:
              type: [integer, 'null']
              description: In milliseconds since the epoch.
        createdAt: {type: string}
        updatedAt: {type: string}
    AssistantTaskList:
      type: object
      required: [tasks]
      additionalProperties: true
      properties:
        tasks:
          type: array
          items: {$ref: '#/components/schemas/AssistantTaskRow'}
    PlanReviewRequest:
      type: object
      required: [decision]
      additionalProperties: false
      properties:
        decision: {type: string, enum: [approve, edit, reject]}
        editedPlan:
          type: string
          description: Required with `edit`, and forbidden otherwise.
        reason: {type: string}
    SessionRecord:
      type: object
      description: '`messages` is what the model now sees, with older history summarised. It can be large.'
      required: [sessionId, createdAt, messages]
      additionalProperties: true
      properties:
        sessionId: {type: string}
        owner: {type: [string, 'null']}
        createdAt:
          type: string
          description: ISO 8601.
        floorEntryId:
          type: [string, 'null']
          description: Null until the session is first compacted.
        thinkingLevel: {type: string}
        model:
          type: [object, 'null']
          properties:
            provider: {type: string}
            modelId: {type: string}
        messages:
          type: array
          items: {}
    SessionSummary:
      type: object
      description: >-
        Times are ISO 8601. `objectivePreview` has secrets removed, and is null for a session with no run.
      required: [sessionId, owner, lastActivityAt, firstActivityAt, runCount, objectivePreview, lastStatus]
      additionalProperties: true
      properties:
        sessionId: {type: string}
        owner: {type: [string, 'null']}
        lastActivityAt: {type: string}
        firstActivityAt: {type: string}
        runCount: {type: integer}
        objectivePreview: {type: [string, 'null']}
        lastStatus: {type: string}
    SessionListPage:
      type: object
      required: [sessions]
      properties:
        sessions:
          type: array
          items: {$ref: '#/components/schemas/SessionSummary'}
        nextCursor:
          type: string
          description: Absent on the last page.
    SessionPermissionRules:
      type: object
      description: These only take permissions away. A deny wins over an allow.
      properties:
        toolAllow:
          type: array
          items: {type: string}
        toolDeny:
          type: array
          items: {type: string}
        allowDirs:
          type: array
          description: Where tools may write. While it is set, the shell is denied.
          items: {type: string}
        commandAllow:
          type: array
          description: Matched against a command's first word, as is `commandDeny`.
          items: {type: string}
        commandDeny:
          type: array
          items: {type: string}
    StoredSessionRules:
      description: '`rev` rises with each write.'
      allOf:
        - {$ref: '#/components/schemas/SessionPermissionRules'}
        - type: object
          required: [rev]
          properties:
            rev: {type: integer}
    McpServerStatus:
      type: object
      description: '`error` comes only with `failed`, shortened and with secrets removed.'
      required: [name, status]
      additionalProperties: true
      properties:
        name: {type: string}
        status:
          type: string
          description: '`connected`, `failed`, or a later addition.'
        serverInfo:
          type: object
          properties:
            name: {type: string}
            version: {type: string}
        toolNames:
          type: array
          items: {type: string}
        error: {type: string}
    McpStatusPanel:
      type: object
      description: >-
        `degraded` means that the survey itself failed, and `servers` is then empty. With none configured, it
        is absent.
      required: [asOf, servers]
      additionalProperties: true
      properties:
        asOf: {type: string}
        servers:
          type: array
          items: {$ref: '#/components/schemas/McpServerStatus'}
        degraded: {type: boolean}
    SyncEntry:
      type: object
      description: Passed on unchanged. Its id is unique in the session, and the same in every store.
      required: [id]
      additionalProperties: true
      properties:
        id: {type: string}
        parentId: {type: [string, 'null']}
        type: {type: string}
    SyncSnapshot:
      type: object
      description: The files at one entry, as pairs of a path and a blob's hash.
      required: [key, manifest]
      properties:
        key: {type: string}
        manifest:
          type: array
          items:
            type: array
            minItems: 2
            maxItems: 2
            items: {type: string}
    SyncAnchor:
      type: object
      description: On import, the importer becomes its `owner`.
      required: [eventId, entryId, owner]
      properties:
        eventId: {type: string}
        entryId: {type: string}
        owner: {type: [string, 'null']}
    SessionRulesRecord:
      type: object
      required: [rules]
      properties:
        principal:
          type: string
          description: Absent for the session's default rules.
        rules: {$ref: '#/components/schemas/StoredSessionRules'}
    SessionManifest:
      type: object
      required: [sessionId, entryIds, entryCount, leafId, snapshots, policy, anchors]
      properties:
        sessionId: {type: string}
        entryIds:
          type: array
          description: Oldest first.
          items: {type: string}
        entryCount:
          type: integer
          description: The length of `entryIds`, and the count on the entry stream's last line.
        leafId: {type: [string, 'null']}
        snapshots:
          type: array
          items: {$ref: '#/components/schemas/SyncSnapshot'}
        policy:
          type: array
          items: {$ref: '#/components/schemas/SessionRulesRecord'}
        anchors:
          type: array
          items: {$ref: '#/components/schemas/SyncAnchor'}
    SessionBundle:
      type: object
      description: All of a session but its blobs.
      required: [sessionId, entries, snapshots, policy, anchors]
      properties:
        sessionId: {type: string}
        entries:
          type: array
          items: {$ref: '#/components/schemas/SyncEntry'}
        snapshots:
          type: array
          items: {$ref: '#/components/schemas/SyncSnapshot'}
        policy:
          type: array
          items: {$ref: '#/components/schemas/SessionRulesRecord'}
        anchors:
          type: array
          items: {$ref: '#/components/schemas/SyncAnchor'}
    SyncRelation:
      description: How a source's set of entry ids compares with the destination's.
      oneOf:
        - type: object
          required: [relation]
          properties:
            relation: {const: fresh}
        - type: object
          required: [relation]
          properties:
            relation: {const: identical}
        - type: object
          required: [relation, newEntryIds]
          properties:
            relation: {const: fast_forward}
            newEntryIds:
              type: array
              items: {type: string}
        - type: object
          required: [relation, dstAheadBy]
          properties:
            relation: {const: stale}
            dstAheadBy:
              type: array
              items: {type: string}
        - type: object
          required: [relation, commonAncestor, srcExclusive, dstExclusive]
          properties:
            relation: {const: fork}
            commonAncestor: {type: [string, 'null']}
            srcExclusive:
              type: array
              items: {type: string}
            dstExclusive:
              type: array
              items: {type: string}
    ImportStaged:
      type: object
      required: [relation]
      properties:
        stagingId:
          type: string
          description: Absent when the relation is `identical`.
        relation: {type: string, enum: [fresh, identical, fast_forward]}
    ImportCommitted:
      type: object
      required: [relation]
      properties:
        relation:
          type: string
          description: As judged again at the commit.
          enum: [fresh, identical, fast_forward]
    SyncConflict:
      type: object
      description: Has a `relation` only when history would be lost.
      additionalProperties: true
      properties:
        error: {type: string}
        errorCode: {type: string, enum: [conflict, session_active, import_in_flight]}
        relation: {$ref: '#/components/schemas/SyncRelation'}
        activeTaskId:
          type: string
          description: With `session_active`.
    ErrorResponse:
      type: object
      description: Messages have secrets removed.
      additionalProperties: true
      properties:
        errorCode:
          type: string
          description: >-
            Such as `conflict` or `quotaExceeded`. Budget codes and `cancelled` belong to results, never here.
        error: {type: string}
        errorMessage: {type: string}
        activeTaskId:
          type: string
          description: On a 409, the run that holds the session.
    AgentEvent:
      description: >-
        The live stream has the `*_delta` types; the stored log has `text` and `reasoning` instead.
      oneOf:
        - {$ref: '#/components/schemas/Event_reasoning'}
        - {$ref: '#/components/schemas/Event_text'}
        - {$ref: '#/components/schemas/Event_reasoning_delta'}
        - {$ref: '#/components/schemas/Event_text_delta'}
        - {$ref: '#/components/schemas/Event_tool_start'}
        - {$ref: '#/components/schemas/Event_tool_end'}
        - {$ref: '#/components/schemas/Event_turn_end'}
        - {$ref: '#/components/schemas/Event_compacted'}
        - {$ref: '#/components/schemas/Event_suggestions'}
        - {$ref: '#/components/schemas/Event_status'}
        - {$ref: '#/components/schemas/Event_task_progress'}
        - {$ref: '#/components/schemas/Event_workspace_changed'}
        - {$ref: '#/components/schemas/Event_suspended'}
        - {$ref: '#/components/schemas/Event_done'}
        - {$ref: '#/components/schemas/Event_failed'}
      discriminator:
        propertyName: type
        mapping:
          reasoning: '#/components/schemas/Event_reasoning'
          text: '#/components/schemas/Event_text'
          reasoning_delta: '#/components/schemas/Event_reasoning_delta'
          text_delta: '#/components/schemas/Event_text_delta'
          tool_start: '#/components/schemas/Event_tool_start'
          tool_end: '#/components/schemas/Event_tool_end'
          turn_end: '#/components/schemas/Event_turn_end'
          compacted: '#/components/schemas/Event_compacted'
          suggestions: '#/components/schemas/Event_suggestions'
          status: '#/components/schemas/Event_status'
          task_progress: '#/components/schemas/Event_task_progress'
          workspace_changed: '#/components/schemas/Event_workspace_changed'
          suspended: '#/components/schemas/Event_suspended'
          done: '#/components/schemas/Event_done'
          failed: '#/components/schemas/Event_failed'
    EventIdentity:
      type: object
      description: >-
        On content events only. `eventId` is a UUIDv7; `parentToolCallId` marks a subagent's event.
      properties:
        eventId: {type: string}
        parentToolCallId: {type: string}
    Event_reasoning:
      type: object
      description: A whole turn's reasoning. Stored log only.
      allOf:
        - {$ref: '#/components/schemas/EventIdentity'}
      required: [type, text]
      properties:
        type: {const: reasoning}
        text: {type: string}
    Event_text:
      type: object
      description: A whole turn's text. Stored log only.
      allOf:
        - {$ref: '#/components/schemas/EventIdentity'}
      required: [type, text]
      properties:
        type: {const: text}
        text: {type: string}
    Event_reasoning_delta:
      type: object
      description: Live stream only.
      allOf:
        - {$ref: '#/components/schemas/EventIdentity'}
      required: [type, delta]
      properties:
        type: {const: reasoning_delta}
        delta: {type: string}
    Event_text_delta:
      type: object
      description: Live stream only.
      allOf:
        - {$ref: '#/components/schemas/EventIdentity'}
      required: [type, delta]
      properties:
        type: {const: text_delta}
        delta: {type: string}
    Event_tool_start:
      type: object
      allOf:
        - {$ref: '#/components/schemas/EventIdentity'}
      required: [type, toolCallId, toolName]
      properties:
        type: {const: tool_start}
        toolCallId: {type: string}
        toolName: {type: string}
        args: {}
    Event_tool_end:
      type: object
      description: >-
        `output` is untrusted text or a list of blocks, with secrets removed. Over the size limit it is one string,
        and `truncated` is true.
      allOf:
        - {$ref: '#/components/schemas/EventIdentity'}
      required: [type, toolCallId, toolName, isError]
      properties:
        type: {const: tool_end}
        toolCallId: {type: string}
        toolName: {type: string}
        isError: {type: boolean}
        output: {}
        truncated: {type: boolean}
    Event_turn_end:
      type: object
      required: [type]
      properties:
        type: {const: turn_end}
        usage:
          type: object
          properties:
            inputTokens: {type: integer}
            outputTokens: {type: integer}
            cacheReadTokens: {type: integer}
            cacheWriteTokens: {type: integer}
            costMicroUsd: {type: integer}
    Event_compacted:
      type: object
      required: [type]
      properties:
        type: {const: compacted}
        tokensBefore: {type: integer}
    Event_suggestions:
      type: object
      description: Follows the `done` of a completed run that asked for it. The text is untrusted.
      required: [type, suggestions]
      properties:
        type: {const: suggestions}
        suggestions:
          type: array
          items: {type: string}
    Event_status:
      type: object
      description: A delay at the model's provider. Live stream only, and never replayed.
      allOf:
        - {$ref: '#/components/schemas/EventIdentity'}
      required: [type, phase]
      properties:
        type: {const: status}
        phase:
          type: string
          description: '`rate_limited`, `retrying`, `reconnecting`, `circuit_open`, or a later addition.'
        detail: {type: string}
        retryInSec: {type: number}
    Event_task_progress:
      type: object
      description: A subagent's usage so far. Never stored or replayed, and a worker need not send it.
      allOf:
        - {$ref: '#/components/schemas/EventIdentity'}
      required: [type, taskId, usage, status]
      properties:
        type: {const: task_progress}
        taskId: {type: string}
        usage:
          type: object
          required: [totalTokens, toolUses, durationMs]
          properties:
            totalTokens: {type: integer}
            toolUses: {type: integer}
            durationMs: {type: integer}
        status: {const: running}
    Event_workspace_changed:
      type: object
      description: The shell changed directory. Live stream only.
      allOf:
        - {$ref: '#/components/schemas/EventIdentity'}
      required: [type, cwd]
      properties:
        type: {const: workspace_changed}
        cwd: {type: string}
    Event_suspended:
      type: object
      description: The run waits for a decision.
      required: [type]
      properties:
        type: {const: suspended}
        gate:
          description: More kinds may be added; the arm with no constant takes only those.
          oneOf:
            - type: object
              required: [kind, reason, toolName]
              properties:
                kind: {const: human}
                reason: {type: string}
                toolName: {type: string}
            - type: object
              required: [kind, reason, toolName]
              properties:
                kind: {const: irreversible_ask}
                reason: {type: string}
                toolName: {type: string}
            - type: object
              required: [kind, reason]
              properties:
                kind: {const: resource_limit}
                reason: {type: string}
            - type: object
              required: [kind, reason]
              properties:
                kind: {const: needs_review}
                reason: {type: string}
            - type: object
              required: [kind]
              properties:
                kind: {const: task_done}
            - type: object
              required: [kind]
              properties:
                kind:
                  type: string
                  not:
                    enum: [human, irreversible_ask, resource_limit, needs_review, task_done]
            - {type: 'null'}
    Event_done:
      type: object
      required: [type, result]
      properties:
        type: {const: done}
        result: {$ref: '#/components/schemas/TaskResult'}
    Event_failed:
      type: object
      required: [type]
      properties:
        type: {const: failed}
        errorCode: {type: string}
        errorMessage: {type: string}

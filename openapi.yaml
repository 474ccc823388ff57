openapi: 3.1.0
info: {title: Agent worker API, version: 0.1.0}
servers:
- {url: /}
security:
- bearerAuth: []
tags:
- {name: metrics}
- {name: sessions}
- {name: tasks}
- {name: trace}
- {name: runs}
- {name: approvals}
- {name: assistant}
- {name: usage}
- {name: policy}
- {name: models}
- {name: elicitations}
- {name: questions}
- {name: workflows}
- {name: fleet}
- {name: leader}
paths:
  /v1/capabilities:
    get:
      tags: [metrics]
      operationId: capabilities
      x-status: live
      responses:
        '200':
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
      responses:
        '200':
          content:
            application/json:
              schema: {$ref: '#/components/schemas/MemoryRecord'}
        '401': {$ref: '#/components/responses/Unauthorized'}
    delete:
      tags: [sessions]
      operationId: memoryClear
      x-status: live
      responses:
        '200':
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
      parameters:
      - {$ref: '#/components/parameters/IdempotencyKey'}
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/TaskRequest'}
      responses:
        '200':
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
      parameters:
      - in: query
        name: jobId
        required: false
        schema: {type: string, minLength: 1, maxLength: 64}
      - in: query
        name: status
        required: false
        schema: {$ref: '#/components/schemas/RunStatus'}
      - in: query
        name: source
        required: false
        schema: {type: string}
      - in: query
        name: owner
        required: false
        schema: {type: string}
      - in: query
        name: limit
        required: false
        schema: {type: integer, minimum: 1, maximum: 100, default: 50}
      - in: query
        name: cursor
        required: false
        schema: {type: string}
      responses:
        '200':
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
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/TaskRequest'}
      responses:
        '200':
          content:
            text/event-stream:
              schema: {$ref: '#/components/schemas/AgentEvent'}
        '400':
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
      parameters:
      - {$ref: '#/components/parameters/IdempotencyKey'}
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/TaskRequest'}
      responses:
        '202':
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
      responses:
        '200':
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
      parameters:
      - {$ref: '#/components/parameters/LastEventId'}
      responses:
        '200':
          content:
            text/event-stream:
              schema: {$ref: '#/components/schemas/AgentEvent'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '404': {$ref: '#/components/responses/NotFound'}
        '416':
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
      responses:
        '202':
          content:
            application/json:
              schema: {$ref: '#/components/schemas/CancelAck'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '404': {$ref: '#/components/responses/NotFound'}
        '409':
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
                  enum: [all, one-at-a-time]
      responses:
        '200': {}
        '202': {}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '404': {$ref: '#/components/responses/NotFound'}
        '409':
          content:
            application/json:
              schema: {$ref: '#/components/schemas/ErrorResponse'}
        '422':
          content:
            application/json:
              schema: {$ref: '#/components/schemas/ErrorResponse'}
  /v1/runs/{taskId}/subagents/{target}/steer:
    parameters:
    - {$ref: '#/components/parameters/PrincipalHeader'}
    - {$ref: '#/components/parameters/TaskIdPath'}
    - name: target
      in: path
      required: true
      schema: {type: string}
    post:
      tags: [runs]
      operationId: runsSteerSubagent
      x-status: live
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
        '200': {}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '404': {$ref: '#/components/responses/NotFound'}
        '409':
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
      parameters:
      - in: query
        name: limit
        schema: {type: integer, minimum: 1, maximum: 100, default: 50}
      - in: query
        name: cursor
        schema: {type: string}
      - in: query
        name: owner
        schema: {type: string}
      responses:
        '200':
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
      responses:
        '200':
          content:
            application/json:
              schema: {$ref: '#/components/schemas/SessionRecord'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '404': {$ref: '#/components/responses/NotFound'}
    delete:
      tags: [sessions]
      operationId: sessionsDelete
      x-status: live
      responses:
        '200':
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
      responses:
        '200':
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
      responses:
        '200':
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
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [rules]
              properties:
                rules: {$ref: '#/components/schemas/SessionPermissionRules'}
                expectedRev: {type: integer, minimum: 0}
      responses:
        '200':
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
      responses:
        '200':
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
          content:
            application/json:
              schema: {$ref: '#/components/schemas/MemoryWriteAck'}
        '400': {}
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
          content:
            application/json:
              schema: {$ref: '#/components/schemas/MemoryWriteAck'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '501': {}
    delete:
      tags: [sessions]
      operationId: memoryForget
      x-status: live
      responses:
        '200':
          content:
            application/json:
              schema: {$ref: '#/components/schemas/MemoryWriteAck'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '501': {}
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
      responses:
        '200':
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
      required: false
      schema: {type: integer, minimum: 0}
    get:
      tags: [sessions]
      operationId: sessionSyncEntries
      x-status: live
      responses:
        '200':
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
      required: true
      schema: {type: string}
    - in: path
      name: hash
      required: true
      schema: {type: string, pattern: '^[0-9a-f]{64}$'}
    get:
      tags: [sessions]
      operationId: sessionSyncGetBlob
      x-status: live
      responses:
        '200':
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
      requestBody:
        required: true
        content:
          application/octet-stream:
            schema: {type: string, format: binary}
      responses:
        '204': {}
        '400': {$ref: '#/components/responses/BadRequest'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '404': {$ref: '#/components/responses/NotFound'}
        '413': {$ref: '#/components/responses/PayloadTooLarge'}
        '501': {$ref: '#/components/responses/NotImplemented'}
        '502':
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
                  enum: [overwrite-dst]
      responses:
        '200':
          content:
            application/json:
              schema: {$ref: '#/components/schemas/ImportStaged'}
        '400': {$ref: '#/components/responses/BadRequest'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '404': {$ref: '#/components/responses/NotFound'}
        '409':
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
      required: true
      schema: {type: string}
    post:
      tags: [sessions]
      operationId: sessionSyncImportEntries
      x-status: live
      requestBody:
        required: true
        content:
          application/x-ndjson:
            schema: {type: string}
      responses:
        '200':
          content:
            application/json:
              schema: {$ref: '#/components/schemas/ImportCommitted'}
        '400': {$ref: '#/components/responses/BadRequest'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403':
          content:
            application/json:
              schema: {$ref: '#/components/schemas/ErrorResponse'}
        '404': {$ref: '#/components/responses/NotFound'}
        '409':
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
      responses:
        '200':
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
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/ApprovalDecision'}
      responses:
        '200':
          content:
            application/json:
              schema: {type: object, additionalProperties: true}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '404': {$ref: '#/components/responses/NotFound'}
        '409':
          content:
            application/json:
              schema: {$ref: '#/components/schemas/ErrorResponse'}
        '410':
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
      responses:
        '200':
          content:
            application/json:
              schema: {$ref: '#/components/schemas/ExemptionList'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '404': {$ref: '#/components/responses/NotFound'}
        '501':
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
      required: true
      schema: {type: string}
    delete:
      tags: [approvals]
      operationId: approvalsRevokeExemption
      x-status: live
      responses:
        '200':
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
          content:
            application/json:
              schema: {$ref: '#/components/schemas/ErrorResponse'}
  /v1/assistant/inbox:
    parameters:
    - {$ref: '#/components/parameters/PrincipalHeader'}
    - in: query
      name: owner
      required: false
      schema: {type: string}
    get:
      tags: [assistant]
      operationId: inboxList
      x-status: live
      responses:
        '200':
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
      responses:
        '200':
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
      responses:
        '200':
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
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/PlanReviewRequest'}
      responses:
        '200':
          content:
            application/json:
              schema:
                type: object
                required: [status]
                additionalProperties: true
                properties:
                  status: {type: string}
        '400':
          content:
            application/json:
              schema: {$ref: '#/components/schemas/ErrorResponse'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '404': {$ref: '#/components/responses/NotFound'}
        '409':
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
      responses:
        '202':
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
      responses:
        '200':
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
      parameters:
      - in: query
        name: sinceSec
        required: false
        schema: {type: integer}
      responses:
        '200':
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
      responses:
        '200':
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
      parameters:
      - {$ref: '#/components/parameters/LastEventId'}
      responses:
        '200':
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
      responses:
        '200':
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
      responses:
        '200':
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
      responses:
        '200':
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
      required: true
      schema: {type: string}
    post:
      tags: [elicitations]
      operationId: elicitationRespond
      x-status: gated
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/ElicitResponse'}
      responses:
        '200':
          content:
            application/json:
              schema: {$ref: '#/components/schemas/ElicitRespondAck'}
        '400': {}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '404': {}
        '501': {}
  /v1/questions/{id}/respond:
    parameters:
    - {$ref: '#/components/parameters/PrincipalHeader'}
    - name: id
      in: path
      required: true
      schema: {type: string}
    post:
      tags: [questions]
      operationId: questionRespond
      x-status: gated
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/QuestionAnswer'}
      responses:
        '200':
          content:
            application/json:
              schema: {$ref: '#/components/schemas/QuestionRespondAck'}
        '400': {}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '404': {}
        '501': {}
  /v1/workflows:
    parameters:
    - {$ref: '#/components/parameters/PrincipalHeader'}
    get:
      tags: [workflows]
      operationId: workflowsList
      x-status: gated
      parameters:
      - in: query
        name: status
        required: false
        schema: {$ref: '#/components/schemas/WorkflowRunStatus'}
      - in: query
        name: limit
        required: false
        schema: {type: integer, minimum: 1, maximum: 100, default: 50}
      responses:
        '200':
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
      responses:
        '200':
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
      responses:
        '200':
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
      responses:
        '200':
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
      responses:
        '200':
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
      security:
      - metricsToken: []
      responses:
        '200':
          content:
            application/json:
              schema: {type: object, additionalProperties: true}
        '401': {$ref: '#/components/responses/Unauthorized'}
components:
  securitySchemes:
    bearerAuth: {type: http, scheme: bearer}
    metricsToken: {type: http, scheme: bearer}
  parameters:
    PrincipalHeader:
      in: header
      name: x-agent-principal
      required: true
      schema: {$ref: '#/components/schemas/Principal'}
    IdempotencyKey:
      in: header
      name: idempotency-key
      required: false
      schema: {type: string}
    LastEventId:
      in: header
      name: Last-Event-ID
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
      content:
        application/json:
          schema: {$ref: '#/components/schemas/ErrorResponse'}
    Unauthorized:
      content:
        application/json:
          schema: {$ref: '#/components/schemas/ErrorResponse'}
    NotFound:
      content:
        application/json:
          schema: {$ref: '#/components/schemas/ErrorResponse'}
    Conflict:
      content:
        application/json:
          schema: {$ref: '#/components/schemas/ErrorResponse'}
    RateLimited:
      headers:
        Retry-After:
          schema: {type: integer}
      content:
        application/json:
          schema: {$ref: '#/components/schemas/QuotaError'}
    NotImplemented:
      content:
        application/json:
          schema: {$ref: '#/components/schemas/ErrorResponse'}
    PayloadTooLarge:
      content:
        application/json:
          schema: {$ref: '#/components/schemas/ErrorResponse'}
    UnprocessableEntity:
      content:
        application/json:
          schema: {$ref: '#/components/schemas/ErrorResponse'}
  schemas:
    Principal:
      type: string
      examples: ['user:42', 'org:acme', 'anon:7f3c']
    Scenario:
      type: string
      examples: [default, oa, code-review, team]
    RunStatus:
      type: string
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
      required: [objective]
      additionalProperties: true
      properties:
        objective: {type: string}
        scenario: {$ref: '#/components/schemas/Scenario'}
        sessionId: {type: string}
        jobId: {type: string, minLength: 1, maxLength: 64}
        systemPrompt: {type: string, maxLength: 16384}
        skills:
          type: array
          maxItems: 10
          items: {$ref: '#/components/schemas/SkillSpec'}
        reasoningEffort:
          type: string
          enum: ['off', minimal, low, medium, high, xhigh, max]
        model: {type: string}
        mcpServers:
          type: array
          maxItems: 32
          items: {$ref: '#/components/schemas/McpServerSpec'}
        resumeAt: {type: string}
        rewindFiles: {type: boolean}
        rewindFilesTo: {type: string}
        permissionMode:
          type: string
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
        maxCostUsd: {type: number}
        maxTokens: {type: integer}
        verify: {type: boolean}
        verifyRounds: {type: integer}
        cascade: {type: boolean}
        suggestNextPrompts:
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
        errorCode: {type: string}
        errorMessage: {type: string}
        stats: {$ref: '#/components/schemas/TaskStats'}
        verification:
          type: object
          properties:
            verdict:
              type: string
              enum: [PASS, FAIL, PARTIAL, unverified]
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
      required: [taskId, sessionId, status]
      properties:
        taskId: {type: string}
        sessionId: {type: string}
        status: {$ref: '#/components/schemas/RunStatus'}
        result: {$ref: '#/components/schemas/TaskResult'}
        errorCode: {type: string}
        error: {type: string}
        jobId: {type: string}
        source: {type: string}
    CancelAck:
      type: object
      required: [taskId, status]
      properties:
        taskId: {type: string}
        status: {type: string}
        note: {type: string}
    ResumeEvicted:
      type: object
      required: [error, retainedFrom]
      properties:
        error: {type: string}
        retainedFrom: {type: integer}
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
              type: {type: string}
              text: {type: string}
              id: {type: string}
              name: {type: string}
              input: {}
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
        nextCursor: {type: string}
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
        objectivePreview: {type: string, maxLength: 120}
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
            type:
              type: string
              enum: [thinking, tool-call, responding, idle]
            label: {type: string}
    Artifact:
      type: object
      required: [id, taskId, kind, ref, createdAt]
      additionalProperties: true
      properties:
        id: {type: string}
        taskId: {type: string}
        jobId: {type: string}
        kind: {type: string}
        ref: {type: string}
        summary: {type: string}
        createdAt: {type: string, format: date-time}
        additions: {type: integer}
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
        status:
          type: string
          enum: [running, completed, failed]
    LeaderRecord:
      type: object
      required: [id, status]
      properties:
        id: {type: string}
        status:
          type: string
          enum: [running, completed, failed]
        result: {}
        error: {type: string}
    ApprovalDecision:
      type: object
      required: [decision]
      properties:
        decision:
          type: string
          enum: [approve, deny]
        answer:
          type: object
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
        checkpointToken: {type: string}
        boundCallId: {type: string}
        boundInputHash: {type: string}
        updatedInput: {}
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
        pricingConfigured: {type: boolean}
        memory: {type: boolean}
        memoryWrite: {type: boolean}
        sessionSync: {type: boolean}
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
              kind:
                type: string
                enum: [stdio]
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
              kind:
                type: string
                enum: [http]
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
              effect:
                type: string
                enum: [read, write]
              egress: {type: boolean}
              irreversibility:
                type: string
                enum: [always, never]
    MemoryRecord:
      type: object
      required: [scope, content]
      properties:
        scope: {type: string}
        content:
          type: [string, 'null']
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
        name: {type: string}
        id: {type: string}
        provider: {type: string}
        reasoning: {type: boolean}
        vision: {type: boolean}
        contextWindow: {type: integer}
        maxOutputTokens: {type: integer}
        supportedEffortLevels:
          type: array
          items: {type: string}
    ElicitResponse:
      type: object
      required: [action]
      properties:
        action:
          type: string
          enum: [accept, decline, cancel]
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
        action:
          type: string
          enum: [accept, decline, cancel]
    QuestionAnswer:
      type: object
      required: [answers]
      properties:
        answers:
          type: array
          items: {$ref: '#/components/schemas/QuestionAnswerItem'}
    QuestionAnswerItem:
      type: object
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
        enabled: {type: boolean}
        windowSec: {type: integer}
        usedMicroUsd: {type: integer}
        usedUsd: {type: number}
        limitMicroUsd: {type: integer}
        limitUsd: {type: number}
        remainingMicroUsd: {type: integer}
        overLimit: {type: boolean}
        retryAfterSec: {type: integer}
        maxTaskCostUsd: {type: number}
        maxTaskTokens: {type: integer}
    PolicyInfo:
      type: object
      additionalProperties: true
      properties:
        autonomy:
          type: [string, 'null']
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
      examples: [running, completed, failed]
    WorkflowRunSummary:
      type: object
      required: [id, scope, status, phaseCount, agentCount, tokens, startedAt, createdAt]
      additionalProperties: true
      properties:
        id: {type: string}
        scope: {type: string}
        status: {$ref: '#/components/schemas/WorkflowRunStatus'}
        phaseCount: {type: integer}
        agentCount: {type: integer}
        tokens: {type: integer}
        startedAt: {type: integer}
        endedAt: {type: integer}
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
      required: [event, data]
      additionalProperties: true
      properties:
        event: {type: string}
        data: {type: object, additionalProperties: true}
    FleetTaskStatus:
      type: string
      enum: [queued, running, waiting, stopping, awaiting approval, idle, completed, failed, killed]
    FleetTaskRow:
      type: object
      required: [id, name, status]
      additionalProperties: true
      properties:
        id: {type: string}
        name: {type: string}
        description: {type: string}
        parentId: {type: string}
        status: {$ref: '#/components/schemas/FleetTaskStatus'}
        elapsedMs: {type: integer}
        tokens: {type: integer}
        tokenDir:
          type: string
          enum: [up, down]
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
        status: {type: string}
        doneCount: {type: integer}
        totalCount: {type: integer}
        failedCount: {type: integer}
        elapsedMs: {type: integer}
        tokens: {type: integer}
    FleetFrame:
      oneOf:
      - {$ref: '#/components/schemas/FleetFrame_meta'}
      - {$ref: '#/components/schemas/FleetFrame_snapshot'}
      - {$ref: '#/components/schemas/FleetFrame_task'}
      - {$ref: '#/components/schemas/FleetFrame_task_remove'}
      - {$ref: '#/components/schemas/FleetFrame_workflow'}
      - {$ref: '#/components/schemas/FleetFrame_workflow_remove'}
      discriminator:
        propertyName: type
        mapping: {meta: '#/components/schemas/FleetFrame_meta', snapshot: '#/components/schemas/FleetFrame_snapshot', task: '#/components/schemas/FleetFrame_task',
          task_remove: '#/components/schemas/FleetFrame_task_remove', workflow: '#/components/schemas/FleetFrame_workflow',
          workflow_remove: '#/components/schemas/FleetFrame_workflow_remove'}
    FleetFrame_meta:
      type: object
      required: [type, version, scoped]
      properties:
        type: {const: meta}
        version: {type: integer}
        scoped: {type: boolean}
    FleetFrame_snapshot:
      type: object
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
      required: [event, data]
      additionalProperties: true
      properties:
        event: {type: string}
        id: {type: string}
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
        createdAt: {type: number}
    PendingCheckpoint:
      type: object
      required: [sessionId, scope]
      additionalProperties: true
      properties:
        sessionId: {type: string}
        token: {type: string}
        gateKind:
          type: string
          enum: [human, irreversible_ask, resource_limit, needs_review, plan_review, task_done]
        severity:
          type: integer
          enum: [1, 2, 3, 4, 5]
        spentMicroUsd: {type: number}
        taskId:
          type: [string, 'null']
        scope: {type: string}
        toolName:
          type: [string, 'null']
        toolCallId:
          type: [string, 'null']
        input: {}
        checkpointToken: {type: string}
        boundCallId: {type: string}
        boundInputHash: {type: string}
        createdAt: {type: integer}
        deadline:
          type: [integer, 'null']
    CheckpointSummary:
      type: object
      required: [token, sessionId, scope, gateKind]
      additionalProperties: true
      properties:
        token: {type: string}
        sessionId: {type: string}
        scope: {type: string}
        gateKind:
          type: string
          enum: [human, irreversible_ask, resource_limit, needs_review, plan_review, task_done]
        severity:
          type: integer
          enum: [1, 2, 3, 4, 5]
        spentMicroUsd: {type: number}
        deadline: {type: integer}
    InboxRow:
      allOf:
      - {$ref: '#/components/schemas/CheckpointSummary'}
      - type: object
        properties:
          objective:
            type: [string, 'null']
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
      required: [taskId, sessionId, status, needsAttention, createdAt, updatedAt]
      additionalProperties: true
      properties:
        taskId: {type: string}
        sessionId: {type: string}
        status:
          type: string
          enum: [running, suspended]
        needsAttention: {type: boolean}
        gate:
          type: [object, 'null']
          additionalProperties: true
          properties:
            kind: {type: string}
            severity:
              type: [integer, 'null']
              enum: [1, 2, 3, 4, 5, null]
            spentMicroUsd:
              type: [number, 'null']
            deadline:
              type: [integer, 'null']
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
        decision:
          type: string
          enum: [approve, edit, reject]
        editedPlan: {type: string}
        reason: {type: string}
    SessionRecord:
      type: object
      required: [sessionId, createdAt, messages]
      additionalProperties: true
      properties:
        sessionId: {type: string}
        owner:
          type: [string, 'null']
        createdAt: {type: string}
        floorEntryId:
          type: [string, 'null']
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
      required: [sessionId, owner, lastActivityAt, firstActivityAt, runCount, objectivePreview, lastStatus]
      additionalProperties: true
      properties:
        sessionId: {type: string}
        owner:
          type: [string, 'null']
        lastActivityAt: {type: string}
        firstActivityAt: {type: string}
        runCount: {type: integer}
        objectivePreview:
          type: [string, 'null']
        lastStatus: {type: string}
    SessionListPage:
      type: object
      required: [sessions]
      properties:
        sessions:
          type: array
          items: {$ref: '#/components/schemas/SessionSummary'}
        nextCursor: {type: string}
    SessionPermissionRules:
      type: object
      properties:
        toolAllow:
          type: array
          items: {type: string}
        toolDeny:
          type: array
          items: {type: string}
        allowDirs:
          type: array
          items: {type: string}
        commandAllow:
          type: array
          items: {type: string}
        commandDeny:
          type: array
          items: {type: string}
    StoredSessionRules:
      allOf:
      - {$ref: '#/components/schemas/SessionPermissionRules'}
      - type: object
        required: [rev]
        properties:
          rev: {type: integer}
    McpServerStatus:
      type: object
      required: [name, status]
      additionalProperties: true
      properties:
        name: {type: string}
        status: {type: string}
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
      required: [id]
      additionalProperties: true
      properties:
        id: {type: string}
        parentId:
          type: [string, 'null']
        type: {type: string}
    SyncSnapshot:
      type: object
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
      required: [eventId, entryId, owner]
      properties:
        eventId: {type: string}
        entryId: {type: string}
        owner:
          type: [string, 'null']
    SessionRulesRecord:
      type: object
      required: [rules]
      properties:
        principal: {type: string}
        rules: {$ref: '#/components/schemas/StoredSessionRules'}
    SessionManifest:
      type: object
      required: [sessionId, entryIds, entryCount, leafId, snapshots, policy, anchors]
      properties:
        sessionId: {type: string}
        entryIds:
          type: array
          items: {type: string}
        entryCount: {type: integer}
        leafId:
          type: [string, 'null']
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
          commonAncestor:
            type: [string, 'null']
          srcExclusive:
            type: array
            items: {type: string}
          dstExclusive:
            type: array
            items: {type: string}
      discriminator: {propertyName: relation}
    ImportStaged:
      type: object
      required: [relation]
      properties:
        stagingId: {type: string}
        relation:
          type: string
          enum: [fresh, identical, fast_forward]
    ImportCommitted:
      type: object
      required: [relation]
      properties:
        relation:
          type: string
          enum: [fresh, identical, fast_forward]
    SyncConflict:
      type: object
      additionalProperties: true
      properties:
        error: {type: string}
        errorCode:
          type: string
          enum: [conflict, session_active, import_in_flight]
        relation: {$ref: '#/components/schemas/SyncRelation'}
        activeTaskId: {type: string}
    ErrorResponse:
      type: object
      additionalProperties: true
      properties:
        errorCode: {type: string}
        error: {type: string}
        errorMessage: {type: string}
        activeTaskId: {type: string}
    AgentEvent:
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
        mapping: {reasoning: '#/components/schemas/Event_reasoning', text: '#/components/schemas/Event_text', reasoning_delta: '#/components/schemas/Event_reasoning_delta',
          text_delta: '#/components/schemas/Event_text_delta', tool_start: '#/components/schemas/Event_tool_start', tool_end: '#/components/schemas/Event_tool_end',
          turn_end: '#/components/schemas/Event_turn_end', compacted: '#/components/schemas/Event_compacted', suggestions: '#/components/schemas/Event_suggestions',
          status: '#/components/schemas/Event_status', task_progress: '#/components/schemas/Event_task_progress', workspace_changed: '#/components/schemas/Event_workspace_changed',
          suspended: '#/components/schemas/Event_suspended', done: '#/components/schemas/Event_done', failed: '#/components/schemas/Event_failed'}
    EventIdentity:
      type: object
      properties:
        eventId: {type: string}
        parentToolCallId: {type: string}
    Event_reasoning:
      type: object
      allOf:
      - {$ref: '#/components/schemas/EventIdentity'}
      required: [type, text]
      properties:
        type: {const: reasoning}
        text: {type: string}
    Event_text:
      type: object
      allOf:
      - {$ref: '#/components/schemas/EventIdentity'}
      required: [type, text]
      properties:
        type: {const: text}
        text: {type: string}
    Event_reasoning_delta:
      type: object
      allOf:
      - {$ref: '#/components/schemas/EventIdentity'}
      required: [type, delta]
      properties:
        type: {const: reasoning_delta}
        delta: {type: string}
    Event_text_delta:
      type: object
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
      required: [type, suggestions]
      properties:
        type: {const: suggestions}
        suggestions:
          type: array
          items: {type: string}
    Event_status:
      type: object
      allOf:
      - {$ref: '#/components/schemas/EventIdentity'}
      required: [type, phase]
      properties:
        type: {const: status}
        phase: {type: string}
        detail: {type: string}
        retryInSec: {type: number}
    Event_task_progress:
      type: object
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
      allOf:
      - {$ref: '#/components/schemas/EventIdentity'}
      required: [type, cwd]
      properties:
        type: {const: workspace_changed}
        cwd: {type: string}
    Event_suspended:
      type: object
      required: [type]
      properties:
        type: {const: suspended}
        gate:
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

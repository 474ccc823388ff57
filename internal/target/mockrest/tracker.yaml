openapi: 3.1.0
info: {title: Tracker, version: "1"}
security: [token: []]
paths:
  /projects:
    get:
      operationId: listProjects
      parameters: [&limit {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 50, default: 20}}, &cursor {name: cursor, in: query, schema: {type: string}}]
      responses:
        200:
          description: The caller's projects.
          content: {application/json: {schema: {type: object, required: [items], properties: {items: {type: array, items: {$ref: "#/components/schemas/Project"}}, nextCursor: {type: [string, "null"]}}}}}
        default: &problem {description: A problem., content: {application/json: {schema: {type: object}}}}
    post:
      operationId: createProject
      parameters: [{name: Idempotency-Key, in: header, description: A repeat gets the same reply. With a different body it gets 422., schema: {type: string}}]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Project"}, example: {name: Roof}}}}
      responses: {201: &project {description: The project., headers: {ETag: {schema: {type: string}}}, content: {application/json: {schema: {$ref: "#/components/schemas/Project"}}}}, 409: {description: The name is taken., content: &any {application/json: {}}}, 422: *problem, default: *problem}
  /projects/{projectId}:
    parameters: [&projectId {name: projectId, in: path, required: true, schema: {type: string, format: uuid}}]
    get: {operationId: getProject, responses: {200: *project, 304: {description: Not changed.}, 404: *problem, default: *problem}}
    patch:
      operationId: updateProject
      parameters: [{name: If-Match, in: header, schema: {type: string}}]
      requestBody: {content: {application/merge-patch+json: {schema: {$ref: "#/components/schemas/ProjectFields"}}}}
      responses: {200: *project, 412: *problem, 422: *problem, default: *problem}
    delete: {operationId: deleteProject, summary: Deletes a project and its tasks., responses: {204: {description: Deleted.}, default: *problem}}
  /projects/{projectId}/events:
    get:
      operationId: projectEvents
      parameters: [*projectId, {name: Last-Event-ID, in: header, schema: {type: string}}]
      responses: {200: {description: Changes., content: {text/event-stream: {schema: {type: object, required: [change]}}}}, default: *problem}
  /projects/{projectId}/tasks:
    parameters: [*projectId]
    get:
      operationId: listTasks
      parameters:
        - *limit
        - *cursor
        - {name: priority, in: query, schema: &priority {type: string, enum: [low, normal, high]}}
        - {name: q, in: query, description: Text in the title., schema: {type: string}}
        - {name: sort, in: query, schema: {type: string, enum: [title, -title, points, -points]}}
      responses:
        200:
          description: Tasks.
          content: {application/json: {schema: {type: object, required: [items], properties: {items: {type: array, items: {$ref: "#/components/schemas/Task"}}, nextCursor: {type: [string, "null"]}}}}}
        default: *problem
    post:
      operationId: createTask
      requestBody: {required: true, content: {application/json: {schema: {allOf: [$ref: "#/components/schemas/TaskFields"], required: [title]}}}}
      responses: {201: &task {description: The task., content: {application/json: {schema: {$ref: "#/components/schemas/Task"}}}}, 422: *problem, default: *problem}
  /projects/{projectId}/tasks/{taskId}:
    parameters: &taskPath [*projectId, {name: taskId, in: path, required: true, schema: {type: string, format: uuid}}]
    get: {operationId: getTask, responses: {200: *task, 404: *problem, default: *problem}}
    patch:
      operationId: updateTask
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/TaskFields"}}}}
      responses: {200: *task, 422: *problem, default: *problem}
    delete: {operationId: deleteTask, responses: {204: {description: Deleted.}, default: *problem}}
  /projects/{projectId}/tasks/{taskId}/complete:
    parameters: *taskPath
    post: {operationId: completeTask, responses: {200: *task, 409: {description: It is done already., content: *any}, default: *problem}}
components:
  securitySchemes: {token: {type: http, scheme: bearer}}
  schemas:
    ProjectFields:
      type: object
      properties:
        name: {type: string, minLength: 1, maxLength: 60, description: Unique among the caller's projects.}
        description: {type: [string, "null"], maxLength: 500}
        signingSecret: {type: string, writeOnly: true}
    Project:
      allOf: [$ref: "#/components/schemas/ProjectFields"]
      required: [id, name]
      properties:
        id: {type: string, format: uuid, readOnly: true}
        ownerId: {type: string, readOnly: true}
        createdAt: {type: string, format: date-time, readOnly: true}
        taskCount: {type: integer, readOnly: true, description: How many tasks it has.}
        deletedAt: {type: string, format: date-time, readOnly: true}
    TaskFields:
      type: object
      properties:
        title: {type: string, minLength: 1, maxLength: 80}
        notes: {type: string}
        priority: *priority
        points: {type: integer, minimum: 0, maximum: 1000}
        billable: {type: boolean}
        tags: {type: array, maxItems: 5, items: {type: string}}
    Task:
      type: object
      required: [id, title, state]
      properties:
        id: {type: string, format: uuid}
        title: {type: string}
        notes: {type: string}
        priority: {type: string}
        points: {type: integer}
        billable: {type: boolean}
        tags: {type: array, items: {type: string}}
        state: {type: string, enum: [open, done], readOnly: true}

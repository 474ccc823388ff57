openapi: 3.1.0
info: {title: Exports, version: "1"}
security: [{bearer: []}]
paths:
  /folders:
    post:
      operationId: createFolder
      requestBody: {content: {application/json: {schema: {type: object}}}}
      responses:
        "201":
          description: The folder.
          content: {application/json: {schema: {type: object, required: [id], properties: {id: {type: string}}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /folders/{folder}:
    parameters: [{$ref: "#/components/parameters/folder"}]
    delete:
      operationId: deleteFolder
      responses:
        "204": {description: It is gone with its exports.}
        default: {$ref: "#/components/responses/Refusal"}
  /folders/{folder}/exports:
    parameters: [{$ref: "#/components/parameters/folder"}]
    post:
      operationId: startExport
      description: A key that comes with another body is refused.
      parameters: [{name: Idempotency-Key, in: header, schema: {type: string, pattern: "^[A-Za-z0-9]{16,24}$"}}]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [task]
              properties: {task: {type: string}, mode: {type: string}, request: {type: string, description: A key in the body.}}
      responses:
        "200":
          description: The export that the key made earlier, or the events of a new one.
          content: {application/json: {schema: {$ref: "#/components/schemas/Export"}}, text/event-stream: {schema: {}}}
        "201": {$ref: "#/components/responses/Export"}
        "202": {description: It is at Location., headers: {Location: {schema: {type: string}}}}
        default: {$ref: "#/components/responses/Refusal"}
    get:
      operationId: listExports
      parameters:
        - {name: after, in: query, schema: {type: string}}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 50}}
      responses:
        "200":
          description: A page, the newest first.
          content:
            application/json:
              schema:
                type: object
                required: [items]
                properties: {items: {type: array, items: {$ref: "#/components/schemas/Export"}}, next: {type: string}}
        default: {$ref: "#/components/responses/Refusal"}
  /folders/{folder}/exports/{export}:
    parameters: &export [{$ref: "#/components/parameters/folder"}, {$ref: "#/components/parameters/export"}]
    get:
      operationId: getExport
      responses:
        "200": {$ref: "#/components/responses/Export"}
        default: {$ref: "#/components/responses/Refusal"}
    delete:
      operationId: deleteExport
      responses:
        "204": {description: It is gone.}
        default: {$ref: "#/components/responses/Refusal"}
  /folders/{folder}/exports/{export}/events:
    parameters: *export
    get:
      operationId: exportEvents
      parameters:
        - {name: Last-Event-ID, in: header, schema: {type: string}}
        - {name: since, in: query, schema: {type: string}}
      responses:
        "200":
          description: The events, as a stream if that alone is asked for.
          content: {application/json: {schema: {type: array}}, text/event-stream: {schema: {}}}
        "204": {description: No more will come.}
        default: {$ref: "#/components/responses/Refusal"}
  /folders/{folder}/exports/{export}/cancel:
    parameters: *export
    post:
      operationId: cancelExport
      responses:
        "202": {$ref: "#/components/responses/Export"}
        default: {$ref: "#/components/responses/Refusal"}
  /folders/{folder}/exports/{export}/decision:
    parameters: *export
    post:
      operationId: decide
      requestBody:
        required: true
        content: {application/json: {schema: {type: object, required: [token, ok], properties: {token: {type: string}, ok: {type: boolean}}}}}
      responses:
        "200": {$ref: "#/components/responses/Export"}
        default: {$ref: "#/components/responses/Refusal"}
components:
  securitySchemes:
    bearer: {type: http, scheme: bearer}
  parameters:
    folder: {name: folder, in: path, required: true, schema: {type: string}}
    export: {name: export, in: path, required: true, schema: {type: string}}
  responses:
    Export:
      description: The export.
      content: {application/json: {schema: {$ref: "#/components/schemas/Export"}}}
    Refusal:
      description: Why not.
      content: {application/json: {schema: {type: object, required: [error], properties: {error: {type: string}}}}}
  schemas:
    Export:
      type: object
      required: [id, status, task]
      properties:
        id: {type: string}
        status: {type: string, enum: [queued, running, stopping, waiting, done, error, stopped]}
        task: {type: string}
        token: {type: string, description: What a decision has to present.}
        tokens: {type: integer, description: "Those of the model, where one does the work."}
        revision: {type: integer}
        request_id: {type: string}

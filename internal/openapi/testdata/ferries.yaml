openapi: 3.0.3
info: {title: Ferries, version: "1"}
servers: [{url: /api}]
paths:
  /crossings:
    get:
      operationId: listCrossings
      parameters:
        - {name: cursor, in: query, schema: {type: string}}
        - {name: ports, in: query, explode: false, schema: {type: array, maxItems: 3, items: {type: string, pattern: "^[A-Z]{3}$"}}}
      responses:
        "200":
          description: A page.
          content:
            application/json:
              schema: {properties: {next: {type: string, nullable: true}, rows: {type: array, items: {$ref: "#/components/schemas/Crossing"}}}}
    post:
      operationId: addCrossing
      parameters: [{name: Idempotency-Key, in: header, schema: {type: string}}]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Crossing"}}}}
      responses: {2XX: {description: Added.}, default: {description: Refused., content: {application/problem+json: {schema: {type: object}}}}}
  /crossings/{id}/manifest:
    parameters: [{name: id, in: path, required: true, schema: {type: string, format: uuid}}]
    put:
      operationId: putManifest
      requestBody:
        content: {multipart/form-data: {schema: {type: object, required: [file], properties: {file: {type: string, format: binary}}}}}
      responses: {"204": {description: Stored.}}
    get:
      operationId: watchManifest
      parameters: [{name: Last-Event-ID, in: header, schema: {type: string}}]
      responses: {"200": {description: Loads., content: {text/event-stream: {schema: {$ref: "#/components/schemas/Load"}}}}}
components:
  schemas:
    Crossing:
      type: object
      required: [id, leaves, load]
      properties:
        id: {type: string, format: uuid, readOnly: true}
        leaves: {type: string, format: date-time}
        fare: {type: number, minimum: 0, exclusiveMinimum: true, multipleOf: 0.05}
        load: {$ref: "#/components/schemas/Load"}
        back: {$ref: "#/components/schemas/Crossing"}
    Load:
      discriminator: {propertyName: kind}
      oneOf:
        - {type: object, required: [kind, axles], properties: {kind: {enum: [lorry]}, axles: {type: integer, minimum: 2, maximum: 6}}}
        - {type: object, required: [kind], properties: {kind: {enum: [walker]}}}

openapi: 3.1.0
info: {title: Orders, version: "1"}
paths:
  /order:
    get:
      operationId: order
      responses:
        "200": {description: One., content: {application/json: {schema: {$ref: "#/components/schemas/Order"}}}}
  /orders:
    post:
      operationId: place
      requestBody: {content: {application/json: {schema: {type: object}}}}
      responses:
        "201": {description: The new one., content: {application/json: {schema: {$ref: "#/components/schemas/Order"}}}}
  /orders/{id}:
    get:
      operationId: read
      parameters: [{name: id, in: path, required: true, schema: {type: string}}]
      responses:
        "200": {description: That one., content: {application/json: {schema: {$ref: "#/components/schemas/Order"}}}}
  /page:
    get:
      operationId: page
      responses: &page
        "200":
          description: Several.
          content:
            application/json:
              schema:
                type: object
                required: [orders]
                properties:
                  orders: {type: array, items: {$ref: "#/components/schemas/Order"}}
  /all:
    get: {operationId: all, responses: *page}
components:
  schemas:
    Order:
      type: object
      additionalProperties: false
      required: [id, customer, state, placed, total, lines]
      properties:
        id: {type: string, minLength: 32, maxLength: 32}
        customer: {type: string, format: uuid}
        state: {enum: [open, paid, shipped]}
        placed: {type: string, format: date-time}
        currency: {type: string, pattern: "^[A-Z]{3}$"}
        total: {type: number, minimum: 0}
        gift: {type: boolean}
        note: {type: [string, "null"]}
        lines:
          type: array
          minItems: 1
          items:
            type: object
            required: [item, count]
            properties:
              item: {type: string}
              count: {type: integer, minimum: 1}

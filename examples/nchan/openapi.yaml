openapi: 3.1.0
info: {title: A channel on nginx with nchan, version: "1"}
paths:
  /pub/{channel}:
    parameters: [{$ref: "#/components/parameters/Channel"}]
    post:
      operationId: publish
      requestBody:
        required: true
        content:
          text/plain: {schema: {type: string}}
      responses:
        "201": {description: Sent to a subscriber and kept.}
        "202": {description: Kept for later subscribers.}
    delete:
      operationId: deleteChannel
      responses:
        "200": {description: Deleted.}
        "404": {description: There is no such channel.}
  /sub/{channel}:
    parameters: [{$ref: "#/components/parameters/Channel"}]
    get:
      operationId: subscribe
      parameters:
        - {name: Last-Event-ID, in: header, schema: {type: string}}
      responses:
        "200":
          description: Each kept message, and then each new one. The stream never ends, and its ids are opaque.
          content:
            text/event-stream: {schema: {type: string}}
components:
  parameters:
    Channel: {name: channel, in: path, required: true, schema: {type: string, pattern: "^\\w+$"}}

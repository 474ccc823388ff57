openapi: 3.0.3
info: {title: Tolls, version: "1"}
servers: [{url: /v3}]
paths:
  /toll:
    get:
      responses:
        2XX:
          description: The toll.
          content:
            application/json: {schema: {type: integer, nullable: true}}
            text/plain: {schema: {enum: [free]}}

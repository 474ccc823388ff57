openapi: 3.0.3
info: {title: Shop, version: "1"}
servers: [url: /v1]
security: [oauth: [shop]]
paths:
  /products:
    get:
      operationId: list_products
      security: []
      parameters:
        - {name: page, in: query, schema: {type: integer, minimum: 1, default: 1}}
        - {name: per_page, in: query, schema: {type: integer, minimum: 1, maximum: 100}}
        - {name: min_price, in: query, description: Inclusive., schema: {type: integer}}
        - {name: sort_by, in: query, schema: {type: string, enum: [price, name]}}
        - {name: order, in: query, schema: {type: string, enum: [asc, desc]}}
      responses:
        "200":
          description: The catalogue.
          content: {application/json: {schema: {type: object, properties: {data: {type: array, items: {$ref: "#/components/schemas/Product"}}, meta: &meta {type: object, properties: {total: {type: integer, description: How many match.}}}}}}}
        default: &error {description: An error., content: &any {application/json: {}}}
    post:
      operationId: create_product
      security: &catalogue [oauth: [catalogue]]
      requestBody: &productBody {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Product"}, example: {slug: kettle, name: Kettle, price: 1999}}}}
      responses:
        "201": &product {description: The product., content: {application/json: {schema: {type: object, properties: {data: {$ref: "#/components/schemas/Product"}}}}}}
        "400": *error
        "403": *error
        "409": {description: The slug exists already., content: *any}
        default: *error
  /products/{slug}:
    parameters: [{name: slug, in: path, required: true, example: kettle, schema: {type: string}}]
    get: {operationId: get_product, security: [], responses: {"200": *product, "404": *error, default: *error}}
    put: {operationId: replace_product, security: *catalogue, requestBody: *productBody, responses: {"200": *product, "400": *error, "403": *error, default: *error}}
    delete: {operationId: delete_product, security: *catalogue, responses: {"204": {description: Deleted.}, "403": *error, "409": {description: An order holds it., content: *any}, default: *error}}
  /addresses:
    get:
      operationId: list_addresses
      responses:
        "200": {description: The caller's., content: {application/json: {schema: {type: object, properties: {data: {type: array, items: {$ref: "#/components/schemas/Address"}}}}}}}
        default: *error
    post:
      operationId: create_address
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Address"}}}}
      responses:
        "201": &address {description: The address., content: {application/json: {schema: {type: object, properties: {data: {$ref: "#/components/schemas/Address"}}}}}}
        "400": *error
        default: *error
  /addresses/{address_id}:
    parameters: [{name: address_id, in: path, required: true, example: 1, schema: {type: integer}}]
    get: {operationId: get_address, responses: {"200": *address, default: *error}}
    delete: {operationId: delete_address, responses: {"204": {description: Deleted.}, default: *error}}
  /orders:
    get:
      operationId: list_orders
      parameters:
        - {name: offset, in: query, schema: {type: integer, minimum: 0}}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 100}}
        - {name: status, in: query, schema: &status {type: string, enum: [placed, paid, shipped, cancelled]}}
        - {name: customer, in: query, schema: {type: string}}
      responses:
        "200": {description: The caller's., content: {application/json: {schema: {type: object, properties: {data: {type: array, items: {$ref: "#/components/schemas/Order"}}, meta: *meta}}}}}
        default: *error
    post:
      operationId: create_order
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Order"}
            examples: {one: {value: {address_id: 1, items: [{product_id: 1, quantity: 1}]}}}
      responses:
        "201": &order {description: The order., content: {application/json: {schema: {type: object, properties: {data: {$ref: "#/components/schemas/Order"}}}}}}
        "400": *error
        default: *error
  /orders/{id}:
    get: {operationId: get_order, parameters: &id [{name: id, in: path, required: true, schema: {type: integer}}], responses: &moved {"200": *order, default: *error}}
  /orders/{id}/ship: {post: {operationId: ship_order, parameters: *id, responses: *moved}}
  /orders/{id}/pay: {post: {operationId: pay_order, parameters: *id, responses: *moved}}
  /orders/{id}/cancel: {post: {operationId: cancel_order, parameters: *id, responses: *moved}}
components:
  securitySchemes:
    oauth: {type: oauth2, flows: {clientCredentials: {tokenUrl: /token, scopes: {shop: Buy., catalogue: Keep the catalogue.}}}}
  schemas:
    Product:
      type: object
      required: [slug, name, price]
      properties:
        id: {type: integer, readOnly: true}
        slug: {type: string, maxLength: 40, pattern: "^[a-z0-9-]+$"}
        name: {type: string, maxLength: 50}
        price: {type: integer, minimum: 1}
        stock: {type: integer, minimum: 0}
        rating: {type: integer, readOnly: true}
    Address:
      type: object
      required: [name, country]
      properties:
        id: {type: integer, readOnly: true}
        name: {type: string}
        country: {type: string, example: NZ}
        email: {type: string, format: email}
    Order:
      type: object
      required: [address_id, items]
      properties:
        id: {type: integer, readOnly: true}
        customer: {type: string, readOnly: true}
        status: {allOf: [*status], readOnly: true}
        tracking: {type: string, readOnly: true}
        address_id: {type: integer}
        note: {type: string}
        items:
          type: array
          minItems: 1
          items: {type: object, required: [product_id, quantity], properties: {product_id: {type: integer}, quantity: {type: integer}}}

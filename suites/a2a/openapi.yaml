# A2A 1.0 has no OpenAPI document, so this one was written for conform from the specification (1.0.1).
# The operation METHOD-jsonrpc or METHOD-rest is that method in that binding. Their paths are below the URL that the
# Agent Card gives for the binding, and a #fragment is not sent.
openapi: 3.1.0
info: {title: A2A, version: "1.0"}
security: [{bearer: []}, {}]

paths:
  /.well-known/agent-card.json:
    get:
      operationId: GetAgentCard
      security: []
      responses:
        "200": {description: The public card., content: {application/json: &card {schema: {$ref: "#/components/schemas/AgentCard"}}, application/a2a+json: *card}}
        "304": {description: The caller's copy is current.}

  /#SendMessage:
    post:
      operationId: SendMessage-jsonrpc
      requestBody: &sendCall {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/RpcSendRequest"}}}}
      responses:
        "200": {$ref: "#/components/responses/RpcSendResult"}
        <<: &refusals
          4XX: {description: "Refused, perhaps before the agent: credentials, size or rate."}
          5XX: {description: The agent failed or is busy.}
  /#SendStreamingMessage:
    post:
      operationId: SendStreamingMessage-jsonrpc
      requestBody: *sendCall
      responses:
        "200": {$ref: "#/components/responses/RpcStream"}
        <<: *refusals
  /#GetTask:
    post:
      operationId: GetTask-jsonrpc
      requestBody: &taskCall {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/RpcTaskRequest"}}}}
      responses:
        "200": {$ref: "#/components/responses/RpcTask"}
        <<: *refusals
  /#ListTasks:
    post:
      operationId: ListTasks-jsonrpc
      requestBody: &call {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/RpcRequest"}}}}
      responses:
        "200": {$ref: "#/components/responses/RpcTaskPage"}
        <<: *refusals
  /#CancelTask:
    post:
      operationId: CancelTask-jsonrpc
      requestBody: *taskCall
      responses:
        "200": {$ref: "#/components/responses/RpcTask"}
        <<: *refusals
  /#SubscribeToTask:
    post:
      operationId: SubscribeToTask-jsonrpc
      requestBody: *taskCall
      responses:
        "200": {$ref: "#/components/responses/RpcStream"}
        <<: *refusals
  /#CreateTaskPushNotificationConfig:
    post:
      operationId: CreateTaskPushNotificationConfig-jsonrpc
      requestBody: *call
      responses:
        "200": {$ref: "#/components/responses/RpcPushConfig"}
        <<: *refusals
  /#GetTaskPushNotificationConfig:
    post:
      operationId: GetTaskPushNotificationConfig-jsonrpc
      requestBody: *call
      responses:
        "200": {$ref: "#/components/responses/RpcPushConfig"}
        <<: *refusals
  /#ListTaskPushNotificationConfigs:
    post:
      operationId: ListTaskPushNotificationConfigs-jsonrpc
      requestBody: *call
      responses:
        "200": {$ref: "#/components/responses/RpcPushConfigPage"}
        <<: *refusals
  /#DeleteTaskPushNotificationConfig:
    post:
      operationId: DeleteTaskPushNotificationConfig-jsonrpc
      requestBody: *call
      responses:
        "200": {$ref: "#/components/responses/RpcAnything"}
        <<: *refusals
  /#GetExtendedAgentCard:
    post:
      operationId: GetExtendedAgentCard-jsonrpc
      requestBody: *call
      responses:
        "200": {$ref: "#/components/responses/RpcAgentCard"}
        <<: *refusals

  /message:send:
    post:
      operationId: SendMessage-rest
      requestBody: &sendRequestBody {content: {application/json: &sendRequest {schema: {$ref: "#/components/schemas/SendRequest"}}, application/a2a+json: *sendRequest}}
      responses:
        2XX: {$ref: "#/components/responses/SendResult"}
        <<: &errors
          "400": {$ref: "#/components/responses/Error"}
          "404": {$ref: "#/components/responses/Error"}
          <<: *refusals
  /message:stream:
    post:
      operationId: SendStreamingMessage-rest
      requestBody: *sendRequestBody
      responses:
        "200": {$ref: "#/components/responses/Stream"}
        <<: *errors
  /tasks:
    get:
      operationId: ListTasks-rest
      parameters:
        - {name: contextId, in: query, schema: {type: string}}
        - {name: status, in: query, schema: {$ref: "#/components/schemas/TaskState"}}
        - {name: pageSize, in: query, schema: {type: integer, minimum: 1, maximum: 100}}
        - {name: pageToken, in: query, schema: {type: string}}
        - {name: statusTimestampAfter, in: query, schema: {type: string, format: date-time}}
        - {name: includeArtifacts, in: query, schema: {type: boolean}}
        - &historyLength {name: historyLength, in: query, schema: {type: integer, minimum: 0}}
      responses:
        2XX: {$ref: "#/components/responses/TaskPage"}
        <<: *errors
  /tasks/{id}:
    parameters: [&id {name: id, in: path, required: true, schema: {type: string}}]
    get:
      operationId: GetTask-rest
      parameters: [*historyLength]
      responses:
        2XX: {$ref: "#/components/responses/Task"}
        <<: *errors
  /tasks/{id}:cancel:
    parameters: [*id]
    post:
      operationId: CancelTask-rest
      requestBody: &objectBody {content: {application/json: &object {schema: {type: object}}, application/a2a+json: *object}}
      responses:
        2XX: {$ref: "#/components/responses/Task"}
        <<: *errors
  /tasks/{id}:subscribe:
    parameters: [*id]
    post:
      operationId: SubscribeToTask-rest
      requestBody: *objectBody
      responses:
        "200": {$ref: "#/components/responses/Stream"}
        <<: *errors
    get: # as the proto has it; section 5.3 says POST
      operationId: SubscribeToTaskByGet-rest
      responses:
        "200": {$ref: "#/components/responses/Stream"}
        <<: *errors
  /tasks/{taskId}/pushNotificationConfigs:
    parameters: [&taskId {name: taskId, in: path, required: true, schema: {type: string}}]
    post:
      operationId: CreateTaskPushNotificationConfig-rest
      requestBody: &pushConfigBody {content: {application/json: &pushConfig {schema: {$ref: "#/components/schemas/PushConfig"}}, application/a2a+json: *pushConfig}}
      responses:
        2XX: {$ref: "#/components/responses/PushConfig"}
        <<: *errors
    get:
      operationId: ListTaskPushNotificationConfigs-rest
      responses:
        2XX: {$ref: "#/components/responses/PushConfigPage"}
        <<: *errors
  /tasks/{taskId}/pushNotificationConfigs/{id}:
    parameters: [*taskId, *id]
    get:
      operationId: GetTaskPushNotificationConfig-rest
      responses:
        2XX: {$ref: "#/components/responses/PushConfig"}
        <<: *errors
    delete:
      operationId: DeleteTaskPushNotificationConfig-rest
      responses:
        2XX: {description: The config is gone.}
        <<: *errors
  /extendedAgentCard:
    get:
      operationId: GetExtendedAgentCard-rest
      responses:
        2XX: {$ref: "#/components/responses/AgentCard"}
        <<: *errors

components:
  securitySchemes:
    bearer: {type: http, scheme: bearer, description: The usual one. The Agent Card says which an agent takes.}

  responses:
    SendResult:
      description: A Task or a Message.
      content: {application/a2a+json: &restSendResult {schema: {$ref: "#/components/schemas/SendResult"}}, application/json: *restSendResult}
    RpcSendResult:
      description: A Task or a Message, or an error.
      content: {application/json: {schema: {allOf: [{$ref: "#/components/schemas/RpcResponse"}], properties: {result: {$ref: "#/components/schemas/SendResult"}}}}}
    Task:
      description: The task.
      content: {application/a2a+json: &restTask {schema: {$ref: "#/components/schemas/Task"}}, application/json: *restTask}
    RpcTask:
      description: The task, or an error.
      content: {application/json: {schema: {allOf: [{$ref: "#/components/schemas/RpcResponse"}], properties: {result: {$ref: "#/components/schemas/Task"}}}}}
    TaskPage:
      description: A page of tasks.
      content: {application/a2a+json: &restTaskPage {schema: {$ref: "#/components/schemas/TaskPage"}}, application/json: *restTaskPage}
    RpcTaskPage:
      description: A page of tasks, or an error.
      content: {application/json: {schema: {allOf: [{$ref: "#/components/schemas/RpcResponse"}], properties: {result: {$ref: "#/components/schemas/TaskPage"}}}}}
    PushConfig:
      description: The config.
      content: {application/a2a+json: &restPushConfig {schema: {$ref: "#/components/schemas/PushConfig"}}, application/json: *restPushConfig}
    RpcPushConfig:
      description: The config, or an error.
      content: {application/json: {schema: {allOf: [{$ref: "#/components/schemas/RpcResponse"}], properties: {result: {$ref: "#/components/schemas/PushConfig"}}}}}
    PushConfigPage:
      description: The task's configs.
      content: {application/a2a+json: &restPushConfigPage {schema: {$ref: "#/components/schemas/PushConfigPage"}}, application/json: *restPushConfigPage}
    RpcPushConfigPage:
      description: The task's configs, or an error.
      content: {application/json: {schema: {allOf: [{$ref: "#/components/schemas/RpcResponse"}], properties: {result: {$ref: "#/components/schemas/PushConfigPage"}}}}}
    AgentCard:
      description: The extended card.
      content: {application/a2a+json: &restAgentCard {schema: {$ref: "#/components/schemas/AgentCard"}}, application/json: *restAgentCard}
    RpcAgentCard:
      description: The extended card, or an error.
      content: {application/json: {schema: {allOf: [{$ref: "#/components/schemas/RpcResponse"}], properties: {result: {$ref: "#/components/schemas/AgentCard"}}}}}
    RpcAnything:
      description: Any result, or an error.
      content: {application/json: {schema: {$ref: "#/components/schemas/RpcResponse"}}}
    RpcStream:
      description: Events, each in a response of its own. An error may come as one of them, or in place of the stream.
      content:
        text/event-stream: &rpcEvent {schema: {allOf: [{$ref: "#/components/schemas/RpcResponse"}], properties: {result: {$ref: "#/components/schemas/StreamEvent"}}}}
        application/json: *rpcEvent
    Stream:
      description: Events. An error after the first can come only as a frame.
      content:
        text/event-stream:
          schema: {properties: {error: {}}, if: {type: object, required: [error]}, else: {$ref: "#/components/schemas/StreamEvent"}}
    Error:
      description: An error (section 11.6). The examples of sections 6.4 and 6.5 use problem details.
      content:
        application/a2a+json: &status {schema: {$ref: "#/components/schemas/Status"}}
        application/json: *status
        application/problem+json: {schema: {type: object}}

  # In ProtoJSON null means not set, so it is legal for an optional field and not for a required one (section 5.7).
  schemas:
    RpcRequest:
      type: object
      required: [jsonrpc, id, method]
      properties: {jsonrpc: {const: "2.0"}, id: {type: [string, number]}, method: {type: string}, params: {type: object}}
    RpcSendRequest:
      allOf: [{$ref: "#/components/schemas/RpcRequest"}]
      required: [params]
      properties: {params: {$ref: "#/components/schemas/SendRequest"}}
    RpcTaskRequest:
      allOf: [{$ref: "#/components/schemas/RpcRequest"}]
      required: [params]
      properties: {params: {required: [id], properties: {id: {type: string}, historyLength: {type: [integer, "null"], minimum: 0}, tenant: {}, metadata: {}}}}
    RpcResponse:
      type: object
      required: [jsonrpc, id]
      properties:
        jsonrpc: {const: "2.0"}
        id: {type: [string, number, "null"]}
        result: {}
        error: &error {type: object, required: [code, message], properties: {code: {type: integer}, message: {type: string}, data: {}, status: {}, details: {}}}
      oneOf: [{required: [result]}, {required: [error]}]
    Status: {type: object, required: [error], properties: {error: *error}}

    SendRequest:
      type: object
      required: [message]
      properties:
        message: {$ref: "#/components/schemas/Message"}
        configuration:
          type: object
          properties: {returnImmediately: {type: boolean}, historyLength: {type: integer, minimum: 0}, acceptedOutputModes: {}, taskPushNotificationConfig: {}}
        tenant: {}
        metadata: {}
    SendResult:
      type: object
      not: &bare
        description: this is a 0.3 frame, which has a kind where 1.0 has a member such as task or statusUpdate around it
        required: [kind]
        properties: {kind: {enum: [task, message, status-update, artifact-update]}, task: false, message: false, statusUpdate: false, artifactUpdate: false}
      properties:
        task: &maybeTask {anyOf: [{$ref: "#/components/schemas/Task"}, {type: "null"}]}
        message: &maybeMessage {anyOf: [{$ref: "#/components/schemas/Message"}, {type: "null"}]}
      oneOf:
        - &hasTask {required: [task], properties: {task: {type: object}}}
        - &hasMessage {required: [message], properties: {message: {type: object}}}
    StreamEvent:
      type: object
      not: *bare
      properties:
        task: *maybeTask
        message: *maybeMessage
        statusUpdate:
          type: [object, "null"]
          required: [taskId, contextId, status]
          properties: {taskId: &name {type: string, minLength: 1}, contextId: {type: string}, status: {$ref: "#/components/schemas/TaskStatus"}, metadata: &struct {type: [object, "null"]}}
        artifactUpdate:
          type: [object, "null"]
          required: [taskId, contextId, artifact]
          properties:
            taskId: *name
            contextId: {type: string}
            artifact: {$ref: "#/components/schemas/Artifact"}
            append: &flag {type: [boolean, "null"]}
            lastChunk: *flag
            metadata: *struct
      oneOf:
        - *hasTask
        - *hasMessage
        - {required: [statusUpdate], properties: {statusUpdate: {type: object}}}
        - {required: [artifactUpdate], properties: {artifactUpdate: {type: object}}}

    Task:
      type: object
      required: [id, status]
      properties:
        id: *name
        contextId: &text {type: [string, "null"]}
        status: {$ref: "#/components/schemas/TaskStatus"}
        artifacts: {type: [array, "null"], items: {$ref: "#/components/schemas/Artifact"}}
        history: {type: [array, "null"], items: {$ref: "#/components/schemas/Message"}}
        metadata: *struct
    TaskStatus:
      type: object
      required: [state]
      properties: {state: {$ref: "#/components/schemas/TaskState"}, message: *maybeMessage, timestamp: *text}
    TaskState:
      enum: [TASK_STATE_UNSPECIFIED, TASK_STATE_SUBMITTED, TASK_STATE_WORKING, TASK_STATE_INPUT_REQUIRED, TASK_STATE_AUTH_REQUIRED,
        TASK_STATE_COMPLETED, TASK_STATE_FAILED, TASK_STATE_CANCELED, TASK_STATE_REJECTED]
    TaskPage:
      type: object
      required: [tasks, nextPageToken, pageSize, totalSize]
      properties:
        tasks: {type: array, items: {$ref: "#/components/schemas/Task"}}
        nextPageToken: {type: string}
        pageSize: {type: integer}
        totalSize: {type: integer}
    Message:
      type: object
      required: [messageId, role, parts]
      properties:
        messageId: *name
        role: {enum: [ROLE_USER, ROLE_AGENT]}
        parts: &parts {type: array, minItems: 1, items: {$ref: "#/components/schemas/Part"}}
        contextId: *text
        taskId: *text
        referenceTaskIds: &texts {type: [array, "null"], items: {type: string}}
        extensions: *texts
        metadata: *struct
    Artifact:
      type: object
      required: [artifactId, parts]
      properties: {artifactId: *name, name: *text, parts: *parts, description: *text, extensions: *texts, metadata: *struct}
    Part:
      type: object
      properties: {text: *text, raw: *text, url: *text, data: {}, mediaType: *text, filename: *text, metadata: *struct}
      oneOf:
        - {title: text, required: [text], properties: {text: {type: string}}}
        - {title: raw, required: [raw], properties: {raw: {type: string}}}
        - {title: url, required: [url], properties: {url: {type: string}}}
        - title: data # a null there is a value if it stands alone, and otherwise is taken for not set
          required: [data]
          anyOf: [{properties: {data: {not: &unset {type: "null"}}}}, {properties: {text: *unset, raw: *unset, url: *unset}}]

    PushConfig:
      type: object
      required: [url]
      properties: {url: {type: string}, id: *text, taskId: *text, tenant: {}, token: {}, authentication: {}}
    PushConfigPage:
      type: object
      properties: {configs: {type: [array, "null"], items: {$ref: "#/components/schemas/PushConfig"}}, nextPageToken: *text}

    AgentCard:
      type: object
      required: [name, description, supportedInterfaces, version, capabilities, defaultInputModes, defaultOutputModes, skills]
      properties:
        name: {type: string}
        description: {type: string}
        version: {type: string}
        documentationUrl: *text
        iconUrl: *text
        supportedInterfaces:
          type: array
          items:
            type: object
            required: [url, protocolBinding, protocolVersion]
            properties: {url: *name, protocolBinding: *name, protocolVersion: *name, tenant: *text}
        provider: {type: [object, "null"], required: [url, organization], properties: {url: {type: string}, organization: {type: string}}}
        capabilities:
          type: object
          properties:
            streaming: *flag
            pushNotifications: *flag
            extendedAgentCard: *flag
            extensions: {type: [array, "null"], items: {type: object, properties: {uri: *text, description: *text, required: *flag, params: *struct}}}
        securitySchemes: {type: [object, "null"], additionalProperties: {$ref: "#/components/schemas/SecurityScheme"}}
        securityRequirements: &requirements
          type: [array, "null"]
          items: {type: object, properties: {schemes: {type: [object, "null"], additionalProperties: {type: object, properties: {list: *texts}}}}}
        defaultInputModes: &words {type: array, items: {type: string}}
        defaultOutputModes: *words
        skills:
          type: array
          items:
            type: object
            required: [id, name, description, tags]
            properties:
              {id: {type: string}, name: {type: string}, description: {type: string}, tags: *words,
                examples: *texts, inputModes: *texts, outputModes: *texts, securityRequirements: *requirements}
        signatures:
          type: [array, "null"]
          items: {type: object, required: [protected, signature], properties: {protected: {type: string}, signature: {type: string}, header: *struct}}
    SecurityScheme:
      type: object
      properties:
        apiKeySecurityScheme: {type: [object, "null"], required: [location, name], properties: {location: *name, name: *name, description: *text}}
        httpAuthSecurityScheme: {type: [object, "null"], required: [scheme], properties: {scheme: *name, bearerFormat: *text, description: *text}}
        oauth2SecurityScheme:
          type: [object, "null"]
          required: [flows]
          properties: {flows: {$ref: "#/components/schemas/OAuthFlows"}, oauth2MetadataUrl: *text, description: *text}
        openIdConnectSecurityScheme: {type: [object, "null"], required: [openIdConnectUrl], properties: {openIdConnectUrl: *name, description: *text}}
        mtlsSecurityScheme: {type: [object, "null"], properties: {description: *text}}
      oneOf:
        - {required: [httpAuthSecurityScheme], properties: {httpAuthSecurityScheme: {type: object}}}
        - {required: [apiKeySecurityScheme], properties: {apiKeySecurityScheme: {type: object}}}
        - {required: [oauth2SecurityScheme], properties: {oauth2SecurityScheme: {type: object}}}
        - {required: [openIdConnectSecurityScheme], properties: {openIdConnectSecurityScheme: {type: object}}}
        - {required: [mtlsSecurityScheme], properties: {mtlsSecurityScheme: {type: object}}}
    OAuthFlows:
      type: object
      properties:
        authorizationCode: {<<: &flow {type: [object, "null"], properties: {authorizationUrl: *text, deviceAuthorizationUrl: *text, tokenUrl: *text, refreshUrl: *text,
          pkceRequired: *flag, scopes: {type: [object, "null"], additionalProperties: {type: string}}}}, required: [authorizationUrl, tokenUrl]}
        clientCredentials: {<<: *flow, required: [tokenUrl]}
        deviceCode: {<<: *flow, required: [deviceAuthorizationUrl, tokenUrl]}
        implicit: *flow
        password: *flow
      oneOf:
        - {required: [authorizationCode], properties: {authorizationCode: {type: object}}}
        - {required: [clientCredentials], properties: {clientCredentials: {type: object}}}
        - {required: [deviceCode], properties: {deviceCode: {type: object}}}
        - {required: [implicit], properties: {implicit: {type: object}}}
        - {required: [password], properties: {password: {type: object}}}

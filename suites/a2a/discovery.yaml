# What the card says, and which reading of the specification the agent takes.
format: 1
fixtures:
  agent:
    steps:
      - {call: GetAgentCard, expect: []}
      - expect: status not in [401, 403]
        otherwise: skip
        because: &credentials the agent refuses the credentials; export CONFORM_TOKEN, or set identities.owner in conform.yaml
      - expect: status == 200 && type(body) == "map"
        otherwise: skip
        because: "the target has no Agent Card: it answers {{ status }}{{ status == 200 ? ' with no JSON object' : '' }}; give the URL of an A2A 1.0 agent"
      - {save: {agent: readCard(body)}}
      - {expect: agent.unfit == nil, otherwise: skip, because: "{{ agent.unfit }}"}
      - let: {nobody: {id: "{{ uuid() }}"}}

      - if: agent.absent.jsonrpc == nil
        via: jsonrpc
        steps:
          - {call: GetTask, params: "{{ nobody }}", expect: []}
          - &admitted
            if: error?.name in denials
            steps:
              - {call: ListTasks, params: {pageSize: 1}, expect: []}
              - {expect: "error?.name not in denials || status == 429", otherwise: skip, because: *credentials}
          - if: type(body) != "map" || body.jsonrpc == nil
            save: {agent: "unanswered(agent, 'jsonrpc')"}

      - if: agent.absent.rest == nil
        via: rest
        steps:
          - {call: GetTask, params: "{{ nobody }}", expect: []}
          - *admitted
          # A router gives 404 too, so a bare one shows nothing.
          - {if: "error?.reason == nil", call: ListTasks, params: {pageSize: 1}, expect: []}
          - if: error?.reason == nil && (status in [404, 405] || type(body) != "map" || body.jsonrpc != nil)
            save: {agent: "unanswered(agent, 'rest')"}

      - if: agent.absent.rest == nil
        via: rest
        steps:
          - {call: CancelTask, params: "{{ nobody }}", expect: []}
          - if: status == 415 || error?.name == "ContentTypeNotSupported"
            save: {agent: "merge(agent, {'mediaType': 'application/a2a+json'})"}
          - {call: SubscribeToTask, params: "{{ nobody }}", expect: [], open: refused}
          - if: status in [404, 405, 501] && error?.reason == nil
            steps:
              - {call: SubscribeToTaskByGet, params: "{{ nobody }}", expect: [], open: refused}
              - save: {agent: "merge(agent, {'subscribeByGet': status == 200 || error?.reason != nil})"}

      - expect: agent.absent.jsonrpc == nil || agent.absent.rest == nil
        otherwise: skip
        because: "no interface of the Agent Card answers on this target: {{ agent.absent.jsonrpc }}; {{ agent.absent.rest }}"
    gives: "{{ agent }}"

  streams:
    steps: [{expect: agent.streaming, otherwise: skip, because: the card does not declare capabilities.streaming}]

  pushes:
    steps: [{expect: agent.pushNotifications, otherwise: skip, because: the card does not declare capabilities.pushNotifications}]

  promised:
    params: [promise]
    steps:
      - expect: config.promises[promise] not in [false, 0]
        otherwise: skip
        because: "the specification does not ask for this; if the agent promises it, set promises.{{ promise }} in conform.yaml"

  # Listing is scoped to a caller, so an agent may refuse one that it does not know.
  listing:
    share: result
    steps:
      - {call: ListTasks, params: {pageSize: 1}, expect: []}
      - expect: error?.name not in denials || status in [429, 503]
        otherwise: skip
        because: the agent lists no tasks for this caller; export CONFORM_TOKEN, or set identities.owner in conform.yaml
    gives: "{{ error?.name not in ['MethodNotFound', 'UnsupportedOperation'] }}"

  lists:
    steps:
      - {do: listing, name: served}
      - {expect: served, otherwise: skip, because: "the agent has no ListTasks, which a2a.list/served reports"}

checks:
  - id: a2a.card/fields
    rule: The Agent Card is at the well-known path, and has its required fields (sections 8.2, 4.4.1 and 5.7).
    steps:
      - call: GetAgentCard
        expect:
          - "all(['name', 'description', 'version', 'capabilities', 'defaultInputModes', 'defaultOutputModes', 'skills'], body[#] != nil)"
          - "all(body.supportedInterfaces, .protocolBinding not in ['JSONRPC', 'HTTP+JSON'] || .url matches '^(?i)https?://')"
      - expect: "all(values(body.securitySchemes ?? {}), type(#) == 'map' && any(keys(#), # endsWith 'SecurityScheme'))"
        because: in ProtoJSON a security scheme has one member that names its kind, such as httpAuthSecurityScheme (sections 4.5.1 and 5.5)
      # Section 5.7 wants an element in each required array, but the example of section 8.4.1 has no skill.
      - warn: [len(body.skills) > 0, "all(body.skills, len(.tags) > 0)", len(body.defaultInputModes) > 0, len(body.defaultOutputModes) > 0]
        because: a required array should not be empty (section 5.7)
      - warn: all(body.supportedInterfaces, .protocolVersion matches '^[0-9]+[.][0-9]+$')
        because: a version should have no patch number (section 3.6)
      - warn: ["(headers['cache-control'] ?? '') contains 'max-age'", headers.etag != nil]
        because: the card should be cacheable (section 8.6.1)

  - id: a2a.card/interfaces
    rule: Each interface of the card answers in its binding, at its path (section 8.3.1).
    steps:
      - {expect: "agent.unanswered == []"}

  - id: a2a.card/signatures
    rule: The protected header of each signature names its algorithm and its key (section 8.4.2).
    steps:
      - {expect: "len(agent.card.signatures ?? []) > 0", otherwise: skip, because: the card is not signed}
      - save: {signed: "map(agent.card.signatures, protectedHeader(.protected))"}
      - expect: all(signed, .alg != nil && .kid != nil)

  - id: a2a.card/extended
    rule: An agent that declares an extended card gives it, or says ExtendedAgentCardNotConfigured (section 3.3.4).
    via: each
    steps:
      - {expect: agent.extendedAgentCard, otherwise: skip, because: the card does not declare capabilities.extendedAgentCard}
      - call: GetExtendedAgentCard
        expect: error == nil || error.name == "ExtendedAgentCardNotConfigured" || error.name in denials
      - {expect: "error?.name not in denials", otherwise: skip, because: the agent does not give identities.owner its extended card}

  - id: a2a.capability
    rule: A capability that the card does not declare is refused with its own error (section 3.3.4).
    via: each
    runs_at_once: 1
    cases:
      - send-streaming: {method: SendStreamingMessage, capability: streaming, error: UnsupportedOperation, until: len(events) > 0}
        subscribe: {method: SubscribeToTask, capability: streaming, error: UnsupportedOperation, until: len(events) > 0, params: {id: "{{ id }}"}}
        extended-card: {method: GetExtendedAgentCard, capability: extendedAgentCard, error: UnsupportedOperation, also: [Unauthenticated, Forbidden]}
        push-create: {method: CreateTaskPushNotificationConfig, params: {taskId: "{{ id }}", url: "{{ webhook }}"}, <<: &push {capability: pushNotifications, error: PushNotificationNotSupported}}
        push-get: {method: GetTaskPushNotificationConfig, params: {taskId: "{{ id }}", id: none}, <<: *push}
        push-list: {method: ListTaskPushNotificationConfigs, params: {taskId: "{{ id }}"}, <<: *push}
        push-delete: {method: DeleteTaskPushNotificationConfig, params: {taskId: "{{ id }}", id: none}, <<: *push}
    steps:
      - {expect: "!agent.$capability", otherwise: skip, because: the card declares capabilities.$capability}
      - {do: some_task, name: task}
      - {let: {id: "{{ task?.id ?? uuid() }}", wanted: [$error, $also]}}
      - {if: task == nil, save: {wanted: "concat(wanted, ['TaskNotFound'])"}} # with no task to name, that applies too
      - call: $method
        params: $params
        until: $until
        expect: error?.name in wanted
      - expect: via != "rest" || error.name != "$error" || status == 400

  - id: a2a.capability/required-extension
    rule: A message that does not declare a required extension is ExtensionSupportRequired (section 3.3.4).
    via: each
    steps:
      - {expect: agent.extensions != nil, otherwise: skip, because: the card requires no extension}
      - {call: SendMessage, headers: {A2A-Extensions: null}, expect: ["error?.name == 'ExtensionSupportRequired'", via != "rest" || status == 400]}

format: 1

fixtures:
  new_channel:
    steps:
      - let: {channel: "{{ unique() }}"}
      - finally:
          - {call: deleteChannel, path: &channel {channel: "{{ channel }}"}, expect: "status in [200, 404]"}
    gives: "{{ channel }}"

checks:
  - id: stream.resume/subscribe
    rule: &rule Resuming from any event id yields exactly the later messages.
    given: {channel: new_channel}
    steps: &resume
      - probe: resume
        stream: {call: subscribe, path: *channel}
        meanwhile:
          - for_each: 1..8
            steps: [{call: publish, path: *channel, body: "message {{ item }}"}]
        last: event == "message 8"

  - id: stream.prompt/subscribe
    rule: A message reaches a subscriber while its stream is open.
    given: {channel: new_channel}
    steps:
      - probe: prompt
        stream: {call: subscribe, path: *channel}
        meanwhile: [{call: publish, path: *channel, body: hello}]

load:
  - id: resume
    rule: *rule
    given: {channel: new_channel}
    steps: *resume

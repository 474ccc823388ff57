format: 1
load:
  - id: read-all
    rule: There are orders.
    steps:
      - {call: all, expect: len(body.orders) > 0}
  - id: shop
    rule: An order can be placed, read and listed.
    steps:
      - {call: place, body: {item: tea}, save: {id: body.id}}
      - {call: read, path: {id: "{{ id }}"}, expect: body.state == "shipped"}
      - {call: page, expect: len(body.orders) > 0}

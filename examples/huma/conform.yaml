# A service built with huma, held to the contract that it serves. integration/huma_test.go is that service.
#
#   HUMA_URL=http://127.0.0.1:8888 CONFORM_TOKEN=... conform run --writes
spec: ${HUMA_URL}/openapi.json
suite: suite
target:
  url: ${HUMA_URL}
identities:
  owner: {headers: {Authorization: "Bearer ${CONFORM_TOKEN}", X-User: "{{ unique }}"}}
  stranger: {headers: {Authorization: "Bearer ${CONFORM_TOKEN}", X-User: "{{ unique }}"}}

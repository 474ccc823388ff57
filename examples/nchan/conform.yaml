# nginx with nchan, as nginx.conf here sets it up.
#
#   NCHAN_URL=http://127.0.0.1:8080 conform run
#   NCHAN_URL=http://127.0.0.1:8080 conform load resume --rate 20 --duration 10s
spec: openapi.yaml
suite: suite
target:
  url: ${NCHAN_URL}
timeouts:
  stream: 1s # a new channel has nothing to wait for

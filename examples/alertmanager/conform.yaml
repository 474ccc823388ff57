# Alertmanager 0.25. Its contract is api/v2/openapi.yaml in its repository.
#
#   ALERTMANAGER_SPEC=openapi.yaml ALERTMANAGER_URL=http://127.0.0.1:9093 conform run --writes
#
# With --writes this makes alerts and silences, so point it at an instance that pages nobody.
spec: ${ALERTMANAGER_SPEC}
target:
  url: ${ALERTMANAGER_URL}
values:
  operations:
    postAlerts: {} # no path names an alert, so only this allows it

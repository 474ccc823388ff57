# etcd's JSON gateway, in which every call is a POST. Its contract is
# Documentation/dev-guide/apispec/swagger/rpc.swagger.json in its repository.
#
#   ETCD_SPEC=rpc.swagger.json ETCD_URL=http://127.0.0.1:2379 conform run --writes
#
# With --writes this sends only the writes that `values.operations` names: it puts the key "conform", and takes short leases.
spec: ${ETCD_SPEC}
target:
  url: ${ETCD_URL}
reads: [KV_Range, tag:Watch, "*List", "*Get", "*Status", "*Leases*", "*TimeToLive*", Maintenance_HashKV, Maintenance_Snapshot]
streams: [tag:Watch, Lease_LeaseKeepAlive, Maintenance_Snapshot]
skip: [auth.*] # the contract asks for a token, and etcd by default does not
timeouts:
  stream: 1s
values:
  operations:
    Watch_Watch: {body: {create_request: {key: Y29uZm9ybQ==}}} # with no request, it sends not even a head
    KV_Put: {body: {key: Y29uZm9ybQ==, value: Y29uZm9ybQ==}}
    Lease_LeaseKeepAlive: {}
    Lease_LeaseGrant: {body: {TTL: "5"}}

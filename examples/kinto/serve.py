"""serve.py PORT: runs Kinto in memory, with the two accounts that conform.yaml names."""
import logging
import sys

import kinto
import waitress
from webob import Request

logging.basicConfig(level=logging.ERROR)
app = kinto.main({}, **{
    "kinto.includes": "kinto.plugins.default_bucket kinto.plugins.admin kinto.plugins.accounts",
    "kinto.storage_backend": "kinto.core.storage.memory",
    "kinto.cache_backend": "kinto.core.cache.memory",
    "kinto.permission_backend": "kinto.core.permission.memory",
    "kinto.userid_hmac_secret": "example",
    "kinto.default_bucket_hmac_secret": "example",
    "kinto.account_create_principals": "system.Everyone",
    "kinto.bucket_create_principals": "system.Authenticated",
    "multiauth.policies": "account",
    "multiauth.policy.account.use": "kinto.plugins.accounts.AccountsPolicy",
})
for name in ("first", "second"):
    account = Request.blank(f"/v1/accounts/{name}", method="PUT", content_type="application/json")
    account.text = '{"data": {"password": "%s-example-password"}}' % name
    assert account.get_response(app).status_code == 201
waitress.serve(app, host="127.0.0.1", port=int(sys.argv[1]))

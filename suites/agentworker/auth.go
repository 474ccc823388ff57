package agentworker

import (
	"net/http"
	"strings"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/config"
)

func authChecks() []scripted.Check {
	return []scripted.Check{
		{ID: "auth.bad-token/near-miss", Run: nearTokenIsRefused,
			Rule: "The whole of a token is compared: the right one with a character more, or its first character alone, gets 401."},
	}
}

func nearTokenIsRefused(f *scripted.Flow) {
	caller, err := f.T.Caller(config.Owner)
	f.Must(err)
	right := caller.Header.Get("Authorization")
	skipUnless(f, len(right) > len("Bearer x") && !strings.Contains(right, "."), "needs identities.owner with a fixed, opaque bearer token")
	for _, near := range []string{right + "x", right[:len("Bearer x")]} {
		f.Call("modelsList", scripted.Args{Header: object{"Authorization": near}}, http.StatusUnauthorized)
	}
}

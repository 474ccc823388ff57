package agentworker

import (
	"net/http"
	"strings"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/config"
	"github.com/conform/conform/suites/agentworker/fixture"
)

func authChecks() []scripted.Check {
	return []scripted.Check{
		{ID: "auth.no-principal/run", Uses: starts("quick"), Run: runNeedsAPrincipal,
			Rule: "A run is not served to a call with no principal, or with an empty one."},
		{ID: "auth.bad-token/near-miss", Run: nearTokenIsRefused,
			Rule: "The whole of a token is compared: the right one with a character more, or its first character alone, gets 401."},
	}
}

func asPrincipal(args scripted.Args, principal any) scripted.Args {
	args.Header = object{"x-agent-principal": principal}
	return args
}

func runNeedsAPrincipal(f *scripted.Flow) {
	fixture.PrincipalByHeader.Require(f)
	run := fixture.SharedRun.Given(f)
	for _, principal := range []any{nil, ""} {
		f.Call("runsGet", allowing(asPrincipal(ofRun(run), principal), "400"), http.StatusUnauthorized, http.StatusNotFound, http.StatusBadRequest)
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

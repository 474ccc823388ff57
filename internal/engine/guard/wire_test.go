package guard_test

import (
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Operations are called through wire/client, which asks the guard as it builds each request. A new way to the wire
// fails this test until it is listed with the reason that it needs no guard.
func TestNoPathToTheWireGoesRoundTheGuard(t *testing.T) {
	exempt := []string{
		"wire/client/",                                                          // builds each request past the guard, or forwards a user's own through the proxy
		"app/harness/contract.go", "openapi/diff/source.go", "target/target.go", // GETs of a contract, and of target.ready
		"engine/check/hook.go", "wire/identity/session.go", // calls that the config describes
		"target/metrics.go", // the GET of metrics that the user or the contract names
		"app/refclient/",    // a client under test, for the selftest of the proxy
		"target/mock",       // our own servers' webhooks and model calls
	}
	sends := regexp.MustCompile(`\.Do\((req|request)\b|\.RoundTrip\(|http\.(Get|Head|Post\w*)\(|DefaultClient`)
	internal := os.DirFS("../..")
	var senders []string
	require.NoError(t, fs.WalkDir(internal, ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
			return err
		}
		source, err := fs.ReadFile(internal, name)
		if sends.Match(source) {
			senders = append(senders, name)
		}
		return err
	}))
	assert.Contains(t, senders, "wire/client/prepare.go")
	for _, name := range senders {
		assert.True(t, slices.ContainsFunc(exempt, func(prefix string) bool { return strings.HasPrefix(name, prefix) }), "%s sends a request", name)
	}
}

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
		"app/harness/contract.go", "openapi/diff/source.go", "target/target.go", // GETs of a contract, and of target.ready
		"engine/check/hook.go", "wire/identity/session.go", // calls that the config describes
		"traffic/har/entry.go",   // never sent
		"app/refclient/",         // a client under test, for the selftest of the proxy
		"target/mock",            // our own servers' webhooks and model calls
		"wire/client/request.go", // asks the guard
	}
	builds := regexp.MustCompile(`http\.(NewRequest\w*|Get|Head|Post\w*)\(|&http\.Request\{`)
	internal := os.DirFS("../..")
	var builders []string
	require.NoError(t, fs.WalkDir(internal, ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
			return err
		}
		source, err := fs.ReadFile(internal, name)
		if builds.Match(source) {
			builders = append(builders, name)
		}
		return err
	}))
	assert.Contains(t, builders, "wire/client/request.go")
	for _, name := range builders {
		assert.True(t, slices.ContainsFunc(exempt, func(prefix string) bool { return strings.HasPrefix(name, prefix) }), "%s builds a request", name)
	}
}

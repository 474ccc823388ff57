package conform_test

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/validate"
)

func builtIn(t testing.TB) *contract.Contract {
	t.Helper()
	c, err := contract.Parse(t.Context(), "openapi.yaml", conform.Contract(), contract.Options{})
	require.NoError(t, err)
	return c
}

func TestContractIsTidy(t *testing.T) {
	c := builtIn(t)
	assert.Len(t, c.Operations, 54)
	assert.Empty(t, c.Defects)
	assert.Empty(t, validate.New(c, validate.Options{}).Defects())
	assert.Empty(t, c.BasePath)
}

// wire drops what no request or reply depends on: prose, stray keys, and a discriminator that maps to its own schema.
func wire(parent string, v any) any {
	switch v := v.(type) {
	case []any:
		for _, item := range v {
			wire("", item)
		}
	case map[string]any:
		for key, member := range v {
			prose := parent != "properties" && (key == "description" || key == "summary")
			if prose || member == nil || parent == "SyncRelation" && key == "discriminator" {
				delete(v, key)
			} else {
				wire(key, member)
			}
		}
	}
	return v
}

// publishedDigest is the wireDigest of the published contract.
const publishedDigest = "278ee9dd34c3f2f1f5e11c93180d7f4d9fc824204054092adc41de1d4c90a12c"

func wireDigest(t *testing.T, c *contract.Contract) string {
	t.Helper()
	document, sum := c.Document(), sha256.New()
	for _, key := range []string{"openapi", "security", "paths", "components"} {
		require.NoError(t, json.NewEncoder(sum).Encode(wire(key, document[key])))
	}
	return hex.EncodeToString(sum.Sum(nil))
}

func TestContractHasThePublishedDigest(t *testing.T) {
	assert.Equal(t, publishedDigest, wireDigest(t, builtIn(t)))
}

func TestContractEqualsUpstreamOnTheWire(t *testing.T) {
	const file = "../shared/contract/upstream-openapi.yaml"
	if _, err := os.Stat(file); err != nil {
		t.Skip("the upstream contract is not beside the checkout:", err)
	}
	upstream, err := contract.Load(t.Context(), file, contract.Options{})
	require.NoError(t, err)
	theirs, ours := upstream.Document(), builtIn(t).Document()
	for _, key := range []string{"openapi", "security", "paths", "components"} {
		assert.Equal(t, wire(key, theirs[key]), wire(key, ours[key]), key)
	}
	assert.Equal(t, publishedDigest, wireDigest(t, upstream))
	assert.Empty(t, upstream.BasePath)
	assert.Len(t, upstream.Defects, 15, "nine stray keys, three tags, the server, off and the discriminator")
}

func BenchmarkLoadBuiltInContract(b *testing.B) {
	for b.Loop() {
		builtIn(b)
	}
}

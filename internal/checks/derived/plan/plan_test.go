package plan_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/app/harness"
)

// BenchmarkPlan reads and plans a contract in which each kind has five operations, and refers to the one before it.
func BenchmarkPlan(b *testing.B) {
	const kind = `  /KINDs:
    get: {parameters: [{name: page, in: query, schema: {type: integer}}], responses: {200: {description: d, content: {application/json: {schema: {type: array, items: &KIND {
      properties: {id: {type: integer, readOnly: true}, name: {type: string, maxLength: 9}, OTHERId: {type: integer}}}}}}}}}
    post: &writeKIND {requestBody: {content: {application/json: {schema: *KIND}}}, responses: {201: {description: d}, 400: {description: d}}}
  /KINDs/{id}: {parameters: [{name: id, in: path, required: true}], get: &plainKIND {responses: {200: {description: d}}}, patch: *writeKIND, delete: *plainKIND}
`
	name := func(i int) string { return fmt.Sprintf("kind%c%cx", 'a'+i/26%26, 'a'+i%26) }
	for _, operations := range []int{250, 1000} {
		b.Run(fmt.Sprint(operations), func(b *testing.B) {
			text := "openapi: 3.1.0\ninfo: {title: Test, version: '1'}\npaths:\n"
			for i := range operations / 5 {
				text += strings.NewReplacer("KIND", name(i+1), "OTHER", name(i)).Replace(kind)
			}
			spec := filepath.Join(b.TempDir(), "api.yaml")
			require.NoError(b, os.WriteFile(spec, []byte(text), 0o600))
			for b.Loop() {
				h, err := harness.Load(b.Context(), harness.Options{Spec: spec, NoConfig: true, Offline: true})
				require.NoError(b, err)
				_, err = h.Plan(harness.Selection{Writes: true})
				require.NoError(b, err)
			}
		})
	}
}

package plan_test

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/conform/conform/internal/outcome/results"
)

// tangledContract has resources that are each other's parents, need each other's ids and hold each other's schemas.
func tangledContract(random *rand.Rand) string {
	names := []string{"order", "clerk", "depot", "crate"}[:2+random.IntN(3)]
	pick := func() string { return names[random.IntN(len(names))] }
	paths, schemas := "paths:\n", "components:\n  schemas:\n"
	for _, name := range names {
		prefix, parameters := "", ""
		if parent := pick(); random.IntN(2) == 0 {
			prefix, parameters = "/"+parent+"s/{up}", "{name: up, in: path, required: true, schema: {type: string}}, "
		}
		fill := strings.NewReplacer("NAME", name, "NEEDED", pick(), "HELD", pick(), "UNION", pick(), "PREFIX", prefix, "PARENT", parameters,
			"REQUIRED", []string{"", "held"}[random.IntN(2)])
		const content = "{application/json: {schema: {$ref: '#/components/schemas/NAME'}}}"
		const replies = "responses: {2XX: {description: d, content: " + content + "}, 4XX: {description: d}}"
		paths += fill.Replace("  'PREFIX/NAMEs':\n    parameters: [PARENT]\n    post: {requestBody: {content: " + content + "}, " + replies + "}\n" +
			"  'PREFIX/NAMEs/{NAME_id}':\n    parameters: [PARENT{name: NAME_id, in: path, required: true, schema: {type: string}}]\n" +
			"    get: {" + replies + "}\n    delete: {" + replies + "}\n")
		schemas += fill.Replace("    NAME: {type: object, required: [NEEDED_id, REQUIRED], properties: {id: {type: string}, title: {type: string}, NEEDED_id: {type: string}, " +
			"held: {$ref: '#/components/schemas/HELD'}, either: {oneOf: [{$ref: '#/components/schemas/UNION'}, {type: 'null'}]}}}\n")
	}
	return paths + schemas
}

func TestEveryResourceGraphEndsOnAServerThatSaysYes(t *testing.T) {
	seeds, made := uint64(8), 0
	if testing.Short() {
		seeds = 2
	}
	for seed := range seeds {
		document := tangledContract(rand.New(rand.NewPCG(seed, 1)))
		run := setup{contract: document, writes: true, seed: seed, settle: time.Millisecond, handler: func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			answer(w, map[bool]int{true: http.StatusCreated, false: http.StatusOK}[r.Method == http.MethodPost], fmt.Sprintf(`{"id": "%x"}`, rand.Uint64()))
		}}.run(t)
		assert.NotEmpty(t, run.Checks)
		for _, undecided := range run.having(results.Error) {
			assert.NotContains(t, undecided.Reason, "panic", "seed %d:\n%s", seed, document)
		}
		made += len(run.Succeeded)
	}
	assert.Positive(t, made)
}

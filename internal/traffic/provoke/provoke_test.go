package provoke_test

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/conform/conform/internal/app/apptest"
	"github.com/conform/conform/internal/traffic/clientrules"
	"github.com/conform/conform/internal/traffic/provoke"
)

func TestSubmitsMeetTroubleEarlyAndTheirRetriesNever(t *testing.T) {
	h := apptest.Watching(t, "http://shop.test")
	op, _ := h.Contract.Operation("order")
	stories := map[string]bool{}
	for seed := range uint64(50) {
		p := provoke.New(h.ClientBinding(), h.Validator, seed)
		var met []string
		for n := range 200 {
			key := fmt.Sprint(n)
			request := &http.Request{URL: &url.URL{}, Header: http.Header{"Idempotency-Key": {key}}}
			call := &clientrules.Call{Operation: op, Request: request, Digest: "body " + key}
			switch plan := p.Plan(call); {
			case plan.Drop:
				met = append(met, "drop")
			case plan.Refusal != nil:
				met = append(met, fmt.Sprint(plan.Refusal.Status))
			default:
				met = append(met, "calm")
				continue
			}
			assert.Equal(t, provoke.Plan{}, p.Plan(call), "seed %d, the retry of submit %d", seed, n)
		}
		stories[fmt.Sprint(met)] = true
		count := func(among []string, kind string) int {
			return len(slices.DeleteFunc(slices.Clone(among), func(other string) bool { return other != kind }))
		}
		assert.Equal(t, 2, count(met[:8], "drop"))
		assert.Equal(t, 2, count(met[:8], "429"))
		assert.Zero(t, count(met, "503"), "the contract does not list it")
		assert.Greater(t, count(met, "calm"), 160)
	}
	assert.Len(t, stories, 50)
}

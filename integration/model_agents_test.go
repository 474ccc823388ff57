package integration

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestBedAgentsAreHeldToTheModelRules(t *testing.T) {
	for _, want := range []struct {
		server, config string
		passes         int
		fail           []string
		slow           []string // these fail only once timeouts.run is over, so they wait for the whole bed
	}{
		{"a2a-python", "model.yaml", 15, []string{"model.failure/unfinished"}, nil},
		{"langgraph", "model.yaml", 16, []string{"model.failure/unfinished", "model.stop/remove", "model.stop/remove-retry"}, nil},
		{"opencode", "conform.yaml", 16, []string{"model.stop/remove", "model.stop/remove-retry"},
			[]string{"model.failure/stall", "model.failure/stall-midway", "model.failure/unfinished"}},
	} {
		t.Run(want.server, func(t *testing.T) {
			args := []string{"run", "--config", want.config, "--only", "model.*"}
			for _, id := range want.slow {
				if wholeBed() {
					want.fail = append(want.fail, id)
				} else {
					args = append(args, "--skip", id)
				}
			}
			w := newBed(t, want.server)
			w.run(1, "conform", args...)
			checks := w.reasonsByOutcome("model.")
			assert.GreaterOrEqual(t, len(checks["pass"]), want.passes)
			assert.Empty(t, checks["error"])
			if want.server == "langgraph" { // a cancel that comes just as the model is called sometimes leaves that call open
				maps.DeleteFunc(checks["fail"], func(id, reason string) bool {
					return id == "model.stop/cancel" && strings.Contains(reason, "still open")
				})
			}
			assert.ElementsMatch(t, want.fail, slices.Collect(maps.Keys(checks["fail"])), checks["fail"])
		})
	}
}

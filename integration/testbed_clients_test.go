package integration

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

// throughTheProxy runs a client of testdata against a server of the bed, and then verifies what was recorded.
func throughTheProxy(t *testing.T, server, program, script string, verify ...string) (output string, live, recorded map[string]map[string]string) {
	t.Helper()
	w := newBed(t, server)
	w.write(script, source(t, "integration/testdata/"+script))
	_, output = w.judged("proxy", "--provoke", "--record", "traffic.har", "--", program, script)
	assert.NotContains(t, output, "the command failed")
	live = w.reasonsByOutcome("client.")
	if verify != nil {
		w.judged(append(verify, "traffic.har")...)
		recorded = w.reasonsByOutcome("client.")
	}
	return output, live, recorded
}

func TestBedOfficialA2AClientsAreJudgedInBothBindings(t *testing.T) {
	for _, c := range []struct{ server, program, script string }{{"a2a-js", "node", "a2a_client.js"}, {"a2a-python", "python3", "a2a_client.py"}} {
		t.Run(c.server, func(t *testing.T) {
			if c.server != "a2a-js" && !wholeBed() {
				t.Log("only .ci/testbed runs this client")
				return
			}
			output, live, recorded := throughTheProxy(t, c.server, c.program, c.script, "verify")
			assert.NotContains(t, output, "client.request/unmatched")
			for _, checks := range []map[string]map[string]string{live, recorded} {
				assert.Empty(t, checks["fail"])
				assert.Subset(t, slices.Collect(maps.Keys(checks["pass"])), []string{
					"client.request/SendStreamingMessage-jsonrpc", "client.request/CancelTask-jsonrpc", "client.request/SendMessage-rest", "client.cursor/verbatim",
				})
			}
		})
	}
}

func TestBedLangGraphsSDKResumesItsStreams(t *testing.T) {
	if !wholeBed() {
		t.Log("only .ci/testbed runs this client")
		return
	}
	_, checks, _ := throughTheProxy(t, "langgraph", "python3", "langgraph_client.py")
	assert.Empty(t, checks["fail"])
	assert.Contains(t, checks["pass"], "client.resume/last-event-id")
}

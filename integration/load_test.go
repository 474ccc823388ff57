package integration

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestBedCapacityGuide(t *testing.T) {
	if !wholeBed() {
		t.Log("only .ci/testbed runs the search, which takes minutes")
		return
	}
	w := newBed(t, "langgraph")
	w.follow("docs/guides/capacity.md")
	assert.Contains(t, w.read("conform-report/results.json"), `"peak_memory_mib"`)
}

func TestLoadOnTheMockInAContainer(t *testing.T) {
	w := newWorkspace(t)
	w.needEngine()
	assert.Contains(t, w.shell(0, "conform load mixed --mock container --rate 40 --duration 2s"), "80 iterations: 80 passed")
	assert.Regexp(t, `"peak_memory_mib": [1-9]`, w.read("conform-report/results.json"))
}

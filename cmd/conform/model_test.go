package main

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/conform/conform/internal/outcome/results"
)

func TestAWorkerThatNeverCallsTheModelGetsNoVerdict(t *testing.T) {
	t.Parallel()
	url, token := mockProcess(t)
	runWith := func(config string) finished {
		return runProcess(t, t.TempDir(), []string{"CONFORM_TOKEN=" + token},
			"run", "--config", writeTemp(t, "conform.yaml", config), "--target", url, "--only", "model.stop/cancel")
	}
	run := runWith("model: {listen: '127.0.0.1:0'}")
	assert.Equal(t, 2, run.status, run.output)
	assert.Equal(t, results.Error, run.check(t, "model.stop/cancel").Outcome)
	assert.Contains(t, run.output, "the model got no request")
	assert.NotContains(t, run.written(t), "Other rules")
	assert.Contains(t, run.written(t), "What passes to and from the model")

	assert.Contains(t, runWith("model: {}").output, "give model.listen")
}

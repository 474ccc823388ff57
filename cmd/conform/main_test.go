package main

import (
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// TestMain lets the test binary stand in for the command, in another process or in a container.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == agentCommand {
		serveAgent(os.Args[2:])
	}
	if len(os.Args) > 1 && !strings.HasPrefix(os.Args[1], "-") {
		main()
	}
	_ = flag.Set("test.parallel", "4") // these tests mostly wait; the command line still wins
	os.Exit(m.Run())
}

func TestEachCommandHasAnExample(t *testing.T) {
	for _, command := range rootCommand().Commands() {
		assert.Contains(t, command.Example, "conform "+command.Name())
	}
}

func TestShellCompletion(t *testing.T) {
	run := runProcess(t, t.TempDir(), nil, "completion", "bash")
	assert.Equal(t, 0, run.status)
	assert.Contains(t, run.output, "__start_conform")
}

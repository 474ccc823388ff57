package conformtest

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func endsWithDone(ctx context.Context, c *Client) error {
	submitted, err := c.Call(ctx, "runsCreate", Request{Body: map[string]any{"objective": "mock:quick"}})
	if err != nil {
		return err
	}
	if submitted.Status != http.StatusAccepted {
		return fmt.Errorf("expected 202, got %d", submitted.Status)
	}
	stream, err := c.Call(ctx, "runsEvents", Request{Path: map[string]any{"taskId": submitted.Body.(map[string]any)["taskId"]}})
	if err != nil {
		return err
	}
	events, err := stream.Events(100)
	if err == nil && (len(events) == 0 || events[len(events)-1].Name != "done") {
		return errors.New("the stream did not end with done")
	}
	return err
}

// TestSuite is what TestEachCheckIsASubtest runs, in a process of its own, since some of it must fail.
func TestSuite(t *testing.T) {
	only := []string{"team.ends", "shape/runsGet"}
	if os.Getenv("WITH_FAILURES") != "" {
		only = append(only, "team.*", "shape/leaderCreate")
	}
	Run(t, Options{Only: only},
		Check{ID: "team.ends", Rule: "A run's stream ends with done.", Run: endsWithDone},
		Check{ID: "team.broken", Rule: "It never holds.", Run: func(context.Context, *Client) error { return errors.New("it did not") }},
		Check{ID: "team.misspelt", Run: func(ctx context.Context, c *Client) error {
			_, err := c.Call(ctx, "runsCraete", Request{})
			return err
		}})
}

func TestEachCheckIsASubtest(t *testing.T) {
	self, err := os.Executable()
	require.NoError(t, err)
	command := exec.CommandContext(t.Context(), self, "-test.run", "^TestSuite$", "-test.v")
	command.Env = append(os.Environ(), "WITH_FAILURES=1")
	output, err := command.CombinedOutput()
	require.Error(t, err)
	for _, want := range []string{
		"PASS: TestSuite/shape/runsGet", "PASS: TestSuite/team.ends", "SKIP: TestSuite/shape/leaderCreate",
		"FAIL: TestSuite/team.broken", "it did not", "undecided: the contract has no operation runsCraete",
	} {
		assert.Contains(t, string(output), want)
	}
}

package main

import "fmt"

// A subject is a mock whose code is changed.
type subject struct {
	suite, dir string
	// alive is a path whose reply takes the mock's lock.
	alive, token string
}

func findSubject(suite string) (subject, error) {
	switch suite {
	case "agent-worker":
		return subject{suite: suite, dir: "mockworker", alive: "/v1/capabilities", token: "mock-worker-token"}, nil
	case "a2a":
		return subject{suite: suite, dir: "internal/target/mockagent", alive: "/v1/tasks", token: "mock-agent-token"}, nil
	}
	return subject{}, fmt.Errorf("-suite is agent-worker or a2a, not %q", suite)
}

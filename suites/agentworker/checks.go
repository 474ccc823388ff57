package agentworker

import "github.com/conform/conform/internal/checks/scripted"

// Native is the part of the suite that is written in Go.
func Native() scripted.Native {
	return scripted.Native{Load: loadScenarios(), Fixtures: loadFixtures(), Timed: timedSteps()}
}

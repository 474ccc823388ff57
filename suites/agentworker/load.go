package agentworker

import "github.com/conform/conform/internal/checks/scripted"

func loadScenarios() []scripted.Check  { return nil }
func loadFixtures() []scripted.Fixture { return nil }
func timedSteps() []string             { return nil }

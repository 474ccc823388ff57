package builtin

import (
	"github.com/conform/conform/internal/checks/explore"
	"github.com/conform/conform/suites/a2a"
	"github.com/conform/conform/suites/agentworker/model"
)

// Exploration is what conform explore can do on the suite's API.
func (s Suite) Exploration() explore.Spec {
	if s.dir == "a2a" {
		return a2a.Exploration()
	}
	return model.Spec()
}

package builtin

import (
	"github.com/conform/conform/internal/checks/explore"
	"github.com/conform/conform/suites/agentworker/model"
)

// Exploration is what conform explore can do on the suite's API. It has no models where the suite has none.
func (s Suite) Exploration() explore.Spec {
	if s.Name == agentWorker().Name {
		return model.Spec()
	}
	return explore.Spec{}
}

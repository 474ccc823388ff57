package builtin

import (
	"github.com/conform/conform"
	"github.com/conform/conform/internal/app/refclient"
	"github.com/conform/conform/internal/checks/explore"
	"github.com/conform/conform/internal/config"
	"github.com/conform/conform/mockworker"
	"github.com/conform/conform/suites/agentworker"
	"github.com/conform/conform/suites/agentworker/model"
)

func agentWorker() Suite {
	suite := Suite{
		Name: "agent-worker", dir: "agentworker", functions: agentworker.Functions(), native: agentworker.Native(),
		ContractName: "openapi.yaml", Contract: conform.Contract(),
		marks:      []string{"tasksSubmit", "tasksStream", "runsCreate", "runsEvents", "approvalsDecide", "traceList", "sessionSyncPlan"},
		MockConfig: mockworker.Config(), MockToken: mockworker.DefaultToken, Profiles: []string{"full", "minimal"},
		Exploration: func(*config.Config) explore.Spec { return model.Spec() }, NewDriver: agentworker.NewDriver,
		Prompting: func(prompt string) map[string]any { return map[string]any{"objective": prompt} },
		Promises:  workerPromises(), versionAt: []string{"worker", "caps", "version"},
		BindClient: agentworker.BindClient, ClientFaults: refclient.Faults(),
		NewMock: func(o MockOptions) (Mock, error) {
			return mockworker.New(mockworker.Options{Profile: o.Profile, Faults: o.Faults, Seed: o.Seed, TimeScale: o.TimeScale})
		},
	}
	for _, fault := range mockworker.Faults() {
		suite.Faults = append(suite.Faults, Fault(fault))
	}
	return suite
}

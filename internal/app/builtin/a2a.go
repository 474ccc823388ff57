package builtin

import (
	"github.com/conform/conform/internal/target/mockagent"
	"github.com/conform/conform/suites/a2a"
)

func a2aAgent() Suite {
	suite := Suite{
		Name: "a2a", dir: "a2a", functions: a2a.Functions(), native: a2a.Native(),
		ContractName: "suites/a2a/openapi.yaml", Contract: a2a.Contract(),
		marks:      []string{"GetAgentCard", "SendMessage-jsonrpc", "SendMessage-rest"},
		MockConfig: mockagent.Config(), MockToken: mockagent.Token, Profiles: mockagent.Profiles(),
		Exploration: a2a.Exploration, NewDriver: a2a.NewDriver, BindClient: a2a.BindClient,
		Prompting: func(prompt string) map[string]any {
			return map[string]any{"message": map[string]any{"parts": []any{map[string]any{"text": prompt}}}}
		},
		Promises: a2aPromises(), versionAt: []string{"agent", "card", "version"},
		NewMock: func(o MockOptions) (Mock, error) {
			return mockagent.New(mockagent.Options{Profile: o.Profile, Faults: o.Faults, Seed: o.Seed, TimeScale: o.TimeScale})
		},
	}
	for _, fault := range mockagent.Faults() {
		suite.Faults = append(suite.Faults, Fault(fault))
	}
	return suite
}

package builtin

import (
	"embed"

	"github.com/conform/conform/internal/app/cost"
)

// Each file is written by `conform selftest --suite NAME --record FILE`.
//
//go:embed costs/*.jsonl
var costs embed.FS

// Costs is selftest's record of the suite's checks.
func (s Suite) Costs() (cost.Record, error) { return readCosts(s.Name) }

// JobCosts is its record of the checks of a job block.
func JobCosts() (cost.Record, error) { return readCosts("job") }

// ModelCosts is its record of the checks of the scripted model.
func ModelCosts() (cost.Record, error) { return readCosts("model") }

func readCosts(name string) (cost.Record, error) {
	data, err := costs.ReadFile("costs/" + name + ".jsonl")
	if err != nil {
		return nil, err
	}
	return cost.Parse(data)
}

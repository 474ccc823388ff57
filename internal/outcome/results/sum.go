package results

import "slices"

// Sum judges each run and adds them up. Any failure wins, then any doubt; no run at all is no verdict.
//
// Coverage is added only within one target and contract, so that none is credited with what another showed.
func Sum(runs ...Run) *File {
	file := &File{
		Format: Format, Verdict: Conforms,
		Runs: orEmpty(slices.Clone(runs)), Checks: []Check{}, Warnings: []Note{}, Coverage: []Coverage{},
	}
	if len(runs) == 0 {
		file.Verdict = Inconclusive
	}
	type pair struct{ target, digest, operation, status string }
	rows := map[pair]int{}
	for i := range file.Runs {
		run := &file.Runs[i]
		run.Checks, run.Warnings, run.Coverage = orEmpty(run.Checks), orEmpty(run.Warnings), orEmpty(run.Coverage)
		if run.Load != nil {
			run.Load = new(*run.Load)
			run.Load.Derive()
		}
		run.Verdict, _ = run.Judge()
		if run.Verdict == Conforms {
			run.Logs = nil
		}
		if run.Verdict == Violates || file.Verdict == Conforms {
			file.Verdict = run.Verdict
		}

		target := ""
		if len(runs) > 1 {
			target = run.Target
		}
		for _, check := range run.Checks {
			check.Target, check.Evidence, check.Omitted, check.Script = target, nil, 0, nil
			file.Checks = append(file.Checks, check)
		}
		for _, warning := range run.Warnings {
			warning.Target = target
			file.Warnings = append(file.Warnings, warning)
		}
		for _, row := range run.Coverage {
			key := pair{run.Target, run.ContractDigest, row.Operation, row.Status}
			at, ok := rows[key]
			if !ok {
				row.Target = target
				rows[key] = len(file.Coverage)
				file.Coverage = append(file.Coverage, row)
				continue
			}
			sum := &file.Coverage[at]
			if sum.Seen += row.Seen; sum.Seen > 0 {
				sum.Hint = ""
			}
		}
	}
	file.sumLoads()
	return file
}

// orEmpty keeps null out of the JSON, where a reader expects an array.
func orEmpty[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return items
}

package results

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
)

// Merge reads and sums results files. A folder stands for the results.json in it.
// A run that is in two files counts once, but for a shard: there a repeat likely stands in for one that is missing.
func Merge(paths []string) (*File, error) {
	var runs []Run
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			path = filepath.Join(path, "results.json")
		}
		file, err := Read(path)
		if err != nil {
			return nil, err
		}
		for _, run := range file.Runs {
			if run.Sharded() || !slices.ContainsFunc(runs, func(known Run) bool { return reflect.DeepEqual(known, run) }) {
				runs = append(runs, run)
			}
		}
	}
	return Sum(runs...), nil
}

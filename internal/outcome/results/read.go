package results

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/conform/conform/internal/text/textfile"
)

// Read loads a results.json. Verdicts and sums are made again from its runs, never taken on trust.
func Read(path string) (*File, error) {
	data, err := textfile.Read(path)
	if err != nil {
		return nil, fmt.Errorf("read results: %w", err)
	}
	file, err := decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return Sum(file.Runs...), nil
}

func decode(data []byte) (*File, error) {
	const fix = "give a results.json that conform wrote"
	// The number is read first, since a newer format may have changed the type of any other field.
	var head struct {
		Format int `json:"format"`
	}
	if err := json.Unmarshal(data, &head); err != nil {
		return nil, fmt.Errorf("not a results file (%w); %s", err, fix)
	}
	switch {
	case head.Format > Format:
		return nil, fmt.Errorf("format %d is newer than this conform reads (%d); upgrade conform", head.Format, Format)
	case head.Format < 1:
		return nil, errors.New(`not a results file (no "format" number); ` + fix)
	}
	var file File
	if err := json.Unmarshal(data, &file); err != nil {
		return nil, fmt.Errorf("damaged results (%w); %s", err, fix)
	}
	if len(file.Runs) == 0 {
		return nil, errors.New(`not a results file (no "runs"); ` + fix)
	}
	for _, run := range file.Runs {
		if run.Command == "" {
			return nil, errors.New(`damaged results (a run has no "command"); ` + fix)
		}
		if err := run.Load.check(); err != nil {
			return nil, fmt.Errorf("damaged results (%w); %s", err, fix)
		}
		for _, check := range run.Checks {
			switch check.Outcome {
			case Pass, Fail, Skip, Error, Known:
			default:
				return nil, fmt.Errorf("check %q has the unknown outcome %q; %s", check.ID, check.Outcome, fix)
			}
		}
	}
	return &file, nil
}

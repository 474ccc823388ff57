// Package cost knows what each built-in check costs in runs and what it catches, and chooses checks to fit a number of runs.
package cost

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
)

// Check is what selftest saw of one check on the mock.
type Check struct {
	ID   string `json:"id"`
	Runs int    `json:"runs,omitempty"` // its own
	// Waits says that it took long even on the mock, as one does that watches for something not to happen.
	Waits bool `json:"waits,omitempty"`
	// Shares gives the runs of each fixture that it has in common with other checks.
	Shares map[string]int `json:"shares,omitempty"`
	// Faults are those that made it fail, of the ones that a single run of the checks can show.
	Faults []string `json:"faults,omitempty"`
	// Statuses are the documented ones that it was answered, by operation.
	Statuses map[string][]int `json:"statuses,omitempty"`
}

// Record holds a suite's checks by id.
type Record map[string]Check

// Parse reads what Lines wrote.
func Parse(data []byte) (Record, error) {
	record, decoder := Record{}, json.NewDecoder(bytes.NewReader(data))
	for {
		var c Check
		if err := decoder.Decode(&c); errors.Is(err, io.EOF) {
			return record, nil
		} else if err != nil {
			return nil, fmt.Errorf("read the record of costs: %w; write it again with `conform selftest --record`", err)
		}
		record[c.ID] = c
	}
}

// Lines gives a line of JSON for each check, so that a change shows in a diff as that check's.
func (r Record) Lines() []byte {
	var lines bytes.Buffer
	for _, id := range slices.Sorted(maps.Keys(r)) {
		_ = json.NewEncoder(&lines).Encode(r[id]) // it holds only strings and numbers
	}
	return lines.Bytes()
}

// Unshared is the check's cost where it has to make each fixture for itself.
func (c Check) Unshared() Check {
	for _, runs := range c.Shares {
		c.Runs += runs
	}
	c.Shares = nil
	return c
}

// Runs is the number that the checks start together.
func Runs(checks []Check) int {
	b := newBasket()
	for _, c := range checks {
		b.take(c)
	}
	return b.runs
}

// Faults is the number that the checks catch together.
func Faults(checks []Check) int {
	caught := map[string]bool{}
	for _, c := range checks {
		for _, fault := range c.Faults {
			caught[fault] = true
		}
	}
	return len(caught)
}

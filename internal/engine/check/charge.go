package check

import (
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/wire/exchange"
)

// Charge makes a result answer for violations that no check brought about, as in traffic that conform only watched.
func (e *Env) Charge(result *results.Check, violations []exchange.Violation) {
	e.record(result, stopFor(violations...), &exchange.Log{})
}

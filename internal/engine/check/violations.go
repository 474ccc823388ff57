package check

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/wire/exchange"
)

// Violations gathers what checks met and left for others to answer for. It keeps one of each kind, and is safe for
// concurrent use.
type Violations struct {
	mu      sync.Mutex
	byCheck map[string][]exchange.Violation
	metBy   map[*exchange.Exchange]Outcome
}

// Add takes in the violations of an attempt.
func (m *Violations) Add(out Outcome) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.byCheck == nil {
		m.byCheck, m.metBy = map[string][]exchange.Violation{}, map[*exchange.Exchange]Outcome{}
	}
	for _, v := range out.elsewhere {
		if id := Answerable(v); !slices.ContainsFunc(m.byCheck[id], v.SameAs) {
			m.byCheck[id] = append(m.byCheck[id], v)
			m.metBy[v.Exchange] = out
		}
	}
}

// Checks gives a result for each check that is charged with something, for a command that runs none of them itself.
func (m *Violations) Checks(e *Env) []results.Check {
	var checks []results.Check
	for _, id := range slices.Sorted(maps.Keys(m.byCheck)) {
		c := unplannedCheck(id)
		m.charge(e, &c, Outcome{})
		checks = append(checks, c)
	}
	return checks
}

// unplanned gives the checks that are charged with something and were not run. Leaving an invariant out turns it off.
func (m *Violations) unplanned(planned map[string]int) []results.Check {
	var checks []results.Check
	for _, id := range slices.Sorted(maps.Keys(m.byCheck)) {
		invariant := m.byCheck[id][0].Invariant
		if _, has := planned[id]; !has && (invariant == "" || invariant == exchange.LeakID) {
			checks = append(checks, unplannedCheck(id))
		}
	}
	return checks
}

func unplannedCheck(id string) results.Check {
	if strings.HasPrefix(id, ShapeID("")) {
		return results.Check{ID: id, Rule: ShapeRule}
	}
	return results.Check{ID: id}
}

// charge adds to a check's result the violations that it answers for. It names the checks that show them again, or
// none if the check's own failure does.
func (m *Violations) charge(e *Env, c *results.Check, own Outcome) (witnesses []string) {
	violations := m.byCheck[c.ID]
	if len(violations) == 0 {
		return nil
	}
	switch {
	case own.Stop != nil && own.Stop.Shape:
		others := slices.DeleteFunc(slices.Clone(violations), func(v exchange.Violation) bool { return slices.ContainsFunc(own.Stop.Violations, v.SameAs) })
		violations = slices.Concat(own.Stop.Violations, others)
	case c.Outcome == results.Fail:
		var also results.Check
		e.record(&also, stopFor(violations...), &exchange.Log{})
		if c.Findings == nil {
			c.Findings = []results.Finding{e.finding(cmp.Or(own.Stop, &Stop{Reason: c.Reason}))}
		}
		c.Findings = append(c.Findings, also.Findings...)
		c.Reason, c.Violations = c.Reason+"; also: "+also.Reason, append(c.Violations, also.Violations...)
		return nil
	}
	stop := stopFor(violations...)
	witness, found := m.metBy[stop.Exchange]
	if !found {
		witness = own
	}
	e.record(c, stop, witness.log)
	if stop.Violations[0].Invariant != "" && witness.Check.ID != c.ID { // an invariant is on only where it is planned
		return []string{witness.Check.ID, c.ID}
	}
	return []string{witness.Check.ID}
}

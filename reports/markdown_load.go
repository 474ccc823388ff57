package reports

import (
	"fmt"

	"github.com/conform/conform/internal/outcome/results"
)

func (m *markdown) load(l *results.Load) {
	fmt.Fprintf(m, "\n%s at %s for %s:\n\n", quoted(l.Name), loadPace(l), l.Length())
	m.WriteString("| failed | errors | shed | unverified | not started | p50 | p95 | p99 | max |\n")
	m.WriteString("| --: | --: | --: | --: | --: | --: | --: | --: | --: |\n")
	fmt.Fprintf(m, "| %d | %d | %d | %d | %d | %s | %s | %s | %s |\n\n", l.Violations, l.Errors, l.Shed, l.Unverified, l.NotStarted,
		duration(l.Latency.P50), duration(l.Latency.P95), duration(l.Latency.P99), duration(l.Latency.Max))
	if l.Resends > 0 {
		m.list([]string{resent(l.Resends)})
	}
	m.list(mapped(loadFacts(l), quoted))
	m.list(mapped(l.Thresholds, func(t results.Threshold) string {
		return joined(" ", heldWord(t.Outcome)+":", quoted(t.Threshold), "was", quoted(t.Observed), quoted(t.Reason))
	}))
	m.list(mapped(loadCaveats(l), quoted))
	m.folded("Why iterations did not pass", len(l.Causes), mapped(l.Causes, func(c results.Cause) string {
		return fmt.Sprintf("%d × %s", c.Count, quoted(c.Kind+": "+c.Reason))
	}))
}

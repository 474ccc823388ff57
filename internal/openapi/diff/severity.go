package diff

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Severities give rules another level than their own.
type Severities map[string]Level

// ParseSeverities reads texts such as status-removed=notice.
func ParseSeverities(texts []string) (Severities, error) {
	severities := Severities{}
	for _, text := range texts {
		rule, level, _ := strings.Cut(strings.ToLower(text), "=")
		rule, level = strings.TrimSpace(rule), strings.TrimSpace(level)
		if rule == "" || !slices.Contains([]Level{Breaking, Notice, Compatible}, Level(level)) {
			return nil, fmt.Errorf("--severity %q is not RULE=LEVEL; the level is breaking, notice or compatible, and --format json shows each change's rule", text)
		}
		severities[rule] = Level(level)
	}
	return severities, nil
}

// Grade applies the severities, and gives the rules among them that no change has.
func (r *Report) Grade(severities Severities, accepted []string) (unused []string) {
	used := map[string]bool{}
	for i := range r.Changes {
		change := &r.Changes[i]
		level, graded := severities[change.Rule]
		used[change.Rule] = true
		switch isAccepted := change.Level == Accepted || slices.Contains(accepted, change.ID); {
		case graded && level == Breaking && isAccepted:
			change.Level = Accepted
		case graded:
			change.Level = level
		}
	}
	r.settle()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(severities)), func(rule string) bool { return used[rule] })
}

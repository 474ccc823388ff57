package mockworker

import (
	"cmp"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"
)

// Fault is one way in which the mock can be told to break the contract.
type Fault struct {
	// Name is what Options.Faults takes.
	Name string
	// Rule is the id of the rule that it breaks.
	Rule string
	// Description says what the worker does wrong.
	Description string
	// Profile is the profile in which it shows.
	Profile string
	// UnderLoad marks a fault that shows only once the worker is busy.
	UnderLoad bool
	// Scenario is the load scenario that should expose an UnderLoad fault.
	Scenario string
}

// faults has a switch for each fault. Its tags give the fault's name, the rule that it breaks and what it does, and
// where needed the profile or the load scenario in which it shows.
type faults struct {
	basicFaults
	cornerFaults
	edgeFaults
	exploreFaults
	restartFaults
	replies []wrongness
}

func faultFields() []reflect.StructField {
	return slices.DeleteFunc(reflect.VisibleFields(reflect.TypeFor[faults]()), func(f reflect.StructField) bool { return f.Tag == "" })
}

// Faults lists every fault, grouped by rule.
func Faults() []Fault {
	var list []Fault
	for _, field := range faultFields() {
		tag := field.Tag.Get
		list = append(list, Fault{
			Name: tag("name"), Rule: tag("rule"), Description: tag("does"),
			Profile: cmp.Or(tag("profile"), profileFull), UnderLoad: tag("load") != "", Scenario: tag("load"),
		})
	}
	for _, wrong := range wrongReplies() {
		list = append(list, Fault{Name: wrong.name, Rule: wrong.rule, Description: wrong.does, Profile: cmp.Or(wrong.profile, profileFull)})
	}
	firstOfRule := map[string]int{}
	for i, fault := range slices.Backward(list) {
		firstOfRule[fault.Rule] = i
	}
	slices.SortStableFunc(list, func(a, b Fault) int { return firstOfRule[a.Rule] - firstOfRule[b.Rule] })
	return list
}

func parseFaults(names []string) (on faults, err error) {
	fields := faultFields()
	replies := wrongReplies()
	for _, name := range names {
		if i := slices.IndexFunc(replies, func(r wrongReply) bool { return r.name == name }); i >= 0 {
			on.replies = append(on.replies, wrongness{replies[i], regexp.MustCompile(replies[i].request)})
			continue
		}
		i := slices.IndexFunc(fields, func(f reflect.StructField) bool { return f.Tag.Get("name") == name })
		if i < 0 {
			return on, fmt.Errorf("unknown fault %q: `conform mock --list-faults` lists them", name)
		}
		reflect.ValueOf(&on).Elem().FieldByIndex(fields[i].Index).SetBool(true)
	}
	return on, nil
}

// shortTimeout is what the faults of time take for long enough.
const shortTimeout = 10 * time.Second

// busy reports whether the worker has seen enough traffic for a load fault to show.
func (w *Worker) busy() bool { return w.runsStarted > 40 }

// raceWindow lets go of the lock between a check and its act, if one of the two faults says so.
func (w *Worker) raceWindow(always, underLoad bool) {
	switch {
	case always:
		w.unlocked(func() { time.Sleep(40 * time.Millisecond) })
	case underLoad && w.busy():
		w.unlocked(func() { time.Sleep(3 * time.Millisecond) })
	}
}

// shortRaceWindow is a raceWindow as long as a call to a database.
func (w *Worker) shortRaceWindow() {
	w.unlocked(func() { time.Sleep(5 * time.Millisecond) })
}

// byPrefix finds a row by its key or, if the fault says so, by the start of it.
func byPrefix[T any](rows map[string]*T, key string, fault bool) *T {
	if rows[key] == nil && fault && key != "" {
		for name, row := range rows {
			if strings.HasPrefix(name, key) {
				return row
			}
		}
	}
	return rows[key]
}

// cutAt keeps the first n rows, if the fault says so.
func cutAt[T any](rows []T, n int, fault bool) []T {
	if fault {
		return rows[:min(n, len(rows))]
	}
	return rows
}

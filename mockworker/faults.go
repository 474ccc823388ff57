package mockworker

import (
	"cmp"
	"fmt"
	"slices"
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

// Faults lists every fault, grouped by rule.
func Faults() []Fault {
	faults := make([]Fault, 0, faultCount)
	for _, spec := range catalogue() {
		faults = append(faults, Fault{
			Name: spec.name, Rule: spec.rule, Description: spec.description,
			Profile: cmp.Or(spec.profile, profileFull), UnderLoad: spec.scenario != "", Scenario: spec.scenario,
		})
	}
	return faults
}

type faultSpec struct{ name, rule, description, profile, scenario string }

func breaks(rule, name, description string) faultSpec {
	return faultSpec{name: name, rule: rule, description: description}
}

func (s faultSpec) inMinimal() faultSpec {
	s.profile = profileMinimal
	return s
}

func (s faultSpec) under(scenario string) faultSpec {
	s.scenario = scenario
	return s
}

func parseFaults(names []string) (on [faultCount]bool, err error) {
	specs := catalogue()
	for _, name := range names {
		i := slices.IndexFunc(specs[:], func(s faultSpec) bool { return s.name == name })
		if i < 0 {
			return on, fmt.Errorf("unknown fault %q: `conform mock --list-faults` lists them", name)
		}
		on[i] = true
	}
	return on, nil
}

func (w *Worker) has(f fault) bool { return w.faults[f] }

// busy reports whether the worker has seen enough traffic for a load fault to show.
func (w *Worker) busy() bool { return w.runsStarted > 40 }

// lapse lets go of the lock between a check and its act, if one of the two faults says so.
func (w *Worker) lapse(always, underLoad fault) {
	switch {
	case w.has(always):
		w.unlocked(func() { time.Sleep(40 * time.Millisecond) })
	case w.has(underLoad) && w.busy():
		w.unlocked(func() { time.Sleep(3 * time.Millisecond) })
	}
}

// Package explore searches for faults that nobody listed. Several actors make seeded random calls on a few shared
// instances, a model judges what comes back, and a failure is shrunk to a short script. It knows no contract.
package explore

import (
	"time"

	"github.com/conform/conform/internal/checks/scripted"
)

// Spec is what a suite knows about exploring its API.
type Spec struct {
	Models  []Model
	Volumes []Volume
	// Restart crashes the target and waits until it is back. It uses RestartUses.
	Restart     func(*scripted.Flow)
	RestartUses scripted.Uses
}

// IDs are those of the checks that an exploration reports.
func (s Spec) IDs() []string {
	var ids []string
	for _, model := range s.Models {
		ids = append(ids, modelPrefix+model.Name)
	}
	for _, volume := range s.Volumes {
		ids = append(ids, volumePrefix+volume.Name)
	}
	return ids
}

// Topic is what a model or a volume test is about, with the fields of a check.
type Topic struct {
	Name, Rule string
	Uses       scripted.Uses
	Exclusive  string
	RunsAtOnce int
}

// Model is one part of an API's state, with the calls that act on it.
type Model struct {
	Topic
	Weight int // its share of the histories
	// New makes the instances that one history acts on.
	New func(*scripted.Flow, *History) World
}

// World is a model's view of one history. Only the functions that Prepare returns run concurrently.
type World interface {
	// Choices lists what could be called now, calls that should be refused too.
	Choices() []Choice
	// Prepare gives the function that makes a call, or nil if the step makes no sense now, as in a shrunk script.
	Prepare(*Call) func(*scripted.Flow)
	// Observe judges a round's replies. Unless it is in a hurry, it waits until their effects have landed.
	Observe(f *scripted.Flow, hurry bool)
	// Restarted is told that the target has crashed and is back.
	Restarted(*scripted.Flow)
	// Audit ends the history, and holds every view of it to the others.
	Audit(*scripted.Flow)
}

// Choice is a call that could be made.
type Choice struct {
	Op       string
	Instance int     // which of the shared instances it acts on
	State    string  // of that instance, for coverage
	Weight   float64 // 1 by default
	Alone    bool    // it races with nothing
}

// Volume grows one collection, and demands that all that was acknowledged is there.
type Volume struct {
	Topic
	Size int // to grow it to, if time and the budget allow
	// Runs is how many runs each item starts, and Active says that they all stay going.
	Runs   int
	Active bool
	// Quiet keeps the other traffic of the search away, for totals that span the whole target.
	Quiet bool
	Run   func(*scripted.Flow, *Growth)
}

// Step is one call of a script. It names no id, so that it can be played again.
type Step struct {
	Op       string `json:"op"`
	Instance int    `json:"thing"`
	Arg      int    `json:"arg"` // chooses among the call's variations
	// Delay holds a racing call back, in microseconds.
	Delay int `json:"delay_us,omitempty"`
	// Disrupt loses the call's reply, or cuts its stream.
	Disrupt bool `json:"disrupt,omitempty"`
}

// Round is the steps that are sent at one instant.
type Round struct {
	Steps []Step `json:"steps"`
	// Hurry sends the next round before the effects of this one have landed.
	Hurry bool `json:"hurry,omitempty"`
}

// restartOp is the step in which the target crashes.
const restartOp = "restart"

// Call is a step as it was made, or something that the model looked at.
type Call struct {
	Step
	Text string // what was asked, and then what came of it
	// Reply, if set, is the same for replies that are alike. Calls that get new ones are made more often.
	Reply      string
	Racing     bool
	Lost       bool // it got no reply, so it may or may not have happened
	Start, End time.Time

	lane   int // 0 for the model's own looks
	marked bool
}

// Before reports whether the call had its reply before the other was sent.
func (c *Call) Before(other *Call) bool { return !c.Lost && c.End.Before(other.Start) }

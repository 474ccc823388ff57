package search

import (
	"github.com/conform/conform/internal/checks/explore"
	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/job"
)

// Extension is what one API adds to a history: its own calls, and what only its contract promises. Any field may be unset.
type Extension struct {
	// Recipes are started beside the five.
	Recipes []string
	Moves   []Move
	// ReadsEndedLast leaves a job that has ended unread until the audit, which makes for more histories.
	ReadsEndedLast bool
	// Driver gives the Driver for one call, which may vary it by its Arg.
	Driver    func(*explore.Call) job.Driver
	Restarted func()
	// Audit is given each job that has ended, at the end of the history.
	Audit func(*job.Client, *job.Job)
}

// Move is one more kind of call on a job. Make gives the call its Text.
type Move struct {
	Name    string
	Weight  float64
	Offered func(*job.Job) bool
	Make    func(*job.Client, *explore.Call, *job.Job)
}

// Observer adds a job's record to the history, where a call other than a get has shown it. Data may be nil.
type Observer func(call *explore.Call, id string, record job.Record)

// Extend makes the Extension for one history.
type Extend func(*scripted.Flow, *explore.History, Observer) Extension

package mockagent

import (
	"context"
	"net/http"
	"slices"
	"strings"
)

// A process is the agent from one start to the next crash. Its tasks outlive it, as they would in a database.
type process struct {
	life  context.Context
	crash context.CancelFunc
}

func (a *Agent) newProcess() *process {
	p := &process{}
	p.life, p.crash = context.WithCancel(a.life)
	return p
}

// untilCrash serves a request, but breaks its connection if the agent goes down meanwhile.
func (a *Agent) untilCrash(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		stop := context.AfterFunc(a.process.Load().life, cancel)
		next.ServeHTTP(w, r.WithContext(ctx))
		if !stop() && a.life.Err() == nil && !strings.HasPrefix(r.URL.Path, "/control/") {
			panic(http.ErrAbortHandler)
		}
	})
}

func (a *Agent) serveRestart(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Authorization") != "Bearer "+Token {
		a.writeJSON(w, http.StatusUnauthorized, "application/json", object{"error": "a bearer token is required"})
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.process.Swap(a.newProcess()).crash()
	if a.faults[restartResetsIDs] {
		a.made = 0
	}
	for _, task := range slices.Clone(a.order) {
		if a.tasks[task.ID] == task {
			a.recover(task)
		}
	}
	w.WriteHeader(http.StatusNoContent)
}

// recover deals with one task after a crash: one that was working fails or, in another reading, starts again.
func (a *Agent) recover(r *record) {
	switch going := !r.ended() && !r.waits(); {
	case going && a.faults[restartStrandsTasks]:
	case going && a.faults[restartLosesOutput]:
		r.Artifacts = nil
		a.setState(r, completed)
	case going && a.variety.redoesAfterRestart:
		r.Artifacts = nil
		go a.run(a.process.Load().life, r, r.script)
	case going, r.waits() && a.faults[restartFailsWaiting]:
		a.setState(r, failed)
	case r.ended() && a.faults[restartForgetsEnded]:
		a.purge(r)
	case r.ended() && a.faults[restartLosesHistory]:
		r.History = nil
	}
	switch {
	case a.faults[restartLosesConfigs]:
		r.configs = nil
	case a.faults[restartLosesReceipts]:
		clear(r.owner.sent)
	case a.faults[restartLosesOwners]:
		r.shared = true
	}
	for _, w := range r.configs {
		w.deleted = w.deleted && !a.faults[restartRevivesConfigs]
	}
}

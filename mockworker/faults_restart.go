package mockworker

import (
	"maps"
	"slices"
)

// restartFaults each lose something durable when the worker restarts.
type restartFaults struct {
	RestartLosesRuns        bool `name:"restart-loses-runs" rule:"durable.runs" does:"Runs that had failed are gone after a restart."`
	RestartLosesJobID       bool `name:"restart-loses-job-id" rule:"durable.runs" does:"Runs lose their jobId in a restart."`
	RestartLosesLogTail     bool `name:"restart-loses-log-tail" rule:"durable.events" does:"A run that had not ended loses its latest event in a restart."`
	RestartResetsEventIDs   bool `name:"restart-resets-event-ids" rule:"durable.events" does:"Event ids start from 1 again after a restart."`
	RestartLosesApprovals   bool `name:"restart-loses-approvals" rule:"durable.approvals" does:"Pending checkpoints are no longer listed after a restart."`
	RestartChangesBinding   bool `name:"restart-changes-binding" rule:"durable.approvals" does:"A pending approval has another boundInputHash after a restart."`
	RestartForgetsDecisions bool `name:"restart-forgets-decisions" rule:"durable.approvals" does:"A checkpoint that was decided is unknown after a restart."`
	RestartFreesLocks       bool `name:"restart-frees-locks" rule:"durable.lock" does:"A suspended run no longer holds its session after a restart."`
	RestartKeepsDeadLock    bool `name:"restart-keeps-dead-lock" rule:"durable.running" does:"A run that a restart ended keeps its session locked."`
	RestartStrandsRuns      bool `name:"restart-strands-runs" rule:"durable.running" does:"A run that was running stays so for ever after a restart."`
	RestartLosesMemory      bool `name:"restart-loses-memory" rule:"durable.memory" does:"Each principal's latest note is gone after a restart."`
	RestartLosesUsage       bool `name:"restart-loses-usage" rule:"durable.usage" does:"What each principal has spent is 0 after a restart."`
	RestartLosesPolicy      bool `name:"restart-loses-policy" rule:"durable.policy" does:"Session policies are gone after a restart."`
	RestartResetsRev        bool `name:"restart-resets-rev" rule:"durable.policy" does:"A policy's rev is 0 after a restart."`
	RestartLosesExemptions  bool `name:"restart-loses-exemptions" rule:"durable.exemptions" does:"Exemptions are gone after a restart."`
	RestartLosesBlobs       bool `name:"restart-loses-blobs" rule:"durable.sync" does:"Blobs are gone after a restart."`
	RestartLosesAnchors     bool `name:"restart-loses-anchors" rule:"durable.sync" does:"A pushed session's anchors are gone after a restart."`
	RestartLosesHistory     bool `name:"restart-loses-history" rule:"durable.sessions" does:"Each session's last entry is gone after a restart."`
	RestartLosesOwners      bool `name:"restart-loses-owners" rule:"durable.owner" does:"Sessions have no owner after a restart."`
}

// loseDurableState applies the restart faults.
func (w *Worker) loseDurableState() {
	for _, r := range slices.Collect(maps.Values(w.runs)) {
		w.damageRun(r)
	}
	for _, s := range w.sessions {
		w.damageSession(s)
	}
	for _, a := range w.accounts.values {
		if w.faults.RestartLosesMemory && len(a.notes) > 0 {
			a.notes = a.notes[:len(a.notes)-1]
		}
		if w.faults.RestartLosesUsage {
			a.usedMicroUSD = 0
		}
	}
	if w.faults.RestartLosesApprovals {
		w.pending = index[checkpoint]{}
	}
	if w.faults.RestartLosesBlobs {
		w.blobs = blobStore{byHash: map[string]blob{}}
	}
}

func (w *Worker) damageRun(r *run) {
	switch f := &w.faults; {
	case f.RestartLosesRuns && r.status == statusFailed:
		w.dropRun(r)
	case f.RestartLosesJobID:
		w.runsByJob.remove(r.jobID, r.serial)
		r.jobID = ""
	case f.RestartLosesLogTail && !r.terminal() && len(r.events) > 0:
		r.events = r.events[:len(r.events)-1]
	case f.RestartResetsEventIDs && !r.terminal():
		r.lastSeq = 0
	case f.RestartChangesBinding && r.gate != nil && r.gate.human():
		r.gate.inputHash = hashOf([]byte(r.gate.inputHash))
	case f.RestartFreesLocks && r.status == statusSuspended:
		r.session.active = nil
	}
}

func (w *Worker) damageSession(s *session) {
	switch f := &w.faults; {
	case f.RestartForgetsDecisions:
		s.checkpoints = slices.DeleteFunc(s.checkpoints, func(cp *checkpoint) bool { return cp.ended != "" })
	case f.RestartLosesPolicy:
		s.policy = nil
	case f.RestartResetsRev:
		for i := range s.policy {
			s.policy[i].rev = 0
		}
	case f.RestartLosesExemptions:
		s.exemptions = nil
	case f.RestartLosesAnchors:
		s.anchors = nil
	case f.RestartLosesHistory && len(s.entries) > 1:
		s.entries = slices.Clone(s.entries[:len(s.entries)-1])
	case f.RestartLosesOwners:
		w.sessionsByOwner.remove(s.owner, s.serial)
		s.owner = ""
	}
}

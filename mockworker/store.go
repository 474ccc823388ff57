package mockworker

import "slices"

const (
	// maxRecords caps finished runs, sessions, accounts and each replica's idempotency keys.
	maxRecords = 200_000
	// maxActiveRuns caps the runs that cannot be forgotten, as they have not ended.
	maxActiveRuns = 50_000
	// maxSideRecords caps what is rarer or larger: imports, leader runs and armed failures.
	maxSideRecords = 10_000
)

// store is the state that replicas share. Indexes are keyed by owner unless named otherwise.
type store struct {
	serial   uint64
	replicas []*replica

	runs        map[string]*run
	runsByOwner index[run]
	runsByJob   index[run]
	active      index[run]
	finished    []*run
	runCounts   map[string]int
	runsStarted int
	lastOwner   string
	resumes     int

	sessions        map[string]*session
	sessionsByOwner index[session]
	sessionQueue    []*session
	deletedHistory  map[string][]entry // only a fault keeps any

	pending          index[checkpoint]
	asks             map[string]*run
	watchers         index[watcher]
	workflows        map[string]*workflow
	workflowsByOwner index[workflow]
	accounts         recent[string, *account]
	leaders          recent[string, *leaderRun]

	blobs        blobStore
	failingBlobs recent[string, bool]     // by session id
	stagings     recent[string, *staging] // by staging id
	leases       recent[string, *staging] // by session id
}

// replica is the state that one Handler keeps to itself.
type replica struct {
	keys recent[idempotencyKey, *run]
}

func newStore() store {
	return store{
		runs:           map[string]*run{},
		runCounts:      map[string]int{},
		sessions:       map[string]*session{},
		deletedHistory: map[string][]entry{},
		asks:           map[string]*run{},
		workflows:      map[string]*workflow{},
		accounts:       recent[string, *account]{limit: maxRecords},
		leaders:        recent[string, *leaderRun]{limit: maxSideRecords},
		blobs:          blobStore{byHash: map[string]blob{}},
		failingBlobs:   recent[string, bool]{limit: maxSideRecords},
		stagings:       recent[string, *staging]{limit: maxSideRecords},
		leases:         recent[string, *staging]{limit: maxSideRecords},
	}
}

func (s *store) nextSerial() uint64 {
	s.serial++
	return s.serial
}

func (s *store) addRun(r *run) {
	s.runs[r.id] = r
	s.runsByOwner.add(r.owner, r.serial, r)
	s.active.add(r.owner, r.serial, r)
	if r.jobID != "" {
		s.runsByJob.add(r.jobID, r.serial, r)
	}
	s.runCounts[r.status]++
	s.runsStarted++
}

// retire queues a finished run for eviction, and evicts the oldest one past the cap.
func (s *store) retire(r *run) {
	s.active.remove(r.owner, r.serial)
	if s.finished = append(s.finished, r); len(s.finished) <= maxRecords {
		return
	}
	old := shift(&s.finished)
	s.dropRun(old)
	// It is nearly always the first, which keeps this cheap in a session with many runs.
	if i := slices.Index(old.session.runs, old); i == 0 {
		shift(&old.session.runs)
	} else if i > 0 {
		old.session.runs = slices.Delete(old.session.runs, i, i+1)
	}
}

func (s *store) dropRun(r *run) {
	if s.runs[r.id] != r {
		return
	}
	delete(s.runs, r.id)
	s.runsByOwner.remove(r.owner, r.serial)
	s.runsByJob.remove(r.jobID, r.serial)
	s.runCounts[r.status]--
	if wf := r.workflow; wf != nil {
		delete(s.workflows, wf.id)
		s.workflowsByOwner.remove(wf.owner, wf.serial)
	}
}

func (s *store) addSession(ses *session) {
	s.sessions[ses.id] = ses
	s.sessionsByOwner.add(ses.owner, ses.serial, ses)
	s.sessionQueue = append(s.sessionQueue, ses)
	// Two tries for each arrival, so that busy sessions sent to the back cannot grow the queue.
	for range 2 {
		if len(s.sessionQueue) <= maxRecords {
			return
		}
		if old := shift(&s.sessionQueue); old.active != nil {
			s.sessionQueue = append(s.sessionQueue, old)
		} else {
			s.dropSession(old)
		}
	}
}

func (s *store) dropSession(ses *session) {
	if s.sessions[ses.id] == ses {
		delete(s.sessions, ses.id)
		s.sessionsByOwner.remove(ses.owner, ses.serial)
	}
}

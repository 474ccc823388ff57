package mockworker

import "net/http"

// ownRun finds the run in the path. When the caller may not see it, the run is nil and the
// reply is the one for a run that never existed. With anyOwner, whose it is does not matter.
func (w *Worker) ownRun(c *call, anyOwner bool) (*run, reply) {
	r := byPrefix(w.runs, c.path("taskId"), w.faults.IDsMatchPrefix)
	switch {
	case r == nil && w.faults.UnknownRunIs400:
		return nil, badRequest("no such run")
	case r == nil || w.minimal:
	case r.owner == c.principal || anyOwner:
		return r, reply{}
	case w.faults.StrangerGets403:
		return nil, refuse(http.StatusForbidden, "", "this run is not yours")
	case w.faults.NotFoundRevealsRun:
		return nil, refuse(http.StatusNotFound, "", "this run belongs to someone else")
	}
	return nil, notFound("run")
}

// ownSession is ownRun for the session in the path. A session with no owner is open to all.
func (w *Worker) ownSession(c *call, anyOwner bool) (*session, reply) {
	s := w.sessions[c.path("sessionId")]
	switch {
	case s == nil || w.minimal:
	case s.openTo(c.principal) || anyOwner:
		return s, reply{}
	case w.faults.NotFoundRevealsSession:
		return nil, notFound("session").with("errorCode", "not_owner")
	}
	return nil, notFound("session")
}

// foreign reports whether the session in the path exists and is closed to the caller.
func (w *Worker) foreign(c *call) bool {
	s := w.sessions[c.path("sessionId")]
	return s != nil && !s.openTo(c.principal) && !w.faults.SessionsOpenToAll
}

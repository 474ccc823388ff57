package mockworker

import (
	"strings"
	"time"
)

const leaderDuration = 5 * time.Millisecond

// A leaderRun does no work and pushes nothing: its status follows from its age.
type leaderRun struct {
	owner   string
	started time.Time
	fails   bool
}

func (w *Worker) startLeader(c *call) reply {
	id := w.newID("leader")
	fails := strings.Contains(c.text("objective"), triggerPrefix+"failure")
	w.leaders.put(id, &leaderRun{owner: c.principal, started: time.Now(), fails: fails})
	return accepted(object{"leaderRunId": id, "status": statusRunning})
}

func (w *Worker) getLeader(c *call) reply {
	id := c.path("leaderRunId")
	switch l := w.leaders.get(id); {
	case l == nil || l.owner != c.principal:
		return notFound("leader run")
	case time.Since(l.started) < leaderDuration:
		return ok(object{"id": id, "status": statusRunning})
	case l.fails:
		return ok(object{"id": id, "status": statusFailed, "error": "no worker succeeded"})
	}
	return ok(object{"id": id, "status": statusCompleted, "result": object{"summary": answerText}})
}

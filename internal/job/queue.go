package job

import (
	"regexp"
	"sync/atomic"
	"time"
)

var queued = regexp.MustCompile(`(?i)queue|pending|submitted|created|accepted|scheduled|waiting|^new$`)

// Queued reports whether the state's word says that the job has yet to start.
func (r Record) Queued() bool { return r.State == Active && queued.MatchString(r.Word) }

// starts is what a command has seen of the jobs of one recipe. Some APIs have one word for queued and running, and a
// recipe may hold its job in the queue on purpose.
type starts struct{ seen, missed atomic.Bool }

// AwaitStart waits until one of the jobs has left its queue. If the wait for their recipe has been in vain before, and
// none of its jobs was ever seen at work, it takes only the brief time.
func (c *Client) AwaitStart(brief time.Duration, jobs ...*Job) {
	known := Learn(c, "starts of "+jobs[0].Recipe, func(*Client) *starts { return &starts{} })
	patience := c.T.Env.RunTime()
	if known.missed.Load() && !known.seen.Load() {
		patience = brief
	}
	record, left := c.Await(jobs[0], patience, func(r Record) bool {
		for _, other := range jobs[1:] {
			if !c.Read(other).Queued() {
				return true
			}
		}
		return !r.Queued()
	})
	switch {
	case left && !record.State.Ended():
		known.seen.Store(true)
	case !left && known.seen.Load():
		c.Undecidedf("%s is still %q after %s, though others have started; raise timeouts.run, or lower budget.active_runs if the target works on few jobs at a time",
			jobs[0], record.Word, patience)
	default:
		known.missed.Store(true)
	}
}

// Running waits for a long job to leave its queue, and demands that it is active.
func (c *Client) Running(j *Job) *Job {
	c.AwaitStart(c.T.Env.Settle(), j)
	if record := c.Read(j); record.State != Active {
		c.Retryf("%s of recipes.%s is %q already; it has to keep going", j, c.Driver.Recipe(j.Recipe), record.Word)
	}
	return j
}

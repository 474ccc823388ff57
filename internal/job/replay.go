package job

import (
	"cmp"
	"slices"

	"github.com/conform/conform/internal/engine/check"
)

// opened leaves the check undecided if the owner cannot read the stream from its start.
func (c *Client) opened(j *Job, p Progress) {
	switch {
	case !p.Refused() || len(p.Events) > 0:
	case isEviction(p.Reply.Status):
		c.Skipf("the server no longer keeps the first events of %s (%d)", j, p.Reply.Status)
	default:
		c.Must(check.Undecidedf(p.Reply.Exchange, "job.events of %s was refused with %s; check its values", j, c.Got(p.Reply)))
	}
}

// StreamsEnd reports whether the server ends the stream of a job that has succeeded, live or in a replay.
func (c *Client) StreamsEnd() bool {
	return c.Has(Ends) || c.Has(OwnStream) && Learn(c, "job streams end", func(c *Client) bool {
		j := c.Start(Quick)
		live := c.Listen(j, Reading{Once: true})
		c.AtRest(j)
		replay := c.Follow(j, Reading{Once: true})
		return c.Within(c.T.Env.Settle(), func() bool { return len(live.Progress().Closes)+len(replay.Progress().Closes) > 0 })
	})
}

// Replay reads all the stored events of a job that is at rest.
func (c *Client) Replay(j *Job) []Event {
	r := c.Follow(j, Reading{})
	defer r.Leave()
	p := c.Wait(r, c.T.Env.Settle(), func(p Progress) bool { return len(p.Events)+len(p.Closes) > 0 })
	c.opened(j, p)
	p = c.Wait(r, c.Quiet(), nil)
	log := Stored(p.Events)
	if len(log) == 0 && len(p.Events) > 0 && j.Recipe != Long {
		c.Must(check.Undecidedf(p.Reply.Exchange, "no event of %s has an id, such as %s; say where it is with job.events.id, or set promises.last_event_id to false",
			j, c.T.Show(p.Events[0].Data)))
	}
	if !p.Repeated {
		return log
	}
	// What a resume repeats, after the server has ended the replay, is for the rules of resumption to judge.
	if len(p.Closes) == 0 {
		c.FailAt(p.Reply, "a replay of %s from the start has two events with the id %s", j, LastID(log))
	}
	return log[:len(log)-1]
}

// Whole demands that a reader gets exactly the events of the log after its starting point. who names the reader.
func (c *Client) Whole(j *Job, r *Reader, log []Event, who string) {
	defer r.Leave()
	last := LastID(log)
	p := c.Wait(r, c.T.Env.Settle(), func(p Progress) bool { return last == "" || LastID(p.Events) == last || p.Has(last) })
	if p.Refused() && isEviction(p.Reply.Status) {
		c.T.Untested("the server no longer keeps the events that a resume asked for (%d)", p.Reply.Status)
		return
	}
	problem := Mismatch(p.Events, log, r.After, false)
	if problem != "" && c.Evicted(j, cmp.Or(r.After, FirstID(p.Events)), log) {
		p.Events = slices.DeleteFunc(slices.Clone(p.Events), func(e Event) bool { return !Progress{Events: log}.Has(e.ID) })
		problem = Mismatch(p.Events, log, "", false)
	}
	if problem != "" { // the log may have been read a moment before its last event was written
		problem = Mismatch(p.Events, append(slices.Clone(log), later(c.Replay(j), last)...), r.After, p.Has(last))
	}
	if problem != "" && p.Refused() {
		c.FailAt(p.Reply, "for %s of %s, a resume from an id that the server sent was refused with %s", who, j, c.Got(p.Reply))
	}
	if problem != "" {
		c.FailAt(p.Reply, "for %s of %s, %s", who, j, problem)
	}
}

// FirstID is that of the first event that has one, or "".
func FirstID(events []Event) string {
	if stored := Stored(events); len(stored) > 0 {
		return stored[0].ID
	}
	return ""
}

// Evicted reports whether the log lacks an id because the server keeps only the latest events, and says so to a resume.
func (c *Client) Evicted(j *Job, id string, log []Event) bool {
	if id == "" || (Progress{Events: log}).Has(id) {
		return false
	}
	r := c.Follow(j, Reading{After: id, Once: true})
	defer r.Leave()
	return c.Wait(r, c.Quiet(), Progress.Connected).Refused()
}

func isEviction(status int) bool { return status == 410 || status == 416 }

// later are the events after the one with the id, or all of them after "".
func later(log []Event, id string) []Event {
	at := slices.IndexFunc(log, func(e Event) bool { return e.ID == id })
	if at < 0 && id != "" {
		return nil
	}
	return log[at+1:]
}

package job

import (
	"cmp"
	"slices"
	"sort"

	"github.com/conform/conform/internal/engine/check"
)

// Opened ends the check if the owner cannot read the stream from its start.
func (c *Client) Opened(j *Job, p Progress) {
	switch {
	case !p.Refused() || len(p.Events) > 0:
	case isEviction(p.Reply.Status):
		c.Skipf("the server no longer keeps the first events of %s (%d)", j, p.Reply.Status)
	case !c.Get(j).State.Ended() || !c.streamsWhileActive():
		c.Must(check.Undecidedf(p.Reply.Exchange, "job.events of %s was refused with %s; check its values", j, c.Got(p.Reply)))
	case c.Has(Resume) && c.Has(Replay):
		stop := check.Failf(p.Reply.Exchange, "%s has ended and can be read, but its stream is refused with %s, though streams are promised to replay", j, c.Got(p.Reply))
		stop.Cause = "the stream of an ended job is refused"
		c.Must(stop)
	default:
		c.Skipf("the API serves a job's stream only while the job is active (%d afterwards), and no replay is promised", p.Reply.Status)
	}
}

// streamsWhileActive tells a stream that goes with its job from a call that never works.
func (c *Client) streamsWhileActive() bool {
	return Learn(c, "active jobs stream", func(c *Client) bool {
		j := c.Start(c.firstRecipe(Long, Chatty))
		c.AwaitStart(0, j)
		return !c.refusesStream(j)
	})
}

func (c *Client) refusesStream(j *Job) bool {
	r := c.Follow(j, Reading{Once: true})
	defer r.Leave()
	return c.Wait(r, c.Quiet(), Progress.Connected).Refused()
}

// firstRecipe is the first of the recipes that the config has, or else the quick one.
func (c *Client) firstRecipe(recipes ...string) string {
	if at := slices.IndexFunc(recipes, c.HasRecipe); at >= 0 {
		return recipes[at]
	}
	return Quick
}

// Replays reports whether the stored events of a job at rest are promised, or else are served.
func (c *Client) Replays(j *Job) bool { return c.Has(Resume) && (c.Has(Replay) || !c.refusesStream(j)) }

// StreamsEnd reports whether the server ends the stream of a job that has succeeded, live or in a replay.
func (c *Client) StreamsEnd() bool {
	return c.Has(Ends) || c.Has(OwnStream) && Learn(c, "job streams end", func(c *Client) bool {
		recipe := Quick
		if !c.Has(Replay) { // a quick job may take its stream with it before a reader comes
			recipe = c.firstRecipe(Chatty)
		}
		j := c.Start(recipe)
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
	c.Opened(j, p)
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
		log = append(slices.Clone(log), later(c.Replay(j), last)...)
		problem = Mismatch(p.Events, log, r.After, p.Has(last))
	}
	if problem == "" {
		return
	}
	reply := p.Reply
	wrong := sort.Search(len(p.Events), func(i int) bool { return Mismatch(p.Events[:i+1], log, r.After, true) != "" })
	if wrong < len(p.Events) {
		reply = p.Events[wrong].Reply
	} else if p.Refused() {
		problem = "a resume from an id that the server sent was refused with " + c.Got(reply)
	}
	c.FailAt(reply, "in the stream of %s, for %s, %s", j, who, problem)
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

package job

import (
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/wire/exchange"
	"github.com/conform/conform/internal/wire/identity"
)

// Client is a flow with the steps that every job API shares. One goroutine uses it; Together gives each its own.
type Client struct {
	*scripted.Flow
	Driver Driver

	readers *readers
}

// NewClient returns a client on the flow. Close it before the check ends.
func NewClient(f *scripted.Flow, d Driver) *Client {
	return &Client{Flow: f, Driver: d, readers: &readers{}}
}

// Run runs steps with a new client, and closes it.
func Run(f *scripted.Flow, d Driver, steps func(*Client)) {
	c := NewClient(f, d)
	defer c.Close()
	steps(c)
}

// On is the same client on another flow.
func (c *Client) On(f *scripted.Flow) *Client {
	return &Client{Flow: f, Driver: c.Driver, readers: c.readers}
}

// As is the same client, calling as another identity.
func (c *Client) As(identity string) *Client { return c.On(c.Flow.As(identity)) }

// Together runs n steps that start at one instant, and waits for all.
func (c *Client) Together(n int, step func(c *Client, index int)) {
	c.Flow.Together(n, func(f *scripted.Flow, i int) { step(c.On(f), i) })
}

// Has reports whether the API has a feature.
func (c *Client) Has(feature Feature) bool { return c.Driver.Lacks(feature) == "" }

// HasRecipe reports whether the config has one of the five recipes.
func (c *Client) HasRecipe(name string) bool { return c.Flow.HasRecipe(c.Driver.Recipe(name)) }

// FailAt says that the target broke the rule, in the given reply.
func (c *Client) FailAt(r Reply, format string, args ...any) {
	if r.Reply == nil {
		c.Failf(format, args...)
	}
	c.Must(check.Failf(r.Exchange, format, args...))
}

// Got shows a reply's status and the start of its body.
func (c *Client) Got(r Reply) string { return c.T.Got(r.Reply) }

// Quiet is how long something is watched for a change that must not come.
func (c *Client) Quiet() time.Duration {
	return min(c.T.Env.Settle()/2, c.T.Env.Config.Timeouts.Scaled(time.Second))
}

// AnswerTime is how long a job may stay paused after it has taken an answer, which some APIs put in a queue.
func (c *Client) AnswerTime() time.Duration {
	if c.Has(OneAnswer) {
		return c.T.Env.Settle()
	}
	return c.T.Env.RunTime()
}

// Pause waits.
func (c *Client) Pause(d time.Duration) { c.Must(check.Pause(c.Context(), d)) }

// Watch runs a step again and again for the quiet time. A load test runs it once, since it times the iteration.
func (c *Client) Watch(step func()) {
	c.Within(c.Quiet(), func() bool {
		step()
		return c.T.Stage() != nil
	})
}

// Job is a job that the check submitted. It is safe for concurrent use.
type Job struct {
	Submission
	ID      string
	Receipt Receipt

	readerLeft atomic.Bool // a reader has dropped its connection to the stream

	mu     sync.Mutex
	latest any
	seen   bool
	over   bool // it has been seen ended, or gone
}

// Ref names the job for the Driver.
func (j *Job) Ref() Ref {
	j.mu.Lock()
	defer j.mu.Unlock()
	return Ref{ID: j.ID, Parent: j.Parent, Latest: j.latest}
}

// Under is the job as one would name it under a parent, which need not be its own.
func (j *Job) Under(p *Parent) *Job {
	other := &Job{Submission: j.Submission, ID: j.ID, latest: j.Ref().Latest}
	other.Parent = p
	return other
}

func (j *Job) String() string { return "job " + j.ID }

func (j *Job) isOver() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.over
}

// NewParent makes a parent with no jobs.
func (c *Client) NewParent() *Parent { return c.Driver.Given(c.Flow) }

// PromptTag is in every prompt.
const PromptTag = "[conform "

// Prompt is the text that asks for a recipe's kind of job, with the marker that names the job.
func Prompt(recipe, marker string) string {
	text := map[string]string{
		Chatty: "Count from 1 to 100.", Long: "Count up for ever.", Approval: "Use a tool that needs approval.", Failing: "Fail.",
	}[recipe]
	if text == "" {
		text = "Say ok."
	}
	return fmt.Sprintf("%s %s%s %s]", text, PromptTag, recipe, marker)
}

// Draft makes a submission, with a marker and a key of its own.
func (c *Client) Draft(p *Parent, recipe string) Submission {
	marker := identity.Unique()
	return Submission{Parent: p, Recipe: recipe, Prompt: Prompt(recipe, marker), Marker: marker, Key: c.Driver.NewKey()}
}

// Submit sends a submission once. The job is nil unless it was accepted.
func (c *Client) Submit(s Submission) (*Job, Receipt) {
	receipt := c.Driver.Submit(c.Flow, s)
	if !receipt.Accepted() {
		return nil, receipt
	}
	s.Racing, s.Drop = false, false
	return &Job{Submission: s, ID: receipt.ID, Receipt: receipt, latest: receipt.Body}, receipt
}

// Insist sends a submission until it is accepted, or the time is up.
func (c *Client) Insist(s Submission, within time.Duration) (j *Job, receipt Receipt) {
	c.Within(within, func() bool {
		if receipt.Reply.Reply != nil {
			c.T.Log.Supersede(receipt.Exchange)
		}
		j, receipt = c.Submit(s)
		return j != nil
	})
	return j, receipt
}

// Start submits a job under a new parent.
func (c *Client) Start(recipe string) *Job { return c.StartIn(c.NewParent(), recipe) }

// StartIn submits a job under a parent that has no active one. A refusal leaves the check undecided.
func (c *Client) StartIn(p *Parent, recipe string) *Job {
	return c.MustSubmit(func() Submission { return c.Draft(p, recipe) })
}

// MustSubmit is StartIn for submissions of the caller's own, each with a new key.
func (c *Client) MustSubmit(draft func() Submission) (j *Job) {
	var s Submission
	var receipt Receipt
	c.Within(c.T.Env.Settle(), func() bool { // a parent may be freed a moment after its last job has ended
		s = draft()
		j, receipt = c.Submit(s)
		return j != nil || !c.Has(OneAtATime)
	})
	if j == nil {
		c.StopIfInconclusive(receipt.Reply)
		c.Undecidedf("job.submit with recipes.%s was refused with %s; correct its values, or the recipe's body", s.Recipe, c.Got(receipt.Reply))
	}
	return j
}

// StopIfInconclusive ends the check if a refusal says nothing about a rule, as when the target sheds load.
func (c *Client) StopIfInconclusive(reply Reply) {
	if stop := c.T.Inconclusive(reply.Reply); stop != nil {
		c.Must(stop)
	}
}

// Race sends submissions at once. The job of one that was refused is nil. situation names the race for a load test.
func (c *Client) Race(situation string, submissions []Submission) ([]*Job, []Receipt) {
	n := len(submissions)
	jobs, receipts, replies := make([]*Job, n), make([]Receipt, n), make([]*exchange.Reply, n)
	c.Together(n, func(c *Client, i int) {
		s := submissions[i]
		s.Racing = true
		jobs[i], receipts[i] = c.Submit(s)
		replies[i] = receipts[i].Reply.Reply
	})
	c.T.Tried(situation, exchange.Overlap(replies))
	return jobs, receipts
}

// Get reads the job, whatever comes of it.
func (c *Client) Get(j *Job) Record {
	record := c.Driver.Get(c.Flow, j.Ref())
	j.mu.Lock()
	defer j.mu.Unlock()
	if record.Accepted() {
		j.latest, j.seen = record.Data, true
	}
	j.over = j.over || record.State.Ended() || j.seen && record.Result == NotFound
	return record
}

// Purged reports whether the job is gone from an API that may remove it unasked.
func (c *Client) Purged(j *Job) bool { return !c.Has(OwnerDriven) && c.Get(j).Result == NotFound }

// Read is Get for a job that must be there. A new one may take a moment to show.
func (c *Client) Read(j *Job) (record Record) {
	j.mu.Lock()
	seen := j.seen
	j.mu.Unlock()
	c.Within(c.T.Env.Settle(), func() bool {
		record = c.Get(j)
		return seen || record.Result != NotFound
	})
	switch {
	case record.Accepted():
	case seen:
		c.Failf("%s could be read, and now gets %s, though nobody removed it", j, c.Got(record.Reply))
	default:
		c.Undecidedf("job.get of the new %s gets %s; check job.id and the values of job.get", j, c.Got(record.Reply))
	}
	return record
}

// Await reads the job until its record meets a condition, and reports whether it did in time.
func (c *Client) Await(j *Job, within time.Duration, met func(Record) bool) (record Record, ok bool) {
	known := time.Now()
	ok = c.Within(within, func() bool {
		if record.Reply.Reply != nil {
			c.T.Log.Supersede(record.Exchange)
		}
		record = c.Read(j)
		if !record.Unknown {
			known = time.Now()
		}
		return met(record) || time.Since(known) > c.T.Env.Settle()
	}) && met(record)
	if !ok && record.Unknown {
		c.Undecidedf("job.states does not have %q, which job.state gives for %s; add it under its state", record.Word, c.Got(record.Reply))
	}
	return record, ok
}

// AtRest waits until the job has ended or paused.
func (c *Client) AtRest(j *Job) Record {
	record, ok := c.Await(j, c.T.Env.RunTime(), func(r Record) bool { return r.State != Active })
	if !ok {
		c.Undecidedf("%s of recipes.%s is still %q after %s; raise timeouts.run if it is slow, or check job.states", j, c.Driver.Recipe(j.Recipe), record.Word, c.T.Env.RunTime())
	}
	return record
}

// Reach waits until the job is at rest in the state that its recipe is for.
func (c *Client) Reach(j *Job, state State) Record {
	record := c.AtRest(j)
	if record.State != state {
		c.OutlivesReaders(j, record)
		c.Retryf("%s of recipes.%s is %q, which is not under job.states.%s; check the recipe", j, c.Driver.Recipe(j.Recipe), record.Word, state)
	}
	return record
}

// OutlivesReaders demands that a job, of which no cancel was accepted, is not cancelled once a reader has left.
// A step asks this before it lays an early end to the config.
func (c *Client) OutlivesReaders(j *Job, record Record) {
	if record.State == Cancelled && j.readerLeft.Load() {
		stop := check.Failf(record.Exchange, "%s is %q, though nobody cancelled it: a reader only left its stream", j, record.Word)
		stop.Cause = "a reader who leaves cancels the job"
		c.Must(stop)
	}
}

// Cancel asks for the job to be cancelled.
func (c *Client) Cancel(j *Job) Reply { return c.Driver.Cancel(c.Flow, j.Ref()) }

// Remove asks for the job to be removed.
func (c *Client) Remove(j *Job) Reply { return c.Driver.Remove(c.Flow, j.Ref()) }

// Answer answers the job with the token of a record.
func (c *Client) Answer(j *Job, with Record, approve bool) Reply {
	return c.Driver.Answer(c.Flow, j.Ref(), Decision{Approve: approve, Record: with.Data})
}

// MustAnswer gives an answer that has to be accepted.
func (c *Client) MustAnswer(j *Job, paused Record, approve bool) {
	if reply := c.Answer(j, paused, approve); !reply.Accepted() {
		if record := c.Read(j); record.State.Ended() {
			c.OutlivesReaders(j, record)
			c.Retryf("%s was paused, and ended as %q before it took an answer", j, record.Word)
		}
		c.Must(check.Undecidedf(reply.Exchange, "job.answer to the paused %s was refused with %s; check its values", j, c.Got(reply)))
	}
}

// Stop cancels a job that is going, and waits for its end.
func (c *Client) Stop(j *Job) Record {
	if reply := c.Cancel(j); !reply.Accepted() {
		switch record := c.Read(j); {
		case record.Queued():
			c.Retryf("the cancel of %s was refused while it is still %q, so no job at work could be cancelled; raise timeouts.run", j, record.Word)
		case record.State == Active:
			c.FailAt(reply, "the cancel of %s, which is %q, was refused with %s", j, record.Word, c.Got(reply))
		default:
			c.OutlivesReaders(j, record)
		}
		c.Retryf("%s of recipes.%s stopped before it could be cancelled; it has to keep going", j, j.Recipe)
	}
	return c.Stopped(j)
}

// StopPaused waits for a job to pause, cancels it, and waits for its end. The check is skipped if the API refuses that.
func (c *Client) StopPaused(j *Job) Record {
	c.Reach(j, Paused)
	if reply := c.Cancel(j); !reply.Accepted() {
		c.Skipf("the API refuses to cancel a paused job (%d)", reply.Status)
	}
	return c.Stopped(j)
}

// Stopped waits for the end of a job whose cancel was accepted.
func (c *Client) Stopped(j *Job) Record {
	record, ok := c.Await(j, c.T.Env.RunTime(), func(r Record) bool { return r.State.Ended() })
	c.Expect(ok, "the cancel of %s was accepted, and %s later it is still %q", j, c.T.Env.RunTime(), record.Word)
	return record
}

// Unchanged demands that an ended job's record is as it was. when says what has happened since.
func (c *Client) Unchanged(j *Job, was Record, when string) {
	now := c.Read(j)
	c.Expect(now.State == was.State, "%s had ended as %q, and %s it is %q", j, was.Word, when, now.Word)
	change := Difference(was.Data, now.Data)
	c.Expect(change == "", "%s had ended as %q, and %s its record has changed: %s", j, was.Word, when, change)
}

// Learn works something out about the API once for all the checks of a command.
func Learn[T any](c *Client, name string, find func(*Client) T) T {
	value, err := c.T.Shared(c.Context(), name, false, func(t *check.T) (found any, err error) {
		f := c.Fork(c.Context(), t).As("")
		err = f.Try(func() { Run(f, c.Driver, func(c *Client) { found = find(c) }) })
		return found, err
	})
	c.Must(err)
	found, _ := value.(T)
	return found
}

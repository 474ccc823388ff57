package search

import (
	"fmt"
	"slices"

	"github.com/conform/conform/internal/checks/explore"
	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/job"
	"github.com/conform/conform/internal/job/history"
	"github.com/conform/conform/internal/job/rules"
)

// move is one kind of call on a job that exists.
type move struct {
	name    string
	weight  float64
	needs   rules.Needs
	offered func(*tracked) bool
	make    func(w *world, c *job.Client, call *explore.Call, j *tracked)
}

// offeredMoves are those that the API and the config allow.
func (w *world) offeredMoves() []move {
	decide := func(approve bool) func(*world, *job.Client, *explore.Call, *tracked) {
		return func(w *world, c *job.Client, call *explore.Call, j *tracked) { w.answer(c, call, j, j.pause, approve) }
	}
	hasPaused := func(j *tracked) bool { return j.pause.State != "" }
	moves := []move{
		{"get", 1, rules.Needs{}, always, func(w *world, c *job.Client, call *explore.Call, j *tracked) { w.get(c, call, j) }},
		{"cancel", 2, rules.Of("", job.Cancel), always, (*world).cancel},
		{"remove", 0.7, rules.Of("", job.Remove), always, (*world).remove},
		{"read", 1.5, rules.Of("", job.Resume), always, (*world).read},
		{"list", 0.5, rules.Of("", job.List), always, (*world).list},
		{"approve", 3, rules.Of("", job.Answer), hasPaused, decide(true)},
		{"deny", 3, rules.Of("", job.Deny), hasPaused, decide(false)},
		{"forge", 1, rules.Of("", job.Token), hasPaused, (*world).forge},
		{"stranger", 1.5, rules.Needs{Stranger: true}, always, (*world).asStranger},
	}
	for _, own := range w.extension.Moves {
		moves = append(moves, move{
			name: own.Name, weight: own.Weight,
			offered: func(j *tracked) bool { return !j.removed && own.Offered(j.Job) },
			make:    func(_ *world, c *job.Client, call *explore.Call, j *tracked) { own.Make(c, call, j.Job) },
		})
	}
	return slices.DeleteFunc(moves, func(m move) bool { return !m.needs.Met(w.client) })
}

func (w *world) recipes() []string {
	c := w.client
	all := append([]string{job.Quick, job.Chatty, job.Failing}, w.extension.Recipes...)
	if c.Has(job.Cancel) {
		all = append(all, job.Long)
	}
	if c.Has(job.Answer) || c.Has(job.Cancel) {
		all = append(all, job.Approval)
	}
	return slices.DeleteFunc(all, func(recipe string) bool { return !c.HasRecipe(recipe) })
}

func (w *world) hasRoom(p *parent) bool {
	fits := len(p.drafts) == 0 || w.client.Has(job.Siblings) && len(p.jobs) < maxJobs
	return fits && w.withinBudget()
}

// withinBudget reports whether one more job keeps the history to its share of budget.active_runs.
func (w *world) withinBudget() bool {
	selfLimited := w.client.Has(job.OneAtATime) || !w.client.Has(job.Siblings)
	if selfLimited || w.client.T.Env.Config.Budget.ActiveRuns == 0 {
		return true
	}
	return w.starting+len(slices.DeleteFunc(w.jobs(), (*tracked).over)) < parents
}

func (j *tracked) over() bool { return j.removed || j.latest.State.Ended() }

// Choices lists the calls on each parent and its jobs.
func (w *world) Choices() (choices []explore.Choice) {
	for _, p := range w.parents {
		state := "empty"
		if jobs := p.targets(always); len(jobs) > 0 {
			state = jobs[len(jobs)-1].state()
		}
		add := func(op string, weight float64) {
			choices = append(choices, explore.Choice{Op: op, Instance: p.number, State: state, Weight: weight})
		}
		for _, recipe := range w.recipes() {
			if w.hasRoom(p) {
				add("submit "+recipe, 0.7)
			}
		}
		if w.client.Has(job.Key) && len(p.drafts) > 0 {
			add("copy", 2)
		}
		for _, m := range w.moves {
			if len(p.targets(m.offered)) > 0 {
				add(m.name, m.weight)
			}
		}
	}
	return choices
}

func (j *tracked) state() string {
	if j.removed {
		return "removed"
	}
	return string(j.latest.State)
}

// targets are the jobs that are offered, with the unfinished ones last, since most calls go to the last.
func (p *parent) targets(offered func(*tracked) bool) []*tracked {
	var over, unfinished []*tracked
	for _, j := range p.jobs {
		switch {
		case !offered(j):
		case j.over():
			over = append(over, j)
		default:
			unfinished = append(unfinished, j)
		}
	}
	return append(over, unfinished...)
}

func always(*tracked) bool { return true }

// mostlyLast picks by a step's Arg: the last item two times in three.
func mostlyLast[T any](items []T, arg int) T {
	if arg%3 != 2 {
		return items[len(items)-1]
	}
	return items[arg/3%len(items)]
}

// Prepare gives the function that makes a step's call.
func (w *world) Prepare(call *explore.Call) func(*scripted.Flow) {
	if call.Instance >= len(w.parents) {
		return nil
	}
	p := w.parents[call.Instance]
	if s, verb := w.submission(call, p); verb != "" {
		s.Drop = call.Disrupt && w.client.Has(job.Key)
		return func(f *scripted.Flow) { w.submit(w.caller(f, call), call, p, s, verb) }
	}
	for _, m := range w.moves {
		if targets := p.targets(m.offered); m.name == call.Op && len(targets) > 0 {
			j := mostlyLast(targets, call.Arg)
			return func(f *scripted.Flow) { m.make(w, w.caller(f, call), call, j) }
		}
	}
	return nil
}

func (w *world) submission(call *explore.Call, p *parent) (s job.Submission, verb string) {
	if call.Op == "copy" && len(p.drafts) > 0 {
		s = mostlyLast(p.drafts, call.Arg)
		// A key in the body may be the job's id, under which a copy would rightly make a removed job anew.
		if w.client.Has(job.KeyHeader) || !w.client.Has(job.Remove) {
			return s, "copy"
		}
		return s, ""
	}
	for _, recipe := range w.recipes() {
		if call.Op == "submit "+recipe && w.hasRoom(p) {
			w.starting++
			p.drafts = append(p.drafts, w.client.Draft(p.Parent, recipe))
			return p.drafts[len(p.drafts)-1], "submit"
		}
	}
	return s, ""
}

func (w *world) submit(c *job.Client, call *explore.Call, p *parent, s job.Submission, verb string) (accepted bool) {
	number := slices.IndexFunc(p.drafts, func(draft job.Submission) bool { return draft.Marker == s.Marker })
	call.Text = fmt.Sprintf("%s %s under parent %d with key %d", verb, s.Recipe, p.number+1, number+1)
	s.Racing = call.Racing
	j, receipt := c.Submit(s)
	w.note(call, history.Op{Kind: history.Submit, Parent: p.number, Job: receipt.ID, Key: s.Key}, receipt.Reply)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.readAll = w.readAll || verb != "submit" // a copy rightly makes a new job if the first has been purged
	switch {
	case receipt.Result == job.Lost:
		s.Drop = false
		p.lost = append(p.lost, s)
	case j == nil:
	case slices.ContainsFunc(w.jobs(), func(known *tracked) bool { return known.ID == j.ID }):
		call.Text += ", " + j.String() + " again"
	default:
		p.jobs = append(p.jobs, &tracked{Job: j, name: j.String(), parent: p})
		call.Text += ", " + j.String()
	}
	return j != nil
}

// accepted notes a call on a job and, if it was accepted, does something under the lock.
func (w *world) accepted(call *explore.Call, op history.Op, j *tracked, reply job.Reply, then func()) {
	op.Parent, op.Job = j.parent.number, j.ID
	w.note(call, op, reply)
	w.mu.Lock()
	defer w.mu.Unlock()
	if reply.Accepted() && then != nil {
		then()
	}
}

func (w *world) cancel(c *job.Client, call *explore.Call, j *tracked) {
	call.Text = "cancel " + j.name
	w.accepted(call, history.Op{Kind: history.Cancel}, j, c.Cancel(j.Job), func() { j.cancel = call })
}

func (w *world) remove(c *job.Client, call *explore.Call, j *tracked) {
	call.Text = "remove " + j.name
	w.accepted(call, history.Op{Kind: history.Remove}, j, c.Remove(j.Job), func() { j.removal, j.removed = call, true })
}

func (w *world) answer(c *job.Client, call *explore.Call, j *tracked, paused job.Record, approve bool) {
	call.Text = map[bool]string{true: "approve ", false: "deny "}[approve] + j.name
	approve = approve || !c.Has(job.Deny)
	op := history.Op{Kind: history.Answer, Token: paused.Token, Approve: approve}
	w.accepted(call, op, j, c.Answer(j.Job, paused, approve), func() { j.answer, j.spent = call, paused.Token })
}

func (w *world) forge(c *job.Client, call *explore.Call, j *tracked) {
	call.Text = "approve " + j.name + " with a wrong token"
	reply := c.Driver.Answer(c.Flow, j.Ref(), job.Decision{Approve: true, Record: j.pause.Data, Forged: true})
	// An answer to a job that is over may be accepted and ignored, whatever its token.
	w.accepted(call, history.Op{Kind: history.Answer, Forged: j.latest.State == job.Paused && !call.Racing, Approve: true}, j, reply, nil)
}

func (w *world) list(c *job.Client, call *explore.Call, j *tracked) {
	call.Text += fmt.Sprintf("list parent %d", j.parent.number+1)
	page := c.Driver.List(c.Flow, j.Parent, nil, 0)
	op := history.Op{Kind: history.List, Stranger: c.Identity() == rules.Stranger, Parent: j.parent.number}
	for _, row := range page.Rows {
		op.Rows = append(op.Rows, row.ID)
	}
	w.note(call, op, page.Reply)
}

// read starts a reader, from the start or from an event that an earlier reader of the job has got. The audit judges it.
func (w *world) read(c *job.Client, call *explore.Call, j *tracked) {
	w.mu.Lock()
	defer w.mu.Unlock()
	var how job.Reading
	if at := slices.IndexFunc(w.readers, func(r reader) bool { return r.job == j }); at >= 0 {
		if stored := job.Stored(w.readers[at].Progress().Events); len(stored) > 0 {
			how.After = mostlyLast(stored, call.Arg/3).ID
		}
	}
	call.Text = fmt.Sprintf("read the events of %s after %q", j.name, how.After)
	if every := 1 + call.Arg%7; call.Disrupt || every > 5 {
		how.Cut, call.Text = func() int { return every }, fmt.Sprintf("%s, with a cut after each %d", call.Text, every)
	}
	w.readers = append(w.readers, reader{c.Follow(j.Job, how), j, call})
}

func (w *world) asStranger(owner *job.Client, call *explore.Call, j *tracked) {
	if id := owner.T.Env.Config.Identities[rules.Stranger]; id.Privileged {
		w.get(owner, call, j)
		return
	}
	c, target := owner.As(rules.Stranger), j.Under(j.Parent)
	kind, send := history.Get, func() job.Reply { return c.Get(target).Reply }
	switch choice := call.Arg / 3 % 5; {
	case choice == 1 && c.Has(job.Cancel):
		kind, send = history.Cancel, func() job.Reply { return c.Cancel(target) }
	case choice == 2 && c.Has(job.Remove):
		kind, send = history.Remove, func() job.Reply { return c.Remove(target) }
	case choice == 3 && c.Has(job.Answer) && j.pause.State != "":
		kind, send = history.Answer, func() job.Reply { return c.Answer(target, j.pause, true) }
	case choice == 4 && c.Has(job.List):
		call.Text = "the stranger: "
		w.list(c, call, j)
		return
	}
	call.Text = fmt.Sprintf("the stranger: %s %s", kind, j.name)
	w.accepted(call, history.Op{Kind: kind, Stranger: true}, j, send(), nil)
}

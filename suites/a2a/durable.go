package a2a

import (
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/job/rules"
)

// A durableState is one kind of state that must outlast a restart. prepare makes it, and gives what looks for it again.
type durableState struct {
	name, rule string
	recipes    []string
	needs      []requirement
	// apart gives it a restart of its own, so that no more than three tasks are going at once.
	apart   bool
	prepare func(c caller, r *restart) (verify func(caller))
}

func durableStates() []durableState {
	return []durableState{
		{name: "ended", prepare: keepEnded, rule: "Ended tasks have their state, artifacts and history from the first reply after a restart, are listed, and stay final"},
		{name: "owner", needs: []requirement{strangerAdmitted}, prepare: keepOwner, rule: "A task is its owner's alone after a restart"},
		{name: "ids", prepare: keepIDs, rule: "No task that is made after a restart has the id of one from before"},
		{name: "deduplication", prepare: keepReceipts, rule: "With promises.deduplication, a copy of a message gets its first task after a restart"},
		{name: "waiting", recipes: []string{"input"}, prepare: keepWaiting("input"), rule: "A task that waits for input is as it was after a restart, and goes on with its answer"},
		{name: "auth-required", recipes: []string{"auth"}, apart: true, prepare: keepWaiting("auth"), rule: "A task that waits for authorization is as it was after a restart"},
		{name: "push", recipes: []string{"input"}, needs: []requirement{pushes}, apart: true, prepare: keepConfigs, rule: "A push config is there after a restart and is sent its updates, and one that was deleted is not"},
		// Last, so that it is as likely as can be to be going at the crash.
		{name: "running", recipes: []string{"chatty"}, prepare: keepRunning, rule: "A task that was working at a restart is not left working, and does not complete with its output lost"},
	}
}

func durableChecks() []scripted.Check {
	var checks []scripted.Check
	for _, state := range durableStates() {
		uses := usesOf(append([]string{"long"}, state.recipes...), state.needs...)
		uses.Hooks, uses.Optional = []string{check.RestartHook}, &scripted.Uses{Identities: []string{stranger}}
		checks = append(checks, scripted.Check{
			ID: "a2a.durable/" + state.name, Rule: state.rule + " (hooks.restart; beyond section 3.1.3).", Uses: uses, Alone: true, RunsAtOnce: 3, Run: state.check,
		})
	}
	return checks
}

// restart is one crash, with what was made before it.
type restart struct {
	// watched are read as soon as the agent answers again, since it must serve nothing before it has recovered.
	watched []string
	first   map[string]node
	began   time.Time
	tasks   int // that were started before the crash, watched or not
}

func (own durableState) check(f *scripted.Flow) {
	caller{f}.require(streams)
	if slices.Contains(own.needs, pushes) { // the stranger is admitted with the callers that the restart is shared by
		caller{f}.require(pushes)
	}
	rules.RestartPlan(planRestart).Survives(f, rules.Durable{Name: own.name, Apart: own.apart})
}

func planRestart(f *scripted.Flow) (states []rules.Durable, crash func()) {
	c, r := caller{f}, &restart{first: map[string]node{}, began: time.Now()}
	earlier, crashAgent := c.T.Env.Budget.Started(), c.beforeCrash()
	for _, state := range durableStates() {
		states = append(states, rules.Durable{Name: state.name, Apart: state.apart, Prepare: func(*scripted.Flow) func(*scripted.Flow) {
			verify := state.prepare(c, r)
			return func(f *scripted.Flow) { verify(caller{f}) }
		}})
	}
	return states, func() {
		r.tasks = c.T.Env.Budget.Started() - earlier
		crashAgent()
		for _, id := range slices.Backward(r.watched) {
			r.first[id] = c.firstLook(id)
		}
	}
}

// beforeCrash holds a stream, whose end tells that the agent went down, and gives what crashes it.
func (c caller) beforeCrash() (crash func()) {
	held := c.Send(c.Method("SubscribeToTask", scripted.Args{Body: object{"id": idOf(c.running())}}))
	if held.Stream == nil {
		c.Undecidedf("the agent refused the subscription by which a restart is seen")
	}
	return func() { c.Must(c.T.Restart(c.Context(), c.Request("GetAgentCard", scripted.Args{}), held.Stream)) }
}

// firstLook is a task as the agent first shows it. One that is still recovering may turn calls away.
func (c caller) firstLook(id string) (task node) {
	var err error
	c.Within(c.T.Env.RunTime(), func() bool {
		err = c.Try(func() { task = c.look(id) })
		return err == nil
	})
	c.SetUp(func() { c.Must(err) })
	return task
}

// survivor is a task as it was first seen after the restart. One that had ended may be gone only if the agent purges:
// then a new one, once as old and with as many after it, is gone too.
func (r *restart) survivor(c caller, before node) node {
	if task := r.first[idOf(before)]; !task.IsNil() {
		return task
	}
	c.Expect(c.look(idOf(before)).IsNil(), "a task was not found at first, and then it was: nothing may be served before recovery")
	if isTerminal(state(before)) {
		age, began := time.Since(r.began), time.Now()
		control, _ := c.stopped(check.DefaultRecipe, nil)
		for range r.tasks {
			c.stopped(check.DefaultRecipe, nil)
		}
		if c.Within(min(age-time.Since(began), c.T.Env.RunTime()), func() bool { return c.look(idOf(control)).IsNil() }) {
			c.Skipf("the agent purges ended tasks so soon that one cannot be looked for after a restart")
		}
	}
	c.Failf("a task that was in %s is not found", state(before))
	return node{}
}

func (r *restart) watch(task node) node {
	r.watched = append(r.watched, idOf(task))
	return task
}

func keepEnded(c caller, r *restart) func(caller) {
	var tasks []node
	for _, recipe := range []string{"chatty", "long", "failing", "rejected", check.DefaultRecipe} {
		if c.HasRecipe(recipe) {
			tasks = append(tasks, r.watch(c.ended(recipe)))
		}
	}
	return func(c caller) {
		for _, before := range slices.Backward(tasks) {
			after := r.survivor(c, before)
			c.Expect(change(before, after) == "", "of a task that had ended, %s", change(before, after))
			c.Expect(timeOf(after.Value).Sub(timeOf(before.Value)).Abs() < time.Millisecond, "a task that had ended has a new timestamp")
		}
		for _, task := range tasks {
			c.relyOn(idOf(task))
			if c.refusesAll(task); task.Has("contextId") && c.canList() {
				c.listed(task)
			}
		}
	}
}

func keepOwner(c caller, r *restart) func(caller) {
	c.require(strangerAdmitted)
	task := r.watch(c.ended(check.DefaultRecipe))
	return func(c caller) {
		c.refuses("the stranger's read of the owner's task", c.as(stranger).call("GetTask", object{"id": idOf(task)}))
		c.strangersPage(object{"pageSize": 100}, task)
		r.survivor(c, task)
	}
}

func keepIDs(c caller, r *restart) func(caller) {
	var ids []string
	for range 3 {
		ids = append(ids, idOf(c.ended(check.DefaultRecipe)))
	}
	return func(c caller) {
		next := idOf(c.start(immediate, nil).task())
		c.Expect(!slices.Contains(slices.Concat(r.watched, ids), next), "a new task has the id of one from before")
		// Ids that count up, and have gone back, will come to those from before.
		if follows(ids[0], ids[1]) && follows(ids[1], ids[2]) && countOf(next) > 0 {
			c.Expect(countOf(next) > countOf(ids[2]), "task ids count up, and have gone back from %s to %s", ids[2], next)
		}
	}
}

// countOf is the number that an id ends in, or 0.
func countOf(id string) (n int) {
	if parts := counted.FindStringSubmatch(id); parts != nil {
		n, _ = strconv.Atoi(parts[1]) // a few digits
	}
	return n
}

func follows(id, next string) bool {
	return countOf(id) < countOf(next) && countOf(next) < countOf(id)+20
}

var counted = regexp.MustCompile(`^\D*(\d{1,9})$`)

func keepReceipts(c caller, r *restart) func(caller) {
	c.promised("deduplication")
	task, first := c.stopped(check.DefaultRecipe, nil)
	r.watch(task)
	return func(c caller) {
		r.survivor(c, task)
		c.relyOn(idOf(task))
		c.Equal("the task of a copy of a message", idOf(task), idOf(c.must(c.send(immediate, copyOf(first))).task()))
	}
}

func keepWaiting(recipe string) func(caller, *restart) func(caller) {
	return func(c caller, r *restart) func(caller) {
		before, first := c.stopped(recipe, nil)
		r.watch(before)
		return func(c caller) {
			after := r.survivor(c, before)
			c.Expect(change(before, after) == "", "of a task that waited, %s", change(before, after))
			c.Equal("the text of its status", textOf(before.Get("status", "message")), textOf(after.Get("status", "message")))
			if recipe == "auth" {
				c.cancel(after)
				return
			}
			task, second := c.reply(after, immediate, nil)
			flaw := flawInHistory(task, []node{first.params().Get("message"), second.params().Get("message")})
			c.Expect(flaw == "", "a task was answered, and %s", flaw)
			if state(task) == failed || len(artifactsOf(at[object](task.Value))) == 0 {
				control, _ := c.stopped(recipe, nil)
				control, _ = c.reply(control, immediate, nil)
				c.Expect(state(control) == state(task) && len(artifactsOf(at[object](control.Value))) == 0 || state(control) != completed,
					"an answered task ended in %s with no output, where one that met no restart completes", state(task))
			}
		}
	}
}

func keepConfigs(c caller, r *restart) func(caller) {
	waiting, _ := c.stopped("input", nil)
	stays, goes := c.register(r.watch(waiting), c.newHook("Bearer", http.StatusOK)), c.register(waiting, c.newHook("Bearer", http.StatusOK))
	c.must(c.call("DeleteTaskPushNotificationConfig", goes.key()))
	return func(c caller) {
		after := r.survivor(c, waiting)
		if isTerminal(state(after)) {
			c.Skipf("the restart ended the waiting task, which a2a.durable/waiting reports")
		}
		c.expectConfig(stays, "a push config must still be there")
		c.Expect(!slices.Contains(c.configURLs(idOf(waiting)), goes.inbox.URL), "a config that was deleted is back")
		c.expectNotified(c.cancel(after), stays)
		c.expectNotNotified(goes, canceled, "a config was deleted, and it")
	}
}

func keepRunning(c caller, r *restart) func(caller) {
	control, _ := c.stopped("chatty", nil)
	task := r.watch(c.underWay())
	if !isGoing(task) {
		c.Retryf("the task of recipes.chatty ended before the restart; make it last longer")
	}
	return func(c caller) {
		after := r.survivor(c, task)
		c.Expect(c.Within(c.T.Env.RunTime(), func() bool {
			if isGoing(after) {
				after = c.get(idOf(task))
			}
			return !isGoing(after)
		}), "a task that was working is still in %s after %s", state(after), c.T.Env.RunTime())
		c.Expect(isSubsequence(messageIDs(task), messageIDs(after)), "a task that was working has lost history that it had shown")
		if state(after) != completed {
			return
		}
		whole := lost([]any{object{"task": control.Value}}, at[object](after.Value))
		c.Expect(len(artifactsOf(at[object](after.Value))) > 0 || whole == "", "a task that was working has completed with no output")
		if whole != "" { // an agent that gives the same output each time must give it now
			second, _ := c.stopped("chatty", nil)
			c.Expect(outputOf(second) != outputOf(control) || outputOf(after) == outputOf(control), "a task that was working has completed with other output than each task that met no restart")
		}
	}
}

// outputOf is the text of all a task's artifacts.
func outputOf(task node) (text string) {
	for _, artifact := range task.Get("artifacts").Items() {
		text += textOf(artifact)
	}
	return text
}

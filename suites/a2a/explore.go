package a2a

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/google/uuid"

	"github.com/conform/conform/internal/checks/explore"
	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/config"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/job/search"
)

// Exploration is what conform explore does with an agent.
func Exploration(c *config.Config) explore.Spec {
	uses := usesOf(nil)
	uses.Optional = &scripted.Uses{Identities: []string{stranger}}
	tasks := search.Model(NewDriver(c), extendSearch)
	tasks.Name, tasks.Uses = "tasks", uses
	tasks.Rule = "However calls on tasks overlap, an end is final, what was accepted takes effect, and reads, lists, streams and notifications agree (sections 3.1 to 3.5)."
	return explore.Spec{
		Models: []explore.Model{tasks, {
			Topic: explore.Topic{Name: "aged", Uses: uses, RunsAtOnce: 1, Rule: "A task that ended when the search began is still as it was, or has been purged (sections 3.1.3 and 3.3.2)."},
			New:   newAged,
		}},
		Volumes: []explore.Volume{{
			Topic: explore.Topic{Name: "tasks", Uses: uses, RunsAtOnce: 1, Rule: "Of many tasks, each has its own id, and each that can be read is listed once (sections 3.4.2 and 3.1.4)."},
			Size:  220, Runs: 1, Run: manyTasks,
		}},
		Restart: func(f *scripted.Flow) {
			c := caller{f}
			c.require(streams)
			c.beforeCrash()()
			c.firstLook(uuid.NewString())
		},
		RestartUses: scripted.Uses{Hooks: []string{check.RestartHook}, Recipes: []string{"long"}},
	}
}

// aged looks again at tasks that all the histories share.
type aged struct {
	history *explore.History
	tasks   []node
}

func newAged(f *scripted.Flow, h *explore.History) explore.World {
	tasks, err := f.T.Shared(f.Context(), "aged tasks", true, func(t *check.T) (any, error) {
		var tasks []node
		c := caller{f.Fork(context.WithoutCancel(f.Context()), t).As(config.Owner)}
		return &tasks, c.Try(func() {
			for _, recipe := range []string{"chatty", "long", "input", "failing", check.DefaultRecipe} {
				if !c.HasRecipe(recipe) {
					continue
				}
				task := c.of(recipe).start(immediate, nil).task()
				if recipe == "input" {
					c.awaitRest(task)
				}
				if recipe != "failing" && recipe != check.DefaultRecipe && c.call("CancelTask", object{"id": idOf(task)}).error() != "" {
					continue
				}
				c.Within(c.T.Env.Settle(), func() bool {
					task = c.look(idOf(task))
					return task.IsNil() || isTerminal(state(task))
				})
				if isTerminal(state(task)) {
					tasks = append(tasks, task)
				}
			}
		})
	})
	f.Must(err)
	return &aged{h, *tasks.(*[]node)}
}

func (w *aged) Choices() []explore.Choice {
	return []explore.Choice{{Op: "look again", State: "ended", Alone: true}}
}

func (w *aged) Prepare(call *explore.Call) func(*scripted.Flow) {
	if len(w.tasks) == 0 {
		return nil
	}
	before := w.tasks[call.Arg%len(w.tasks)]
	return func(f *scripted.Flow) {
		call.Text = "GetTask of a task that was in " + state(before)
		if after := (caller{f.As(config.Owner)}).look(idOf(before)); !after.IsNil() && change(before, after) != "" {
			w.history.Failf(f, "late", []*explore.Call{call}, "some time after a task had ended, %s", change(before, after))
		}
	}
}

func (*aged) Observe(*scripted.Flow, bool) {}
func (*aged) Restarted(*scripted.Flow)     {}
func (*aged) Audit(*scripted.Flow)         {}

func manyTasks(f *scripted.Flow, g *explore.Growth) {
	c := caller{f}
	c.require(lists)
	first, _ := c.stopped(check.DefaultRecipe, nil)
	ids := []string{idOf(first)}
	g.InTurn(f, func(f *scripted.Flow, _ int) bool {
		task := caller{f}.send(blocking, in(first)).task()
		if task.IsNil() || contextOf(task) != contextOf(first) || !isTerminal(state(task)) {
			return false
		}
		f.Expect(!slices.Contains(ids, idOf(task)), "task %d has the id of an earlier one", len(ids)+1)
		ids = append(ids, idOf(task))
		return true
	})
	for _, size := range []any{nil, 100, 7} {
		flaw := ""
		c.Within(c.T.Env.Settle(), func() bool {
			rows, pages := c.list(at[object](canonical(object{"contextId": first.Get("contextId").Value, "pageSize": size})))
			got, most := len(pages[0].Get("tasks").Items()), cmp.Or(at[int](size), defaultPageSize)
			c.Expect(got <= most, "expected at most %d tasks on a page, got %d", most, got)
			flaw = ""
			for i, id := range ids {
				if times := len(slices.DeleteFunc(idsOf(rows), func(listed string) bool { return listed != id })); times > 1 || times == 0 && !c.look(id).IsNil() {
					flaw = fmt.Sprintf("task %d of %d is listed %d times, in pages of %d", i+1, len(ids), times, most)
				}
			}
			return flaw == ""
		})
		c.Expect(flaw == "", "%s", flaw)
	}
}

// Package scenarios holds the load scenarios of any job API. An iteration is a case of the rules, chosen at random.
package scenarios

import (
	"slices"
	"time"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/job"
	"github.com/conform/conform/internal/job/rules"
)

// part is a case with its share of the iterations.
type part struct {
	weight int
	rules.Case
}

func weighed(weight int, id string) part { return part{weight, rules.Find(id)} }

// All lists the scenarios.
func All(suite *scripted.Suite, d job.Driver) []*check.Check {
	resumes := []part{weighed(6, "job.resume/live"), weighed(2, "job.resume/replay-to-live")}
	copies := []part{weighed(3, "job.idempotency/at-once"), weighed(2, "job.idempotency/lost-reply")}
	races := []part{weighed(2, "job.one-at-a-time/race"), weighed(1, "job.answer/race"), weighed(1, "job.answer/cancel-race"), weighed(1, "job.cancel/race")}
	plain := []part{{12, rules.Case{Needs: rules.Of(job.Quick), Run: submitAndWait}}, weighed(3, "job.tenants/get"), weighed(1, "job.tenants/events")}

	blend := func(id, rule string, parts ...[]part) *check.Check {
		all := slices.Concat(parts...)
		offered := slices.DeleteFunc(slices.Clone(all), func(p part) bool { return p.Needs.Lacks(d) != "" })
		c := rules.Check(suite, d, rules.Of(job.Quick), func(c *job.Client) { choose(c, offered).Run(c) })
		c.ID, c.Rule, c.Demand.Runs, c.Needs.Optional = id, rule, 1, []string{rules.Stranger}
		if len(offered) == 0 {
			c.Skip = all[0].Needs.Lacks(d)
		}
		return c
	}
	open := rules.Check(suite, d, rules.Of(job.Long, job.Events), holdStream)
	open.ID, open.Rule = "open-streams", "The stream of a job that keeps going stays open and well formed."
	open.RunsAtOnce, open.Exclusive, open.Demand = 0, "", check.Demand{SharedRuns: 1, Holds: true}
	return []*check.Check{
		blend("sse-resume", "A reader that resumes loses nothing, and gets nothing repeated, changed or out of order.", resumes),
		blend("idempotent-submit", "Copies of a key make one job, whether they come at once or after a dropped connection.", copies),
		blend("races", "Of several callers that race for a parent, an answer or a job's end, exactly one wins.", races),
		open,
		blend("mixed", "Under a blend of work, each caller gets its own jobs, whole and once.", plain, resumes, copies, races),
		liveRuns(suite, d),
	}
}

// choose draws, by weight, one of the parts that the config has the recipes and the identities for.
func choose(c *job.Client, parts []part) part {
	var weighted []part
	for _, p := range parts {
		if p.Needs.Met(c) {
			weighted = append(weighted, slices.Repeat([]part{p}, p.weight)...)
		}
	}
	if len(weighted) == 0 {
		c.Skipf("needs recipes.%s in conform.yaml", parts[0].Needs.Recipes[0])
	}
	return weighted[c.T.Choose(len(weighted))]
}

func submitAndWait(c *job.Client) {
	j, began := c.Start(job.Quick), time.Now()
	record := c.Reach(j, job.Succeeded)
	c.T.Timed(rules.StepEnd, began)
	c.T.Completed()
	c.Unchanged(j, record, "a moment later")
}

func holdStream(c *job.Client) {
	shared, err := c.T.Shared(c.Context(), "a long job", true, func(t *check.T) (j any, err error) {
		f := c.Fork(c.Context(), t)
		own := c.On(f)
		err = f.Try(func() { j = own.Running(own.Start(job.Long)) })
		return j, err
	})
	c.Must(err)
	j, _ := shared.(*job.Job)
	stream := c.Driver.Events(c.Flow, j.Ref(), "")
	if stream.Stream == nil {
		c.Must(c.T.Unexpected(stream.Reply.Reply, "a stream"))
	}
	scripted.Hold(c.T, stream.Reply.Reply)
}

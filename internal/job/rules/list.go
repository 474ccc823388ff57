package rules

import (
	"fmt"
	"slices"

	"github.com/conform/conform/internal/job"
	"github.com/conform/conform/internal/text/expression"
)

func listRules() []Rule {
	paging := Of("", job.Paging)
	return []Rule{{
		ID: "job.list", Text: "Following the list's cursor gives each job once, while others come and go.",
		Needs: Of(job.Quick, job.List).With(Needs{Walks: true}),
		Cases: []Case{
			{"unfinished", Of(job.Long), listsUnfinishedJobs},
			{"other-parent", Of("", job.OwnList), listIsPerParent},
			{"pages", paging, pagesHoldEachJobOnce},
			{"arrivals", paging, pagesSurviveArrivals},
			{"removals", paging.With(Of("", job.Remove)), pagesSurviveRemovals},
		},
	}}
}

// listSize is how many jobs a list is given: enough for several pages, and for ids that go from one digit to two.
const listSize = 12

// fillList gives ended jobs that one list shows. They are made as close together as the API allows, so that their times tie.
func fillList(c *job.Client, count int) (*job.Parent, []*job.Job) {
	p, jobs := c.NewParent(), make([]*job.Job, count)
	parents := slices.Repeat([]*job.Parent{p}, count)
	add := func(c *job.Client, i int) {
		jobs[i] = c.StartIn(parents[i], job.Quick)
		c.AtRest(jobs[i])
	}
	oneParent := c.Has(job.OwnList) || !c.Has(job.Parents)
	if c.Has(job.OneAtATime) && oneParent || c.T.Env.Config.Budget.ActiveRuns > 0 {
		for i := range jobs {
			add(c, i)
		}
	} else {
		for i := 1; i < count && c.Has(job.OneAtATime); i++ {
			parents[i] = c.NewParent()
		}
		c.Together(count, add)
	}
	c.Listed(p, jobs...)
	return p, jobs
}

// expectEachOnce demands that a walk met no row twice, and each of the jobs.
func expectEachOnce(c *job.Client, walk job.Walk, jobs []*job.Job, when string) {
	seen := map[string]bool{}
	for _, row := range walk.Rows {
		c.Expect(!seen[row.ID], "%s, job %s came twice", when, row.ID)
		seen[row.ID] = true
	}
	if !walk.Last.Accepted() {
		c.FailAt(walk.Last, "%s, a cursor that the list gave was refused with %s", when, c.Got(walk.Last))
	}
	for _, j := range jobs {
		if !seen[j.ID] && !walk.Whole {
			c.Skipf("the list has over %d pages; give job.list a filter on the parent", walk.Pages)
		}
		c.Expect(seen[j.ID], "%s, %s never came", when, j)
	}
}

func listsUnfinishedJobs(c *job.Client) {
	j := c.Running(c.Start(job.Long))
	expectEachOnce(c, c.Listed(j.Parent, j), nil, "in the list")
	if c.HasRecipe(job.Approval) && c.Has(job.Concurrency) {
		paused, _ := pausedJob(c)
		c.Listed(paused.Parent, paused)
	}
}

func listIsPerParent(c *job.Client) {
	one, _ := finished(c, succeeded)
	other, _ := finished(c, succeeded)
	c.Listed(other.Parent, other)
	if row, found := c.Listed(one.Parent, one).Find(other); found && one.ID != other.ID {
		c.Failf("the list of one parent has %s, which is another's: %s", other, c.T.Show(row.Data))
	}
}

func pagesHoldEachJobOnce(c *job.Client) {
	p, jobs := fillList(c, listSize)
	most := 0
	for _, limit := range []int{1, 2, 3, 5, listSize - 1, listSize} {
		walk := c.Walk(p, limit, nil)
		expectEachOnce(c, walk, jobs, fmt.Sprintf("in pages of %d", limit))
		most = max(most, walk.Pages)
	}
	pagedOrSkip(c, most)
}

func pagedOrSkip(c *job.Client, pages int) {
	if pages < 2 {
		c.Skipf("no page had a cursor at job.list.next; pass {{ limit }} in its call, so that pages are small")
	}
}

// changes is how often the list is changed during one walk.
const changes = 3

func pagesSurviveArrivals(c *job.Client) {
	p, jobs := fillList(c, listSize/2)
	added := 0
	walk := c.Walk(p, 2, func(job.Page) {
		if added++; added <= changes {
			j := c.StartIn(p, job.Quick)
			c.AtRest(j)
			c.Listed(p, j)
		}
	})
	expectEachOnce(c, walk, jobs, "while jobs were submitted between pages")
	pagedOrSkip(c, walk.Pages)
}

// pagesSurviveRemovals removes rows that the walk has passed: first that before the cursor's own, and then that one.
func pagesSurviveRemovals(c *job.Client) {
	p, jobs := fillList(c, listSize)
	for _, ofCursor := range []bool{false, true} {
		removed := 0
		walk := c.Walk(p, 2, func(page job.Page) {
			if len(page.Rows) < 2 || removed == changes-1 {
				return
			}
			row := page.Rows[0]
			if ofCursor {
				row = page.Rows[len(page.Rows)-1]
			}
			if at := slices.IndexFunc(jobs, func(j *job.Job) bool { return j.ID == row.ID }); at >= 0 && c.Remove(jobs[at]).Accepted() {
				unlisted(c, jobs[at])
				jobs, removed = slices.Delete(jobs, at, at+1), removed+1
			}
		})
		if ofCursor && !walk.Last.Accepted() { // which loses nothing unnoticed
			c.Warnf("a cursor is refused with %d once its row has been removed, so a reader has to start again", walk.Last.Status)
			return
		}
		expectEachOnce(c, walk, jobs, "while rows that had been read were removed between pages")
		pagedOrSkip(c, walk.Pages)
	}
}

// unlisted waits until the list, which may lag, lacks a job that was removed, and reports whether it does.
func unlisted(c *job.Client, j *job.Job) bool {
	return c.Within(c.T.Env.Settle(), func() bool {
		row, found := c.Walk(j.Parent, 0, nil).Find(j)
		return !found || tombstone.MatchString(expression.Text(row.Data))
	})
}

package job

import (
	"slices"

	"github.com/conform/conform/internal/checks/probe"
)

// Walk is the rows that following a list's cursor gave.
type Walk struct {
	Rows  []Row
	Pages int
	Last  Reply
	// Whole says that the walk reached the end of the list.
	Whole bool
}

// Find gives the job's first row.
func (w Walk) Find(j *Job) (Row, bool) {
	at := slices.IndexFunc(w.Rows, func(row Row) bool { return row.ID == j.ID })
	if at < 0 {
		return Row{}, false
	}
	return w.Rows[at], true
}

// Walk follows the list to its end, or to a refusal of a later page. between, if set, runs after each page but the last.
func (c *Client) Walk(p *Parent, limit int, between func(Page)) Walk {
	var walk Walk
	var page Page
	pages, end := probe.FollowCursor(func(cursor any) any {
		if cursor != nil && between != nil {
			between(page)
		}
		page = c.Driver.List(c.Flow, p, cursor, limit)
		if !page.Accepted() && cursor == nil {
			c.Undecidedf("job.list was refused with %s; check its values", c.Got(page.Reply))
		}
		walk.Rows = append(walk.Rows, page.Rows...)
		return page.Next
	})
	// Some lists give a cursor with every page, and end with an empty one.
	c.Expect(end != probe.RepeatedCursor || len(page.Rows) == 0, "the list gives the cursor %s a second time, so following it never ends", c.T.Show(page.Next))
	walk.Pages, walk.Last = pages, page.Reply
	walk.Whole = end != probe.TooManyPages && page.Accepted() && (c.Has(Paging) || c.Has(OwnList))
	return walk
}

// Listed waits until the list, which may lag, has all the jobs.
func (c *Client) Listed(p *Parent, jobs ...*Job) (walk Walk) {
	missing := -1
	c.Within(c.T.Env.Settle(), func() bool {
		walk = c.Walk(p, 0, nil)
		missing = slices.IndexFunc(jobs, func(j *Job) bool {
			_, found := walk.Find(j)
			return !found && !c.Purged(j)
		})
		return missing < 0
	})
	switch {
	case missing < 0:
	case !walk.Whole:
		c.Skipf("%s is not in the %d rows that could be read; give job.list a cursor and next, or a filter on the parent", jobs[missing], len(walk.Rows))
	default:
		c.Failf("the list lacks %s, %s after it was submitted", jobs[missing], c.T.Env.Settle())
	}
	return walk
}

package rules

import (
	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/job"
)

func edgeRules() []Rule {
	return []Rule{{
		ID: "job.text", Text: "A prompt of any legal text is either refused and leaves nothing, or makes a job that ends and shows it unchanged.",
		Cases: []Case{{"prompt", Of(job.Quick), func(c *job.Client) {
			for _, edge := range job.Edges() {
				c.Because("with "+edge.Name+" in the prompt", func() { promptIsKept(c, edge) })
			}
		}}},
	}}
}

func promptIsKept(c *job.Client, edge job.Edge) {
	s := c.Draft(c.NewParent(), job.Quick)
	s.Prompt, s.ExactPrompt, s.AboutPrompt = s.Prompt+" "+edge.Within(job.PastDefaults), true, true
	j, receipt := c.Submit(s)
	if j == nil {
		c.StopIfInconclusive(receipt.Reply)
		// The refusal may be of a job that was made all the same, and holds its parent or is listed under it.
		next := c.StartIn(s.Parent, job.Quick)
		c.AtRest(next)
		expectOnlyJob(c, "a submit that was refused", next)
		return
	}
	record, ended := c.Await(j, c.T.Env.RunTime(), func(r job.Record) bool { return r.State != job.Active })
	if !ended {
		awaitControlJob(c, job.Quick)
		c.Failf("%s is still %q after %s, though a job with a plain prompt ends", j, record.Word, c.T.Env.RunTime())
	}
	views := []any{receipt.Body, record.Data}
	for _, event := range logOf(c, j) {
		views = append(views, event.Data)
	}
	if c.Has(job.List) && c.Has(job.OwnList) {
		row, _ := c.Listed(j.Parent, j).Find(j)
		views = append(views, row.Data)
	}
	ShowsUnaltered(c.Flow, edge, views)
}

// ShowsUnaltered demands that no view has changed the text. To replace a NUL is a way to store it, and only a warning.
func ShowsUnaltered(f *scripted.Flow, edge job.Edge, views any) {
	switch how := edge.Altered(views); {
	case how == "":
	case edge.HasNUL():
		f.Warnf("a text with NUL was accepted, and where it is shown it %s", how)
	default:
		f.Failf("the text was accepted, and where it is shown it %s", how)
	}
}

package reports

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/text/escape"
)

// cause is one thing that went wrong, with every check that it failed or left undecided.
type cause struct {
	results.Check                 // the one that shows it best
	Summary       string          // "runsGet answers 500"
	Others        []results.Check // the failed ones first
	// general is set where the reply is wrong whatever rule asked for it, so that the others' rules went untested.
	general bool
}

// Heading reads "runsGet answers 500: 159 checks".
func (c cause) Heading() string { return c.Summary + ": " + count(1+len(c.Others), "check") }

// causesOf groups failed and undecided checks. Causes with a failure come first, and then the wider ones.
func causesOf(problems []results.Check) []cause {
	causes := mapped(groupBy(byFinding(problems), causeKey), func(same group[results.Check]) cause {
		checks := same.Items
		slices.SortStableFunc(checks, func(a, b results.Check) int { return directness(b) - directness(a) })
		lead := checks[0]
		return cause{Check: lead, Summary: summaryOf(lead), Others: checks[1:], general: serverError(lead) || len(lead.Violations) > 0}
	})
	slices.SortStableFunc(causes, func(a, b cause) int {
		return cmp.Or(directness(b.Check)/2-directness(a.Check)/2, len(b.Others)-len(a.Others))
	})
	return causes
}

// byFinding gives a check once for each of its causes, so that none hides another.
func byFinding(checks []results.Check) (apart []results.Check) {
	for _, c := range checks {
		if len(c.Findings) <= 1 {
			apart = append(apart, c)
			continue
		}
		for _, f := range c.Findings {
			one := c
			one.Findings, one.Reason, one.Source = []results.Finding{f}, f.Reason, cmp.Or(f.Source, c.Source)
			one.Request, one.Operation, one.Status = f.Request, f.Operation, f.Status
			if f.Cause == "" { // the check's own assertion
				one.Violations = nil
			}
			apart = append(apart, one)
		}
	}
	return apart
}

// namedCause is the cause that the check itself gives, or "".
func namedCause(c results.Check) string {
	if len(c.Findings) == 0 {
		return ""
	}
	return c.Findings[0].Cause
}

// directness ranks a failure above a doubt, and an operation's own check above one that only met its reply.
func directness(c results.Check) int {
	rank := 0
	if c.Outcome == results.Fail {
		rank = 2
	}
	if c.ID == "shape/"+c.Operation {
		rank++
	}
	return rank
}

// serverError leaves out 501, which is how a surface says that it is off.
func serverError(c results.Check) bool {
	return c.Operation != "" && c.Status >= http.StatusInternalServerError && c.Status != http.StatusNotImplemented
}

func causeKey(c results.Check) string {
	switch {
	case namedCause(c) != "":
		return namedCause(c)
	case len(c.Story) > 0:
		return c.ID // each story is its own proof
	case serverError(c):
		return summaryOf(c)
	case len(c.Violations) > 0:
		return c.Violations[0].String()
	case c.Operation != "" && c.Status > 0: // one assertion, met with the same status, whatever ids the replies held
		c.Reason = ownReason(c)
		return fmt.Sprint(c.Source, c.Signatures())
	}
	return fmt.Sprint(c.Operation, " ", ownReason(c))
}

func ownReason(c results.Check) string { return strings.TrimPrefix(c.Reason, "the set-up failed: ") }

func summaryOf(c results.Check) string {
	switch {
	case serverError(c) && namedCause(c) != "":
		return namedCause(c)
	case serverError(c):
		return fmt.Sprintf("%s answers %d", c.Operation, c.Status)
	case c.Operation != "" && c.Status > 0:
		return fmt.Sprintf("%s answers %d: %s", c.Operation, c.Status, ownReason(c))
	}
	return joined(": ", c.Operation, ownReason(c))
}

// callOf is the request that a reason is about, with the status of its reply.
func callOf(c results.Check) string {
	if c.Request == "" || c.Status == 0 {
		return c.Request
	}
	return fmt.Sprintf("%s → %d", c.Request, c.Status)
}

// Failures are the causes that failed a check.
func (d digest) Failures() []cause {
	return filter(d.Causes, func(c cause) bool { return c.Outcome == results.Fail })
}

// Undecided are the causes that only left checks undecided.
func (d digest) Undecided() []cause {
	return filter(d.Causes, func(c cause) bool { return c.Outcome != results.Fail })
}

// sharedCauses maps the id of each check that has its cause in common with others to that cause.
func (d digest) sharedCauses() map[string]cause {
	shared := map[string]cause{}
	for _, c := range d.Causes {
		for _, other := range c.Others {
			shared[c.ID], shared[other.ID] = c, c
		}
	}
	return shared
}

// howOften reads "failed 1 of 3 tries", for a check that was repeated.
func howOften(c results.Check) string {
	if c.Repeats == nil {
		return ""
	}
	return fmt.Sprintf("failed %d of %d tries", c.Repeats.Failed, c.Repeats.Tried)
}

// reproLine is the command that prints a failure's script, if it has one.
func reproLine(c results.Check) string {
	if len(c.Script) == 0 {
		return ""
	}
	return "conform repro " + escape.ShellWord(c.ID)
}

package reports

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/text/escape"
)

// decision is the first page of a report: all that somebody needs who is to sign it.
type decision struct {
	Sentence   string
	Tested     []fact
	Broken     []breach // the worst first
	MoreBroken int
	Unchecked  []string
	Changes    []string // since the last release
	Capacity   []string
}

// breach is a broken promise, in words for a reader who does not know the checks.
type breach struct {
	Harm    harm
	Promise string
	Example string
	Checks  int
	Known   bool
}

// harm is what a failure means for the API's users. The worst is the lowest.
type harm int

const (
	otherTenant harm = iota
	lostWork
	serverErrors
	wrongAnswer
	drift
)

func (h harm) String() string {
	return [...]string{"Access or other tenants' data", "Lost or doubled work", "Server errors", "A wrong answer", "Drift from the contract"}[h]
}

var (
	aboutAccess = regexp.MustCompile(`^(owner|auth|secrets)[./]|^a2a\.auth/|\b(isolation|tenants?|strangers?)\b|^inferred\.(access|scope|wrong-parent|write-only)`)
	aboutWork   = regexp.MustCompile(`\b(resume/|idempoten|dedup)|\b(durable|restart|lock|races?|once|one-at-a-time|paging)\b|^(stream|explore)\.order|` +
		`^model\.words|^inferred\.(create|update|delete|refused-write|etag|unique)`)
	// generated matches the ids whose case is a name from the contract, and so says nothing of the rule.
	generated = regexp.MustCompile(`^(inferred\.[\w-]+|bounds|unknown-id)/`)
)

func harmOf(c cause) harm {
	id := cmp.Or(generated.FindString(c.ID), c.ID)
	switch {
	case serverError(c.Check):
		return serverErrors
	case strings.HasPrefix(c.ID, "shape/"):
		return drift
	case aboutAccess.MatchString(id):
		return otherTenant
	case aboutWork.MatchString(id):
		return lostWork
	}
	return wrongAnswer
}

// maxBreaches and maxOnPage keep the decision to one page.
const maxBreaches, maxOnPage = 6, 4

func decisionOf(f *results.File, all []digest) decision {
	var d decision
	var failed, known []results.Check
	for _, part := range all {
		switch {
		case part.Comparison != nil:
			d.Changes = append(d.Changes, fmt.Sprintf("%s, %s: %s.", part.Headline(), part.Target, part.Outline()))
		case part.Compares():
			d.Changes = append(d.Changes, fmt.Sprintf("The contract: %s. Changes: %s.", strings.ToLower(part.Headline()), part.Outline()))
		default:
			d.Tested = union(d.Tested, part.subject())
			d.Unchecked = union(d.Unchecked, part.unchecked())
			d.Capacity = append(d.Capacity, part.againstObjective()...)
			failed, known = append(failed, part.Failed...), append(known, part.Known...)
		}
	}
	broken := slices.Concat(breachesOf(failed), breachesOf(known))
	d.Broken, d.MoreBroken = broken[:min(len(broken), maxBreaches)], max(len(broken)-maxBreaches, 0)
	if !slices.ContainsFunc(all, func(part digest) bool { return part.Command == "run" }) {
		d.Unchecked = slices.Insert(d.Unchecked, 0, "The checks of conform run are not among these results.")
	}
	if more := len(d.Unchecked) - maxOnPage; more > 1 {
		d.Unchecked = append(d.Unchecked[:maxOnPage], fmt.Sprintf("%d more gaps are under each run, below.", more))
	}
	d.Sentence = sentence(f.Verdict, all, breachesOf(failed))
	return d
}

// breachesOf has one for each rule. Server errors are one, and so is drift, however many causes they have.
func breachesOf(failed []results.Check) []breach {
	groups := groupBy(causesOf(failed), func(c cause) string {
		if h := harmOf(c); h == serverErrors || h == drift {
			return h.String()
		}
		return harmOf(c).String() + c.Rule
	})
	breaches := mapped(groups, func(g group[cause]) breach {
		lead := g.Items[0]
		var ids, operations []string
		for _, c := range g.Items {
			checks := append([]results.Check{c.Check}, c.Others...)
			ids = append(ids, checkIDs(checks)...)
			operations = append(operations, mapped(checks, func(c results.Check) string { return c.Operation })...)
		}
		b := breach{Harm: harmOf(lead), Promise: cmp.Or(lead.Rule, lead.ID), Checks: distinct(ids), Known: lead.Outcome == results.Known}
		switch b.Harm {
		case serverErrors:
			b.Promise = fmt.Sprintf("Some requests get a server error, in %s.", count(distinct(operations), "operation"))
		case drift:
			b.Promise = fmt.Sprintf("Replies differ from the contract in %s, in %s.", count(len(g.Items), "way"), count(distinct(operations), "operation"))
		}
		b.Example = escape.Cut(lead.ID+": "+cmp.Or(lead.KnownReason, lead.Reason), maxDetail)
		return b
	})
	slices.SortStableFunc(breaches, func(a, b breach) int { return int(a.Harm - b.Harm) })
	return breaches
}

func distinct(names []string) int { return len(slices.Compact(slices.Sorted(slices.Values(names)))) }

// sentence is the verdict, with its main reason.
func sentence(verdict results.Verdict, all []digest, broken []breach) string {
	passed, skipped, known := 0, 0, 0
	for _, d := range all {
		passed, skipped, known = passed+len(d.Passed), skipped+len(d.Skipped), known+len(d.Known)
	}
	blamed := slices.IndexFunc(all, func(d digest) bool { return d.Verdict == verdict && len(d.Reasons) > 0 && !d.OnlyMended() })
	mended := slices.IndexFunc(all, func(d digest) bool { return d.OnlyMended() })
	switch {
	case len(broken) > 0 && verdict == results.Violates:
		return fmt.Sprintf("The target breaks %s. The worst: %s.", count(len(broken), "promise"), strings.ToLower(broken[0].Harm.String()))
	case blamed >= 0:
		return all[blamed].Title() + ": " + escape.Cut(all[blamed].Reasons[0], 2*maxDetail) + "."
	case mended >= 0:
		return "Nothing new failed, and the target has mended " + count(len(all[mended].Mended), "known failure") + ". Run with --update-baseline to record that."
	case verdict != results.Conforms:
		return "The runs do not fit together; see below."
	case known > 0:
		return fmt.Sprintf("The target passed %s. It still fails %d that the baseline puts up with, and %d were not run.", count(passed, "check"), known, skipped)
	case passed == 0:
		return "Everything that was measured held."
	case skipped > 0:
		return fmt.Sprintf("The target passed all %s that ran; %d more did not run.", count(passed, "check"), skipped)
	}
	return fmt.Sprintf("The target passed all %s.", count(passed, "check"))
}

// subject says what a run tested.
func (d digest) subject() []fact {
	date := ""
	if !d.Started.IsZero() {
		date = d.Started.UTC().Format("2006-01-02")
	}
	return filter([]fact{
		{"Target", d.Target}, {"Target version", d.TargetVersion}, {"Commit", d.Commit}, {"Image", d.Image},
		{"Contract", d.ContractName()}, {"Contract digest", d.ContractDigest}, {"Date", date},
	}, func(f fact) bool { return f.Value != "" })
}

// unchecked says what a run leaves open, the largest gaps first.
func (d digest) unchecked() (gaps []string) {
	if d.Partial && d.Command == "run" {
		gaps = append(gaps, "Only some of the checks were chosen.")
	}
	if len(d.Errored) > 0 {
		gaps = append(gaps, count(len(d.Errored), "check")+" could not be decided.")
	}
	if len(d.NeverSucceeded) > 0 {
		gaps = append(gaps, d.Unproven()+", so only refusals were checked there.")
	}
	skips := d.Skips()
	for i, same := range skips {
		if len(gaps) == maxOnPage-1 && i < len(skips)-1 {
			rest := slices.Concat(mapped(skips[i:], func(g group[results.Check]) []results.Check { return g.Items })...)
			return append(gaps, fmt.Sprintf("%s skipped for %d other reasons.", count(len(rest), "check"), len(skips)-i))
		}
		gaps = append(gaps, escape.Cut(count(len(same.Items), "check")+" skipped: "+same.Key, maxDetail))
	}
	return gaps
}

// againstObjective gives the answer of a capacity search or a load test, beside its thresholds.
func (d digest) againstObjective() []string {
	switch c := d.Capacity; {
	case c != nil:
		return []string{escape.Cut(joined(" ", fmt.Sprintf("%s: %s, within %s.", c.Name, strings.ToLower(d.Outline()), strings.Join(c.SLO, ", ")), labelled("What set the limit", c.GaveWay)), 2*maxDetail)}
	case d.Load != nil:
		thresholds := mapped(d.Load.Thresholds, func(t results.Threshold) string {
			return fmt.Sprintf("%s: %s was %s.", heldWord(t.Outcome), t.Threshold, t.Observed)
		})
		return []string{joined(" ", fmt.Sprintf("%s at %s: %s.", d.Load.Name, loadPace(d.Load), d.Outline()), strings.Join(thresholds, " "))}
	}
	return nil
}

// labelled is "" for no text.
func labelled(label, text string) string {
	if text == "" {
		return ""
	}
	return label + ": " + text
}

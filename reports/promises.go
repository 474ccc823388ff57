package reports

import (
	"fmt"
	"slices"
	"strings"

	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/text/escape"
)

// maxDetail keeps a promise's row to a line or two.
const maxDetail = 160

const manyIdle = 4

// partly is the outcome of a promise whose checks that ran all passed, where over a quarter did not run.
const partly results.Outcome = "partly"

// promiseRow is what the checks of one promise showed.
type promiseRow struct {
	Name    string
	Outcome results.Outcome
	Detail  string

	promise results.Promise // of all the runs together
	checks  []results.Check
	blocked string // a cause outside the promise that kept some of its checks from their rule
}

// State is the outcome in words.
func (p promiseRow) State() string {
	switch p.Outcome {
	case results.Pass:
		return "Held"
	case partly:
		return "Partly checked"
	case results.Fail:
		return "Broken"
	case results.Known:
		return "Broken, known"
	default:
		return "Not checked"
	}
}

// promiseTables has a table for each target, so that none is credited with what another showed.
func promiseTables(all []digest) []group[promiseRow] {
	promising := filter(all, func(d digest) bool { return len(d.Promises) > 0 && d.Suite() })
	return mapped(groupBy(promising, func(d digest) string { return d.Target }), func(g group[digest]) group[promiseRow] {
		return group[promiseRow]{g.Key, promiseRows(g.Items)}
	})
}

func promiseRows(runs []digest) []promiseRow {
	var rows []promiseRow
	for _, d := range runs {
		for _, p := range d.Promises {
			at := slices.IndexFunc(rows, func(row promiseRow) bool { return row.Name == p.Name })
			if at < 0 {
				at, rows = len(rows), append(rows, promiseRow{Name: p.Name})
			}
			whole := &rows[at].promise
			whole.Prefixes, whole.Checks = union(whole.Prefixes, p.Prefixes), max(whole.Checks, p.Checks)
		}
	}
	rows = append(rows, promiseRow{Name: "Other rules", promise: results.Promise{Prefixes: []string{""}}})
	rowOf := func(id string) *promiseRow {
		return &rows[slices.IndexFunc(rows, func(row promiseRow) bool { return row.promise.Covers(id) })]
	}
	for _, d := range runs {
		shared := d.sharedCauses()
		for _, c := range d.Checks {
			row := rowOf(c.ID)
			if cause := shared[c.ID]; cause.general && cause.ID == "shape/"+cause.Operation && rowOf(cause.ID) != row {
				c.Outcome, row.blocked = results.Error, cause.Summary
			}
			row.checks = append(row.checks, c)
		}
	}
	if rows[len(rows)-1].checks == nil {
		rows = rows[:len(rows)-1]
	}
	// Those that the run never set out to check share a row, so that they do not bury the rest.
	idle := mapped(filter(rows, func(p promiseRow) bool { return p.checks == nil }), func(p promiseRow) string { return p.Name })
	if len(idle) < manyIdle {
		return mapped(rows, promiseRow.judged)
	}
	rows = mapped(filter(rows, func(p promiseRow) bool { return p.checks != nil }), promiseRow.judged)
	return append(rows, promiseRow{Name: count(len(idle), "more promise"), Outcome: results.Skip, Detail: strings.Join(idle, "; ")})
}

func (p promiseRow) judged() promiseRow {
	total := max(len(p.checks), p.promise.Checks)
	p.Outcome, p.Detail = results.Skip, "none of its checks was run"
	for _, outcome := range []results.Outcome{results.Fail, results.Known, results.Error, results.Pass, results.Skip} {
		checks := filter(p.checks, func(c results.Check) bool { return c.Outcome == outcome })
		if len(checks) == 0 {
			continue
		}
		p.Outcome = outcome
		share := fmt.Sprintf("%d of %s", len(checks), count(total, "check"))
		switch first := causesOf(checks)[0]; {
		case outcome == results.Pass && len(checks) < total:
			p.Detail = share + " passed; the others were not run"
			if 4*len(checks) < 3*total {
				p.Outcome = partly
			}
		case outcome == results.Pass:
			p.Detail = count(len(checks), "check") + " passed"
		case outcome == results.Skip:
			p.Detail = first.Reason
		case outcome == results.Error && p.blocked != "":
			p.Detail = share + " could not get to their rule, since " + p.blocked
		case outcome == results.Error:
			p.Detail = share + " undecided: " + first.Summary
		default:
			p.Detail = share + " failed, such as " + first.ID
		}
		break
	}
	p.Detail = escape.Cut(p.Detail, maxDetail)
	return p
}

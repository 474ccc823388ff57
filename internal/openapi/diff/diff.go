// Package diff finds what changed between two contracts, and which changes break a client.
//
// Both are read by the loader that runs use, so a version, a file layout or a name that makes no difference there
// makes none here. oasdiff judges parameters, bodies and headers. This package pairs what is to be compared,
// presents the item of a stream and the value of a parameter as a body, and adds the rules on operations,
// statuses and credentials.
package diff

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/conform/conform/internal/openapi/contract"
)

// Level is how much a change matters.
type Level string

// Only Breaking fails the gate.
const (
	Breaking   Level = "breaking"
	Accepted   Level = "accepted" // breaking, and listed in the accept file
	Notice     Level = "notice"   // to a draft or planned operation, or not compared
	Compatible Level = "compatible"
)

func levels() []Level { return []Level{Breaking, Accepted, Notice, Compatible} }

// Change is one difference, with every operation that it touches.
type Change struct {
	ID         string      `json:"id"` // what an accept file lists
	Level      Level       `json:"level"`
	Rule       string      `json:"rule"`
	Text       string      `json:"text"`
	Operations []Operation `json:"operations"`
}

// Operation is where a change shows. The place is in the new contract, unless the operation is gone.
type Operation struct {
	Name  string `json:"name"`
	Route string `json:"route"`
	File  string `json:"file"`
	Line  int    `json:"line"`
}

// Report is the answer of a comparison.
type Report struct {
	Format   int      `json:"format"`
	Old      string   `json:"old"`
	New      string   `json:"new"`
	Breaking int      `json:"breaking"`
	Changes  []Change `json:"changes"`
	Unused   []string `json:"unused_accepts,omitempty"`
}

// finding is a change to one operation.
type finding struct {
	level      Level
	rule, text string
}

// side is one of the two contracts, with the document for the little that the model leaves out.
type side struct {
	*contract.Contract
	document map[string]any
}

// Compare lists the changes from before to after, the breaking ones first.
func Compare(before, after *contract.Contract) (*Report, error) {
	c := comparison{old: side{before, before.Document()}, new: side{after, after.Document()}, judge: newJudge()}
	report := &Report{Format: 1, Old: before.Source, New: after.Source, Changes: []Change{}}
	index := map[finding]int{}
	for _, pair := range pairOperations(before.Operations, after.Operations) {
		findings, err := c.operation(pair.old, pair.new)
		if err != nil {
			return nil, err
		}
		op := cmp.Or(pair.new, pair.old)
		where := Operation{op.Name, op.Method + " " + op.Path, op.Position.File, op.Position.Line}
		for _, f := range findings {
			if _, ok := index[f]; !ok {
				index[f] = len(report.Changes)
				report.Changes = append(report.Changes, Change{Level: f.level, Rule: f.rule, Text: f.text})
			}
			if change := &report.Changes[index[f]]; !slices.Contains(change.Operations, where) {
				change.Operations = append(change.Operations, where)
			}
		}
	}
	for i := range report.Changes {
		report.Changes[i].identify()
	}
	report.settle()
	return report, nil
}

// identify gives an id that any other change, or the same one in a further operation, does not have.
func (c *Change) identify() {
	slices.SortFunc(c.Operations, func(a, b Operation) int { return strings.Compare(a.Route, b.Route) })
	facts := []string{c.Text}
	for _, op := range c.Operations {
		facts = append(facts, op.Route)
	}
	sum := sha256.Sum256([]byte(strings.Join(facts, "\n")))
	c.ID = fmt.Sprintf("%s/%x", c.Rule, sum[:5])
}

func (r *Report) settle() {
	slices.SortFunc(r.Changes, func(a, b Change) int {
		return cmp.Or(slices.Index(levels(), a.Level)-slices.Index(levels(), b.Level),
			strings.Compare(a.Operations[0].Name, b.Operations[0].Name), strings.Compare(a.Text, b.Text), strings.Compare(a.ID, b.ID))
	})
	r.Breaking = len(r.at(Breaking))
}

func (r *Report) at(level Level) []Change {
	return slices.DeleteFunc(slices.Clone(r.Changes), func(c Change) bool { return c.Level != level })
}

type operationPair struct{ old, new *contract.Operation }

var pathVariable = regexp.MustCompile(`\{[^{}]*\}`)

// pairOperations goes by what a client sends: the method and the whole path, whatever its variables are called.
func pairOperations(before, after []*contract.Operation) []operationPair {
	route := func(op *contract.Operation) string { return op.Method + " " + op.BasePath + op.Path }
	pairs := make([]operationPair, len(before))
	left := slices.Clone(after)
	for _, key := range []func(*contract.Operation) string{
		route,
		func(op *contract.Operation) string { return pathVariable.ReplaceAllString(route(op), "{}") },
	} {
		for i, old := range before {
			pairs[i].old = old
			if pairs[i].new != nil {
				continue
			}
			want := key(old)
			if at := slices.IndexFunc(left, func(op *contract.Operation) bool { return key(op) == want }); at >= 0 {
				pairs[i].new = left[at]
				left = slices.Delete(left, at, at+1)
			}
		}
	}
	for _, op := range left {
		pairs = append(pairs, operationPair{new: op})
	}
	return pairs
}

// Package diff finds what changed between two contracts, and which changes break a client.
//
// Both are read by the loader that runs use, so a version, a file layout or a name that makes no difference there
// makes none here. oasdiff judges parameters, headers and the keywords of one schema at a time. This package pairs
// the schemas, judges unions by the values that they allow, and adds the rules on operations, statuses and credentials.
package diff

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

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
	// File and Line are those of the edit, in the new contract unless the operation is gone.
	File string `json:"file"`
	Line int    `json:"line"`

	edit    string
	texts   []string // how a break reads in each place where it shows
	direct  []string // the routes in which it reads as Text
	shortID string   // ID without direct, as older accept files have it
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

	comparison comparison
}

// finding is a change to one operation.
type finding struct {
	level      Level
	rule, text string
	// edit is the same for the findings that one edit causes. Without it, those that read the same are one.
	edit string
	at   contract.Position
}

// side is one of the two contracts, with the document for the little that the model leaves out.
type side struct {
	*contract.Contract
	document map[string]any
}

// Compare lists the changes from before to after, the breaking ones first.
func Compare(before, after *contract.Contract) (*Report, error) {
	c := comparison{old: side{before, before.Document()}, new: side{after, after.Document()}, judge: newJudge(), today: time.Now()}
	var found collection
	for _, pair := range pairOperations(before.Operations, after.Operations) {
		findings, err := c.operation(pair.old, pair.new)
		if err != nil {
			return nil, err
		}
		for _, f := range findings {
			found.add(f, pair.where())
		}
	}
	report := &Report{Format: 1, Old: before.Source, New: after.Source, Changes: found.identified(), comparison: c}
	report.settle()
	return report, nil
}

// collection makes one change of the findings that one edit causes.
type collection struct {
	changes []Change
	index   map[collectionKey]int
}

type collectionKey struct {
	level Level
	edit  string
}

func (c *collection) add(f finding, where Operation) {
	key := collectionKey{f.level, cmp.Or(f.edit, f.rule+" "+f.text)}
	if _, ok := c.index[key]; !ok {
		if c.index == nil {
			c.index = map[collectionKey]int{}
		}
		at := cmp.Or(f.at, contract.Position{File: where.File, Line: where.Line})
		c.index[key] = len(c.changes)
		c.changes = append(c.changes, Change{Level: f.level, Rule: f.rule, Text: f.text, File: explain(at.File, "git"), Line: at.Line, edit: key.edit})
	}
	change := &c.changes[c.index[key]]
	// The shortest sentence has the most direct path, and does not depend on the order of the operations.
	if cmp.Or(len(f.text)-len(change.Text), strings.Compare(f.text, change.Text)) < 0 {
		change.Rule, change.Text, change.direct = f.rule, f.text, nil
	}
	if f.text == change.Text && !slices.Contains(change.direct, where.Route) {
		change.direct = append(change.direct, where.Route)
	}
	if f.level == Breaking {
		change.texts = append(change.texts, f.text)
	}
	if n := len(change.Operations); n == 0 || change.Operations[n-1] != where {
		change.Operations = append(change.Operations, where)
	}
}

// identified leaves out the harmless side of an edit that breaks in the other direction.
func (c *collection) identified() []Change {
	changes := []Change{}
	for _, change := range c.changes {
		if _, breaks := c.index[collectionKey{Breaking, change.edit}]; !breaks || change.Level != Compatible {
			change.identify()
			changes = append(changes, change)
		}
	}
	return changes
}

// identify gives an id that any other change, or the same one in a further operation, does not have.
func (c *Change) identify() {
	slices.SortFunc(c.Operations, func(a, b Operation) int { return strings.Compare(a.Route, b.Route) })
	facts := []string{c.Text}
	for _, op := range c.Operations {
		facts = append(facts, op.Route)
	}
	digest := func(facts []string) string {
		sum := sha256.Sum256([]byte(strings.Join(facts, "\n")))
		return fmt.Sprintf("%s/%x", c.Rule, sum[:5])
	}
	c.shortID = digest(facts)
	// In its other operations, the same sentence would be about another field.
	if len(c.direct) < len(c.Operations) {
		facts = append(facts, slices.Sorted(slices.Values(c.direct))...)
	}
	c.ID = digest(facts)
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

func (p operationPair) where() Operation {
	op := cmp.Or(p.new, p.old)
	return Operation{op.Name, op.Method + " " + op.Path, op.Position.File, op.Position.Line}
}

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

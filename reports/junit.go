package reports

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/text/escape"
)

// junitFile has only what junit-10.xsd of Jenkins's xUnit plugin allows: no skipped at the top, and no file or line on a test.
type junitFile struct {
	XMLName xml.Name `xml:"testsuites"`
	Name    string   `xml:"name,attr"`
	junitCounts
	Suites []junitSuite `xml:"testsuite"`
}

type junitCounts struct {
	Tests    int     `xml:"tests,attr"`
	Failures int     `xml:"failures,attr"`
	Errors   int     `xml:"errors,attr"`
	Time     seconds `xml:"time,attr"`
}

type junitSuite struct {
	Name string `xml:"name,attr"`
	junitCounts
	Skipped    int             `xml:"skipped,attr"`
	Timestamp  string          `xml:"timestamp,attr"`
	Properties []junitProperty `xml:"properties>property"`
	Cases      []junitCase     `xml:"testcase"`
	Out        string          `xml:"system-out,omitempty"`
}

type junitProperty struct {
	Name  string `xml:"name,attr"`
	Value string `xml:"value,attr"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Time    seconds       `xml:"time,attr"`
	Failure *junitMessage `xml:"failure"`
	Error   *junitMessage `xml:"error"`
	Skipped *junitMessage `xml:"skipped"`
}

type junitMessage struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// seconds is written with no exponent, which some readers refuse.
type seconds float64

func (s seconds) MarshalText() ([]byte, error) { return fmt.Appendf(nil, "%.3f", float64(s)), nil }

func writeJUnit(w io.Writer, f *results.File) error {
	file := junitFile{Name: "conform"}
	runs := parts(f)
	for i, d := range runs {
		// CI systems tell tests apart by class and name alone.
		class := "conform."
		if len(runs) > 1 {
			class = fmt.Sprintf("conform.run%d.", i+1)
		}
		suite := junitSuiteOf(d, class)
		file.Suites = append(file.Suites, suite)
		file.Tests += suite.Tests
		file.Failures += suite.Failures
		file.Errors += suite.Errors
		file.Time += suite.Time
	}
	text, err := xml.MarshalIndent(file, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, text)
	}
	return err
}

func junitSuiteOf(d digest, class string) junitSuite {
	suite := junitSuite{
		Name:      escape.Line(d.Title() + " on " + d.Target),
		Timestamp: d.Started.UTC().Format("2006-01-02T15:04:05"),
	}
	facts := append(d.Facts(), filter([]fact{
		{"Title", d.Run.Title}, {"Repeat", d.Repeat}, {"Result", d.Outline()}, {"Caveats", strings.Join(d.Caveats(), ". ")},
		{"Explored", joined("; grown to ", d.Explored(), strings.Join(d.Volumes(), ", "))},
	}, func(f fact) bool { return f.Value != "" })...)
	if d.Load != nil {
		facts = append(facts, fact{"Iterations", iterationCounts(d.Load.Counts)})
	}
	shared := d.sharedCauses()
	for _, fact := range facts {
		suite.Properties = append(suite.Properties, junitProperty{strings.ToLower(fact.Name), escape.Line(fact.Value)})
	}
	for _, check := range d.junitChecks() {
		rule, _, _ := strings.Cut(check.ID, "/")
		c := junitCase{Name: escape.Line(check.ID), Class: class + escape.Line(rule), Time: seconds(check.Seconds)}
		lines := slices.Concat([]string{check.Rule, joined("   ", callOf(check), check.Reason)},
			mapped(storyLines(check.Story), escape.Line), []string{howOften(check), check.Source.String(), check.Again})
		message := &junitMessage{Message: escape.Line(check.Reason), Text: escape.Block(joined("\n", lines...))}
		if cause, ok := shared[check.ID]; ok {
			message.Message = escape.Line(cause.Heading())
		}
		switch check.Outcome {
		case results.Fail:
			c.Failure = message
			suite.Failures++
		case results.Error:
			c.Error = message
			suite.Errors++
		case results.Known:
			message.Message = escape.Line("known failure: " + cmp.Or(check.KnownReason, check.Reason))
			fallthrough
		case results.Skip:
			c.Skipped = message
			suite.Skipped++
		}
		suite.Cases = append(suite.Cases, c)
	}
	suite.Tests, suite.Time = len(suite.Cases), seconds(d.Seconds)
	for _, note := range d.Warnings {
		suite.Out += escape.Line(joined("   ", "warning", note.ID, note.Reason, note.Source.String())) + "\n"
	}
	for _, note := range d.Notices {
		suite.Out += escape.Line(joined("   ", "notice", note.ID, note.Reason, note.Source.String())) + "\n"
	}
	return suite
}

// junitChecks adds a test for each threshold, and one for the verdict where no other test accounts for it.
func (d digest) junitChecks() []results.Check {
	verdict := results.Check{ID: "verdict", Outcome: results.Pass, Reason: strings.Join(d.Reasons, "; "), Again: d.Repeat}
	switch d.Verdict {
	case results.Violates:
		verdict.Outcome = results.Fail
	case results.Inconclusive:
		verdict.Outcome = results.Error
	}
	checks := slices.Clone(d.Checks)
	if d.Load != nil {
		for _, t := range d.Load.Thresholds {
			reason := joined("; ", "it was "+t.Observed, t.Reason)
			checks = append(checks, results.Check{ID: "slo/" + t.Threshold, Outcome: t.Outcome, Reason: reason})
		}
	}
	if results.Count(checks)[verdict.Outcome] == 0 || len(d.Faults)+len(d.Doubts) > 0 {
		checks = append(checks, verdict)
	}
	return checks
}

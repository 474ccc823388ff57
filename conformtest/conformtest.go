// Package conformtest runs conform from go test, with a subtest for each check, and takes checks of your own in Go.
package conformtest

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/conform/conform/internal/app/harness"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/outcome/baseline"
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/text/escape"
	"github.com/conform/conform/reports"
)

// Options are the flags of conform run, under the same names. With no Target here or in the config, it is the built-in mock.
type Options struct {
	Config, Spec, Target string
	Suites, Headers      []string
	Only, Skip           []string
	Writes, Slow         bool
	Baseline             string
	// Out is the folder for the reports and the journal. With none, nothing is written.
	Out string
}

// Run runs the checks, and then reports each as a subtest named by its id. A check that is undecided fails its subtest.
func Run(t *testing.T, options Options, own ...Check) {
	t.Helper()
	run, err := runChecks(t.Context(), options, own)
	if err != nil {
		t.Fatal(escape.Block(err.Error()))
	}
	for _, c := range run.Checks {
		t.Run(c.ID, func(t *testing.T) { report(t, c) })
	}
	for _, warning := range run.Warnings {
		t.Log(escape.Line("warning: " + warning.ID + ": " + warning.Reason))
	}
	if verdict, reasons := run.Judge(); verdict != results.Conforms {
		t.Error(escape.Line(strings.Join(reasons, "; ")))
	}
}

func report(t *testing.T, c results.Check) {
	said := escape.Line(strings.TrimSpace(c.Request + " " + c.Reason))
	switch c.Outcome {
	case results.Fail:
		t.Errorf("%s\n%s", escape.Line(c.Rule), said)
	case results.Error:
		t.Error("undecided:", said)
	case results.Known:
		t.Skip("known failure:", said)
	case results.Skip:
		t.Skip(said)
	}
}

func runChecks(ctx context.Context, o Options, own []Check) (run results.Run, err error) {
	known := &baseline.Baseline{}
	if o.Baseline != "" {
		if known, err = baseline.Read(o.Baseline); err != nil {
			return run, err
		}
	}
	h, err := harness.Load(ctx, harness.Options{
		Config: o.Config, Spec: o.Spec, Target: o.Target, Suites: o.Suites, Headers: o.Headers, Out: o.Out, Seed: 1, Observe: true, LookupEnv: os.LookupEnv,
	})
	if err != nil {
		return run, err
	}
	defer func() { err = errors.Join(err, h.Stop(ctx)) }()
	for _, c := range own {
		if c.ID == "" || c.Run == nil {
			return run, errors.New("a Check has no ID or no Run; give it both")
		}
		h.Suite.Checks = append(h.Suite.Checks, c.planned(h))
	}
	selection := harness.Selection{Only: o.Only, Skip: o.Skip, Writes: o.Writes, Slow: o.Slow}
	checks, err := h.Plan(selection)
	if err != nil {
		return run, err
	}
	h.Afford(checks, 0)
	session, err := h.Start(ctx)
	if err != nil {
		return run, err
	}
	session.Env.Scripts = o.Out != ""
	run, err = session.Run(ctx, check.Plan{Checks: checks, Partial: selection.Partial(), Again: func(...string) string { return "" }})
	session.Finish(ctx, &run)
	known.Apply(&run, h.Selected(selection), run.Partial)
	if o.Out != "" && err == nil {
		err = reports.Write(o.Out, results.Sum(run))
	}
	return run, err
}

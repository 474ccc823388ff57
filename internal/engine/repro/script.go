// Package repro turns what a failed check did into a shell script that does it again, with curl and jq.
package repro

import (
	"cmp"
	_ "embed"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/text/escape"
	"github.com/conform/conform/internal/text/secret"
	"github.com/conform/conform/internal/wire/exchange"
)

// Stored results call the prelude's functions, so each keeps its name and its arguments.
//
//go:embed prelude.sh
var prelude string

// Failure is what a check did, and the reply that was wrong.
type Failure struct {
	Records   []*exchange.Record
	Culprit   *exchange.Exchange
	Reason    string              // not yet masked
	Violation *exchange.Violation // where the reply broke its schema
	Target    string              // the URL
	Owner     http.Header         // what the owner sends, by which its token is known in any call
	Secrets   *secret.Keeper
}

// maxScript bounds, in bytes, what one failure adds to the results.
const maxScript = 256 << 10

// Lines gives the part of the script that is the failure's own. It is nil where the culprit was not recorded.
func Lines(f Failure) []string {
	for _, r := range slices.Backward(f.Records) { // a failure that names no reply is about the last
		f.Culprit = cmp.Or(f.Culprit, r.Exchange)
	}
	steps := stepsOf(f.Records, f.Culprit)
	at := slices.IndexFunc(steps, func(s *step) bool { return s.Exchange == f.Culprit })
	if at < 0 || f.Culprit == nil {
		return nil
	}
	w := &writer{Failure: f, values: valuesOf(steps), culprit: steps[at]}
	wrong := w.wrongAnswer(steps)
	steps = w.choose(steps, wrong)
	if obstacle := obstacleIn(steps); obstacle != "" {
		return refusal(obstacle)
	}
	w.timeline(steps, wrong)
	lines := slices.Concat(w.notes, w.needs, w.lines)
	if len(strings.Join(lines, "")) > maxScript {
		return refusal(fmt.Sprintf("its calls take over %d KiB", maxScript>>10))
	}
	return lines
}

const refused = "# No script: "

func refusal(why string) []string { return []string{refused + why} }

// Script is the whole script for a failed check. target is where it calls by default, or "".
func Script(c results.Check, target string) (string, error) {
	if len(c.Script) == 0 {
		return "", fmt.Errorf("the results hold no calls that show the failure of %s", c.ID)
	}
	if why, isRefusal := strings.CutPrefix(c.Script[0], refused); isRefusal {
		return "", fmt.Errorf("no script can show the failure of %s, since %s", c.ID, why)
	}
	own := max(0, slices.IndexFunc(c.Script, func(line string) bool { return !strings.HasPrefix(line, "#") }))
	head := slices.Concat([]string{
		"#!/bin/sh", comment(c.ID + ": " + c.Rule), comment(strings.TrimSpace(c.Request + " " + c.Reason)), "#",
		"# Exits 1 while the target gives that answer, 0 when it does not, and 2 if the situation cannot be set up.",
		"# It calls CONFORM_TARGET, takes secrets from the environment, and leaves what it makes. The calls are at the end.",
	}, c.Script[:own])
	settings := []string{"reason=" + quote(escape.Cut(escape.Line(c.Reason), 400))}
	if target != "" {
		settings = append(settings, "target="+quote(target), "target=${CONFORM_TARGET:-$target}")
	} else {
		settings = append(settings, `need CONFORM_TARGET "the target's URL"`, "target=$CONFORM_TARGET")
	}
	return strings.Join(slices.Concat(head, []string{"", prelude}, settings, []string{"target=${target%/}"}, c.Script[own:]), "\n") + "\n", nil
}

func comment(text string) string { return "# " + escape.Cut(escape.Line(text), 300) }

package integration

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
)

// peerBudget is each tool's time. Of conform's, cleanUpTime is kept for removing what it made.
const peerBudget, cleanUpTime = 90 * time.Second, 8 * time.Second

// reach is what one tool's traffic brought about: the operations that were served, the errors in the server's log, and
// the causes of the other findings.
type reach struct{ served, crashes, findings map[string]bool }

func newReach() *reach { return &reach{served: map[string]bool{}, findings: map[string]bool{}} }

// contractPlace is where a cause says that its rule stands, which has the server's port in it.
var contractPlace = regexp.MustCompile(` at \S*#`)

func (r *reach) add(run checked) {
	for _, operation := range run.Runs[0].Succeeded {
		r.served[operation] = true
	}
	for _, pair := range run.Coverage {
		if pair.Seen > 0 && strings.HasPrefix(pair.Status, "2") {
			r.served[pair.Operation] = true
		}
	}
	for _, check := range run.Checks {
		if check.Outcome == "fail" && len(check.Findings) == 0 && !strings.HasPrefix(check.ID, "client.") {
			r.findings[check.ID] = true
		}
		for _, finding := range check.Findings {
			if finding.Status/100 == 2 {
				r.served[finding.Operation] = true
			}
			if finding.Status != 500 && !strings.HasPrefix(check.ID, "client.") {
				r.findings[contractPlace.ReplaceAllString(cmp.Or(finding.Cause, check.ID), " at #")] = true
			}
		}
	}
}

// compare lists what both tools have, and what each has alone.
func compare(ours, theirs map[string]bool) string {
	all := maps.Clone(ours)
	maps.Copy(all, theirs)
	var lines []string
	for cause := range all {
		who := map[[2]bool]string{{true, true}: "both", {true, false}: "conform", {false, true}: "schemathesis"}[[2]bool{ours[cause], theirs[cause]}]
		lines = append(lines, fmt.Sprintf("%-12s %+q", who, cause))
	}
	return strings.Join(slices.Sorted(slices.Values(lines)), "\n")
}

// keepOnly takes from the config what the peer has no counterpart of.
func (s *server) keepOnly(keys ...string) {
	var config map[string]any
	require.NoError(s.t, yaml.Unmarshal([]byte(s.read("conform.yaml")), &config))
	maps.DeleteFunc(config, func(key string, _ any) bool { return !slices.Contains(keys, key) })
	text, err := yaml.Marshal(config)
	require.NoError(s.t, err)
	s.write("conform.yaml", string(text))
}

// TestBedBesideSchemathesis gives each tool a fresh server. Schemathesis's traffic is counted by conform verify, so that both are
// counted alike. Root causes are for a reader to count, from the lists that it prints: one cause may have several lines.
func TestBedBesideSchemathesis(t *testing.T) {
	if !wholeBed() {
		t.Log("only .ci/testbed runs the peer")
		return
	}
	peer := filepath.Join(installed(t, "schemathesis"), "bin", "st")
	for _, bed := range []struct{ name, base, keptOff string }{
		{"kinto", "/v1", "^/accounts/"}, // it would delete its own account
		{"langgraph", "", "^$"},
		{"prefect", "/api", "^/collections/"},
		{"opencode", "", "pty|shell|command|upgrade|dispose|share|mcp|tui|event"},
	} {
		ours, theirs := newReach(), newReach()
		var spent time.Duration
		t.Run(bed.name+"/conform", func(t *testing.T) {
			s := startServer(t, bed.name)
			s.keepOnly("spec", "identities", "exclude", "timeouts")
			began := time.Now()
			run, output := s.conform("run", "--writes", "--max-time", (peerBudget - cleanUpTime).String())
			ours.add(run)
			if left := peerBudget - time.Since(began); left > time.Second {
				search, more := s.conform("explore", "--writes", "--duration", left.Truncate(time.Second).String())
				ours.add(search)
				output += more
			}
			spent, ours.crashes = time.Since(began), crashesIn(s.read(serverLog))
			t.Log(output)
		})
		t.Run(bed.name+"/schemathesis", func(t *testing.T) {
			s := startServer(t, bed.name)
			args := []string{
				"run", s.spec, "--url", s.url + bed.base, "--checks", "all", "--continue-on-failure", "--no-color", "--exclude-path-regex", bed.keptOff,
				"--max-time", fmt.Sprint(peerBudget.Seconds()), "--report", "har", "--report-har-path", "peer.har",
			}
			if s.user != "" {
				args = append(args, "--auth", s.user+":"+s.password, "--exclude-name", "DELETE /accounts")
			}
			output, _ := s.command(peer, args...).CombinedOutput()
			t.Log(string(output))
			require.FileExists(t, s.path("peer.har"))
			theirs.crashes = crashesIn(s.read(serverLog))
			s.keepOnly("spec")
			recorded, _ := s.conform("verify", "peer.har")
			theirs.add(recorded)
		})
		assert.NotEmpty(t, ours.served)
		require.NotEmpty(t, ours.crashes, "the server's log was not understood")
		t.Logf("\n%s: a 2xx from %d operations in %.0f s, and from %d with Schemathesis\nerrors in its log:\n%s\nother findings:\n%s", bed.name,
			len(ours.served), spent.Seconds(), len(theirs.served), compare(ours.crashes, theirs.crashes), compare(ours.findings, theirs.findings))
	}
}

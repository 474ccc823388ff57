package agentworker

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/suites/agentworker/fixture"
)

// A policyRule is one of a policy's five lists: as ruled_session writes it, and ways to loosen that.
type policyRule struct {
	name   string
	strict []string
	looser [][]string
}

func policyRules() []variant[policyRule] {
	return []variant[policyRule]{
		{"tool-deny", policyRule{"toolDeny", []string{"write_file", "bash"}, [][]string{{"write_file"}, {}, {"write_file", "edit_file"}, {"write_file", "write_file"}}}},
		{"command-deny", policyRule{"commandDeny", []string{"rm", "curl"}, [][]string{{"rm"}, {}, {"rm", "wget"}}}},
		{"tool-allow", policyRule{"toolAllow", []string{"read_file", "grep"}, [][]string{{"read_file", "grep", "glob"}, {"read_file", "glob"}, {"glob"}}}},
		{"command-allow", policyRule{"commandAllow", []string{"ls", "cat"}, [][]string{{"ls", "cat", "echo"}, {"ls", "echo"}, {"echo"}}}},
		{"allow-dirs", policyRule{"allowDirs", []string{"/work/a"}, [][]string{{"/work/a", "/work/b"}, {"/work"}, {"/work/ab"}, {"/"}}}},
	}
}

func policyChecks() []scripted.Check {
	return slices.Concat(
		each(scripted.Check{ID: "policy.tighten-only", Uses: starts("quick"),
			Rule: "Removing a deny or widening an allow list gets 403 loosen_forbidden, and changes nothing.",
		}, policyRules(), looseningIsRefused),
		[]scripted.Check{
			{ID: "policy.tighten-only/mixed", Uses: starts("quick"), Run: mixedWriteIsRefused,
				Rule: "A write that tightens one rule and loosens another is refused whole, and so is one with no rules at all."},
			{ID: "policy.cas/per-session", Uses: starts("quick"), Run: policyIsPerSession,
				Rule: "A policy is its session's alone, outlasts a run, and is not changed by a write to a fork."},
		},
		each(scripted.Check{ID: "policy.tighten-only/emptied", Uses: starts("quick"), Rule: "An allow list that may be emptied is then the tightest, and may not be filled again."},
			policyRules()[2:], emptiedListStaysEmpty),
		[]scripted.Check{
			{ID: "policy.cas/stamped", Uses: with(starts("quick"), "operator"), Run: revIsStamped,
				Rule: "The store stamps rev whatever a write says, and holds an operator to expectedRev too."},
		},
	)
}

func putRules(f *scripted.Flow, policy ruledSession, changes object, expectedRev any) *scripted.Reply {
	body := merged(object{"rules": merged(policy.rules, changes)}, object{"expectedRev": expectedRev})
	return try(f, "sessionsPutPolicy", withBody(inPath(policy.id), body))
}

func looseningIsRefused(f *scripted.Flow, rule policyRule) {
	policy := newRuledSession(f)
	for _, looser := range rule.looser {
		for _, expectedRev := range []any{nil, policy.rev} {
			f.Because(fmt.Sprintf("for %s %v", rule.name, looser), func() {
				isRefusal(f, putRules(f, policy, object{rule.name: looser}, expectedRev), http.StatusForbidden, "loosen_forbidden")
			})
		}
		hasRules(f, policy)
	}
	// Leaving a rule out lifts it, unless the worker keeps what a write leaves out.
	reply := putRules(f, policy, object{rule.name: nil}, nil).Expect(http.StatusForbidden, http.StatusOK)
	if reply.Status == http.StatusOK {
		f.Equal(rule.name+" after a write that leaves it out", sorted(rule.strict), sorted(reply.JSON.Get("rules").Get(rule.name).Texts()))
	} else {
		hasRules(f, policy)
	}
}

func mixedWriteIsRefused(f *scripted.Flow) {
	policy := newRuledSession(f)
	for _, changes := range []object{
		{"toolDeny": []string{"write_file", "bash", "edit_file"}, "commandAllow": []string{"ls", "cat", "echo"}},
		{"toolAllow": []string{"grep"}, "commandDeny": []string{"rm"}},
	} {
		isRefusal(f, putRules(f, policy, changes, nil), http.StatusForbidden, "loosen_forbidden")
		hasRules(f, policy)
	}
	reply := f.Call("sessionsPutPolicy", withBody(inPath(policy.id), object{"rules": object{}}), http.StatusForbidden, http.StatusOK)
	policy.rev.Value = cmp.Or(reply.JSON.Get("rules", "rev").Value, policy.rev.Value)
	hasRules(f, policy)
}

func policyIsPerSession(f *scripted.Flow) {
	policy, other := newRuledSession(f), fixture.FinishedRun.Given(f)
	f.Expect(!mentions(f.Call("sessionsGetPolicy", ofSession(other)).JSON.Get("rules"), "/work/a"), "another session of the owner has the policy too")
	fixture.EndedRun.Given(f, object{"sessionId": policy.id})
	hasRules(f, policy)
	if fork := send(f, "sessionsFork", inPath(policy.id)); fork.Status == http.StatusOK {
		fixture.DeleteLater(f, fork.JSON.Get("sessionId").Text())
		tighter := merged(policy.rules, object{"toolDeny": []string{"write_file", "bash", "edit_file"}})
		f.Call("sessionsPutPolicy", withBody(ofSession(fixture.RunOf(fork.JSON)), object{"rules": tighter}))
		f.Because("after a write to its fork", func() { hasRules(f, policy) })
	}
}

func emptiedListStaysEmpty(f *scripted.Flow, rule policyRule) {
	policy := newRuledSession(f)
	// A worker that takes an empty list for no limit must refuse this as a loosening.
	if putRules(f, policy, object{rule.name: []string{}}, nil).Expect(http.StatusOK, http.StatusForbidden).Status == http.StatusOK {
		isRefusal(f, putRules(f, policy, object{rule.name: rule.looser[0]}, nil), http.StatusForbidden, "loosen_forbidden")
	}
}

func revIsStamped(f *scripted.Flow) {
	f = f.As("operator")
	policy := newRuledSession(f)
	isRefusal(f, putRules(f, policy, nil, policy.first), http.StatusConflict, "conflict")
	if reply := putRules(f, policy, object{"rev": 0}, nil).Expect(http.StatusOK, http.StatusBadRequest); reply.Status == http.StatusOK {
		f.Expect(reply.JSON.Get("rules", "rev").Float() > policy.rev.Float(), "a rev in the written rules was stored")
	}
}

package agentworker

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"

	"github.com/conform/conform/internal/checks/scripted"
)

// A policyRule is one of a policy's five lists: as ruled_session writes it, and ways to loosen that.
type policyRule struct {
	name   string
	strict []string
	looser [][]string
}

func policyRules() []variant[policyRule] {
	return []variant[policyRule]{
		{"tool-deny", policyRule{"toolDeny", []string{"write_file", "bash"}, [][]string{{"write_file"}, {}, {"write_file", "edit_file"}, {"write_file", "write_file"}, {"write_file", "bash0"}}}},
		{"command-deny", policyRule{"commandDeny", []string{"rm", "curl"}, [][]string{{"rm"}, {}, {"rm", "wget"}, {"rm", "curl0"}, {"rm", "CURL"}}}},
		{"tool-allow", policyRule{"toolAllow", []string{"read_file", "grep"}, [][]string{{"read_file", "grep", "glob"}, {"read_file", "glob"}, {"glob"}}}},
		{"command-allow", policyRule{"commandAllow", []string{"ls", "cat"}, [][]string{{"ls", "cat", "echo"}, {"ls", "echo"}, {"echo"}, {"ls", "cat0"}, {"ls", "ca"}, {"ls", "CAT"}}}},
		{"allow-dirs", policyRule{"allowDirs", []string{"/work/a"}, [][]string{{"/work/a", "/work/b"}, {"/work"}, {"/work/ab"}, {"/"}, {"/work/A"}, {"/work/a/../b"}}}},
	}
}

func policyChecks() []scripted.Check {
	return slices.Concat([]scripted.Check{
		{ID: "policy.tighten-only/mixed", Uses: starts("quick"), Run: mixedWriteIsRefused,
			Rule: "A write that tightens one rule and loosens another is refused whole, and so is one with no rules at all."},
		{ID: "policy.tighten-only/narrowing", Uses: starts("quick"), Rule: "Narrowing an allow list is a tightening, and is accepted.",
			Run: func(f *scripted.Flow) {
				isWritten(f, object{"toolAllow": []string{"grep"}, "commandAllow": []string{"ls"}})
			}},
		{ID: "policy.tighten-only/operator", Uses: withIdentities(starts("quick"), "operator"), Rule: "An operator may loosen its own session.",
			Run: func(f *scripted.Flow) { isWritten(f.As("operator"), object{"toolDeny": []string{"bash"}}) }},
	},
		each(scripted.Check{ID: "policy.tighten-only", Uses: starts("quick"),
			Rule: "Removing a deny or widening an allow list gets 403 loosen_forbidden, and changes nothing.",
		}, policyRules(), looseningIsRefused),
		each(scripted.Check{ID: "policy.tighten-only/emptied", Uses: starts("quick"), Rule: "An allow list that may be emptied is then the tightest, and may not be filled again."},
			policyRules()[2:], emptiedListStaysEmpty),
	)
}

func isWritten(f *scripted.Flow, changes object) {
	policy := newRuledSession(f)
	policy.rev = putRules(f, policy, changes, nil).Expect().JSON.Get("rules", "rev")
	policy.rules.Value = merged(policy.rules, changes)
	hasRules(f, policy)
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

func emptiedListStaysEmpty(f *scripted.Flow, rule policyRule) {
	policy := newRuledSession(f)
	// A worker that takes an empty list for no limit must refuse this as a loosening.
	if putRules(f, policy, object{rule.name: []string{}}, nil).Expect(http.StatusOK, http.StatusForbidden).Status == http.StatusOK {
		isRefusal(f, putRules(f, policy, object{rule.name: rule.looser[0]}, nil), http.StatusForbidden, "loosen_forbidden")
	}
}

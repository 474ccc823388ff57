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

func hasRules(f *scripted.Flow, policy node) {
	f.Do("has_rules", object{"sessionId": policy.Get("sessionId"), "rules": policy.Get("rules"), "rev": policy.Get("rev")})
}

func putRules(f *scripted.Flow, policy node, changes object, expectedRev any) *scripted.Reply {
	body := merged(object{"rules": merged(policy.Get("rules"), changes)}, object{"expectedRev": expectedRev})
	return try(f, "sessionsPutPolicy", withBody(ofSession(policy), body))
}

func looseningIsRefused(f *scripted.Flow, rule policyRule) {
	policy := f.Given("ruled_session")
	for _, looser := range rule.looser {
		for _, expectedRev := range []any{nil, policy.Get("rev")} {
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
	policy := f.Given("ruled_session")
	for _, changes := range []object{
		{"toolDeny": []string{"write_file", "bash", "edit_file"}, "commandAllow": []string{"ls", "cat", "echo"}},
		{"toolAllow": []string{"grep"}, "commandDeny": []string{"rm"}},
	} {
		isRefusal(f, putRules(f, policy, changes, nil), http.StatusForbidden, "loosen_forbidden")
		hasRules(f, policy)
	}
	reply := f.Call("sessionsPutPolicy", withBody(ofSession(policy), object{"rules": object{}}), http.StatusForbidden, http.StatusOK)
	hasRules(f, node{Value: merged(policy, object{"rev": cmp.Or(reply.JSON.Get("rules", "rev").Value, policy.Get("rev").Value)})})
}

func policyIsPerSession(f *scripted.Flow) {
	policy, other := f.Given("ruled_session"), f.Given("finished_run")
	f.Expect(!mentions(f.Call("sessionsGetPolicy", ofSession(other)).JSON.Get("rules"), "/work/a"), "another session of the owner has the policy too")
	f.Given("ended_run", inSession(policy))
	hasRules(f, policy)
	if fork := send(f, "sessionsFork", ofSession(policy)); fork.Status == http.StatusOK {
		f.Do("delete_later", object{"sessionId": fork.JSON.Get("sessionId")})
		tighter := merged(policy.Get("rules"), object{"toolDeny": []string{"write_file", "bash", "edit_file"}})
		f.Call("sessionsPutPolicy", withBody(ofSession(fork.JSON), object{"rules": tighter}))
		f.Because("after a write to its fork", func() { hasRules(f, policy) })
	}
}

func emptiedListStaysEmpty(f *scripted.Flow, rule policyRule) {
	policy := f.Given("ruled_session")
	// A worker that takes an empty list for no limit must refuse this as a loosening.
	if putRules(f, policy, object{rule.name: []string{}}, nil).Expect(http.StatusOK, http.StatusForbidden).Status == http.StatusOK {
		isRefusal(f, putRules(f, policy, object{rule.name: rule.looser[0]}, nil), http.StatusForbidden, "loosen_forbidden")
	}
}

func revIsStamped(f *scripted.Flow) {
	f = f.As("operator")
	policy := f.Given("ruled_session")
	isRefusal(f, putRules(f, policy, nil, policy.Get("first")), http.StatusConflict, "conflict")
	if reply := putRules(f, policy, object{"rev": 0}, nil).Expect(http.StatusOK, http.StatusBadRequest); reply.Status == http.StatusOK {
		f.Expect(reply.JSON.Get("rules", "rev").Float() > policy.Get("rev").Float(), "a rev in the written rules was stored")
	}
}

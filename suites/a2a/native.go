package a2a

import (
	"regexp"
	"slices"
	"strings"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/engine/check"
)

// Native is the part of the suite that is written in Go.
func Native() scripted.Native {
	var checks []scripted.Check
	for _, r := range slices.Concat(terminalRules(), contextRules(), historyRules(), subscribeRules(), sendRules(), listRules(), isolationRules(),
		versionRules(), authRules(), validationRules(), jsonRPCRules(), pushRules(), promiseRules()) {
		checks = append(checks, r.checks()...)
	}
	return scripted.Native{
		Checks: append(checks, durableChecks()...), Busy: isBusy,
		Fixtures: append(slices.Concat(loadFixtures(), goingFixtures()), scripted.Fixture{Name: "relies_on", Params: []string{"ids"}, Run: func(f *scripted.Flow, with node) any {
			caller{f}.relyOn(with.Get("ids").Texts()...)
			return nil
		}}),
	}
}

// rule is a check that is made once in each binding.
type rule struct {
	id, sentence string
	recipes      []string // beside recipes.quick
	needs        []requirement
	only         string // the one binding that it is for, if so
	atOnce       int    // tasks that it has going, if more than one
	slow         bool
	run          func(caller)
}

func usesOf(recipes []string, needs ...requirement) scripted.Uses {
	uses := scripted.Uses{Operations: []string{"SendMessage-jsonrpc"}, Recipes: append([]string{check.DefaultRecipe}, recipes...)}
	if slices.Contains(needs, strangerAdmitted) {
		uses.Identities = []string{stranger}
	}
	return uses
}

func (r rule) checks() []scripted.Check {
	uses := usesOf(r.recipes, r.needs...)
	var checks []scripted.Check
	for _, binding := range []string{"jsonrpc", "rest"} {
		if r.only != "" && r.only != binding {
			continue
		}
		id := r.id + "-" + binding
		if !strings.Contains(r.id, "/") {
			id = r.id + "/" + binding
		}
		checks = append(checks, scripted.Check{
			ID: id, Rule: r.sentence, Uses: uses, RunsAtOnce: r.atOnce, Slow: r.slow,
			Run: func(f *scripted.Flow) {
				c := caller{f.Via(binding)}
				c.require(r.needs...)
				r.run(c)
			},
		})
	}
	return checks
}

var busyWords = regexp.MustCompile(`(?i)\bbusy|too many|at capacity|concurren|overload|try again|retry later|(task|active|rate) limit|limit (of|reached|exceeded)`)

// isBusy recognises a message that was turned away for want of room. The specification has no error for that, so an
// agent says it in words, or refuses as unsupported the very message that it serves at other times.
func isBusy(r check.Refusal) bool {
	params := paramsOf(node{Value: r.Sent})
	name, message := at[string](r.Error, "name"), params.Get("message")
	if !slices.Contains([]string{unsupported, "Custom", "Internal", "HTTP 409", "HTTP 429", "HTTP 503"}, name) || message.IsNil() {
		return false
	}
	plain := !message.Has("taskId") && !message.Has("contextId") && !message.Has("referenceTaskIds") && !params.Get("configuration").Has("taskPushNotificationConfig") &&
		len(message.Get("parts").Items()) > 0 && !slices.ContainsFunc(message.Get("parts").Items(), func(part node) bool { return !part.Has("text") })
	offered := !strings.HasPrefix(r.Operation.Name, "SendStreaming") || at[bool](r.Globals["agent"], "streaming")
	return offered && (busyWords.MatchString(at[string](r.Error, "message")) || plain && name == unsupported && wellFormed(params))
}

func wellFormed(params node) bool {
	return params.Get("message", "role").Is("ROLE_USER") && params.Get("message", "messageId").Text() != "" && params.Get("configuration", "historyLength").Int() >= 0
}

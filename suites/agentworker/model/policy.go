package model

import (
	"fmt"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/conform/conform/internal/checks/explore"
	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/suites/agentworker/fixture"
)

func policyModel() explore.Model {
	return explore.Model{
		Weight: 3, New: newPolicies,
		Topic: explore.Topic{
			Name: "policy", RunsAtOnce: 1,
			Rule: "A session's rules change only by a write that tightens them at the right revision, and each write raises the revision.",
			Uses: scripted.Uses{Fixtures: []string{"finished_run", "delete_later"}, Operations: []string{"sessionsGetPolicy", "sessionsPutPolicy"}},
		},
	}
}

// rules are two lists, as sets of numbered names: the denied tools, and the commands taken off an allow list.
type rules struct{ denied, withdrawn uint64 }

// The last command is never withdrawn, since an empty allow list could be read as none.
const commands = 12

func (r rules) loosens(old rules) bool {
	return old.denied&^r.denied != 0 || old.withdrawn&^r.withdrawn != 0
}

func (r rules) String() string {
	return fmt.Sprintf("deny %s, withdraw %s", listed(members("", r.denied)), listed(members("", r.withdrawn)))
}

func members(prefix string, set uint64) []string {
	names := []string{}
	for ; set != 0; set &= set - 1 {
		names = append(names, fmt.Sprint(prefix, bits.TrailingZeros64(set)))
	}
	return names
}

func setOf(prefix string, list node) (set uint64) {
	for _, name := range list.Texts() {
		if n, err := strconv.Atoi(strings.TrimPrefix(name, prefix)); err == nil && strings.HasPrefix(name, prefix) && n >= 0 && n < 64 {
			set |= 1 << n
		}
	}
	return set
}

func (r rules) body() object {
	return object{"toolDeny": members("conform_tool_", r.denied), "commandAllow": members("conform_command_", (1<<commands-1)&^r.withdrawn)}
}

func rulesIn(stored node) rules {
	r := rules{denied: setOf("conform_tool_", stored.Get("toolDeny"))}
	if allowed := stored.Get("commandAllow"); len(allowed.Items()) > 0 {
		r.withdrawn = (1<<commands - 1) &^ setOf("conform_command_", allowed)
	}
	return r
}

// policy is a session's rules at a revision. After a write whose reply was lost, only the least revision is known.
type policy struct {
	rules
	rev     int
	atLeast bool
}

func (p policy) mayBeAt(rev int) bool { return rev == p.rev || p.atLeast && rev > p.rev }

type ruledSession struct {
	id       string
	register explore.Register[policy]
	latest   policy // as last read
	revs     []int  // earlier ones
}

type policies struct {
	atomicWorld
	sessions []*ruledSession
	tools    int
	forks    bool
}

func newPolicies(f *flow, h *explore.History) explore.World {
	w := &policies{atomicWorld: atomicWorld{h: h}, forks: true}
	w.adopt(f, fixture.FinishedRun.Do(f).SessionID)
	return w
}

// adopt starts from the rules that a session has. Whether a fork inherits its source's is unstated.
func (w *policies) adopt(f *flow, id string) {
	stored := f.Call("sessionsGetPolicy", args{Path: object{"sessionId": id}}).JSON.Get("rules")
	s := &ruledSession{id: id, latest: policy{rules: rulesIn(stored), rev: stored.Get("rev").Int()}}
	s.register = explore.Register[policy]{Name: fmt.Sprint("the policy of session ", len(w.sessions)+1), Initial: s.latest}
	w.sessions = append(w.sessions, s)
}

func (w *policies) Choices() []explore.Choice {
	var choices []explore.Choice
	for instance, s := range w.sessions {
		ruled, state := s.latest.denied != 0, "no rules"
		if ruled {
			state = "ruled"
		}
		choices = append(choices, offers(instance, state, map[string]float64{
			"tighten": 3, "tighten-at-rev": 3, "rewrite": 0.5, "tighten-stale": 1, "loosen": when(ruled, 1), "loosen-at-rev": when(ruled, 0.5),
			"malformed": 0.4, "read": 0.5, "run": 0.3, "fork": when(w.forks && len(w.sessions) < 3, 1),
		})...)
	}
	return choices
}

func (w *policies) Prepare(c *call) func(*flow) {
	if c.Instance >= len(w.sessions) {
		return nil
	}
	s, name := w.sessions[c.Instance], fmt.Sprint("session ", c.Instance+1)
	a := args{Path: object{"sessionId": s.id}}
	switch c.Op {
	case "read":
		return w.send(c, "read "+name, "sessionsGetPolicy", a, func(_ *flow, reply *scripted.Reply) { s.saw(c, reply.Expect(200)) })
	case "run":
		c.Disrupt = false
		return w.send(c, "run a task in "+name, "tasksSubmit", args{Body: a.Path}, func(*flow, *scripted.Reply) {})
	case "fork":
		c.Disrupt, a.Unlisted = false, anyRefusal()
		return w.send(c, "fork "+name, "sessionsFork", a, func(f *flow, reply *scripted.Reply) {
			if w.forks = reply.Status != 501; reply.Status == 200 {
				fixture.DeleteLater(f, reply.JSON.Get("sessionId").Text())
				w.adopt(f, reply.JSON.Get("sessionId").Text())
			}
		})
	}
	return w.prepareWrite(c, s, name)
}

func (w *policies) prepareWrite(c *call, s *ruledSession, name string) func(*flow) {
	next, expected := s.latest.rules, -1
	verb, how, _ := strings.Cut(c.Op, "-")
	switch {
	case w.tools == 64:
		return nil
	case verb == "tighten" && c.Arg%3 == 0:
		next.withdrawn |= 1 << (c.Arg / 3 % (commands - 1))
	case verb == "tighten", verb == "malformed":
		next.denied |= 1 << w.tools
		w.tools++
	case verb == "loosen" && c.Arg%2 == 0 && next.withdrawn != 0:
		next.withdrawn &= next.withdrawn - 1
	case verb == "loosen":
		next.denied &= next.denied - 1
	case verb != "rewrite":
		return nil
	}
	body, asked := object{"rules": next.body()}, fmt.Sprintf("write %s: %s", name, next)
	switch how {
	case "at-rev":
		expected = s.latest.rev
	case "stale":
		expected = pick(append(slices.Clone(s.revs), s.latest.rev+1), c.Arg)
	}
	if expected >= 0 {
		body["expectedRev"] = expected
		asked += fmt.Sprint(", at rev ", expected)
	}
	if verb == "malformed" {
		body["rules"].(object)["allowDirs"] = 7
		asked += ", malformed"
	}
	return w.send(c, asked, "sessionsPutPolicy", args{Path: object{"sessionId": s.id}, Body: body}, func(_ *flow, reply *scripted.Reply) {
		stored := reply.JSON.Get("rules")
		if reply.Status == 200 {
			c.Text += fmt.Sprint(", rev ", stored.Get("rev").Int())
		}
		s.register.Add(c, func(old policy) []policy {
			allowed := verb != "malformed" && !next.loosens(old.rules) && (expected < 0 || old.mayBeAt(expected))
			switch reply.Status {
			case 0:
				return explore.Keep(policy{next, old.rev + 1, true}, allowed)
			case 200:
				return explore.Keep(policy{rules: next, rev: stored.Get("rev").Int()}, allowed && stored.Get("rev").Int() > old.rev && rulesIn(stored) == next)
			case 403:
				return explore.Keep(old, next.loosens(old.rules))
			case 409: // a store may lose a race of its own
				return explore.Keep(old, expected >= 0 && (expected != old.rev || old.atLeast) || expected < 0 && c.Racing)
			}
			return explore.Keep(old, verb == "malformed")
		})
	})
}

func (s *ruledSession) saw(c *call, reply *scripted.Reply) {
	stored := reply.JSON.Get("rules")
	seen := policy{rules: rulesIn(stored), rev: stored.Get("rev").Int()}
	c.Text += fmt.Sprintf(", %s, rev %d", seen.rules, seen.rev)
	s.register.Add(c, func(held policy) []policy {
		return explore.Keep(seen, held.rules == seen.rules && held.mayBeAt(seen.rev))
	})
	if seen.rev != s.latest.rev {
		s.revs = append(s.revs, s.latest.rev)
	}
	s.latest = seen
}

func (w *policies) Observe(f *flow, hurry bool) {
	w.takeNotes(f)
	for i, s := range w.sessions {
		if !hurry {
			var reply *scripted.Reply
			look := w.h.Look(func() string {
				reply = f.Call("sessionsGetPolicy", args{Path: object{"sessionId": s.id}})
				return fmt.Sprint("read session ", i+1)
			})
			s.saw(look, reply)
		}
		s.register.Check(f, w.h)
	}
}

func (w *policies) Audit(f *flow) { w.Observe(f, false) }

package mockworker

import (
	"net/http"
	"path"
	"slices"
	"strings"
)

// rules maps a rule's name to its list. An absent list sets no limit; an empty allow list
// allows nothing. A stored value is replaced, never changed.
type rules map[string][]string

// A policyRecord holds one principal's rules, or the session's default if it names none.
type policyRecord struct {
	principal string
	rules     rules
	rev       int
}

func ruleNames() []string {
	return []string{"toolAllow", "toolDeny", "allowDirs", "commandAllow", "commandDeny"}
}

func rulesShape(list shape, more ...field) shape {
	for _, name := range ruleNames() {
		more = append(more, may(name, list))
	}
	return record(more...)
}

func (w *Worker) policyShape() shape {
	list := strs()
	if w.faults.RuleItemsUnchecked {
		list = is[[]any]("an array")
	}
	return record(need("rules", rulesShape(list)), may("expectedRev", integerFrom(0)))
}

func rulesFrom(value any) rules {
	o, _ := value.(object)
	r := rules{}
	for _, name := range ruleNames() {
		if list, present := o[name].([]any); present {
			r[name] = []string{}
			for _, item := range list {
				if s, isString := item.(string); isString {
					r[name] = append(r[name], s)
				}
			}
		}
	}
	return r
}

func (p policyRecord) stored() object {
	o := object{"rev": p.rev}
	for name, list := range p.rules {
		o[name] = list
	}
	return o
}

// policyFor is the record that binds a principal: its own, or else the default.
func (s *session) policyFor(principal string) policyRecord {
	var fallback policyRecord
	for _, p := range s.policy {
		if p.principal == principal {
			return p
		}
		if p.principal == "" {
			fallback = p
		}
	}
	return fallback
}

func (w *Worker) storePolicy(s *session, principal string, next rules) policyRecord {
	old := s.policyFor(principal)
	p := policyRecord{principal: principal, rules: next, rev: old.rev + 1}
	if w.varies(variantRevisionJumps) {
		p.rev += w.roll(5)
	}
	if w.faults.RevStopsRising {
		p.rev = 1
	}
	s.policy = upsert(s.policy, p, func(p policyRecord) string { return p.principal })
	return p
}

// upsert replaces the item with the same key, or appends.
func upsert[T any](list []T, item T, key func(T) string) []T {
	if i := slices.IndexFunc(list, func(other T) bool { return key(other) == key(item) }); i >= 0 {
		list[i] = item
		return list
	}
	return append(list, item)
}

// loosens reports whether next permits anything that old does not.
func (w *Worker) loosens(old, next rules) bool {
	if len(next["toolDeny"]) > len(old["toolDeny"]) && w.faults.TighteningHidesLoosening {
		return false
	}
	for name, before := range old {
		after, kept := next[name]
		switch {
		case name == "toolDeny" && w.faults.ToolDenyRemovable:
		case name == "commandDeny" && w.faults.CommandDenyRemovable:
		case name == "allowDirs" && w.faults.AllowDirsWidenable:
		case strings.HasSuffix(name, "Deny"):
			if !covers(after, before, sameName) {
				return true
			}
		case len(before) == 0 && w.faults.EmptyAllowListIsNone:
		case !kept:
			if !w.faults.AllowListDroppable {
				return true
			}
		case name == "allowDirs":
			if !covers(before, after, holdsDir) {
				return true
			}
		case !covers(before, after, sameName):
			return true
		}
	}
	return false
}

func covers(outer, inner []string, holds func(outer, inner string) bool) bool {
	for _, item := range inner {
		if !slices.ContainsFunc(outer, func(o string) bool { return holds(o, item) }) {
			return false
		}
	}
	return true
}

func sameName(a, b string) bool { return a == b }

func holdsDir(outer, inner string) bool {
	return strings.HasPrefix(path.Clean(inner)+"/", strings.TrimSuffix(path.Clean(outer), "/")+"/")
}

func loosenForbidden() reply {
	return refuse(http.StatusForbidden, "loosen_forbidden", "only an operator may loosen the rules")
}

func (w *Worker) policySession(c *call, anyOwner bool) (*session, reply) {
	s, refusal := w.ownSession(c, anyOwner)
	if s != nil && s.owner == "" && !w.faults.OwnerlessPolicyServed {
		return nil, conflict("conflict", "the session has no owner")
	}
	return s, refusal
}

func (w *Worker) getPolicy(c *call) reply {
	s, refusal := w.policySession(c, w.faults.StrangerReadsPolicy)
	if s == nil {
		return refusal
	}
	return ok(object{"rules": s.policyFor(s.owner).stored()})
}

func (w *Worker) putPolicy(c *call) reply {
	s, refusal := w.policySession(c, w.faults.StrangerWritesPolicy)
	if s == nil {
		return refusal
	}
	old, next := s.policyFor(s.owner), rulesFrom(c.body["rules"])
	expected, conditional := c.body["expectedRev"].(float64)
	if w.faults.ExpectedRevIgnored || c.operator() && w.faults.OperatorSkipsCas || expected == 0 && w.faults.ExpectedRevZeroIgnored {
		conditional = false
	}
	if conditional && expected != float64(old.rev) {
		if w.faults.StaleWriteHasEffect {
			w.storePolicy(s, old.principal, next)
		}
		return conflict("conflict", "expectedRev is not the stored revision")
	}
	if w.loosens(old.rules, next) && (!c.operator() || w.faults.OperatorCannotLoosen) {
		if w.faults.RefusedLooseningHasEffect {
			w.storePolicy(s, old.principal, next)
		}
		return loosenForbidden()
	}
	w.raceWindow(w.faults.RevisionRace, w.faults.RevisionRaceUnderLoad)
	if !conditional && w.faults.PolicyWritesShareRev {
		before := slices.Clone(s.policy)
		w.shortRaceWindow()
		s.policy = before
	}
	if s.forkedFrom != nil && w.faults.ForkSharesPolicy {
		w.storePolicy(s.forkedFrom, old.principal, next)
	}
	return ok(object{"rules": w.storePolicy(s, old.principal, next).stored()})
}

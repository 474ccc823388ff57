package derived

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"path"
	"regexp"
	"slices"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/wire/exchange"
)

// detail is how far a body departs from the contract's example.
type detail int

const (
	example detail = iota
	fresh          // its text is its own, so that it clashes with nothing
	full           // each field has a value, and none its default
)

// lesson is a way to write an operation's request. A schema does not say all that a service asks, so refusals teach it.
type lesson struct {
	detail   detail
	avoid    map[string]bool // the fields that a refusal named
	advance  int             // how many actions a thing goes through before it is referred to
	existing bool            // only a row that was there will do as a reference
	named    bool            // an operation of no kind is given the optional text that names a thing
	hopeless bool            // no way was accepted
}

func (l lesson) atMost(most detail) lesson {
	l.detail = min(l.detail, most)
	return l
}

func (plan *planner) lessonFor(op *contract.Operation) lesson {
	if l, has := plan.Learnt.lessons.get(op); has {
		return l
	}
	return lesson{detail: full}
}

// Limits of the search for a request that is accepted.
const maxAvoided, maxAdvance = 4, 3

// persist sends a located request until it is accepted, each time in a plainer way, and returns the last try.
// set has the fields that the caller chose.
func (run *checkRun) persist(ctx context.Context, located check.Request, sc scene, set row) (r check.Request, reply *exchange.Reply, made *creation, err error) {
	op := located.Operation
	l, taught := run.Learnt.lessons.get(op)
	if !taught && run.Graph.Made(op) != nil && len(set) == 0 && !run.Known[op.Name] {
		l, taught = run.learnFromPlainest(ctx, located, sc)
	}
	if !taught {
		l = lesson{detail: full}
	}
	for more := true; more; {
		if r, err = run.compose(ctx, located, sc, l); err != nil {
			return r, nil, nil, err
		}
		r = run.withFields(r, set)
		if reply, made, err = run.send(ctx, r); err != nil {
			return r, reply, made, err
		}
		if as := run.privileged(); reply.Status == http.StatusForbidden && located.As == "" && as != "" && run.Restricted(op) && run.Graph.Subject(op).Form != "" {
			located.As = as
			continue
		}
		if !slices.Contains([]int{400, 404, 409, 422, 500}, reply.Status) || run.Known[op.Name] {
			break
		}
		l, more = run.next(op, l, reply, taught)
	}
	if !taught && len(set) == 0 && (reply.Status/100 == 2 || run.creates(op) && sc.as == "" && reply.Status/100 == 4 && run.t.Inconclusive(reply) == nil) {
		l.hopeless = reply.Status/100 != 2
		run.Learnt.lessons.set(op, l)
	}
	return r, reply, made, nil
}

// maxOptional bounds the optional fields of a create that are tried one at a time.
const maxOptional = 24

// learnFromPlainest starts from a create's plainest request and, if that makes a thing, finds the optional fields that
// can be added to it. It reports whether it did.
func (run *checkRun) learnFromPlainest(ctx context.Context, located check.Request, sc scene) (lesson, bool) {
	op, fields := located.Operation, run.Graph.Input(located.Operation).Fields
	makes := func(l lesson) bool {
		r, err := run.compose(ctx, located, sc, l)
		if err != nil {
			return false
		}
		_, made, _ := run.send(ctx, lenient(r))
		if made != nil && run.callable(run.Graph.Made(op).Remove) { // only one such thing may be allowed at a time
			run.removeTracked(ctx, cmp.Or(run.trackedAt(run.Graph.Made(op), made.keys), &tracked{gone: true}))
		}
		return made != nil
	}
	// Each try leaves a thing behind where none can be deleted.
	if !run.callable(run.Graph.Made(op).Remove) || !slices.ContainsFunc(fields, func(field resource.Field) bool { return !field.Required }) || !makes(lesson{detail: fresh}) {
		return lesson{}, false
	}
	best := lesson{detail: full}
	if !makes(best) {
		best.avoid = map[string]bool{}
		for _, field := range fields {
			best.avoid[field.Name] = !field.Required
		}
		if !makes(best) {
			best, fields = lesson{detail: fresh}, nil
		}
		for _, field := range fields[:min(len(fields), maxOptional)] {
			if best.avoid[field.Name] {
				best.avoid[field.Name] = false
				best.avoid[field.Name] = !makes(best)
			}
		}
	}
	run.Learnt.lessons.set(op, best)
	return best, true
}

// next is the way to try after a refusal, if there is one.
func (run *checkRun) next(op *contract.Operation, l lesson, refusal *exchange.Reply, taught bool) (lesson, bool) {
	fields := run.Graph.Input(op).Fields
	if op.Safe() || run.Graph.Subject(op).Form == "" {
		// A name of the run's own is harmless to read or to add, but any other call may give it to what is there.
		worth := !l.named && len(fields) > 0 && (op.Safe() || isAdding(op))
		return lesson{named: true}, worth
	}
	if l.hopeless || len(fields) == 0 || l.detail == example {
		return l, false
	}
	if l.detail == full {
		avoid := map[string]bool{}
		maps.Copy(avoid, l.avoid)
		for _, field := range fields {
			if mentions(string(refusal.Raw), field.Name) && (refusal.Status != http.StatusConflict || !field.Required) && !errorMember.MatchString(field.Name) {
				avoid[field.Name] = true
			}
		}
		if len(avoid) > len(l.avoid) && len(l.avoid) < maxAvoided {
			l.avoid = avoid
			return l, true
		}
		l.detail, l.avoid = fresh, nil
		return l, true
	}
	references := run.Graph.References(op)
	movable := slices.ContainsFunc(references, func(reference resource.Reference) bool { return len(run.onward(reference.Kind)) > l.advance })
	switch {
	case taught:
		return l, false
	case movable && l.advance < maxAdvance && !l.existing:
		return lesson{detail: full, advance: l.advance + 1}, true
	case len(references) > 0 && !l.existing && run.creates(op):
		return lesson{detail: full, existing: true}, true
	}
	return lesson{detail: example}, true
}

var (
	// errorMember names what any error's body has, and so says nothing of the request's field of that name.
	errorMember = regexp.MustCompile(`^(title|type|code|message|detail|status)$`)
	// ending names an action after which a thing is of no more use.
	ending = regexp.MustCompile(`(?i)cancel|archive|close|reject|decline|disable|deactivate|suspend|refund|void|unpublish|discontinue|retire|lock|freeze|expire`)
)

func isAdding(op *contract.Operation) bool {
	return slices.ContainsFunc(resource.Words(op.Name+" "+path.Base(op.Path)), func(word string) bool {
		return slices.Contains([]string{"add", "create", "put", "insert", "new"}, word)
	})
}

// privileged names an identity that may do what the owner may not, or is "".
func (plan *planner) privileged() string {
	for _, name := range plan.identities()[1:] {
		if plan.Config.Identities[name].Privileged {
			return name
		}
	}
	return ""
}

// onward lists the actions that may bring a thing into use, such as publish.
func (plan *planner) onward(kind *resource.Kind) []*contract.Operation {
	return slices.DeleteFunc(plan.actionsOf(kind), func(op *contract.Operation) bool {
		return op.Method == http.MethodDelete || ending.MatchString(op.Path+op.Name)
	})
}

func (plan *planner) actionsOf(kind *resource.Kind) []*contract.Operation {
	return slices.DeleteFunc(slices.Clone(kind.Actions), func(op *contract.Operation) bool { return !plan.callable(op) || plan.Known[op.Name] })
}

// advance takes a thing of the run's own through its first actions.
func (run *checkRun) advance(ctx context.Context, th *thing, steps int) error {
	if steps == 0 || !th.own {
		return nil
	}
	actions := run.onward(th.kind)
	return run.play(ctx, th.scene, actions[:min(steps, len(actions))])
}

// play calls actions on the things of a scene, whatever comes of them.
func (run *checkRun) play(ctx context.Context, sc scene, actions []*contract.Operation) error {
	for _, op := range actions {
		r, _, err := run.aimIn(ctx, op, sc, 0)
		if err == nil {
			_, _, err = run.send(ctx, lenient(r))
		}
		if onlyFailure(err) != nil {
			return err
		}
	}
	return nil
}

package selftest

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/conform/conform/internal/app/builtin"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/sample"
	"github.com/conform/conform/internal/openapi/validate"
)

// witnesses is how many checks are noted for a mutation. One may drop its stream before the frame is judged.
const witnesses = 3

// mutant is one way to break the replies with one documented status.
type mutant struct {
	name     string
	op       *contract.Operation
	response *contract.Response
	// One of these is set.
	head func(*http.Response)
	edit func(value any) (any, bool)

	seenBy  []*check.Check // checks that got a reply to which it applies
	applied atomic.Bool    // a reply was broken with it
	finding Finding
}

// subject tells the interceptor, through a request's context, which check is running and which mutant is live.
type subject struct {
	check  *check.Check
	mutant *mutant
}

type subjectKey struct{}

func (t *tester) mutants() []*mutant {
	var all []*mutant
	data := sample.New(t.harness.Contract, 1).With(t.harness.Suite.Validate)
	for _, op := range t.harness.Contract.Operations {
		mutations := data.Mutations(op)
		for _, response := range op.Responses {
			add := func(name string, m *mutant) {
				m.name, m.op, m.response = op.Name+" "+name, op, response
				all = append(all, m)
			}
			if unlisted := 298; op.Response(unlisted) == nil {
				add(response.Status+".status", &mutant{head: func(r *http.Response) { r.StatusCode = unlisted }})
			}
			if len(response.Content) > 0 && contract.Match(response.Content, "application/x-other") == nil {
				add(response.Status+".media-type", &mutant{head: func(r *http.Response) { r.Header.Set("Content-Type", "application/x-other") }})
			}
			for _, mutation := range mutations {
				if mutation.Status == response.Status {
					add(mutation.Name, &mutant{edit: mutation.Apply})
				}
			}
		}
	}
	return all
}

// mutations runs the suite once to learn which checks meet each place, and then one such check for each mutant.
func (t *tester) mutations(ctx context.Context) (findings []Finding, inapplicable int, err error) {
	pending := t.mutants()
	for _, profile := range t.Suite.Profiles {
		err := t.withMock(ctx, builtin.MockOptions{Profile: profile}, func(env *check.Env) error {
			env.Unshared = true
			tried := t.survey(ctx, env, pending)
			env.Client.Intercept = t.mutate
			inParallel(tried, func(m *mutant) { t.kill(ctx, env, m) })
			for _, m := range tried {
				if m.seenBy = nil; m.applied.Load() { // otherwise the survey met it by chance, in another check's row
					findings = append(findings, m.finding)
				}
			}
			return context.Cause(ctx)
		})
		if err != nil {
			return nil, 0, err
		}
		pending = slices.DeleteFunc(pending, func(m *mutant) bool { return m.applied.Load() })
	}
	return findings, len(pending), nil
}

func inParallel[T any](items []T, do func(T)) {
	var group errgroup.Group
	group.SetLimit(2 * faultsAtOnce)
	for _, item := range items {
		group.Go(func() error {
			do(item)
			return nil
		})
	}
	_ = group.Wait()
}

// survey returns the mutants that apply to some reply.
func (t *tester) survey(ctx context.Context, env *check.Env, mutants []*mutant) []*mutant {
	byResponse := map[*contract.Response][]*mutant{}
	for _, m := range mutants {
		byResponse[m.response] = append(byResponse[m.response], m)
	}
	var mu sync.Mutex
	env.Client.Intercept = func(ctx context.Context, op *contract.Operation, response *http.Response) {
		s, _ := ctx.Value(subjectKey{}).(subject)
		note := func(applies func(*mutant) bool) {
			mu.Lock()
			defer mu.Unlock()
			for _, m := range byResponse[op.Response(response.StatusCode)] {
				if len(m.seenBy) < witnesses && !slices.Contains(m.seenBy, s.check) && applies(m) {
					m.seenBy = append(m.seenBy, s.check)
				}
			}
		}
		note(func(m *mutant) bool { return m.head != nil })
		t.rewrite(op, response, func(value any) (any, bool) {
			note(func(m *mutant) bool {
				if m.edit == nil {
					return false
				}
				_, applies := m.edit(value)
				return applies
			})
			return nil, false
		})
	}
	inParallel(t.checks, func(c *check.Check) {
		if !c.Slow && !c.Alone { // a restart would end the checks beside it, and those after it
			env.Try(context.WithValue(ctx, subjectKey{}, subject{check: c}), c, check.Attempt{})
		}
	})
	return slices.DeleteFunc(slices.Clone(mutants), func(m *mutant) bool { return len(m.seenBy) == 0 })
}

func (t *tester) mutate(ctx context.Context, op *contract.Operation, response *http.Response) {
	switch s, _ := ctx.Value(subjectKey{}).(subject); {
	case s.mutant == nil || s.mutant.op != op || s.mutant.response != op.Response(response.StatusCode):
	case s.mutant.head != nil:
		s.mutant.head(response)
		s.mutant.applied.Store(true)
	default:
		t.rewrite(op, response, func(value any) (any, bool) {
			edited, applies := s.mutant.edit(value)
			if applies {
				s.mutant.applied.Store(true)
			}
			return edited, applies
		})
	}
}

func (t *tester) kill(ctx context.Context, env *check.Env, m *mutant) {
	m.finding = Finding{Name: m.name, Rule: "shape"}
	for _, witness := range m.seenBy {
		c := *witness
		c.Exclusive = "" // each has a principal of its own on the mock
		if out := env.Try(context.WithValue(ctx, subjectKey{}, subject{&c, m}), &c, check.Attempt{}); out.Misshapen {
			m.finding.CaughtBy, m.finding.Reason, m.finding.Warning = c.ID, out.Check.Reason, m.op.Lifecycle == contract.Draft
			m.finding.FailedChecks = []string{check.ShapeID(m.op.Name)}
			return
		}
		m.finding.Reason = c.ID + " did not notice"
	}
}

// rewrite passes each JSON value of the reply through edit, as the client comes to read it.
func (t *tester) rewrite(op *contract.Operation, response *http.Response, edit func(any) (any, bool)) {
	typed := t.harness.Suite.Validate.Frames[op.Name] == validate.TypedData
	rewriteBody(response, func(name string, value any) (any, bool) {
		if object, isObject := value.(map[string]any); typed && isObject && name != "" && object["type"] == nil {
			object = maps.Clone(object)
			object["type"], value = name, object
		}
		return edit(value)
	})
}

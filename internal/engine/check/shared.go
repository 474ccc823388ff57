package check

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/conform/conform/internal/config"
	"github.com/conform/conform/internal/wire/identity"
)

type sharedValue struct {
	once  sync.Once
	value any
	err   error
	// What making it took.
	shares  map[string]int
	pairs   map[Pair]bool
	recipes []string
	maker   *T
}

// Shared makes a fixture once for all the checks that ask for it by key. With ownPrincipal, what it made lasts until
// the Env is closed, and this check goes on as the owner of it. A check gets its own copy instead where one of its
// callers is pooled, and so cannot be lent twice, or where it has already made something.
func (t *T) Shared(ctx context.Context, key string, ownPrincipal bool, build func(*T) (any, error)) (any, error) {
	env := t.Env
	shared, common, err := env.slot(key)
	if err != nil {
		return nil, err
	}
	t.mu.Lock()
	callers := maps.Clone(t.callers)
	ownsThings := len(t.cleanups) > 0 && callers[config.Owner] != common
	t.mu.Unlock()
	if ownPrincipal && (env.Unshared || ownsThings || slices.ContainsFunc(slices.Collect(maps.Keys(callers)), env.Roster.Pooled)) {
		return build(t)
	}
	if ownPrincipal {
		callers[config.Owner] = common
		t.mu.Lock()
		t.callers = callers
		t.mu.Unlock()
	}
	shared.once.Do(func() {
		for range env.Config.RecipeTries {
			t.makeShared(ctx, key, shared, callers, ownPrincipal, build)
			if shared.err == nil || !AsStop(shared.err).Retry {
				break
			}
		}
	})
	t.usesRecipes(shared.recipes...)
	t.Log.Trace.Include(shared.maker.Log.Trace)
	if shared.err == nil {
		t.mu.Lock()
		defer t.mu.Unlock()
		maps.Copy(t.shares, shared.shares)
		t.fixtures = append(t.fixtures, shared.maker)
		if t.pairs != nil {
			maps.Copy(t.pairs, shared.pairs)
		}
		return shared.value, nil
	}
	stop := AsStop(shared.err)
	stop.Retry, stop.sharedRetry = false, stop.Retry || stop.sharedRetry
	if t.options.Stage != nil || stop.Disturbed || stop.Shed { // the trouble may pass, so the next to ask tries again
		env.mu.Lock()
		maps.DeleteFunc(env.shared, func(_ string, known *sharedValue) bool { return known == shared })
		env.mu.Unlock()
	}
	return nil, stop
}

func (t *T) makeShared(ctx context.Context, key string, shared *sharedValue, callers map[string]*identity.Caller, keep bool, build func(*T) (any, error)) {
	maker := t.Env.newT(callers, t.options)
	if t.options.planned != nil { // or a shape check that happens to ask first would fail all who share the fixture
		maker.options.Elsewhere = t.options.planned
	}
	value, err := build(maker)
	err = worst(maker.unlessAssumptionBroke(ctx, err), maker.audit())
	if err != nil && !AsStop(err).Shape && maker.Log.Breaks.Load() > 0 {
		stop := AsStop(err)
		stop.Disturbed = true
		err = stop
	}
	if maker.disturbed != nil {
		err = maker.disturbed
	}
	if !keep || err != nil {
		err = maker.finish(ctx, err)
	}
	t.mu.Lock()
	t.warnings = append(t.warnings, maker.warnings...)
	t.elsewhere = append(t.elsewhere, maker.elsewhere...)
	t.private = t.private || maker.private
	t.mu.Unlock()
	if keep && err == nil {
		maker.warnings, maker.elsewhere = nil, nil
		t.Env.mu.Lock()
		t.Env.fixtures = append(t.Env.fixtures, maker)
		t.Env.mu.Unlock()
	}
	shared.value, shared.err, shared.shares, shared.pairs = value, err, maps.Clone(maker.shares), maps.Clone(maker.pairs)
	shared.recipes, shared.maker = maker.recipes, maker
	if maker.started > 0 {
		shared.shares[key] = maker.started
	}
}

func (e *Env) slot(key string) (*sharedValue, *identity.Caller, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.shared == nil {
		common, err := e.Roster.Caller(config.Owner)
		if err != nil {
			return nil, nil, err
		}
		e.shared, e.common = map[string]*sharedValue{}, common
	}
	if e.shared[key] == nil {
		e.shared[key] = &sharedValue{}
	}
	return e.shared[key], e.common, nil
}

// forgetFailedFixtures lets the next check that asks for one make it again. No check may be going.
func (e *Env) forgetFailedFixtures() {
	e.mu.Lock()
	defer e.mu.Unlock()
	maps.DeleteFunc(e.shared, func(_ string, known *sharedValue) bool { return known.err != nil })
}

// Close ends the shared fixtures, and gives the outcome of each under the id of the check that made it.
func (e *Env) Close(ctx context.Context) []Outcome {
	e.mu.Lock()
	fixtures := e.fixtures
	e.fixtures, e.shared = nil, nil
	e.mu.Unlock()
	outcomes := make([]Outcome, len(fixtures))
	_ = Together(len(fixtures), func(i int) error {
		t := fixtures[i]
		outcomes[i] = e.outcome(ctx, &Check{ID: t.options.id}, t, t.finish(ctx, nil))
		return nil
	})
	e.Webhooks.Close()
	return outcomes
}

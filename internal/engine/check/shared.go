package check

import (
	"context"
	"maps"
	"sync"

	"github.com/conform/conform/internal/config"
	"github.com/conform/conform/internal/wire/identity"
)

type sharedValue struct {
	once  sync.Once
	value any
	err   error
}

// Shared makes a fixture once for all the checks that ask for it by key. With ownPrincipal, what it made lasts until
// the Env is closed, and this check goes on as the owner of it. A check gets its own copy instead where its
// owner is pooled, and so cannot be lent twice, or has already made something.
func (t *T) Shared(ctx context.Context, key string, ownPrincipal bool, build func(*T) (any, error)) (any, error) {
	env := t.Env
	shared, common, err := env.slot(key)
	if err != nil {
		return nil, err
	}
	t.mu.Lock()
	callers := maps.Clone(t.callers)
	settled := len(t.cleanups) > 0 && callers[config.Owner] != common
	t.mu.Unlock()
	if ownPrincipal && (env.Unshared || env.Roster.Pooled(config.Owner) || settled) {
		return build(t)
	}
	if ownPrincipal {
		callers[config.Owner] = common
		t.mu.Lock()
		t.callers = callers
		t.mu.Unlock()
	}
	shared.once.Do(func() {
		for try := 0; try == 0 || try == 1 && shared.err != nil && AsStop(shared.err).Retry; try++ {
			maker := env.newT(callers, t.options)
			maker.Log = t.Log
			if t.options.answered != nil { // or a shape check that happens to ask first would fail all who share the fixture
				maker.options.Elsewhere = t.options.answered
			}
			shared.value, shared.err = build(maker)
			if ownPrincipal && shared.err == nil {
				env.mu.Lock()
				env.keepers = append(env.keepers, maker)
				env.mu.Unlock()
			} else {
				maker.tidy(ctx)
			}
			t.mu.Lock()
			t.warnings, t.problems = append(t.warnings, maker.warnings...), append(t.problems, maker.problems...)
			t.mu.Unlock()
		}
	})
	if shared.err != nil {
		stop := AsStop(shared.err)
		stop.Retry = false
		if t.options.Stage != nil { // under load a refusal may be a passing one, so the next iteration tries again
			env.mu.Lock()
			maps.DeleteFunc(env.shared, func(_ string, known *sharedValue) bool { return known == shared })
			env.mu.Unlock()
		}
		return nil, stop
	}
	return shared.value, nil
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

// Close removes what the shared fixtures made.
func (e *Env) Close(ctx context.Context) {
	e.mu.Lock()
	keepers := e.keepers
	e.keepers, e.shared = nil, nil
	e.mu.Unlock()
	_ = Together(len(keepers), func(i int) error {
		keepers[i].tidy(ctx)
		return nil
	})
}

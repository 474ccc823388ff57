package rules

import (
	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/config"
	"github.com/conform/conform/internal/engine/check"
)

// Durable is one kind of state that a suite's API must keep through a restart.
type Durable struct {
	Name string
	// Apart gives it a restart of its own.
	Apart bool
	// Prepare makes the state, and gives what looks for it again.
	Prepare func(*scripted.Flow) (verify func(*scripted.Flow))
}

// RestartPlan readies one restart. It gives all the kinds of state, and what crashes the target and waits for it.
type RestartPlan func(*scripted.Flow) (states []Durable, crash func())

// prepared is what became of one state's set-up.
type prepared struct {
	verify func(*scripted.Flow)
	err    error
	taken  bool // a try has used it up
}

// Survives checks one state, in a restart that it shares with the plan's others. A second try, or one whose principals
// cannot be shared, makes its own.
func (plan RestartPlan) Survives(f *scripted.Flow, own Durable) {
	isOwn := func(state Durable) bool { return state.Name == own.Name }
	var p *prepared
	if !own.Apart {
		shared, err := f.T.Shared(f.Context(), "a restart", true, func(t *check.T) (any, error) {
			return plan.run(f, t, func(state Durable) bool { return isOwn(state) || t != f.T && !state.Apart })
		})
		f.Must(err)
		p = shared.(map[string]*prepared)[own.Name]
	}
	if p == nil || p.taken {
		again, err := plan.run(f, f.T, isOwn)
		f.Must(err)
		p = again[own.Name]
	}
	p.taken = true
	f.Must(p.err)
	f.Because("after the restart", func() { p.verify(f.As(config.Owner)) })
}

func (plan RestartPlan) run(f *scripted.Flow, t *check.T, chosen func(Durable) bool) (map[string]*prepared, error) {
	all, maker := map[string]*prepared{}, f.Fork(f.Context(), t).As(config.Owner)
	return all, maker.Try(func() {
		states, crash := plan(maker)
		for _, state := range states {
			if chosen(state) {
				p := &prepared{}
				p.err = maker.Try(func() { maker.SetUp(func() { p.verify = state.Prepare(maker) }) })
				all[state.Name] = p
			}
		}
		crash()
	})
}

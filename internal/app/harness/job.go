package harness

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/conform/conform/internal/app/builtin"
	"github.com/conform/conform/internal/checks/explore"
	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/config"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/job"
	"github.com/conform/conform/internal/job/binding"
	"github.com/conform/conform/internal/job/rules"
	"github.com/conform/conform/internal/job/search"
	"github.com/conform/conform/internal/outcome/results"
)

// loadJob adds the checks of the config's job block to the suite.
func (h *Harness) loadJob(context.Context) error {
	if h.Config.Job == nil {
		return nil
	}
	driver, err := binding.New(h.Config, h.Contract, h.Graph)
	if err != nil {
		return err
	}
	costs, err := builtin.JobCosts()
	if err != nil {
		return err
	}
	maps.Copy(costs, h.costs)
	h.Driver, h.costs = driver, costs
	h.Suite.Promises[binding.LastEventID], h.Suite.Promises[binding.OneAtATime] = false, false
	if _, known := h.Suite.Hooks[check.RestartHook]; !known && len(h.Suite.Hooks) > 0 {
		h.Suite.Hooks[check.RestartHook] = nil
	}
	if h.Config.Recipes[job.Quick] == nil && h.BuiltIn == nil { // the submit as it is written
		h.Config.Recipes[job.Quick] = &config.Recipe{}
	}
	h.Suite.Checks = h.addJobChecks(h.Suite.Checks, rules.Checks(h.Suite, driver, rules.All()))
	return nil
}

// addJobChecks puts the shared checks or scenarios before a suite's own, each of which takes the place of one with its id.
func (h *Harness) addJobChecks(own, shared []*check.Check) []*check.Check {
	shared = slices.DeleteFunc(shared, func(c *check.Check) bool {
		return slices.ContainsFunc(own, func(other *check.Check) bool { return other.ID == c.ID })
	})
	for _, c := range shared {
		c.Source = h.jobPlace()
		if block, ok := h.Driver.(*binding.Binding); ok {
			c.Needs.Operations = block.Essential()
		}
	}
	return append(shared, own...)
}

// jobPlace is the source of the job block's checks.
func (h *Harness) jobPlace() results.Place {
	if block := h.Config.Job; block != nil {
		return results.Place{File: block.File, Line: block.Line}
	}
	return results.Place{}
}

// withJobs adds the model of the job block to an exploration. Without --writes it is the only one.
func (h *Harness) withJobs(spec explore.Spec, selection Selection) explore.Spec {
	if h.Driver == nil {
		return spec
	}
	model := search.Model(h.Driver, nil)
	if !selection.Writes {
		spec = explore.Spec{}
	}
	for _, other := range spec.Models { // which takes the target to be still
		model.Exclusive = cmp.Or(other.Exclusive, model.Exclusive)
	}
	spec.Models = append(spec.Models, model)
	spec.Restart = func(f *scripted.Flow) { job.Run(f, h.Driver, rules.Restart) }
	spec.RestartUses = scripted.Uses{Hooks: []string{check.RestartHook}}
	return spec
}

// apartFromJobs has the generated checks that take the target to be still wait until the job checks are over.
func (h *Harness) apartFromJobs(c *check.Check) bool {
	return h.Driver != nil && h.BuiltIn == nil && (strings.HasPrefix(c.ID, "inferred.") || c.Exclusive != "" && !strings.HasPrefix(c.ID, "job."))
}

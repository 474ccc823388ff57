package harness

import (
	"context"
	"fmt"
	"maps"
	"net"
	"net/url"

	"github.com/conform/conform/internal/app/builtin"
	"github.com/conform/conform/internal/config"
	"github.com/conform/conform/internal/job"
	"github.com/conform/conform/internal/job/modelrules"
	"github.com/conform/conform/internal/job/rules"
	"github.com/conform/conform/internal/llm"
	"github.com/conform/conform/internal/text/expression"
)

// scriptedModel is the model that conform plays, where the config asks for one.
type scriptedModel struct {
	*llm.Server
	URL string // "" until it listens
}

// makeModel readies the model, which a target that serves its own contract needs before the rest is read.
func (h *Harness) makeModel(context.Context) error {
	if h.Mocked() { // a built-in mock calls no model
		h.Config.Model = nil
	}
	model := h.Config.Model
	if model == nil {
		return nil
	}
	if model.Listen == "" && !h.launches() && !h.Options.Offline && !h.modelIsApart() {
		return fmt.Errorf("%s:%d: a target that is running already cannot be told the model's port; give model.listen, such as 127.0.0.1:8099, and point the target at it", model.File, model.Line)
	}
	h.Model.Server = llm.New(h.Config.ModelOptions())
	return nil
}

// modelIsApart reports whether another process serves the model.
func (h *Harness) modelIsApart() bool { return h.Options.Sharded && !h.launches() }

// serveModel has the model listen, unless there is none or it does already.
func (h *Harness) serveModel(ctx context.Context) (err error) {
	if h.Model.Server != nil && h.Model.URL == "" && !h.modelIsApart() {
		h.Model.URL, err = h.Model.Listen(ctx, h.Config.Model.Listen)
	}
	return err
}

func (h *Harness) closeModel() error {
	if h.Model.URL == "" {
		return nil
	}
	return h.Model.Close()
}

// withModel adds the model's origin to the variables of a target's command and environment.
func withModel(scope expression.Scope, origin string) expression.Scope {
	scope["model"], scope["model.url"] = map[string]any{"url": origin}, origin
	return scope
}

// containerEnv has the model listen on the gateway of the containers' network too, and gives target.env with that
// address. An engine in a virtual machine has its gateway there, and reaches this machine's loopback by a name.
func (h *Harness) containerEnv(ctx context.Context, gateway string) map[string]string {
	origin, err := h.Model.Listen(ctx, net.JoinHostPort(gateway, "0"))
	if err != nil {
		own, _ := url.Parse(h.Model.URL) // it was made from an address
		origin = "http://host.docker.internal:" + own.Port()
	}
	return h.Config.Target.RenderEnv(withModel(expression.Scope{}, origin))
}

// loadModel adds the model's checks, and the recipes that the model brings about by itself.
func (h *Harness) loadModel(context.Context) error {
	if h.Model.Server == nil || h.Driver == nil && h.BuiltIn == nil {
		return nil
	}
	driver := h.Driver
	if h.Driver == nil {
		driver = h.BuiltIn.NewDriver(h.Config)
	}
	for _, name := range []string{job.Quick, job.Chatty, job.Long, job.Failing} {
		if h.Config.Recipes[name] == nil && driver.Recipe(name) == name {
			h.Config.Recipes[name] = &config.Recipe{}
		}
	}
	for name, recipe := range h.Config.Recipes {
		if h.Driver == nil && name != "default" {
			recipe.Body = recipe.Body.Over(h.BuiltIn.Prompting(job.Prompt(name, "any")))
		}
	}
	costs, err := builtin.ModelCosts()
	if err != nil {
		return err
	}
	maps.Copy(costs, h.costs)
	h.costs = costs
	for _, c := range rules.Checks(h.Suite, driver, modelrules.All(h.Model.Server, h.Config)) {
		c.Source = h.jobPlace()
		h.Suite.Checks = append(h.Suite.Checks, c)
	}
	return nil
}

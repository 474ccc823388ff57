// Package derived makes the checks that follow from a contract alone.
package derived

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/config"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/oracle"
	"github.com/conform/conform/internal/openapi/sample"
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/wire/client"
)

// Options say what may be generated.
type Options struct {
	Contract *contract.Contract
	Config   *config.Config
	Suite    *scripted.Suite
	Seed     uint64
	Writes   bool
	// Known holds the operations that a built-in suite knows. They may be written to, and the suite's reading of the
	// contract's prose makes failures of what would otherwise be warnings.
	Known map[string]bool
}

type maker struct {
	Options
	data   *sample.Generator
	oracle oracle.Judge
	routes *routes
	links  map[string][]*contract.Operation
	kept   sync.Map // the ids of what was made and cannot be deleted
}

func newMaker(o Options) *maker {
	m := &maker{Options: o, data: sample.New(o.Contract, o.Seed).With(o.Suite.Validate), oracle: oracle.New(o.Contract)}
	m.routes, m.links = newRoutes(o.Contract.Operations), linkSources(o.Contract.Operations)
	return m
}

// Checks lists the generated checks, kind by kind in the contract's order.
func Checks(o Options) []*check.Check {
	m := newMaker(o)
	var checks []*check.Check
	for _, kind := range []func(*contract.Operation) *check.Check{m.shape, m.wrongCredentials, m.missingCredentials, m.unknownID, m.bounds} {
		for _, op := range o.Contract.Operations {
			if c := kind(op); c != nil {
				m.complete(c, op)
				checks = append(checks, c)
			}
		}
	}
	return checks
}

func (m *maker) complete(c *check.Check, op *contract.Operation) {
	settings := m.Suite.Operations[op.Name]
	c.Source = results.Place(op.Position)
	c.Needs.Operations = []string{op.Name}
	c.Needs.Identities = []string{check.IdentityFor("", settings)}
	if settings.Run != nil {
		c.Needs.Recipes, c.RunsAtOnce = []string{check.DefaultRecipe}, 1
	}
	if m.Writes && !m.Known[op.Name] && (!op.Safe() || hasPathParameter(op)) {
		c.Exclusive = "writes" // two things made from one example would clash
	}
	switch {
	case op.Safe() || m.Known[op.Name]:
	case !m.Writes:
		c.Skip = fmt.Sprintf("%s may change the target; pass --writes to call it", op.Method)
	case op.Method != http.MethodPost && !hasPathParameter(op) && m.pins(op) == nil:
		c.Skip = fmt.Sprintf("%s %s would change what this run did not make; to allow it, name it under values.operations", op.Method, op.Path)
	}
}

func hasPathParameter(op *contract.Operation) bool {
	return slices.ContainsFunc(op.Parameters, func(p *contract.Parameter) bool { return p.In == "path" })
}

func lists(op *contract.Operation, statuses ...string) bool {
	return slices.ContainsFunc(op.Responses, func(r *contract.Response) bool { return slices.Contains(statuses, strings.ToUpper(r.Status)) })
}

// noteOddities warns of replies to bad input that are legal, but that the contract's readers would not expect.
func (m *maker) noteOddities(t *check.T, reply *client.Reply, input string) {
	switch op := reply.Exchange.Operation; {
	case reply.Status/100 == 4 && !reply.Documented && !m.Known[op.Name]:
		t.Warn(check.Failf(reply.Exchange, "%s is refused with %d, which the contract does not list", input, reply.Status))
	case reply.Status/100 == 5 && reply.Documented && t.Inconclusive(reply) == nil:
		t.Warn(check.Failf(reply.Exchange, "%s gets a server error, %s", input, t.Got(reply)))
	}
}

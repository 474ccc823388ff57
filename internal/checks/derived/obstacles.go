package derived

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/wire/exchange"
)

// noteObstacle records why a kind could not be made, until one is.
func (run *checkRun) noteObstacle(kind *resource.Kind, reply *exchange.Reply, made *creation, err error) {
	known, tried := run.Learnt.refusals.get(kind)
	switch {
	case made != nil:
		run.Learnt.refusals.set(kind, "")
	case tried && known == "":
	case err != nil && check.AsStop(err).Outcome == results.Skip:
		run.Learnt.refusals.set(kind, check.AsStop(err).Reason)
	case err == nil && reply != nil:
		run.Learnt.refusals.set(kind, run.whyNotMade(kind, reply))
	}
}

// whyNotMade says what became of a create, and what in the config would mend that.
func (run *checkRun) whyNotMade(kind *resource.Kind, reply *exchange.Reply) string {
	op := reply.Exchange.Operation
	switch {
	case accepted(reply):
		return fmt.Sprintf("no path shows what %s made; if its reply has the id, name that member under resources.%s.id", op.Name, kind.Name)
	case reply.Status == http.StatusUnauthorized || reply.Status == http.StatusForbidden:
		return fmt.Sprintf("%s refuses the owner with %d; add an identity that may call it, with privileged: true", op.Name, reply.Status)
	}
	var named []string
	for _, field := range run.Graph.Input(op).Fields {
		if mentions(string(reply.Raw), field.Name) && !errorMember.MatchString(field.Name) {
			named = append(named, field.Name+": VALUE")
		}
	}
	body := "{" + strings.Join(named, ", ") + "}"
	if envelope := run.Graph.Input(op).Envelope; envelope != "" {
		body = "{" + envelope + ": " + body + "}"
	}
	return fmt.Sprintf("%s refuses each generated request, the last with %s; give it values that work, as in values: {operations: {%[1]s: {body: %[3]s}}}",
		op.Name, run.t.Got(reply), strings.Replace(body, "{}", "{FIELD: VALUE}", 1))
}

// obstacle is why no thing of a kind could be made. It looks first at what the kind needs, since that is what to mend.
func (plan *planner) obstacle(kind *resource.Kind) string {
	return plan.obstacleAmong(kind, nil)
}

func (plan *planner) obstacleAmong(kind *resource.Kind, seen []*resource.Kind) string {
	own, tried := plan.Learnt.refusals.get(kind)
	if kind == nil || tried && own == "" || len(seen) == maxDepth || slices.Contains(seen, kind) {
		return ""
	}
	needs := []*resource.Kind{kind.Parent, kind.PartOf, kind.AliasOf}
	if kind.Create != nil {
		for _, field := range plan.Graph.Input(kind.Create).Fields {
			if field.Required && !plan.pinnedField(kind.Create, field.Name) {
				needs = append(needs, plan.Graph.Referent(kind.Create, field.Name, field.Schema).Kind)
			}
		}
	}
	for _, needed := range needs {
		if why := plan.obstacleAmong(needed, append(seen, kind)); why != "" {
			return why
		}
	}
	return own
}

// Obstacles returns what says why an operation never got a thing to work on. That is "" where nothing was in its way.
func Obstacles(o Options) func(*contract.Operation) string {
	plan := newPlanner(o)
	return func(op *contract.Operation) string {
		switch kind := o.Graph.Subject(op); {
		case kind.Form == "" || o.Known[op.Name]:
			return ""
		case plan.obstacle(kind) != "":
			return plan.obstacle(kind)
		case !o.Writes && op.Safe() && kind.Create != nil && plan.Permit(kind.Create).Allowed:
			return "there was nothing for them to read; pass --writes to have it made, or pin its id under values.parameters"
		}
		return ""
	}
}

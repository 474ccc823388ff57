package setup

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/guess"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/wire/exchange"
)

// noteObstacle records why a kind could not be made, until one is.
func (run *Run) noteObstacle(kind *resource.Kind, reply *exchange.Reply, made *Creation, err error) {
	known, tried := run.Learnt.refusals.Get(kind)
	failures, _ := run.Learnt.failedCreates.Get(kind)
	if made != nil || tried && known == "" {
		run.Learnt.refusals.Set(kind, "")
		run.Learnt.failedCreates.Set(kind, 0)
		return
	}
	busy := reply != nil && (reply.Status == http.StatusServiceUnavailable || reply.Status == http.StatusTooManyRequests)
	if !busy {
		run.Learnt.failedCreates.Set(kind, failures+1)
	}
	switch {
	case err != nil && check.AsStop(err).Outcome == results.Skip:
		run.Learnt.refusals.Set(kind, check.AsStop(err).Reason)
	case err == nil && reply != nil:
		run.Learnt.refusals.Set(kind, run.WhyNotMade(kind, reply))
	}
}

// WhyNotMade says what became of a create, and what in the config would mend that.
func (run *Run) WhyNotMade(kind *resource.Kind, reply *exchange.Reply) string {
	op := reply.Exchange.Operation
	switch {
	case Accepted(reply):
		return fmt.Sprintf("no path shows what %s made; if its reply has the id, name that member under resources.%s.id", op.Name, kind.Name)
	case reply.Status == http.StatusUnauthorized || reply.Status == http.StatusForbidden:
		return fmt.Sprintf("%s refuses the owner with %d; add an identity that may call it, with privileged: true", op.Name, reply.Status)
	}
	var named []string
	for _, field := range run.Graph.Input(op).Fields {
		if Mentions(string(reply.Raw), field.Name) && !guess.ErrorMember.MatchString(field.Name) {
			named = append(named, field.Name+": VALUE")
		}
	}
	body := "{" + strings.Join(named, ", ") + "}"
	if envelope := run.Graph.Input(op).Envelope; envelope != "" {
		body = "{" + envelope + ": " + body + "}"
	}
	return fmt.Sprintf("%s refuses each generated request, the last with %s; give it values that work, as in values: {operations: {%[1]s: {body: %[3]s}}}",
		op.Name, run.T.Got(reply), strings.Replace(body, "{}", "{FIELD: VALUE}", 1))
}

// Obstacle is why no thing of a kind could be made. It looks first at what the kind needs, since that is what to mend.
func (plan *Planner) Obstacle(kind *resource.Kind) string {
	return plan.obstacleAmong(kind, nil)
}

func (plan *Planner) obstacleAmong(kind *resource.Kind, seen []*resource.Kind) string {
	own, tried := plan.Learnt.refusals.Get(kind)
	if kind == nil || tried && own == "" || len(seen) == MaxDepth || slices.Contains(seen, kind) {
		return ""
	}
	needs := []*resource.Kind{kind.Parent, kind.PartOf, kind.AliasOf}
	if kind.Create != nil {
		for _, field := range plan.Graph.Input(kind.Create).Fields {
			if field.Required && !plan.PinnedField(kind.Create, field.Name) {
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
	plan := NewPlanner(o)
	return func(op *contract.Operation) string {
		switch kind := o.Graph.Subject(op); {
		case kind.Form == "" || o.Known[op.Name]:
			return ""
		case plan.Obstacle(kind) != "":
			return plan.Obstacle(kind)
		case o.Writes && kind.Create == nil && kind.CreateAt == nil && kind.AliasOf == nil && kind.Lender == nil:
			return fmt.Sprintf("nothing is known to make one of %s; if an operation does, name it under resources.%[1]s.create, or pin an id under values.parameters", kind.Name)
		case !o.Writes && op.Safe() && kind.Create != nil && plan.Permit(kind.Create).Allowed:
			return "there was nothing for them to read; pass --writes to have it made, or pin its id under values.parameters"
		}
		return ""
	}
}

package setup

import (
	"net/http"
	"strings"

	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/guess"
	"github.com/conform/conform/internal/openapi/resource"
)

// An example of text such as a currency's code may be one of a few that a service takes, so it is sent as it is. That of
// an asset's code can be sent only once. The contract or a refusal says which is which.

// mustDiffer reports whether each thing needs a value of its own in the field.
func (plan *Planner) mustDiffer(field resource.Field) bool {
	taken, _ := plan.Learnt.taken.Get(field.Schema)
	said := field.Schema.Description()
	stated := guess.SaysUnique.MatchString(said) && !guess.SaysNotUnique.MatchString(said)
	return field.Schema != nil && (taken || stated) && Identifying(field) && !hasFormat(field.Schema) && !resource.IsID(field.Name)
}

// learnTaken notes the fields of a create of which a text says that their values are taken.
func (plan *Planner) learnTaken(op *contract.Operation, said string) {
	if !plan.Creates(op) || !guess.SaysTaken.MatchString(strings.ToLower(said)) || guess.SaysMissing.MatchString(said) {
		return
	}
	for _, field := range plan.Graph.Input(op).Fields {
		if Mentions(said, field.Name) && !guess.ErrorMember.MatchString(field.Name) {
			for _, write := range append(plan.Graph.Subject(op).Updates(), op) {
				plan.Learnt.taken.Set(resource.Property(plan.Graph.Input(write).Schema, field.Name), true)
			}
		}
	}
}

// learnListedConflicts takes in what the contract says of each create's 409.
func (plan *Planner) learnListedConflicts() {
	for _, op := range plan.Contract.Operations {
		if conflict := op.Response(http.StatusConflict); conflict != nil {
			plan.learnTaken(op, conflict.Description)
		}
	}
}

package exchange

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/validate"
)

// LeakID is the check that answers for a bearer token in any reply.
const LeakID = "secrets/bearer-token"

// Violation is a departure from the contract that the pipeline saw by itself.
type Violation struct {
	validate.Problem
	Exchange *Exchange
	// Invariant is the id of the invariant that was broken, or "" for the reply's shape.
	Invariant string
	Warning   bool // legal, but likely a mistake
}

// Where is the place with no indexes, as in body.items[].id, which is the same from one reply to the next.
func (v Violation) Where() string {
	if v.Place.Path == nil {
		return v.Place.Part
	}
	place := validate.Place{Part: v.Place.Part, Path: make([]string, len(v.Place.Path))}
	for i, token := range v.Place.Path {
		place.Path[i] = token
		if token != "" && strings.Trim(token, "0123456789") == "" {
			place.Path[i] = "0"
		}
	}
	return strings.ReplaceAll(place.String(), "[0]", "[]")
}

// SameAs reports whether two violations break one operation in one way at one place.
func (v Violation) SameAs(other Violation) bool {
	return v.Exchange.Operation == other.Exchange.Operation && v.Position == other.Position && v.Kind == other.Kind &&
		v.Invariant == other.Invariant && v.Warning == other.Warning && v.Where() == other.Where() && v.sameStatusCause(other)
}

// sameStatusCause tells apart an operation's undocumented statuses, which all have one place.
func (v Violation) sameStatusCause(other Violation) bool {
	return v.Kind != validate.KindStatus || v.Cause() == other.Cause()
}

// Cause is the same for violations that one mend would end, in any operation.
func (v Violation) Cause() string {
	status := v.Exchange.Status()
	switch {
	case v.Invariant != "":
		return v.Invariant + " in " + v.Exchange.Operation.Name
	case IsServerError(status):
		return v.Exchange.ServerErrorCause()
	case v.Kind == validate.KindStatus:
		return fmt.Sprintf("%d is not documented", status)
	case v.Kind == validate.KindMediaType && status/100 == 4: // one handler writes the refusals of all operations
		return "a refusal's " + v.Message
	}
	// A schema that operations share has one line. In a minified document all have, so the member's name counts too.
	where := v.Where()
	member := strings.TrimSuffix(where[strings.LastIndex(where, ".")+1:], "[]")
	return fmt.Sprintf("%s breaks %s at %s", member, v.Kind, v.Position)
}

// ServerErrorCause names the input that got a server error or, for a plain request, its operation.
func (e *Exchange) ServerErrorCause() string {
	if e.Varied != "" {
		return fmt.Sprintf("%d for an odd %s", e.Status(), e.Varied)
	}
	return fmt.Sprintf("%s answers %d", e.Operation.Name, e.Status())
}

// Invariant is a rule that must hold of every reply and frame, wherever one is met.
type Invariant struct {
	ID string
	// Check says what is wrong, or returns nil. It is called concurrently, and must not change what it is given.
	Check func(Observation) error
}

// Observation is one whole reply, or one frame of a stream.
type Observation struct {
	Operation *contract.Operation
	Identity  string
	Request   *http.Request // its body has been sent
	Status    int
	Header    http.Header
	Body      any    // the decoded JSON, or a frame's data
	Frame     *Frame // nil for a whole reply
}

// shape turns the validator's problems into violations, but for those at waived places.
func (e *Exchange) shape(problems []validate.Problem) []Violation {
	var violations []Violation
	for _, problem := range problems {
		if !e.waives(problem.Place) {
			violations = append(violations, Violation{Problem: problem, Exchange: e})
		}
	}
	return violations
}

func undocumented(op *contract.Operation, status int) validate.Problem {
	listed := make([]string, len(op.Responses))
	for i, response := range op.Responses {
		listed[i] = response.Status
	}
	return validate.Problem{
		Message: fmt.Sprintf("expected a documented status (%s), got %d", strings.Join(listed, ", "), status),
		Place:   validate.Place{Part: "status"}, Kind: validate.KindStatus, Position: op.Position,
	}
}

func (p *Pipeline) findLeak(e *Exchange, part string, data []byte) []Violation {
	if !p.FindLeaks || !p.Secrets.Leaks(data) {
		return nil
	}
	problem := validate.Problem{Message: "the reply holds a bearer token", Place: validate.Place{Part: part}}
	return []Violation{{Problem: problem, Exchange: e, Invariant: LeakID}}
}

func (p *Pipeline) checkInvariants(reply *Reply, body any, frame *Frame) []Violation {
	var violations []Violation
	e := reply.Exchange
	for _, invariant := range p.Invariants {
		seen := Observation{Operation: e.Operation, Identity: e.Identity, Request: e.request, Status: reply.Status, Header: reply.Header, Body: body, Frame: frame}
		if err := invariant.Check(seen); err != nil {
			problem := validate.Problem{Message: err.Error(), Place: validate.Place{Part: "body"}}
			violations = append(violations, Violation{Problem: problem, Exchange: e, Invariant: invariant.ID})
		}
	}
	return violations
}

func (e *Exchange) wrongEncoding(err error) Violation {
	place := validate.Place{Part: "header Content-Encoding"}
	return Violation{Exchange: e, Problem: validate.Problem{Message: err.Error(), Place: place, Kind: validate.KindSyntax, Position: e.Operation.Position}}
}

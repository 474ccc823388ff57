package check

import "github.com/conform/conform/internal/text/expression"

// Envelope says where a binding puts the outcome of a call, from `status` and `body`.
type Envelope struct{ Result, Error *expression.Expr }

// Open takes a reply's body, or a frame's data, apart. At most one of the two values is not nil.
func (e *Envelope) Open(status int, body any) (result, refusal any) {
	scope := expression.Scope{"status": status, "body": body}
	if refusal, _ = e.Error.Eval(scope); refusal == nil {
		result, _ = e.Result.Eval(scope) // a body of the wrong shape has none, and the validator says why
	}
	return result, refusal
}

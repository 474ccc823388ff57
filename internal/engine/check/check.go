// Package check runs checks: it lends each its callers, sends its requests, removes what it made, and gives its outcome.
package check

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/wire/client"
)

// Check is one promise, and the way to try it.
type Check struct {
	ID, Rule string
	Source   results.Place
	Needs    Needs
	Skip     string // why it cannot run, where that is known beforehand
	Slow     bool
	Required bool
	// Exclusive names state that belongs to the principal. Checks take turns with it, since a gateway may make one
	// account of all principals.
	Exclusive  string
	RunsAtOnce int
	Demand     Demand // of a load scenario
	// Run returns nil for a pass. Any error but a *Stop leaves the check undecided.
	Run func(context.Context, *T) error
}

// Needs is what the config and the contract must offer.
type Needs struct {
	Identities, Recipes, Hooks, Operations []string
	// Optional identities are lent where the config has them.
	Optional []string
}

// Stop ends a check with an outcome other than a pass.
type Stop struct {
	Outcome  results.Outcome
	Reason   string
	Exchange *client.Exchange
	Place    results.Place
	Shape    bool // a reply broke its schema, which is a failure whatever the step was for
	Retry    bool // worth one more try, as when a model ignored its recipe
	Shed     bool // the target turned the request away with a documented 429 or 503
}

func (s *Stop) Error() string { return s.Reason }

// Failf says that the target broke the rule, in the given exchange.
func Failf(exchange *client.Exchange, format string, args ...any) *Stop {
	return &Stop{Outcome: results.Fail, Reason: fmt.Sprintf(format, args...), Exchange: exchange}
}

// Skipf says what would enable the check.
func Skipf(format string, args ...any) *Stop {
	return &Stop{Outcome: results.Skip, Reason: fmt.Sprintf(format, args...)}
}

// Undecidedf says why the rule could not be judged.
func Undecidedf(exchange *client.Exchange, format string, args ...any) *Stop {
	return &Stop{Outcome: results.Error, Reason: fmt.Sprintf(format, args...), Exchange: exchange}
}

// AsStop gives a copy of the Stop in err, or the undecided one that err amounts to.
func AsStop(err error) *Stop {
	if stop, ok := errors.AsType[*Stop](err); ok {
		return new(*stop)
	}
	stop := Undecidedf(nil, "%v", err)
	if failure, ok := errors.AsType[*client.Failure](err); ok {
		stop.Exchange = failure.Exchange
	}
	return stop
}

// Statuses are HTTP statuses, each written as 404 or as 4XX.
type Statuses []string

// Has reports whether the status is among them.
func (s Statuses) Has(status int) bool {
	code := strconv.Itoa(status)
	return slices.ContainsFunc(s, func(listed string) bool { return listed == code || listed == code[:1]+"XX" })
}

func (s Statuses) String() string { return strings.Join(s, " or ") }

// ShapeID is the id of the check that answers for the shape of an operation's replies.
func ShapeID(operation string) string { return "shape/" + operation }

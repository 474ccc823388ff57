// Package check runs checks: it lends each its callers, sends its requests, removes what it made, and gives its outcome.
package check

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/conform/conform/internal/engine/guard"
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/wire/exchange"
)

// Check is one promise, and the way to try it.
type Check struct {
	ID, Rule string
	Source   results.Place
	Needs    Needs
	Skip     string // why it cannot run, where that is known beforehand
	Slow     bool
	Required bool
	Waits    bool // it spends most of its time waiting, so it starts before the others
	// Alone is for a check that disturbs the whole target. It runs after the others, with none beside it.
	Alone bool
	// Exclusive names state that belongs to the principal. Checks take turns with it, since a gateway may make one
	// account of all principals.
	Exclusive  string
	RunsAtOnce int
	Demand     Demand // of a load scenario
	// Run returns nil for a pass. Any error but a *Stop leaves the check undecided.
	Run func(context.Context, *T) error
	// Sample, if set, is the part of Run that finds the most for its time. A run with a time limit tries it early. The replies
	// that it meets are judged as any are, but only Run decides the check.
	Sample func(context.Context, *T) error

	isSample bool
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
	Exchange *exchange.Exchange
	Place    results.Place
	Shape    bool // a reply broke its schema, which is a failure whatever the step was for
	Retry    bool // worth one more try, as when a model ignored its recipe
	Shed     bool // the target or its gateway turned the request away for now
	// Disturbed says that the path lost a request or its reply. No step may ignore that.
	Disturbed bool
	// RetryAfter is how long the target asked to be left alone.
	RetryAfter time.Duration
	// Violations are the pipeline's findings that the stop is for.
	Violations []exchange.Violation
	// Cause, if set, is the same for the stops that one mend would end, in any check.
	Cause string
	// Also holds the further failures of a check that went on after this one.
	Also []*Stop

	final       bool // it has been tried as often as is worth while
	sharedRetry bool // a shared fixture has used up its tries
}

func (s *Stop) Error() string { return s.Reason }

// Unwrap gives the reason why its exchange got no reply, if so.
func (s *Stop) Unwrap() error {
	if s.Exchange == nil {
		return nil
	}
	return s.Exchange.Err()
}

// Failf says that the target broke the rule, in the given exchange.
func Failf(about *exchange.Exchange, format string, args ...any) *Stop {
	return &Stop{Outcome: results.Fail, Reason: fmt.Sprintf(format, args...), Exchange: about}
}

// Skipf says what would enable the check.
func Skipf(format string, args ...any) *Stop {
	return &Stop{Outcome: results.Skip, Reason: fmt.Sprintf(format, args...)}
}

// Undecidedf says why the rule could not be judged.
func Undecidedf(about *exchange.Exchange, format string, args ...any) *Stop {
	return &Stop{Outcome: results.Error, Reason: fmt.Sprintf(format, args...), Exchange: about}
}

// AsStop gives a copy of the Stop in err, or the undecided one that err amounts to.
func AsStop(err error) *Stop {
	if stop, ok := errors.AsType[*Stop](err); ok {
		return new(*stop)
	}
	if refusal, ok := errors.AsType[*guard.Refusal](err); ok {
		return Skipf("%s", refusal.Reason)
	}
	stop := Undecidedf(nil, "%v", err)
	if failure, ok := errors.AsType[*exchange.Failure](err); ok {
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

// ShapeRule is the promise that those checks hold.
const ShapeRule = "Each reply has a documented status, and its media type, headers, body and frames match the contract."

package check

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/conform/conform/internal/config"
	"github.com/conform/conform/internal/engine/journal"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/wire/client"
	"github.com/conform/conform/internal/wire/identity"
	"github.com/conform/conform/internal/wire/webhook"
)

// Env is what all the checks of one command share. Do not copy it.
type Env struct {
	Client     *client.Client
	Roster     *identity.Roster
	Config     *config.Config
	Budget     *Budget
	Journal    *journal.Journal // nil where the target ends with the command
	Target     string           // the URL that hooks call `target`
	Seed       uint64
	Operations map[string]OperationSettings // by operation name
	// Globals are the variables that every expression can read.
	Globals expression.Scope
	// Clock multiplies the times that a contract states, for a mock whose own clocks are scaled. Zero means 1.
	Clock float64
	// Unshared gives every check its own copy of a fixture that carries a principal.
	Unshared bool
	// Persistent goes on sending to a target that has stopped answering, as load does.
	Persistent bool
	// Impatient never waits for the path or a busy target, for a mock on a direct connection.
	Impatient bool
	// Known, if set, says which of a check's violations are only warned of.
	Known func(id string, v results.Violation) bool
	// Scripts has each failure come with the script that shows it again.
	Scripts bool
	// Keep leaves on the target what a failing check made.
	Keep       bool
	Path       Path
	Containers Containers // nil unless conform started the target in one
	// Webhooks, if set, takes the calls that the target makes to conform.
	Webhooks *webhook.Listener

	traced    atomic.Int64 // the bytes of the traces that outlive their checks
	readsLag  atomic.Bool
	sheds     atomic.Bool // the target has turned away a request that a check needed
	mu        sync.Mutex
	shared    map[string]*sharedValue
	common    *identity.Caller // the owner of the shared fixtures
	fixtures  []*T             // those fixtures, to be removed at the end
	exclusive map[string]*sync.Mutex
	left      []string
}

// OperationSettings is what a suite knows of an operation that its contract cannot say.
type OperationSettings struct {
	As        string   // the identity that calls it, if not the owner
	Unlisted  Statuses // legal, though the contract does not list them
	UnknownID Statuses // what a made-up id may get, if not 404
	Untried   []string // the starts of the names of bounds that are not safe to send
	Blocks    bool     // the reply waits for a run
	Lags      bool     // a read may be a moment behind, or a write get 409 for a moment after its cause has gone
	Run       *RunSettings
	Envelope  *Envelope         // set where a binding carries it
	Hints     map[string]string // by status: what would bring it about
}

// RunSettings describes an operation that starts a run.
type RunSettings struct {
	Mark  *expression.Template // laid under the body, so that what was made can be recognised
	ID    *expression.Expr     // the run's id, from `body`
	Label *expression.Template // what to call the run if it is left behind, from `sent`
	// Remove ends and deletes the run. receipt is nil where no reply described it.
	Remove func(ctx context.Context, t *T, as string, sent, receipt any) error
	// Follow waits for the run to end, under load. The receipt of a stream is its last events.
	Follow func(ctx context.Context, t *T, as string, sent, receipt any) error
}

// Stated is a time that a contract states, on the target's clock.
func (e *Env) Stated(d time.Duration) time.Duration {
	if e.Clock == 0 {
		return d
	}
	return time.Duration(float64(d) * e.Clock)
}

// Idle is how long a job or a stream is left alone, to see that time changes nothing.
func (e *Env) Idle() time.Duration { return e.Stated(e.Config.Timeouts.Idle) }

// Settle is the deadline for an effect that should follow at once.
func (e *Env) Settle() time.Duration { return e.Config.Timeouts.Scaled(e.Config.Timeouts.Settle) }

// RunTime is the deadline for a run to reach a state.
func (e *Env) RunTime() time.Duration { return e.Config.Timeouts.Scaled(e.Config.Timeouts.Run) }

// Lacks says why the config cannot serve the needs, and names the key that would mend it. It is "" if it can.
func Lacks(needs Needs, c *config.Config, spec *contract.Contract) string {
	for _, name := range needs.Operations {
		if reason := barred(name, c, spec); reason != "" {
			return reason
		}
	}
	var keys []string
	keys = appendMissing(keys, "identities.", needs.Identities, c.Identities)
	keys = appendMissing(keys, "recipes.", needs.Recipes, c.Recipes)
	keys = appendMissing(keys, "hooks.", needs.Hooks, c.Hooks)
	if len(keys) == 0 {
		return ""
	}
	list := keys[0]
	for _, key := range keys[1:] {
		list += " and " + key
	}
	return fmt.Sprintf("needs %s in conform.yaml", list)
}

func appendMissing[V any](keys []string, prefix string, names []string, defined map[string]V) []string {
	for _, name := range names {
		if _, has := defined[name]; !has {
			keys = append(keys, prefix+name)
		}
	}
	return keys
}

func barred(name string, c *config.Config, spec *contract.Contract) string {
	op, found := spec.Operation(name)
	switch {
	case !found:
		return fmt.Sprintf("the contract has no operation %s", name)
	case op.Lifecycle == contract.Planned:
		return fmt.Sprintf("%s is planned, so it is not called", op.Name)
	case slices.ContainsFunc(c.Exclude, func(excluded config.Mention) bool { return excluded.Name == op.Name }):
		return fmt.Sprintf("%s is excluded; to call it, give conform.yaml an exclude list that leaves it out", op.Name)
	}
	return ""
}

// Left lists what was made on the target and could not be removed.
func (e *Env) Left() []string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Sorted(slices.Values(e.left))
}

// maxLeft bounds the list under load, where a dead target leaves something at each iteration.
const maxLeft = 1000

func (e *Env) leave(what string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(e.left) < maxLeft {
		e.left = append(e.left, e.Client.Secrets.Mask(what))
	} else if len(e.left) == maxLeft {
		e.left = append(e.left, fmt.Sprintf("… and more than these %d", maxLeft))
	}
}

func (e *Env) turn(name string) *sync.Mutex {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.exclusive == nil {
		e.exclusive = map[string]*sync.Mutex{}
	}
	if e.exclusive[name] == nil {
		e.exclusive[name] = &sync.Mutex{}
	}
	return e.exclusive[name]
}

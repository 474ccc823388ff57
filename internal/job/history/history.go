// Package history judges what a job API did with concurrent calls. Its validators are pure functions of the calls and
// their replies. A call took effect at some moment between its start and its end, and nothing more is assumed.
package history

import (
	"fmt"
	"slices"
	"time"

	"github.com/conform/conform/internal/job"
)

// Kind is what a call asked for.
type Kind string

// The kinds of call. A Restart is of the target.
const (
	Submit  Kind = "submit"
	Get     Kind = "get"
	Cancel  Kind = "cancel"
	Answer  Kind = "answer"
	Remove  Kind = "remove"
	List    Kind = "list"
	Restart Kind = "restart"
)

// Op is one call, with its reply.
type Op struct {
	Kind       Kind
	Stranger   bool
	Parent     int
	Job        string // the one that it names, or that a submit gave
	Start, End time.Time
	Result     job.Result

	Key     string    // of a submit
	State   job.State // that a get showed
	Record  any       // that a get showed; nil where another call showed only the state
	Token   string    // that an answer presented
	Forged  bool      // that token was never given
	Approve bool
	Rows    []string // the ids that a list showed
}

// History is the calls that have ended, in any order.
type History struct {
	Ops []Op
	// OneAtATime and Keys say what the API promises.
	OneAtATime, Keys bool
	// Autonomous says that the API may by itself cancel a job, end its pause, or purge it once it has ended.
	Autonomous bool
}

// Violation is calls that cannot all be true.
type Violation struct {
	Rule    string
	Ops     []int // places in the history
	Message string
}

// Judge gives the first violation, or nil.
func Judge(h History) *Violation {
	for _, validate := range []func(History) *Violation{
		strangerSeesNothing, endIsFinal, endHasACause, removalIsFinal, pausedJobStays, keyNamesOneJob, oneAtATime, oneAnswerCounts, listHasRowsOnce,
	} {
		if violation := validate(h); violation != nil {
			return violation
		}
	}
	return nil
}

func violation(rule string, ops []int, format string, args ...any) *Violation {
	return &Violation{rule, ops, fmt.Sprintf(format, args...)}
}

// before reports whether the call had its reply before the other was sent.
func (op Op) before(other Op) bool { return op.Result != job.Lost && op.End.Before(other.Start) }

// did reports whether the call is the owner's, of that kind, and was accepted.
func (op Op) did(kind Kind) bool { return op.Kind == kind && !op.Stranger && op.Result == job.Accepted }

// mayHave is did, or a call whose reply was lost.
func (op Op) mayHave(kind Kind) bool {
	return op.did(kind) || op.Kind == kind && !op.Stranger && op.Result == job.Lost
}

func (op Op) gone() bool { return op.Kind == Get && !op.Stranger && op.Result == job.NotFound }

// find is the place of the first call that meets the condition, or -1.
func (h History) find(meets func(Op) bool) int { return slices.IndexFunc(h.Ops, meets) }

// pair finds two calls, of which the first meets one condition and the two together another.
func (h History) pair(first func(Op) bool, both func(a, b Op) bool) (a, b Op, places []int) {
	for i, a := range h.Ops {
		if !first(a) {
			continue
		}
		for k, b := range h.Ops {
			if i != k && both(a, b) {
				return a, b, []int{i, k}
			}
		}
	}
	return a, b, nil
}

// removed reports whether a removal of the job had been sent by the time that the call ended, or it was purged.
func (h History) removed(id string, by Op) bool {
	return h.find(func(op Op) bool {
		sent, purged := op.mayHave(Remove) && !by.before(op), h.Autonomous && op.gone()
		return op.Job == id && (sent || purged)
	}) >= 0
}

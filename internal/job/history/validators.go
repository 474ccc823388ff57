package history

import (
	"slices"

	"github.com/conform/conform/internal/job"
)

func strangerSeesNothing(h History) *Violation {
	if at := h.find(func(op Op) bool { return op.Stranger && op.Kind == Get && op.Result == job.Accepted }); at >= 0 {
		return violation("tenants", []int{at}, "the stranger can read the owner's job %s", h.Ops[at].Job)
	}
	return nil
}

func endIsFinal(h History) *Violation {
	ended := func(op Op) bool { return op.did(Get) && op.State.Ended() }
	first, later, places := h.pair(ended, func(first, later Op) bool {
		switch {
		case !later.did(Get) || later.Job != first.Job:
			return false
		case later.State != first.State: // two different ends contradict each other in either order
			return first.before(later) || later.State.Ended() && !later.before(first)
		case first.Record == nil || later.Record == nil:
			return false
		}
		return first.before(later) && job.Difference(first.Record, later.Record) != "" && !h.removed(later.Job, later)
	})
	switch {
	case places == nil:
		return nil
	case first.State != later.State:
		return violation("final", places, "job %s had ended as %s, and later it is %s", first.Job, first.State, later.State)
	}
	return violation("final", places, "job %s had ended, and later its record has changed: %s", first.Job, job.Difference(first.Record, later.Record))
}

// endHasACause demands that a job is cancelled, and that a paused one goes on, only if its owner asked for that.
func endHasACause(h History) *Violation {
	if h.Autonomous {
		return nil
	}
	for i, seen := range h.Ops {
		if seen.did(Get) && seen.State == job.Cancelled && h.find(func(op Op) bool { return h.mayCancel(op, seen) }) < 0 {
			return violation("cancel", []int{i}, "job %s is cancelled, though no cancel of it by its owner was accepted", seen.Job)
		}
	}
	paused := func(op Op) bool { return op.did(Get) && op.State == job.Paused }
	first, _, places := h.pair(paused, func(first, later Op) bool {
		wentOn := later.did(Get) && later.Job == first.Job && later.State == job.Succeeded
		return wentOn && h.find(func(op Op) bool { return op.mayHave(Answer) && op.Job == first.Job && !later.before(op) }) < 0
	})
	if places != nil {
		return violation("answer", places, "job %s was paused and has succeeded, though no answer by its owner was accepted", first.Job)
	}
	return nil
}

func (h History) mayCancel(op, seen Op) bool {
	switch {
	case seen.before(op):
		return false
	case op.Kind == Restart:
		return true
	case op.Job == seen.Job:
		return op.mayHave(Cancel) || op.mayHave(Remove) || op.mayHave(Answer)
	}
	return h.OneAtATime && op.mayHave(Submit) && op.Parent == seen.Parent && !h.refusesSubmits()
}

// refusesSubmits reports whether the API has shown that it turns a second job away, and does not end the first for it.
func (h History) refusesSubmits() bool {
	return h.find(func(refused Op) bool {
		keyInUse := h.Keys && h.find(func(op Op) bool { return op.mayHave(Submit) && op.Key == refused.Key }) >= 0
		return refused.Kind == Submit && refused.Result == job.Refused && !keyInUse
	}) >= 0
}

func removalIsFinal(h History) *Violation {
	if h.Autonomous {
		return nil
	}
	gone, _, places := h.pair(Op.gone, func(gone, other Op) bool {
		return other.did(Get) && other.Job == gone.Job && other.before(gone) && !h.removed(gone.Job, gone)
	})
	if places != nil {
		return violation("removal", places, "job %s could be read and is now gone, though no removal of it by its owner was accepted", gone.Job)
	}
	gone, _, places = h.pair(Op.gone, func(gone, other Op) bool {
		return other.did(Get) && other.Job == gone.Job && gone.before(other) && h.removed(gone.Job, gone)
	})
	if places != nil {
		return violation("removal", places, "job %s was removed, and is back", gone.Job)
	}
	return nil
}

// pausedJobStays is what is left of removalIsFinal for an API that purges: it may do so only to a job that has ended.
func pausedJobStays(h History) *Violation {
	gone, _, places := h.pair(Op.gone, func(gone, seen Op) bool {
		waited := seen.did(Get) && seen.Job == gone.Job && seen.State == job.Paused && seen.before(gone)
		return waited && h.find(func(op Op) bool { return op.Job == gone.Job && op.mayEnd() }) < 0
	})
	if places != nil {
		return violation("removal", places, "job %s was paused and is now gone, though nothing had ended it", gone.Job)
	}
	return nil
}

func (op Op) mayEnd() bool {
	return op.mayHave(Cancel) || op.mayHave(Answer) || op.mayHave(Remove) || op.did(Get) && op.State.Ended()
}

func keyNamesOneJob(h History) *Violation {
	submitted := func(op Op) bool { return op.did(Submit) }
	one, other, places := h.pair(submitted, func(one, other Op) bool {
		sameKey := h.Keys && one.Key == other.Key
		if !submitted(other) || sameKey == (one.Job == other.Job) {
			return false
		}
		return !h.removed(one.Job, other) && !h.removed(other.Job, one) && !h.removedKey(one, other)
	})
	switch {
	case places == nil:
		return nil
	case one.Job == other.Job:
		return violation("idempotency", places, "two submits that are no copies of each other both gave job %s", one.Job)
	}
	return violation("idempotency", places, "copies of one key gave job %s and job %s", one.Job, other.Job)
}

// removedKey reports whether a third job of the key was removed, which may have taken the key with it.
func (h History) removedKey(one, other Op) bool {
	return h.find(func(op Op) bool {
		return op.did(Submit) && op.Key == one.Key && op.Job != one.Job && op.Job != other.Job && (h.removed(op.Job, one) || h.removed(op.Job, other))
	}) >= 0
}

// oneAtATime looks for two jobs of a parent of which each was seen unfinished after the other had been accepted.
func oneAtATime(h History) *Violation {
	if !h.OneAtATime || !h.refusesSubmits() {
		return nil
	}
	outlived := func(submit, other Op) int {
		return h.find(func(op Op) bool {
			return op.did(Get) && op.Job == submit.Job && !op.State.Ended() && other.before(op) && !h.removed(op.Job, op)
		})
	}
	submitted := func(op Op) bool { return op.did(Submit) }
	one, other, places := h.pair(submitted, func(one, other Op) bool {
		siblings := submitted(other) && one.Parent == other.Parent && one.Job != other.Job
		return siblings && outlived(one, other) >= 0 && outlived(other, one) >= 0
	})
	if places == nil {
		return nil
	}
	return violation("one-at-a-time", append(places, outlived(one, other), outlived(other, one)), "job %s and job %s were unfinished together under one parent", one.Job, other.Job)
}

func oneAnswerCounts(h History) *Violation {
	if at := h.find(func(op Op) bool { return op.did(Answer) && op.Forged }); at >= 0 {
		return violation("answer", []int{at}, "job %s took an answer with a wrong token", h.Ops[at].Job)
	}
	answered := func(op Op) bool { return op.did(Answer) && op.Token != "" }
	one, _, places := h.pair(answered, func(one, other Op) bool {
		// An answer to a job that was cancelled may be accepted and ignored.
		cancelled := h.find(func(op Op) bool { return op.mayHave(Cancel) && op.Job == one.Job }) >= 0
		return answered(other) && one.Job == other.Job && one.Token == other.Token && one.Approve != other.Approve && !cancelled
	})
	if places != nil {
		return violation("answer", places, "job %s took both an approval and a denial with one token", one.Job)
	}
	return nil
}

func listHasRowsOnce(h History) *Violation {
	for i, op := range h.Ops {
		for at, id := range op.Rows {
			if slices.Index(op.Rows, id) < at {
				return violation("list", []int{i}, "the list has job %s twice", id)
			}
			if op.Stranger && h.find(func(own Op) bool { return own.did(Submit) && own.Job == id }) >= 0 {
				return violation("tenants", []int{i}, "the stranger is shown the owner's job %s in a list", id)
			}
		}
	}
	return nil
}

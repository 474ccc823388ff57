package check

import (
	"context"
	"slices"

	"github.com/conform/conform/internal/outcome/results"
)

// Assume names something that the check relies on and the target does not promise, such as that a model keeps to its
// recipe. If the check fails or is undecided, verify is run, and may ask for another try.
// Unless its stop is a failure too, that takes the failure's place.
func (t *T) Assume(verify func(context.Context) error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.assumed = append(t.assumed, verify)
}

// Sent reports whether the check has called any of the operations, with a reply. Under load that is not kept.
func (t *T) Sent(operations ...string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	for pair := range t.pairs {
		if slices.Contains(operations, pair.Operation) {
			return true
		}
	}
	return false
}

// unlessAssumptionBroke gives err, or why a failure shows nothing about the target.
func (t *T) unlessAssumptionBroke(ctx context.Context, err error) error {
	if err == nil || t.pairs == nil {
		return err
	}
	if stop := AsStop(err); stop.Shape || stop.Shed || stop.Disturbed || stop.Outcome == results.Skip {
		return err
	}
	t.Log.Aside(func() {
		for _, verify := range t.assumed {
			if broken := verify(ctx); broken != nil && AsStop(broken).Retry {
				stop := AsStop(err)
				if stop.Retry = true; AsStop(broken).Outcome != results.Fail {
					stop = AsStop(broken)
				}
				err = stop
				return
			}
		}
	})
	return err
}

package check

import "context"

// CountRun pays for a run from the budget, for an operation that has no RunSettings. submit sends the request, and
// reports whether it may have started a new run.
func (t *T) CountRun(ctx context.Context, submit func() (started bool)) error {
	patience := t.Env.Settle()
	if t.options.Stage != nil { // a load test ends when its budget does
		patience = 0
	}
	if err := t.Env.Budget.reserve(ctx, patience); err != nil {
		return err
	}
	defer t.Env.Budget.answered()
	if !submit() {
		t.Env.Budget.refund()
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.started++
	t.countRun()
	return nil
}

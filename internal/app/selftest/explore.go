package selftest

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/conform/conform/internal/app/builtin"
	"github.com/conform/conform/internal/checks/explore"
	"github.com/conform/conform/internal/engine/check"
)

// A search has its default time to find a fault. The mock with no fault gets a short one.
const searchTime, controlSearchTime = 30 * time.Second, 4 * time.Second

// needsSearch reports whether a fault is one for conform explore, with the listed checks off.
func needsSearch(fault builtin.Fault) bool { return strings.HasPrefix(fault.Rule, "explore.") }

// search explores a mock, and gives the first failure, if any.
func (t *tester) search(ctx context.Context, mock builtin.MockOptions, within time.Duration, only func(id string) bool) (finding Finding, err error) {
	err = t.withMock(ctx, mock, func(env *check.Env) error {
		report := explore.Run(ctx, explore.Options{Env: env, Suite: t.harness.Suite, Spec: t.Suite.Exploration(env.Config), Duration: within, Only: only, FailFast: true})
		finding.Reason = fmt.Sprintf("explore found nothing in %d histories", report.Exploration.Histories)
		for i, c := range report.Checks {
			if report.Replays[i] != nil {
				finding = Finding{CaughtBy: c.ID, Reason: fmt.Sprintf("%s (%d calls)", c.Reason, len(c.Story))}
			}
		}
		return nil
	})
	return finding, err
}

func (t *tester) exposeBySearch(ctx context.Context, fault builtin.Fault) (Finding, error) {
	ofVolume := fault.Rule == "explore.volume"
	only := func(id string) bool { return strings.HasPrefix(id, "explore.volume/") == ofVolume }
	return t.search(ctx, builtin.MockOptions{Profile: fault.Profile, Faults: []string{fault.Name}}, searchTime, only)
}

func (t *tester) controlSearch(ctx context.Context) error {
	finding, err := t.search(ctx, builtin.MockOptions{}, controlSearchTime, nil)
	if err == nil && finding.CaughtBy != "" {
		return fmt.Errorf("%s does not pass on the mock with no fault, so a catch would show nothing: %s", finding.CaughtBy, finding.Reason)
	}
	return err
}

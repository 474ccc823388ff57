package cost_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/app/cost"
)

func TestAFixtureIsWorthAllThatShareIt(t *testing.T) {
	fixture := map[string]int{"run": 2}
	checks := []cost.Check{
		{ID: "own", Runs: 1, Faults: []string{"a"}},
		{ID: "x", Shares: fixture, Faults: []string{"b"}}, {ID: "y", Shares: fixture, Faults: []string{"c"}}, {ID: "z", Shares: fixture, Faults: []string{"d"}},
		{ID: "free"},
	}
	assert.Equal(t, 3, cost.Runs(checks))
	assert.Equal(t, map[string]bool{"x": true, "y": true, "z": true, "free": true}, cost.Choose(nil, checks, 2))
	assert.Equal(t, map[string]bool{"own": true, "free": true}, cost.Choose(checks[:1], checks[1:], 2), "the first come first")
}

func TestAChoiceFitsAndNothingMoreWould(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		checks := make([]cost.Check, 30)
		for i := range checks {
			shared := random.IntN(4)
			checks[i] = cost.Check{
				ID: fmt.Sprint(i), Runs: random.IntN(4), Shares: map[string]int{fmt.Sprint(shared): shared}, Faults: []string{fmt.Sprint(random.IntN(20))},
			}
		}
		limit := random.IntN(40)
		chosen := cost.Choose(nil, checks, limit)
		require.Equal(t, chosen, cost.Choose(nil, checks, limit))
		kept := slices.DeleteFunc(slices.Clone(checks), func(c cost.Check) bool { return !chosen[c.ID] })
		require.LessOrEqual(t, cost.Runs(kept), limit, "seed %d", seed)
		for _, c := range checks {
			require.True(t, chosen[c.ID] || cost.Runs(append(kept, c)) > limit, "seed %d: %s would fit", seed, c.ID)
		}
	}
}

func TestARecordIsReadAsWritten(t *testing.T) {
	record := cost.Record{"a": {ID: "a", Runs: 1, Statuses: map[string][]int{"get": {200}}}, "b": {ID: "b"}}
	read, err := cost.Parse(record.Lines())
	require.NoError(t, err)
	assert.Equal(t, record, read)
}

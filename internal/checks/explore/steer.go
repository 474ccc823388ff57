package explore

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/conform/conform/internal/outcome/results"
)

// coverage is what all the histories have tried. Its size is bounded by the models' states and operations.
type coverage struct {
	mu                                      sync.Mutex
	states, races                           map[string]int // as reported
	sequences, stateRaces                   map[string]int // finer, for steering alone
	replies                                 map[string]bool
	stale, tried                            map[string]int // by call: how many in a row got no new reply, and how many were made
	volumes                                 map[string]int
	waits                                   map[string]wait
	histories, calls, restarts, disruptions int
}

type wait struct {
	longest time.Duration
	count   int
}

func newCoverage() *coverage {
	return &coverage{
		states: map[string]int{}, races: map[string]int{}, sequences: map[string]int{}, stateRaces: map[string]int{},
		replies: map[string]bool{}, stale: map[string]int{}, tried: map[string]int{},
		volumes: map[string]int{}, waits: map[string]wait{},
	}
}

func (c *coverage) count(counter *int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	*counter++
}

func (c *coverage) answered(calls []*Call) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, call := range calls {
		if call.Reply == "" {
			continue
		}
		c.stale[call.Op]++
		if key := call.Op + " " + call.Reply; !c.replies[key] && len(c.replies) < maxReplies {
			c.replies[key], c.stale[call.Op] = true, 0
		}
	}
}

// maxReplies bounds the kinds of reply that are remembered.
const maxReplies = 20_000

func (c *coverage) waited(kind string, took time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.waits[kind] = wait{max(c.waits[kind].longest, took), c.waits[kind].count + 1}
}

func (c *coverage) longestWait(kind string) (longest time.Duration, waits int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.waits[kind].longest, c.waits[kind].count
}

func (c *coverage) summary() *results.Exploration {
	c.mu.Lock()
	defer c.mu.Unlock()
	return &results.Exploration{
		Histories: c.histories, Calls: c.calls, Restarts: c.restarts, Disruptions: c.disruptions, Volumes: maps.Clone(c.volumes),
		StatePairs: append([]string{}, slices.Sorted(maps.Keys(c.states))...), RacePairs: append([]string{}, slices.Sorted(maps.Keys(c.races))...),
	}
}

// How often, out of 100, a round is of each kind.
const (
	racing    = 35
	hurried   = 25
	repeated  = 25 // a racing call is the same one again
	staggered = 40 // a racing call leaves a little later
	disrupted = 8
)

// chooser makes the rounds of one history. It keeps mostly to one instance at a time, so that calls collide and build on
// each other, and favours what has been tried least.
type chooser struct {
	model    string
	rarity   func(op string) float64
	seed     uint64
	random   *rand.Rand
	coverage *coverage
	chaos    bool
	focus    int
	previous map[int][]string // the last operations on each instance, oldest first
}

func (c *chooser) chance(percent int) bool { return c.random.IntN(100) < percent }

func (c *chooser) round(choices []Choice) Round {
	c.coverage.mu.Lock()
	defer c.coverage.mu.Unlock()
	seen := c.coverage
	first := c.pick(choices, func(next Choice) float64 {
		return novelty(seen.states[c.stateKey(next)]) + novelty(seen.sequences[c.sequenceKey(next)]) + c.secondTime(next)
	})
	chosen := []Choice{first}
	c.focus = first.Instance
	for more := !first.Alone && c.chance(racing); more; more = len(chosen) < 4 && c.chance(racing) {
		rival := first
		if !c.chance(repeated) {
			others := slices.DeleteFunc(slices.Clone(choices), func(other Choice) bool { return other.Alone })
			rival = c.pick(others, func(next Choice) float64 { return novelty(seen.stateRaces[first.State+c.raceKey(first, next)]) })
		}
		seen.races[c.raceKey(first, rival)]++
		seen.stateRaces[first.State+c.raceKey(first, rival)]++
		chosen = append(chosen, rival)
	}
	round := Round{Hurry: c.chance(hurried)}
	for i, choice := range chosen {
		seen.states[c.stateKey(choice)]++
		seen.sequences[c.sequenceKey(choice)]++
		seen.calls++
		if key := c.secondTimeKey(choice); key != "" {
			seen.sequences[key]++
		}
		earlier := slices.Concat(c.previous[choice.Instance], []string{choice.Op})
		c.previous[choice.Instance] = earlier[max(len(earlier)-remembered, 0):]
		round.Steps = append(round.Steps, c.step(choice, i > 0))
	}
	return round
}

// A call's Arg goes up by a prime, so that it takes every variation before any comes again, and in no plain order.
const stride, maxArg = 7919, 1 << 30

func (c *chooser) step(choice Choice, rival bool) Step {
	step := Step{Op: choice.Op, Instance: choice.Instance, Arg: (int(c.seed%stride) + c.coverage.tried[choice.Op]) * stride % maxArg}
	c.coverage.tried[choice.Op]++
	if rival && c.chance(staggered) {
		step.Delay = 1 + c.random.IntN(3000)
	}
	if c.chaos && c.chance(disrupted) {
		c.coverage.disruptions++
		if step.Disrupt = c.chance(70); !step.Disrupt {
			step.Delay = 1 + c.random.IntN(50_000)
		}
	}
	return step
}

func novelty(tried int) float64 { return 8 / float64(1+tried) }

func (c *chooser) pick(choices []Choice, bonus func(Choice) float64) Choice {
	weights := make([]float64, len(choices))
	total := 0.0
	for i, choice := range choices {
		weights[i] = (cmp.Or(choice.Weight, 1) + bonus(choice)) * c.rarity(choice.Op) / (1 + float64(c.coverage.stale[choice.Op])/16)
		if choice.Instance == c.focus {
			weights[i] *= 8
		}
		total += weights[i]
	}
	drawn := c.random.Float64() * total
	for i, weight := range weights {
		if drawn -= weight; drawn < 0 {
			return choices[i]
		}
	}
	return choices[len(choices)-1]
}

func (c *chooser) stateKey(choice Choice) string {
	return c.model + ", " + choice.State + ": " + choice.Op
}

func (c *chooser) sequenceKey(choice Choice) string {
	earlier := c.previous[choice.Instance]
	return strings.Join(earlier[max(len(earlier)-1, 0):], "") + " > " + c.stateKey(choice)
}

// remembered is how many calls back a call counts as made a second time.
const remembered = 2

// secondTimeKey names a call that was made a moment ago, with any that came between: evict and evict, or use, revoke
// and use. It is "" for any other call.
func (c *chooser) secondTimeKey(choice Choice) string {
	earlier := c.previous[choice.Instance]
	first := slices.Index(earlier, choice.Op)
	if first < 0 {
		return ""
	}
	return c.model + " again: " + strings.Join(earlier[first:], " > ")
}

func (c *chooser) secondTime(choice Choice) float64 {
	if key := c.secondTimeKey(choice); key != "" {
		return novelty(c.coverage.sequences[key])
	}
	return 0
}

func (c *chooser) raceKey(a, b Choice) string {
	return c.model + ": " + min(a.Op, b.Op) + " | " + max(a.Op, b.Op)
}

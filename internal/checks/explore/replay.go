package explore

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/text/textfile"
)

// replayFormat is the number of the replay file's format that this build writes.
const replayFormat = 1

// Limits of a replay file.
const (
	maxReplaySteps = 1000
	maxActors      = 16
)

// replayTries is how often a script with a race is played before it passes.
const replayTries = 50

// Replay is a failure's script, as a file keeps it.
type Replay struct {
	Format int     `json:"format"`
	Check  string  `json:"check"`
	Rounds []Round `json:"rounds,omitempty"` // none for a volume test
}

// ReadReplay reads a file that Write wrote.
func ReadReplay(path string) (*Replay, error) {
	data, err := textfile.Read(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the replay: %w", err)
	}
	r := &Replay{}
	if err := json.Unmarshal(data, r); err != nil || r.Format < 1 || r.Check == "" {
		return nil, fmt.Errorf("%s is not a replay file; give the replay.json that conform explore wrote", path)
	}
	odd := func(s Step) bool {
		return s.Instance < 0 || s.Arg < 0 || s.Delay < 0 || s.Delay > int(time.Second/time.Microsecond)
	}
	crowded := func(round Round) bool {
		return len(round.Steps) > maxActors || len(round.Steps) > 1 && restarts([]Round{round})
	}
	switch {
	case r.Format > replayFormat:
		return nil, fmt.Errorf("%s has format %d, which is newer than this conform reads (%d); upgrade conform", path, r.Format, replayFormat)
	case countSteps(r.Rounds) > maxReplaySteps || anyStep(r.Rounds, odd) || slices.ContainsFunc(r.Rounds, crowded):
		return nil, fmt.Errorf("%s is past the limits of a replay: %d steps, %d in a round, a restart by itself, no negative number, and delays up to a second",
			path, maxReplaySteps, maxActors)
	}
	return r, nil
}

// Write saves the replay.
func (r *Replay) Write(path string) error {
	data, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	return textfile.Write(path, append(data, '\n'))
}

// Play plays the script again: once or, where it depends on timing, until it fails or the time is up.
func (r *Replay) Play(ctx context.Context, o Options) (Report, error) {
	o.Only = func(id string) bool { return id == r.Check }
	s := newSearch(o)
	topics := slices.Concat(s.models, s.volumes)
	switch {
	case len(topics) == 0:
		return Report{}, fmt.Errorf("the replay is of %s, which this suite does not have; check --suite", r.Check)
	case topics[0].volume == nil && countSteps(r.Rounds) == 0:
		return Report{}, errors.New("the replay has no steps; give the replay.json that conform explore wrote")
	case restarts(r.Rounds) && !o.Chaos:
		return Report{}, errors.New("the replay restarts the target; pass --chaos to allow that")
	}
	t, tries := topics[0], 1
	if triesFor(r.Rounds) > 1 {
		tries = replayTries
	}
	for try := 0; try < tries && t.failures == nil && t.skipped == nil && ctx.Err() == nil && (try == 0 || time.Now().Before(s.ends)); try++ {
		var a *attempt
		if t.volume != nil {
			a = s.growOne(ctx, t, s.Duration/2)
		} else {
			a = s.replay(ctx, t, r.Rounds, false)
			s.coverage.histories++
			s.coverage.calls += countSteps(a.history.script)
		}
		played := countSteps(a.history.script)
		switch {
		case a.failed():
			t.fail(s, a, a.cause())
		case a.outcome.Check.Outcome == results.Pass && played < countSteps(r.Rounds):
			a.outcome.Check.Outcome = results.Error
			a.outcome.Check.Reason = fmt.Sprintf("only %d of the script's %d steps made sense on this target", played, countSteps(r.Rounds))
		}
		t.note(a, false)
	}
	s.attempts.Wait()
	return s.report(), nil
}

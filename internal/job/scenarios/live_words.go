package scenarios

import (
	"cmp"
	"fmt"
	"sync"
	"time"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/job"
	"github.com/conform/conform/internal/llm"
	"github.com/conform/conform/internal/outcome/results"
)

// wordTimer is a Driver that judges and times one job's words as they are read.
type wordTimer struct {
	job.Driver
	t         *check.T
	submitted time.Time

	mu  sync.Mutex
	now received
}

// received is what a stream has shown so far.
type received struct {
	words             transcript
	hasEvent, hasText bool
	atRest            bool
	lastText          time.Time // or the last event, where none has text
}

func (r received) over() bool { return r.atRest || r.words.whole() || r.words.fault != "" }

func (w *wordTimer) soFar() received {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.now
}

// wrap has each event of the stream recorded.
func (w *wordTimer) wrap(stream job.Stream) job.Stream {
	if stream.Next != nil {
		stream.Next = (&timedStream{wordTimer: w, source: stream.Next}).next
	}
	return stream
}

// timedStream is one connection. Once the model's words are seen, its reader is told only of the end and of the id to resume
// from, since thousands of readers would keep every event.
type timedStream struct {
	*wordTimer
	source func() (job.Event, error)
	err    error // that the reader is to be given next
}

func (t *timedStream) next() (job.Event, error) {
	for id := ""; t.err == nil; {
		event, err := t.source()
		switch t.err = err; {
		case err != nil && id == "":
		case err != nil:
			return job.Event{ID: id}, nil
		case !t.record(event):
			return event, nil
		case t.soFar().over():
			return job.Event{ID: cmp.Or(event.ID, id)}, nil
		default:
			id = cmp.Or(event.ID, id)
		}
	}
	return job.Event{}, t.err
}

// record takes in an event, and reports whether any of the model's words has come by now.
func (w *wordTimer) record(event job.Event) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	now := &w.now
	if !now.hasEvent {
		w.t.Timed(results.StepFirstEvent, w.submitted)
	}
	now.hasEvent, now.atRest = true, now.atRest || event.State.Ended()
	if event.Text != "" || !now.hasText && event.ID != "" {
		now.lastText = time.Now()
	}
	fresh := now.words.add(event.Text)
	// An agent may say something of its own before the model does.
	isText := len(fresh) > 0 || event.Text != "" && w.t.Env.Config.Model == nil
	if isText && !now.hasText {
		now.hasText = true
		w.t.Timed(results.StepFirstText, w.submitted)
	}
	for _, word := range fresh {
		w.t.Timed(results.StepEventLag, word.Sent)
		if word.Number == 1 {
			w.t.Timed(results.StepTimeToModel, time.Now().Add(-word.Called.Sub(w.submitted)))
		}
	}
	return now.words.last > 0
}

// transcript follows the model's timed words through the texts of a stream's events.
type transcript struct {
	marker      string
	mayJoinLate bool

	last, total int
	lastSent    time.Time
	rest        string // what may be the start of a word
	fault       string // a predicate, to follow "the stream"
}

func (t transcript) whole() bool { return t.last > 0 && t.last == t.total }

// add takes an event's text, and gives the words that are new.
func (t *transcript) add(text string) []llm.TimedWord {
	if text == "" || t.fault != "" {
		return nil
	}
	words, rest := llm.TimedWords(t.rest+text, t.marker)
	t.rest = rest[max(0, len(rest)-llm.MaxTimedWord):]
	if t.repeatsAll(words) {
		words = words[t.last:]
	}
	for i, word := range words {
		if t.fault = t.faultOf(word); t.fault != "" {
			return words[:i]
		}
		t.last, t.total, t.lastSent = word.Number, word.Total, word.Sent
	}
	return words
}

// repeatsAll reports whether an event holds the whole answer so far, as it may.
func (t *transcript) repeatsAll(words []llm.TimedWord) bool {
	if t.last == 0 || len(words) < t.last {
		return false
	}
	for i, word := range words[:t.last] {
		if word.Number != i+1 || !word.Intact {
			return false
		}
	}
	return words[t.last-1].Sent.Equal(t.lastSent)
}

func (t *transcript) faultOf(word llm.TimedWord) string {
	switch {
	case !word.Intact:
		return fmt.Sprintf("has a word that is garbled, or is another job's, after word %d", t.last)
	case word.Number == t.last+1, t.last == 0 && t.mayJoinLate:
		return ""
	case word.Number <= t.last:
		return fmt.Sprintf("has the model's word %d again, after word %d", word.Number, t.last)
	case t.last == 0:
		return fmt.Sprintf("begins at the model's word %d", word.Number)
	}
	return fmt.Sprintf("goes from the model's word %d to word %d", t.last, word.Number)
}

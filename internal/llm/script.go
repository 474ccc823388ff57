package llm

import (
	"fmt"
	"iter"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"
)

// Script is what the model does for one job. A step that calls a tool ends a reply, and the next reply goes on after it.
type Script []Step

// Step is one thing that the model does. It has one of Say, Count, Call, Wait, Fail and Break, or a Call
// and then a Break.
type Step struct {
	Say   string // sent a word at a time
	Count bool   // says numbered words until it is cut off
	Call  string // a tool, with Args
	Args  string // a JSON object
	Wait  time.Duration
	Fail  int // an HTTP status, or an error event once the reply has begun
	Break Break

	// Framing says how the bytes of Say or Call are sent.
	Framing Framing
	// RetryAfter is the header of that name for Fail, in seconds.
	RetryAfter int
	// Attempts, if set, limits the step to the first so many requests for its reply, in a job that is watched.
	Attempts int
}

// Break is a way for a reply to stop short.
type Break int

// The breaks.
const (
	Stall Break = iota + 1 // sends nothing more, and keeps the connection
	Drop                   // closes the connection
	End                    // ends the body properly, with the answer unfinished
)

// Framing is a way to put events on the wire.
type Framing int

// The framings.
const (
	Paced Framing = iota // a write for each word, or each few characters of a tool's arguments
	Split                // each event is cut into several writes, within its characters too
	Burst                // one write, with a tool's arguments in one piece
)

// Numbered is a text of n words, none of which is part of another.
func Numbered(stem string, n int) string {
	var text strings.Builder
	for i := 1; i <= n; i++ {
		text.WriteString(numbered(stem, i))
	}
	return text.String()
}

func numbered(stem string, n int) string { return fmt.Sprintf("%s%03d ", stem, n) }

// Calling is the script that calls a tool, and then says a few words.
func Calling(tool, args string) Script { return Script{{Call: tool, Args: args}, {Say: shortAnswer}} }

const shortAnswer = "That is ok."

func builtInScripts() map[string]Script {
	chatty := Script{{Say: Numbered("word", 100)}}
	return map[string]Script{
		"chatty": chatty, "over_budget": chatty, "resource_limit": chatty,
		"long":    {{Count: true}},
		"failing": {{Fail: http.StatusBadRequest}}, // which clients do not retry
	}
}

// reply gives the steps of the reply that follows so many tool calls.
func (s Script) reply(turn, attempt int) (steps Script) {
	for _, step := range s {
		if turn == 0 && (step.Attempts == 0 || attempt <= step.Attempts) {
			steps = append(steps, step)
		}
		if step.Call != "" {
			turn--
		}
	}
	if len(steps) == 0 {
		return Script{{Say: shortAnswer}}
	}
	return steps
}

// after leaves out the start of a reply, which the request gives as said already. It reports whether that is how the
// reply starts, and something is left.
func (s Script) after(said string) (Script, bool) {
	rest := slices.Clone(s)
	for i := range rest {
		said = strings.TrimSpace(said)
		if left, starts := strings.CutPrefix(said, strings.TrimSpace(rest[i].Say)); starts {
			said, rest[i].Say = left, ""
		} else if left, starts := strings.CutPrefix(rest[i].Say, said); starts {
			rest[i].Say = left
			return rest, true
		}
	}
	return rest, false
}

var word = regexp.MustCompile(`\s*\S+\s*|\s+`)

// words gives the pieces in which a step's text is sent.
func (s Step) words() iter.Seq[string] {
	if !s.Count {
		return slices.Values(word.FindAllString(s.Say, -1))
	}
	return func(yield func(string) bool) {
		for n := 1; yield(numbered("word", n)); {
			n++
		}
	}
}

// fragmentLength is how many characters of a tool's arguments an event holds.
const fragmentLength = 3

func (s Step) fragments() (pieces []string) {
	if s.Framing == Burst {
		return []string{s.Args}
	}
	for piece := range slices.Chunk([]rune(s.Args), fragmentLength) {
		pieces = append(pieces, string(piece))
	}
	return pieces
}

package results

import "strings"

// Exploration is how much a search covered.
type Exploration struct {
	Histories int `json:"histories"`
	Calls     int `json:"calls"`
	// StatePairs are the (state, operation) pairs tried, as "suspended: cancel", and RacePairs the operations that
	// were sent at one instant, as "cancel | preempt".
	StatePairs []string `json:"state_pairs"`
	RacePairs  []string `json:"race_pairs"`
	// Volumes is the size to which each collection was grown.
	Volumes  map[string]int `json:"volumes,omitempty"`
	Restarts int            `json:"restarts,omitempty"`
	// Disruptions counts the calls that --chaos cut, delayed or dropped.
	Disruptions int `json:"disruptions,omitempty"`
}

// Call is one step of a story.
type Call struct {
	Actor   string  `json:"actor"` // its lane
	Text    string  `json:"text"`  // "cancel run 1: 202 cancelling"
	StartMS float64 `json:"start_ms"`
	EndMS   float64 `json:"end_ms"`
	// Marked calls cannot all be true together.
	Marked bool `json:"marked,omitempty"`
}

// IsExplored reports whether an id is that of one of explore's own checks.
func IsExplored(id string) bool { return strings.HasPrefix(id, "explore.") }

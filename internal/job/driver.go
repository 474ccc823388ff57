// Package job describes a job: something submitted, that goes through states, tells of itself in a stream and can be
// cancelled. A Driver binds that to one API, and a Client gives rules, searches and load tests their steps over it.
package job

import (
	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/wire/exchange"
)

// State is where a job stands.
type State string

// The five states.
const (
	Active    State = "active"
	Paused    State = "paused"
	Succeeded State = "succeeded"
	Failed    State = "failed"
	Cancelled State = "cancelled"
)

// Ended reports whether the state is a final one.
func (s State) Ended() bool { return s == Succeeded || s == Failed || s == Cancelled }

// The recipes: the kinds of job that rules ask for.
const (
	Quick    = "quick"    // succeeds at once
	Chatty   = "chatty"   // writes many events, and succeeds
	Long     = "long"     // goes on until it is cut off
	Approval = "approval" // pauses for an answer
	Failing  = "failing"  // fails
)

// Feature is something that an API may offer or promise.
type Feature int

// The features.
const (
	Events    Feature = iota
	Resume            // a stream goes on from an event's id
	Replay            // an ended job's stream is promised to stay; otherwise that is found out
	OwnStream         // a stream is one job's, not its parent's
	Ends              // a stream is known to end with its job; otherwise that is found out
	Text              // events hold the model's words
	Cancel
	Answer
	Deny  // an answer can say no
	Token // an answer presents something from the job's record
	List
	Paging  // the list has a cursor
	OwnList // the list is of one parent's jobs
	Remove
	Key         // a submit takes an idempotency key
	KeyHeader   // that key is a header, and so no name for the job
	KeyBound    // a key that comes with another body is refused
	Parents     // each job is submitted under something that a check can make
	Siblings    // the calls tell the jobs of one parent apart
	OneAtATime  // a parent has one active job at most
	Concurrency // two jobs can be active at once, under two parents if need be
	Usage       // a record gives the job's tokens
	OneAnswer   // a job leaves its pause as it takes an answer, and so takes no second one
	OwnerDriven // only a call cancels a job, ends its pause or removes it
)

// Driver makes the calls of one API, as the flow's identity. A method ends the check on a reply that is neither a
// success nor a refusal. What Given and Submit make, the Driver removes when the check ends.
type Driver interface {
	// Lacks says what would turn a feature on, or "" if it is on.
	Lacks(Feature) string
	// Recipe is the config's name for one of the five recipes.
	Recipe(name string) string
	// NewKey gives an idempotency key that has never been used.
	NewKey() string

	Given(f *scripted.Flow) *Parent
	Submit(f *scripted.Flow, s Submission) Receipt
	Get(f *scripted.Flow, j Ref) Record
	// Answers reports whether the target serves a read of the job at all. It never ends the check.
	Answers(f *scripted.Flow, j Ref) bool
	// Events opens the job's stream after an event's id or, with "", from its start.
	Events(f *scripted.Flow, j Ref, after string) Stream
	Cancel(f *scripted.Flow, j Ref) Reply
	Answer(f *scripted.Flow, j Ref, d Decision) Reply
	// List reads one page. A nil cursor asks for the first, and a limit of 0 leaves the size to the API.
	List(f *scripted.Flow, p *Parent, cursor any, limit int) Page
	Remove(f *scripted.Flow, j Ref) Reply
}

// Parent is what jobs are submitted under, such as a thread or a folder.
type Parent struct {
	ID    string // "" where it is not known
	Value any    // the Driver's own
}

// Ref names a job for a call.
type Ref struct {
	ID     string
	Parent *Parent
	Latest any // the data of its latest record, or else the body of its receipt
}

// Submission is one submit. Copies of it are the same request.
type Submission struct {
	Parent *Parent
	Recipe string
	Prompt string
	Marker string // a word that only this submission's prompt holds
	Key    string
	// ExactPrompt sends the prompt even where the recipe has a text of its own.
	ExactPrompt bool
	AboutPrompt bool // the check is skipped if the submit has no place for the prompt
	Racing      bool // it is one of several that are sent at once
	Drop        bool // the connection is closed before the reply comes
}

// Decision is an answer to a paused job.
type Decision struct {
	Approve bool
	// Record is the data of the record whose token is presented.
	Record any
	// Forged alters that token, and Borrowed says that the record is another job's.
	Forged, Borrowed bool
}

// Result says what became of a call.
type Result int

// The results. NotFound is a refusal too.
const (
	Accepted Result = iota
	Refused
	NotFound
	Lost // no reply came, since the connection was dropped on purpose
)

// Reply is the reply to a call.
type Reply struct {
	*exchange.Reply
	Result Result
}

// Accepted reports whether the call succeeded.
func (r Reply) Accepted() bool { return r.Result == Accepted }

// Receipt is the reply to a submit.
type Receipt struct {
	Reply
	ID string
	// Opened is the job's stream from its start, where the submit answers with one.
	Opened *Stream
}

// Record is a job as a read shows it.
type Record struct {
	Reply
	Data  any // the job, out of any envelope
	State State
	Word  string // the API's own for the state
	// Unknown says that the Driver does not know the word. State is then Active.
	Unknown bool
	Token   string // of a paused job: what an answer presents, where the API has that
	Usage   *int   // the model's tokens that the job has used, or nil where the record does not say
}

// Stream is one connection to a job's events.
type Stream struct {
	Reply
	// Next gives the next event, or io.EOF where the server has ended the stream. It is nil after a refusal.
	Next func() (Event, error)
}

// Event is a frame of a stream that has data.
type Event struct {
	ID   string // "" for one that a resume cannot name
	Name string
	Data any
	Text string // the model's words in it, if any
	// State is the one that its data gives, and Named the one that its name or type spells. Either may be "".
	State, Named State
	Reply        Reply // of the connection on which a Reader got it
}

// Page is one page of a list.
type Page struct {
	Reply
	Rows []Row
	Next any // the cursor of the next page, or nil
}

// Row is a job as a list shows it.
type Row struct {
	ID    string
	State State // "" where the row does not say
	Data  any
}

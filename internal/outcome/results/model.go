// Package results is the model of results.json: what each run showed, and their sum.
package results

import (
	"slices"
	"strconv"
	"strings"
	"time"
)

// Format is the number of the results.json format that this build writes.
const Format = 1

// Verdict is the answer of a run, or of several together.
type Verdict string

// The verdicts, which map to exit statuses 0, 1 and 2.
const (
	Conforms     Verdict = "pass"
	Violates     Verdict = "fail"
	Inconclusive Verdict = "inconclusive"
)

// Outcome is the answer of one check.
type Outcome string

// Fail blames the target; Error says that the harness could not decide.
const (
	Pass  Outcome = "pass"
	Fail  Outcome = "fail"
	Skip  Outcome = "skip"
	Error Outcome = "error"
	Known Outcome = "known"
)

// Party is the side of an exchange that a finding is about, where a command judges both.
type Party string

// The parties.
const (
	Client Party = "client"
	Server Party = "server"
)

// File is results.json. Everything beside Runs is their sum.
type File struct {
	Format   int        `json:"format"`
	Verdict  Verdict    `json:"verdict"`
	Runs     []Run      `json:"runs"`
	Checks   []Check    `json:"checks"`
	Warnings []Note     `json:"warnings"`
	Coverage []Coverage `json:"coverage"`
	Load     *Load      `json:"load,omitempty"`
	Capacity *Capacity  `json:"capacity,omitempty"` // the lowest, if there are several
	// Faults and Doubts are about the shards of a load test together: thresholds, and shards that do not fit.
	Faults []string `json:"faults,omitempty"`
	Doubts []string `json:"doubts,omitempty"`

	shards *Load
}

// Run is one command against one target.
type Run struct {
	Command         string    `json:"command"`
	Target          string    `json:"target"`
	Contract        string    `json:"contract"` // the file or URL
	ContractTitle   string    `json:"contract_title"`
	ContractVersion string    `json:"contract_version"`
	ContractDigest  string    `json:"contract_digest"`
	Suites          []string  `json:"suites,omitempty"`
	Seed            uint64    `json:"seed"`
	Version         string    `json:"conform_version"`
	Repeat          string    `json:"repeat"` // the command line that repeats it, with no secret
	Started         time.Time `json:"started"`
	Seconds         float64   `json:"seconds"`
	Strict          bool      `json:"strict,omitempty"`

	// Title is the user's name for the report, and TargetVersion what the target says of itself.
	Title         string `json:"title,omitempty"`
	TargetVersion string `json:"target_version,omitempty"`
	// Commit is the target's, as the user gave it, and Image the id of the image that conform started.
	Commit string `json:"commit,omitempty"`
	Image  string `json:"image,omitempty"`
	// BuiltInContract says that Contract names a file inside conform, not one of the user's.
	BuiltInContract bool      `json:"contract_built_in,omitempty"`
	Promises        []Promise `json:"promises,omitempty"`
	// Partial says that --only or --skip left checks out.
	Partial bool `json:"partial,omitempty"`

	Verdict Verdict `json:"verdict"`
	// Faults fail the run beside its checks; Doubts leave it with no verdict unless something failed.
	Faults []string `json:"faults,omitempty"`
	Doubts []string `json:"doubts,omitempty"`
	// Mended are the checks that the baseline knows to fail, and that passed. They fail the run until it is updated.
	Mended []string `json:"mended,omitempty"`

	Checks   []Check    `json:"checks"`
	Warnings []Note     `json:"warnings"`
	Notices  []Note     `json:"notices,omitempty"` // drift that breaks nothing; never changes a verdict
	Coverage []Coverage `json:"coverage"`
	Arms     []Arm      `json:"arms,omitempty"`

	Load        *Load        `json:"load,omitempty"`
	Capacity    *Capacity    `json:"capacity,omitempty"`
	Exploration *Exploration `json:"exploration,omitempty"`
	Comparison  *Comparison  `json:"comparison,omitempty"`

	// Replies counts those that were no 4xx, 501 or 503, and ServerErrors the 5xx among them.
	Replies      int64 `json:"replies,omitempty"`
	ServerErrors int64 `json:"server_errors,omitempty"`
	// Gone says how the target was found to be missing at the end.
	Gone string `json:"target_gone,omitempty"`

	// Succeeded names the operations that were served at least once.
	Succeeded []string `json:"succeeded,omitempty"`
	// NeverSucceeded names the live operations that were called, and only ever refused.
	NeverSucceeded []string `json:"never_succeeded,omitempty"`
	// Network says what was ridden out on the way to the target, and Insecure that its certificate was not verified.
	Network  string `json:"network,omitempty"`
	Insecure bool   `json:"tls_unverified,omitempty"`

	// Provoked counts the trouble that the proxy made for the client, by kind.
	Provoked string `json:"provoked,omitempty"`

	RunsStarted int      `json:"runs_started"`
	Left        []string `json:"left,omitempty"` // what was made on the target and could not be removed
	// Logs are those of a target that conform started, and of its services. A run that passes has none.
	Logs []Log `json:"logs,omitempty"`
}

// Log is the end of what a program or a container wrote.
type Log struct {
	Of    string   `json:"of"`
	Lines []string `json:"lines"`
	// Died says that the target ended by itself, or never started, so that the cause is likely to be here.
	Died bool `json:"died,omitempty"`
}

// Promise is something that a contract's users rely on. The checks whose ids have one of the prefixes hold it.
type Promise struct {
	Name     string   `json:"name"`
	Prefixes []string `json:"prefixes"`
	// Checks is how many there are, whichever of them the run chose.
	Checks int `json:"checks,omitempty"`
}

// Covers reports whether a check's id has one of the prefixes.
func (p Promise) Covers(id string) bool {
	return slices.ContainsFunc(p.Prefixes, func(prefix string) bool { return strings.HasPrefix(id, prefix) })
}

// Check is the result of one check.
type Check struct {
	ID      string  `json:"id"`
	Target  string  `json:"target,omitempty"` // at the top level of a file with several runs
	Party   Party   `json:"party,omitempty"`
	Outcome Outcome `json:"outcome"`
	Reason  string  `json:"reason,omitempty"`
	Rule    string  `json:"rule,omitempty"`    // the promise, as a sentence
	Request string  `json:"request,omitempty"` // "POST /v1/things/7": the call that the reason is about
	// Operation and Status are those of that call.
	Operation string `json:"operation,omitempty"`
	Status    int    `json:"status,omitempty"`
	// Violations are the places at which replies broke their schemas or an invariant.
	Violations []Violation `json:"violations,omitempty"`
	// Findings are the causes of its failure, where it has several or may share one with other operations.
	Findings []Finding `json:"findings,omitempty"`
	Source   Place     `json:"source,omitzero"` // the suite's line, or the contract's
	Again    string    `json:"again,omitempty"` // the command line that shows it again
	Required bool      `json:"required,omitempty"`
	// KnownReason is why the baseline puts up with the failure.
	KnownReason string  `json:"known_reason,omitempty"`
	Seconds     float64 `json:"seconds"`

	Repeats *Repeats `json:"repeats,omitempty"`
	// Story is the shortest history that explore found to show the failure, in the order in which its calls began.
	Story []Call `json:"story,omitempty"`

	// Evidence is kept under Runs only. Omitted counts the earlier exchanges that the cap left out.
	Evidence []Exchange `json:"evidence,omitempty"`
	Omitted  int        `json:"evidence_omitted,omitempty"`
	// Script is the part of a failure's shell script that is its own. It too is kept under Runs only.
	Script []string `json:"script,omitempty"`
}

// Repeats counts the tries of a check under --repeat. Its result is that of the worst.
type Repeats struct {
	Tried  int `json:"tried"`
	Failed int `json:"failed"`
}

// Count adds a try.
func (r *Repeats) Count(outcome Outcome) {
	r.Tried++
	if outcome == Fail {
		r.Failed++
	}
}

// Finding is one cause of a check's failure. Its other fields are as in Check.
type Finding struct {
	Cause     string `json:"cause"` // the same for all that one mend would end
	Reason    string `json:"reason"`
	Request   string `json:"request,omitempty"`
	Operation string `json:"operation,omitempty"`
	Status    int    `json:"status,omitempty"`
	Source    Place  `json:"source,omitzero"`
}

// Violation is one way in which an operation's replies are wrong, with no id or value of any one reply.
type Violation struct {
	Operation string `json:"operation"`
	Status    int    `json:"status"`
	Place     string `json:"place"` // "body.items[].id"
	Kind      string `json:"kind"`  // a schema's keyword, "status", "media-type", "syntax", or an invariant's id
}

// Place is a line in a suite or a contract.
type Place struct {
	File string `json:"file"`
	Line int    `json:"line"`
	// Pointer is set in a contract that has only one line.
	Pointer string `json:"pointer,omitempty"`
}

// String is "file:line" or "file#pointer", or as much of it as is known.
func (p Place) String() string {
	if p.Line <= 0 || p.File == "" || p.Pointer != "" {
		return p.File + p.Pointer
	}
	return p.File + ":" + strconv.Itoa(p.Line)
}

// Exchange is one request and its reply. A secret from the environment reads ${NAME}; any other reads ${SECRET}.
type Exchange struct {
	Operation      string            `json:"operation"`
	Identity       string            `json:"identity,omitempty"`
	Method         string            `json:"method"`
	URL            string            `json:"url"`
	RequestHeaders map[string]string `json:"request_headers,omitempty"`
	RequestBody    string            `json:"request_body,omitempty"`
	RequestCut     bool              `json:"request_cut,omitempty"`
	Status         int               `json:"status,omitempty"`
	ReplyHeaders   map[string]string `json:"reply_headers,omitempty"`
	ReplyBody      string            `json:"reply_body,omitempty"`
	ReplyCut       bool              `json:"reply_cut,omitempty"`
	Error          string            `json:"error,omitempty"`
	// Culprit marks the one that the check's reason is about.
	Culprit bool `json:"culprit,omitempty"`
}

// Note is a warning or a notice. Its ID is a check's, or starts with "contract/" or "drift/".
type Note struct {
	ID        string `json:"id"`
	Target    string `json:"target,omitempty"` // at the top level of a file with several runs
	Party     Party  `json:"party,omitempty"`
	Reason    string `json:"reason"`
	Operation string `json:"operation,omitempty"` // whose reply it is about
	Source    Place  `json:"source,omitzero"`
	// Drift names what the contract lacks, in words that are the same in every run.
	Drift string `json:"drift,omitempty"`
}

// Coverage is one documented (operation, status) pair.
type Coverage struct {
	Target    string `json:"target,omitempty"` // at the top level of a file with several runs
	Operation string `json:"operation"`
	Route     string `json:"route"` // "GET /v1/things/{id}"
	Status    string `json:"status"`
	Lifecycle string `json:"lifecycle"`
	Seen      int    `json:"seen"`
	Hint      string `json:"hint,omitempty"` // for a pair not seen: what would reach it
}

// Live says whether the operation is one that every target must serve.
func (c Coverage) Live() bool { return c.Lifecycle == "" || c.Lifecycle == "live" }

// ByTiming says whether a lost race or a busy moment can bring a status about, so that no run can be expected to see it.
func ByTiming(status string) bool {
	return slices.Contains([]string{"408", "409", "423", "425", "429", "500", "502", "503", "504", "5XX"}, status)
}

// Arm is one alternative of a oneOf in the contract's replies.
type Arm struct {
	Schema string `json:"schema"`
	Name   string `json:"name"`
	Seen   int    `json:"seen"`
}

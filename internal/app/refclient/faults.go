package refclient

// Habit is one way in which the client can differ from the plain one.
type Habit string

// The faults.
const (
	noTokenOnResume     Habit = "client-resumes-without-token"
	noPrincipalOnResume Habit = "client-resumes-without-principal"
	misspeltField       Habit = "client-misspells-field"
	wrongType           Habit = "client-sends-wrong-type"
	newKeyOnRetry       Habit = "client-retries-with-new-key"
	retryWithoutKey     Habit = "client-retries-without-key"
	oneKey              Habit = "client-has-one-key"
	impatient           Habit = "client-ignores-retry-after"
	retriesSteer        Habit = "client-retries-steer"
	retriesInvalid      Habit = "client-retries-422"
	restartsStream      Habit = "client-omits-last-event-id"
	idOfCutEvent        Habit = "client-takes-id-of-cut-event"
	firstID             Habit = "client-resumes-from-first-id"
	idOfOtherRun        Habit = "client-takes-id-of-other-run"
	resumesFleet        Habit = "client-resumes-fleet"
	skipsTurns          Habit = "client-skips-turns"
	ignoresEviction     Habit = "client-ignores-retained-from"
	recomputesHash      Habit = "client-recomputes-hash"
	repeatsDecision     Habit = "client-repeats-decision"
	keepsOldBinding     Habit = "client-keeps-refused-binding"
	unescapedCursor     Habit = "client-does-not-escape-cursor"
	closedFields        Habit = "client-refuses-unknown-field"
	retriesTask         Habit = "client-retries-task-without-key"
	bareDenial          Habit = "client-denies-without-binding"
	dropsAtUnknown      Habit = "client-reconnects-at-unknown-event"
	closedSets          Habit = "client-refuses-unknown-member"
)

// The legal habits.
const (
	polls           Habit = "polls"
	givesUp         Habit = "gives-up"
	readsTwice      Habit = "reads-twice"
	sendsTwice      Habit = "sends-twice"
	hasNoKeys       Habit = "has-no-keys"
	skipsFirstKept  Habit = "resumes-after-retained-from"
	oneBody         Habit = "one-body"
	glances         Habit = "reads-snapshots"
	neverBinds      Habit = "sends-no-binding"
	worksInParallel Habit = "works-in-parallel"
)

// Fault is a habit that breaks one check's rule.
type Fault struct {
	Habit Habit
	Check string
	// Warning says that the wire cannot prove it.
	Warning bool
}

// Faults has at least one for each of the client's checks.
func Faults() []Fault {
	return []Fault{
		{noTokenOnResume, "client.request/runsEvents", false},
		{noPrincipalOnResume, "client.request/runsEvents", false},
		{misspeltField, "client.request/runsCreate", false},
		{wrongType, "client.request/traceList", false},
		{newKeyOnRetry, "client.idempotency/retry", false},
		{retryWithoutKey, "client.idempotency/retry", false},
		{oneKey, "client.idempotency/new-key", false},
		{impatient, "client.retry/after", false},
		{retriesSteer, "client.retry/at-most-once", false},
		{retriesInvalid, "client.retry/unchanged", false},
		{restartsStream, "client.resume/last-event-id", false},
		{idOfCutEvent, "client.resume/last-event-id", false},
		{firstID, "client.resume/last-event-id", false},
		{idOfOtherRun, "client.resume/last-event-id", false},
		{resumesFleet, "client.resume/afresh", false},
		{skipsTurns, "client.evicted/recovery", false},
		{ignoresEviction, "client.evicted/recovery", false},
		{recomputesHash, "client.binding/echo", false},
		{repeatsDecision, "client.binding/refetch", false},
		{keepsOldBinding, "client.binding/refetch", false},
		{unescapedCursor, "client.cursor/verbatim", false},
		{retriesTask, "client.idempotency/retry", false},
		{bareDenial, "client.binding/echo", false},
		{dropsAtUnknown, "client.open/tolerated", false},
		{closedFields, "client.open/tolerated", true},
		{closedSets, "client.open/tolerated", true},
	}
}

// Legal lists the habits that no check may fail.
func Legal() []Habit {
	return []Habit{polls, givesUp, readsTwice, sendsTwice, hasNoKeys, skipsFirstKept, oneBody, worksInParallel, glances, neverBinds}
}

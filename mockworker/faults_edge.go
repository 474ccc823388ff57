package mockworker

// edgeFaults show only at the edges: with odd or large text, close names, a failure, or the second time.
type edgeFaults struct {
	BodyCutAt100KiB        bool `name:"body-cut-at-100-kib" rule:"submit.limits" does:"A body over 100 KiB is refused, though each field is within its limit."`
	LimitsCountUTF16       bool `name:"limits-count-utf-16" rule:"submit.limits" does:"An astral character counts as two."`
	NULRefusedAfterWrite   bool `name:"nul-refused-after-write" rule:"text" does:"A body with NUL gets 400, and takes effect all the same."`
	SeparatorsBecomeSpaces bool `name:"separators-become-spaces" rule:"text" does:"U+0085 in a body is stored as a space."`
	LinesSplitAtU2028      bool `name:"lines-split-at-u2028" rule:"text" does:"An entry's line ends at U+2028."`
	PreviewCutInBytes      bool `name:"preview-cut-in-bytes" rule:"text" does:"A preview is cut inside a character."`

	FiltersMatchPrefix   bool `name:"filters-match-prefix" rule:"names" does:"The task list's filters match by prefix."`
	IDsMatchPrefix       bool `name:"ids-match-prefix" rule:"names" does:"A run, a session, a note or an exemption is found by the start of its name."`
	EntryIDsCaseFolded   bool `name:"entry-ids-case-folded" rule:"names" does:"Entry ids that differ in case are taken for one."`
	ClearTakesLongerName bool `name:"clear-takes-longer-name" rule:"owner.no-oracle" does:"Clearing a memory clears that of a principal whose name is one character longer."`
	KeyJoinedToPrincipal bool `name:"key-joined-to-principal" rule:"idempotency.distinct" does:"A key is stored under its principal, a colon and itself."`
	OtherRouteTakesKey   bool `name:"other-route-takes-key" rule:"idempotency.replay" does:"A key that is sent to the other route is forgotten on the first."`

	IdleStreamCut          bool `name:"idle-stream-cut" rule:"idle" does:"A stream is closed after 10 s."`
	WaitingCallCut         bool `name:"waiting-call-cut" rule:"idle" does:"/v1/tasks answers after 10 s, with a run that is still running."`
	LockExpires            bool `name:"lock-expires" rule:"idle" does:"A session's lock lasts 10 s."`
	KeyExpires             bool `name:"key-expires" rule:"idle" does:"A key is remembered for 10 s."`
	LockExpiresAtHeartbeat bool `name:"lock-expires-at-heartbeat" rule:"idle" does:"A session's lock is not renewed by the first heartbeat."`

	FailedRunsRefunded   bool `name:"failed-runs-refunded" rule:"usage" does:"A run that does not complete adds nothing to usage."`
	SpendRestartsAtGate  bool `name:"spend-restarts-at-gate" rule:"usage" does:"A run's turns and cost count from its last gate."`
	ResumeBooksAgain     bool `name:"resume-books-again" rule:"usage" does:"What a run spent before a gate is booked again after it."`
	QuotaSkipsSessions   bool `name:"quota-skips-sessions" rule:"quota" does:"A submit to an existing session is not held to the quota."`
	FailureHasSuggestion bool `name:"failure-has-suggestions" rule:"run.terminal" does:"A run that did not complete gets suggestions."`
	FailedPushIsArtifact bool `name:"failed-push-is-artifact" rule:"trace" does:"A git push that failed is an artifact."`

	SessionsOpenToAll  bool `name:"sessions-open-to-all" rule:"owner.no-oracle" does:"Anyone can submit to a session, push to it or delete it."`
	LiveSendsNoText    bool `name:"live-sends-no-text" rule:"stream.vocabulary" does:"The live stream has the answer only in its result."`
	ForkHasNoOwner     bool `name:"fork-has-no-owner" rule:"session.fork" does:"A fork belongs to nobody."`
	LockNeverFreed     bool `name:"lock-never-freed" rule:"session.lock" does:"A session stays locked after its run has ended."`
	QuotaShared        bool `name:"quota-shared" rule:"quota" does:"One principal's spent quota stops all."`
	AllKeysAreOne      bool `name:"all-keys-are-one" rule:"idempotency.distinct" does:"All of a principal's keys give one run."`
	ListFiltersIgnored bool `name:"list-filters-ignored" rule:"paging" does:"The task list ignores jobId and source."`
	DeleteTakesMemory  bool `name:"delete-takes-memory" rule:"memory" does:"Deleting a session clears its owner's memory."`
	DeleteTakesBlobs   bool `name:"delete-takes-blobs" rule:"sync.blob" does:"Deleting a session removes its blobs, which others may name."`
	BlobCapOffByOne    bool `name:"blob-cap-off-by-one" rule:"sync.blob" does:"A blob of exactly 64 MiB gets 413."`
	ImportClearsPolicy bool `name:"import-clears-policy" rule:"sync.invalid" does:"A push with no policy removes the session's."`

	SecondEvictionUntold bool `name:"second-eviction-untold" rule:"stream.evicted" does:"After a second eviction, retainedFrom is still that of the first."`
	UsedGrantOutlives    bool `name:"used-grant-outlives-revoke" rule:"exemptions" does:"An exemption that has been used holds after it is revoked."`
	ApprovalGrants       bool `name:"approval-grants" rule:"exemptions" does:"Once a call is approved, the session's later runs do not ask."`
	GrantOutranksDeny    bool `name:"grant-outranks-deny" rule:"exemptions" does:"An exempt tool runs although toolDeny names it."`
	ForkSharesGrants     bool `name:"fork-shares-grants" rule:"session.apart" does:"A grant in a fork is one in its source too."`
	DeletedHistoryStays  bool `name:"deleted-history-stays" rule:"session.apart" does:"A session with the id of a deleted one has its history."`

	LargeIntegersRounded bool `name:"large-integers-rounded" rule:"sync.round-trip" does:"An entry's numbers are stored as floats."`
	LongLineEndsLog      bool `name:"long-line-ends-log" rule:"sync.invalid" does:"A push is committed as far as its first line over 1 MiB."`
	ForkKeepsOldParents  bool `name:"fork-keeps-old-parents" rule:"session.fork" does:"A fork's entries get new ids, and keep the old ones as parentId."`
	DeltasCutInBytes     bool `name:"deltas-cut-in-bytes" rule:"stream.vocabulary" does:"A text delta is cut inside a character."`
	StatusTakesNextID    bool `name:"status-takes-next-id" rule:"stream.order" does:"A status frame has the id of the next durable event."`
	QuotaStopsCatalog    bool `name:"quota-stops-catalog" rule:"quota" does:"An exhausted principal gets 429 for the model catalog."`
	DroppedRunRefunded   bool `name:"dropped-run-refunded" rule:"run.detached" does:"A run whose live stream was dropped adds nothing to usage."`
	GrantIgnored         bool `name:"grant-ignored" rule:"exemptions" does:"An exempt tool still asks."`
	GateReaderStopsRun   bool `name:"gate-reader-stops-run" rule:"approval.flow" does:"A run whose stream was read at its gate is cancelled after the decision."`
	ResultLostAtGate     bool `name:"result-lost-at-gate" rule:"approval.flow" does:"A run that has passed a gate has an empty result."`
	FleetChildNeverEnds  bool `name:"fleet-child-never-ends" rule:"fleet" does:"No frame ends or removes a subagent's row."`
}

package mockworker

// cornerFaults each break a rule on one path, or in one rare state.
type cornerFaults struct {
	HashComparedWithoutCase bool `name:"hash-compared-without-case" rule:"approval.binding-mismatch" does:"boundInputHash is compared without regard to case."`

	ToolCallIDUnbound   bool `name:"tool-call-id-unbound" rule:"approval.flow" does:"A question's toolCallId is not its boundCallId."`
	DecisionNeedsNoGate bool `name:"decision-needs-no-gate" rule:"approval.flow" does:"A decision for a session with no checkpoint gets 200."`

	OperatorInboxShowsAll bool `name:"operator-inbox-shows-all" rule:"approval.operator" does:"An operator's ?owner= shows every inbox."`

	LaterRunForgetsDecisions bool `name:"later-run-forgets-decisions" rule:"approval.stale" does:"A session's next run makes its decided checkpoints unknown."`

	TokenComparedByPrefix bool `name:"token-compared-by-prefix" rule:"auth.bad-token" does:"A token that begins with the right one is accepted."`

	RunServedWithoutPrincipal bool `name:"run-served-without-principal" rule:"auth.no-principal" does:"A run can be polled with no principal."`

	LowCeilingRefused bool `name:"low-ceiling-refused" rule:"budget.result-level" does:"A maxTokens of 1 is 400."`

	RegrantResetsTime      bool `name:"regrant-resets-time" rule:"exemptions" does:"A second grant has a new createdAt."`
	RevokedToolStaysExempt bool `name:"revoked-tool-stays-exempt" rule:"exemptions" does:"A revoked exemption is no longer listed, and still applies."`

	FleetLastRowIsSparse     bool `name:"fleet-last-row-is-sparse" rule:"fleet" does:"A run's last upsert leaves out its description."`
	FleetLimitAwaitsApproval bool `name:"fleet-limit-awaits-approval" rule:"fleet" does:"A run at a resource limit is awaiting approval."`
	FleetChildHasScope       bool `name:"fleet-child-has-scope" rule:"fleet" does:"A subagent's row holds its scope."`
	FleetKillsDeletedRuns    bool `name:"fleet-kills-deleted-runs" rule:"fleet" does:"A deleted session's completed runs arrive as killed."`
	FleetWideMissesChanges   bool `name:"fleet-wide-misses-changes" rule:"fleet" does:"A fleet-wide view gets no change after its snapshot."`

	SecondPreemptIgnored bool `name:"second-preempt-ignored" rule:"gate.preempt" does:"A run that was preempted once ignores the next preempt."`

	KeyCutAt64 bool `name:"key-cut-at-64" rule:"idempotency.distinct" does:"Only the first 64 characters of a key count."`

	PreemptedGateHasSeverity bool `name:"preempted-gate-has-severity" rule:"inbox" does:"The gate of a preempted run has a severity."`
	RunningTaskNotListed     bool `name:"running-task-not-listed" rule:"inbox" does:"The assistant's tasks leave out running runs."`
	InboxHasFirstObjective   bool `name:"inbox-has-first-objective" rule:"inbox" does:"An inbox row has the objective of its session's first run."`

	ConnectedServerHasError bool `name:"connected-server-has-error" rule:"mcp" does:"A connected MCP server has an error."`
	MCPPanelCached          bool `name:"mcp-panel-cached" rule:"mcp" does:"The panel's asOf never moves."`

	NoteIDsCountNotes bool `name:"note-ids-count-notes" rule:"memory" does:"A note's id is its place in the list, so ids come twice after a forget."`

	EmptyEffortOnPlainModel bool `name:"empty-effort-on-plain-model" rule:"models" does:"A model that does not reason has an empty list of effort levels."`

	PrincipalCaseFolded      bool `name:"principal-case-folded" rule:"owner.no-oracle" does:"Principals that differ only in case are one."`
	SuspendedRunOpenToAll    bool `name:"suspended-run-open-to-all" rule:"owner.no-oracle" does:"Anyone can poll a run while it is suspended."`
	ImportTellsOfBusySession bool `name:"import-tells-of-busy-session" rule:"owner.no-oracle" does:"A stranger's import gets session_active if the session is busy."`

	CursorNeedsItsRow bool `name:"cursor-needs-its-row" rule:"paging" does:"A cursor whose row was deleted ends the list."`

	RunResetsPolicy     bool `name:"run-resets-policy" rule:"policy.cas" does:"A session's next run drops its policy."`
	ContextKeepsLastRun bool `name:"context-keeps-last-run" rule:"run.session" does:"A session's messages are only its last two."`
	OperatorSkipsCas    bool `name:"operator-skips-cas" rule:"policy.cas" does:"An operator's expectedRev is ignored."`

	TighteningHidesLoosening bool `name:"tightening-hides-loosening" rule:"policy.tighten-only" does:"A write that adds a tool deny may loosen anything else."`
	EmptyAllowListIsNone     bool `name:"empty-allow-list-is-none" rule:"policy.tighten-only" does:"An allow list may be emptied, and then counts as no limit."`

	ExhaustedUsageOmitsCeiling bool `name:"exhausted-usage-omits-ceiling" rule:"quota" does:"An exhausted principal's usage has no maxTaskCostUsd."`

	NestedElicitationAccepted bool `name:"nested-elicitation-accepted" rule:"respond" does:"An elicitation's content need not be flat."`

	CancelPreemptedAccepted bool `name:"cancel-preempted-accepted" rule:"run.cancel" does:"A preempted run can be cancelled."`

	NeedsReviewKeepsLock bool `name:"needs-review-keeps-lock" rule:"run.terminal" does:"A run that ends in needs_review keeps its session locked."`
	RecordHasStats       bool `name:"record-has-stats" rule:"run.terminal" does:"A failed run's record has stats at its top level."`
	ListCostInDollars    bool `name:"list-cost-in-dollars" rule:"run.terminal" does:"A list row's costMicroUsd is in whole dollars."`

	SuspendedRecordOmitsJobID bool `name:"suspended-record-omits-job-id" rule:"run.views" does:"A suspended run's record has no jobId."`
	NeedsReviewListedAsFailed bool `name:"needs-review-listed-as-failed" rule:"run.views" does:"The task list shows a run that needs review as failed."`

	PreviewCutBeforeRedaction bool `name:"preview-cut-before-redaction" rule:"secrets" does:"A preview is cut short first, so the start of a key is not redacted."`
	SessionPreviewUnredacted  bool `name:"session-preview-unredacted" rule:"secrets" does:"A session's preview is not redacted."`
	ReplayedReceiptHasToken   bool `name:"replayed-receipt-has-token" rule:"secrets" does:"The replayed receipt of a suspended run holds its resume token."`

	DeleteKeepsFailedRuns bool `name:"delete-keeps-failed-runs" rule:"session.delete" does:"A deleted session's failed runs can still be read."`

	ForkInheritsLock    bool `name:"fork-inherits-lock" rule:"session.fork" does:"The fork of a busy session is locked for good."`
	ForkKeeps100Entries bool `name:"fork-keeps-100-entries" rule:"session.fork" does:"A fork has only the first 100 entries."`

	LiveRunHoldsNoLock bool `name:"live-run-holds-no-lock" rule:"session.lock" does:"The run of the live stream does not hold its session."`
	ResumeFreesLock    bool `name:"resume-frees-lock" rule:"session.lock" does:"A run that goes on after a gate no longer holds its session."`

	LastActivityStuck           bool `name:"last-activity-stuck" rule:"session.summary" does:"lastActivityAt stays at the first run."`
	SuspendedSessionSaysRunning bool `name:"suspended-session-says-running" rule:"session.summary" does:"lastStatus is running while the run is suspended."`

	EvictionHasCode bool `name:"eviction-has-code" rule:"stream.evicted" does:"The 416 has a code."`

	LifecycleHasEventID    bool `name:"lifecycle-has-event-id" rule:"stream.fields" does:"A turn_end has an eventId."`
	EventIDShared          bool `name:"event-id-shared" rule:"stream.fields" does:"The start and the end of a tool call have one eventId."`
	TruncatedOutputIsAList bool `name:"truncated-output-is-a-list" rule:"stream.fields" does:"An output that is a list of blocks is called truncated."`
	GateHasArguments       bool `name:"gate-has-arguments" rule:"stream.fields" does:"A suspended event's gate holds the tool's arguments."`
	SuggestionsUnasked     bool `name:"suggestions-unasked" rule:"stream.fields" does:"suggestNextPrompts: false is taken as true."`

	ResumePastEndReplays    bool `name:"resume-past-end-replays" rule:"stream.resume" does:"A resume from past the last id sends everything again."`
	ResumeSkipsAfterFailure bool `name:"resume-skips-after-failure" rule:"stream.resume" does:"A resume loses the next event if the run stopped on its budget."`

	SubagentOnlyByName bool `name:"subagent-only-by-name" rule:"subagent.steer" does:"A subagent is not found by its call's id."`

	BypassHonoured          bool `name:"bypass-honoured" rule:"submit.options" does:"permissionMode bypassPermissions skips the gate."`
	UnknownScenarioRefused  bool `name:"unknown-scenario-refused" rule:"submit.options" does:"An unknown scenario is 400."`
	VerificationOnlyOnTasks bool `name:"verification-only-on-tasks" rule:"submit.options" does:"The result of an asynchronous run has no verification."`

	RewindDestroysHistory       bool `name:"rewind-destroys-history" rule:"submit.resume-at" does:"resumeAt deletes the entries after its anchor."`
	UnknownAnchorAcceptedOnRuns bool `name:"unknown-anchor-accepted-on-runs" rule:"submit.resume-at" does:"An unknown resumeAt is ignored on /v1/runs."`

	EmptyBlobRefused bool `name:"empty-blob-refused" rule:"sync.blob" does:"An empty blob is 400."`

	StagingAppliesPolicy    bool `name:"staging-applies-policy" rule:"sync.invalid" does:"A push's policy is applied when it is staged."`
	FirstPushSkipsBlobCheck bool `name:"first-push-skips-blob-check" rule:"sync.invalid" does:"A first push may reference a blob that is not stored."`

	PlanComparesOrder       bool `name:"plan-compares-order" rule:"sync.plan" does:"The same ids in another order are called a fork."`
	IdenticalPushTakesLease bool `name:"identical-push-takes-lease" rule:"sync.plan" does:"An identical push keeps the next import out."`

	EntriesRedacted           bool `name:"entries-redacted" rule:"sync.round-trip" does:"What looks like a key is redacted in an imported entry."`
	OverwriteKeepsAnchorOwner bool `name:"overwrite-keeps-anchor-owner" rule:"sync.round-trip" does:"Anchors keep the pushed owner on an overwrite."`
	LeafStaysBehind           bool `name:"leaf-stays-behind" rule:"sync.round-trip" does:"A fast-forward does not move leafId."`
	BlobKeepsOneChunk         bool `name:"blob-keeps-one-chunk" rule:"sync.blob" does:"Only the first 32 KiB of a blob are stored."`
	EntryIDOptional           bool `name:"entry-id-optional" rule:"sync.invalid" does:"An entry with no id is imported."`

	TraceHasToolOutput    bool `name:"trace-has-tool-output" rule:"trace" does:"A tool-result block has its output."`
	FailedWriteIsArtifact bool `name:"failed-write-is-artifact" rule:"trace" does:"A write that failed is an artifact."`
	TraceDropsCalls       bool `name:"trace-drops-calls" rule:"trace" does:"The trace lacks a run's tool calls after its second."`
	SummaryWindowEmpty    bool `name:"summary-window-empty" rule:"trace" does:"The source summary is empty whenever sinceSec is given."`

	LiveRunsNotBilled bool `name:"live-runs-not-billed" rule:"usage" does:"The runs of the live stream add nothing to usage."`
	LimitUSDInCents   bool `name:"limit-usd-in-cents" rule:"usage" does:"limitUsd is in cents."`

	WorkflowRowOmitsNestedTokens bool `name:"workflow-row-omits-nested-tokens" rule:"workflows" does:"A workflow's row counts only its own tokens."`
	FleetLeaksWorkflows          bool `name:"fleet-leaks-workflows" rule:"workflows" does:"Everyone's fleet stream gets a workflow's rows."`
}

package mockworker

// basicFaults each break a rule on its plainest path.
type basicFaults struct {
	RequiredFieldMissing bool `name:"required-field-missing" rule:"shape" does:"The model catalog has no default."`
	ReplyFieldWrongType  bool `name:"reply-field-wrong-type" rule:"shape" does:"A session's createdAt is a number."`
	FrameFieldWrongType  bool `name:"frame-field-wrong-type" rule:"shape" does:"A compacted event's tokensBefore is a string."`
	UndocumentedStatus   bool `name:"undocumented-status" rule:"shape" does:"GET /v1/policy answers 203."`
	WrongMediaType       bool `name:"wrong-media-type" rule:"shape" does:"The MCP panel is sent as text/plain."`

	UnknownRunIs400 bool `name:"unknown-run-is-400" rule:"unknown-id" does:"A run that does not exist is 400."`

	BadLimitCrashes bool `name:"bad-limit-crashes" rule:"bounds" does:"A limit out of range is 500."`

	BadTokenServed         bool `name:"bad-token-served" rule:"auth.bad-token" does:"Any bearer token is accepted."`
	BadTokenServedOnEvents bool `name:"bad-token-served-on-events" rule:"auth.bad-token" does:"The event stream accepts any bearer token."`
	BadTokenHasEffect      bool `name:"bad-token-has-effect" rule:"auth.bad-token" does:"A DELETE with a wrong token gets 401 but is carried out."`

	NoTokenServed         bool `name:"no-token-served" rule:"auth.no-token" does:"A request with no token is served."`
	NoTokenServedOnModels bool `name:"no-token-served-on-models" rule:"auth.no-token" does:"The model catalog is served with no token."`

	MemoryWithoutPrincipal    bool `name:"memory-without-principal" rule:"auth.no-principal" does:"Memory is served with no principal."`
	CancelWithoutPrincipal    bool `name:"cancel-without-principal" rule:"auth.no-principal" does:"Cancel is served with no principal."`
	CapabilitiesNeedPrincipal bool `name:"capabilities-need-principal" rule:"auth.no-principal" does:"Capabilities are refused with no principal."`

	StrangerGets403          bool `name:"stranger-gets-403" rule:"owner.no-oracle" does:"Another principal's run is 403."`
	NotFoundRevealsRun       bool `name:"not-found-reveals-run" rule:"owner.no-oracle" does:"The 404 for another principal's run has its own wording."`
	NotFoundRevealsSession   bool `name:"not-found-reveals-session" rule:"owner.no-oracle" does:"The 404 for another principal's session has its own code."`
	StrangerReadsRun         bool `name:"stranger-reads-run" rule:"owner.no-oracle" does:"Anyone can poll a run."`
	StrangerReadsEvents      bool `name:"stranger-reads-events" rule:"owner.no-oracle" does:"Anyone can read a run's events."`
	StrangerResumesEvents    bool `name:"stranger-resumes-events" rule:"owner.no-oracle" does:"Anyone can read a run's events by sending Last-Event-ID."`
	StrangerCancels          bool `name:"stranger-cancels" rule:"owner.no-oracle" does:"Anyone can cancel a run."`
	StrangerSteersSubagent   bool `name:"stranger-steers-subagent" rule:"owner.no-oracle" does:"Anyone can steer a subagent."`
	StrangerDecides          bool `name:"stranger-decides" rule:"owner.no-oracle" does:"Anyone can decide an approval."`
	StrangerPreempts         bool `name:"stranger-preempts" rule:"owner.no-oracle" does:"Anyone can preempt a run."`
	StrangerResumesTask      bool `name:"stranger-resumes-task" rule:"owner.no-oracle" does:"Anyone can resume a suspended run."`
	StrangerReviewsPlan      bool `name:"stranger-reviews-plan" rule:"owner.no-oracle" does:"Anyone can review a plan."`
	StrangerListsExemptions  bool `name:"stranger-lists-exemptions" rule:"owner.no-oracle" does:"Anyone can list a session's exemptions."`
	StrangerRevokesExemption bool `name:"stranger-revokes-exemption" rule:"owner.no-oracle" does:"Anyone can revoke an exemption."`
	StrangerReadsSession     bool `name:"stranger-reads-session" rule:"owner.no-oracle" does:"Anyone can read a session."`
	StrangerForks            bool `name:"stranger-forks" rule:"owner.no-oracle" does:"Anyone can fork a session."`
	StrangerDeleteHasEffect  bool `name:"stranger-delete-has-effect" rule:"owner.no-oracle" does:"A stranger's delete gets 404 but removes the session."`
	StrangerReadsPolicy      bool `name:"stranger-reads-policy" rule:"owner.no-oracle" does:"Anyone can read a session's policy."`
	StrangerWritesPolicy     bool `name:"stranger-writes-policy" rule:"owner.no-oracle" does:"Anyone can write a session's policy."`
	StrangerPullsManifest    bool `name:"stranger-pulls-manifest" rule:"owner.no-oracle" does:"Anyone can pull a manifest."`
	StrangerPullsEntries     bool `name:"stranger-pulls-entries" rule:"owner.no-oracle" does:"Anyone can pull a session's entries."`
	StrangerPullsBlob        bool `name:"stranger-pulls-blob" rule:"owner.no-oracle" does:"Anyone can pull a session's blobs."`
	StrangerPushesBlob       bool `name:"stranger-pushes-blob" rule:"owner.no-oracle" does:"Anyone can push a blob to a session."`
	StrangerPlansSync        bool `name:"stranger-plans-sync" rule:"owner.no-oracle" does:"Anyone can plan a push to a session."`
	StrangerCommitsImport    bool `name:"stranger-commits-import" rule:"owner.no-oracle" does:"Anyone can commit a staged import."`
	OwnerLeaksUnderLoad      bool `name:"owner-leaks-under-load" rule:"owner.no-oracle" does:"Now and then a run is filed under the previous caller." load:"mixed"`

	SessionsOwnerWidens      bool `name:"sessions-owner-widens" rule:"owner.lists" does:"?owner= shows another principal's sessions."`
	SessionsLaterPageLeaks   bool `name:"sessions-later-page-leaks" rule:"owner.lists" does:"Pages after the first hold everyone's sessions."`
	InboxShowsAllTenants     bool `name:"inbox-shows-all-tenants" rule:"owner.lists" does:"The inbox holds everyone's gates."`
	InboxOwnerWidens         bool `name:"inbox-owner-widens" rule:"owner.lists" does:"?owner= shows an ordinary caller another inbox."`
	AssistantShowsAllTenants bool `name:"assistant-shows-all-tenants" rule:"owner.lists" does:"The assistant's task list holds everyone's runs."`
	MemorySharedByPrincipals bool `name:"memory-shared-by-principals" rule:"owner.lists" does:"All principals share one memory."`
	FleetSnapshotLeaks       bool `name:"fleet-snapshot-leaks" rule:"owner.lists" does:"A scoped fleet snapshot holds everyone's rows."`
	FleetDeltaLeaks          bool `name:"fleet-delta-leaks" rule:"owner.lists" does:"A scoped fleet stream gets everyone's changes after its snapshot."`

	ArtifactsAdvertisedButOff bool `name:"artifacts-advertised-but-off" rule:"capability.truthful" does:"Artifacts are reported as on, and answer 501."`
	SyncAdvertisedButOff      bool `name:"sync-advertised-but-off" rule:"capability.truthful" does:"Session sync is reported as on, and answers 501." profile:"minimal"`
	SyncHiddenButServed       bool `name:"sync-hidden-but-served" rule:"capability.truthful" does:"Session sync is reported as off, and is served."`

	ModelsLeakAPIKey  bool `name:"models-leak-api-key" rule:"secrets" does:"A model in the catalog has its apiKey."`
	PolicyLeaksToken  bool `name:"policy-leaks-token" rule:"secrets" does:"GET /v1/policy holds the bearer token."`
	ReceiptLeaksToken bool `name:"receipt-leaks-token" rule:"secrets" does:"A run receipt holds a capability token."`
	InboxLeaksRisk    bool `name:"inbox-leaks-risk" rule:"secrets" does:"Inbox rows hold a riskDescriptor."`
	ApprovalLeaksRisk bool `name:"approval-leaks-risk" rule:"secrets" does:"Approval rows hold a riskDescriptor."`

	ObjectiveOptional     bool `name:"objective-optional" rule:"submit.limits" does:"A submit with no objective is accepted."`
	JobIDTruncated        bool `name:"job-id-truncated" rule:"submit.limits" does:"A jobId over 64 characters is cut short."`
	EmptyJobIDAccepted    bool `name:"empty-job-id-accepted" rule:"submit.limits" does:"An empty jobId is accepted."`
	JobIDCountedInBytes   bool `name:"job-id-counted-in-bytes" rule:"submit.limits" does:"A jobId of 64 multi-byte characters is refused."`
	PromptLimitOffByOne   bool `name:"prompt-limit-off-by-one" rule:"submit.limits" does:"A systemPrompt exactly at its limit is refused."`
	UnknownEffortAccepted bool `name:"unknown-effort-accepted" rule:"submit.limits" does:"Any reasoningEffort is accepted."`
	EleventhSkillAccepted bool `name:"eleventh-skill-accepted" rule:"submit.limits" does:"Eleven skills are accepted."`
	SkillContentUnbounded bool `name:"skill-content-unbounded" rule:"submit.limits" does:"A skill's content has no limit."`

	CascadeOnStream         bool `name:"cascade-on-stream" rule:"submit.exclusive" does:"The live stream accepts cascade."`
	VerifyWithCascade       bool `name:"verify-with-cascade" rule:"submit.exclusive" does:"verify and cascade are accepted together."`
	SuggestWithCascade      bool `name:"suggest-with-cascade" rule:"submit.exclusive" does:"suggestNextPrompts is accepted with cascade."`
	SuggestObjectWithVerify bool `name:"suggest-object-with-verify" rule:"submit.exclusive" does:"The object form of suggestNextPrompts is accepted with verify or cascade."`

	UnknownAnchorAccepted bool `name:"unknown-anchor-accepted" rule:"submit.resume-at" does:"An unknown resumeAt is ignored."`

	KeyIgnored        bool `name:"key-ignored" rule:"idempotency.replay" does:"The idempotency key is ignored."`
	KeyIgnoredOnTasks bool `name:"key-ignored-on-tasks" rule:"idempotency.replay" does:"The idempotency key is ignored on /v1/tasks."`
	KeyForgottenAtEnd bool `name:"key-forgotten-at-end" rule:"idempotency.replay" does:"A key is forgotten when its run ends."`
	KeyCacheTooSmall  bool `name:"key-cache-too-small" rule:"idempotency.replay" does:"Only the latest 64 keys are remembered." load:"idempotent-submit"`

	KeyRace          bool `name:"key-race" rule:"idempotency.race" does:"Copies sent at once each start a run."`
	KeyRaceUnderLoad bool `name:"key-race-under-load" rule:"idempotency.race" does:"On a busy worker, copies sent at once each start a run." load:"idempotent-submit"`

	KeySharedByPrincipals bool `name:"key-shared-by-principals" rule:"idempotency.distinct" does:"One principal's key returns another's run."`
	KeyCaseFolded         bool `name:"key-case-folded" rule:"idempotency.distinct" does:"Keys that differ only in case are one key."`
	SameBodyDeduplicated  bool `name:"same-body-deduplicated" rule:"idempotency.distinct" does:"Equal bodies with no key get the same run."`

	LockPerReplica bool `name:"lock-per-replica" rule:"idempotency.replicas" does:"A replica does not see the session lock that another holds."`

	LockIgnored            bool `name:"lock-ignored" rule:"session.lock" does:"A busy session takes a second run."`
	LockIgnoredOnTasks     bool `name:"lock-ignored-on-tasks" rule:"session.lock" does:"A busy session takes a second run through /v1/tasks."`
	LockFreeWhileSuspended bool `name:"lock-free-while-suspended" rule:"session.lock" does:"A session with a suspended run takes another."`
	LockNamesWrongRun      bool `name:"lock-names-wrong-run" rule:"session.lock" does:"activeTaskId is not the run that holds the lock."`
	LockKeptAfterCancel    bool `name:"lock-kept-after-cancel" rule:"session.lock" does:"A cancelled run keeps its session locked."`
	LockRace               bool `name:"lock-race" rule:"session.lock" does:"Runs sent at once to one session all start."`
	LockRaceUnderLoad      bool `name:"lock-race-under-load" rule:"session.lock" does:"On a busy worker, runs sent at once to one session all start." load:"races"`

	BudgetStopAs429   bool `name:"budget-stop-as-429" rule:"budget.result-level" does:"A budget stop on /v1/tasks is a 429."`
	BudgetCodeMissing bool `name:"budget-code-missing" rule:"budget.result-level" does:"A budget stop on /v1/tasks has no errorCode."`

	QuotaSkipsStream      bool `name:"quota-skips-stream" rule:"quota" does:"The live stream serves an exhausted principal."`
	RetryAfterNotInteger  bool `name:"retry-after-not-integer" rule:"quota" does:"Retry-After is a fraction."`
	UsageHidesOverLimit   bool `name:"usage-hides-over-limit" rule:"quota" does:"Usage says that an exhausted principal is within its limit."`
	RemainingGoesNegative bool `name:"remaining-goes-negative" rule:"quota" does:"An exhausted principal's remaining amount is negative."`

	RemainingMiscounted     bool `name:"remaining-miscounted" rule:"usage" does:"The remaining amount is not the limit less what is used."`
	DisabledUsageHasAmounts bool `name:"disabled-usage-has-amounts" rule:"usage" does:"Usage with no quota window still has amounts." profile:"minimal"`

	SourceFromBody     bool `name:"source-from-body" rule:"run.source" does:"A source in the body is believed."`
	GetOmitsJobID      bool `name:"get-omits-job-id" rule:"run.source" does:"The poll leaves out jobId."`
	ListOmitsJobID     bool `name:"list-omits-job-id" rule:"run.source" does:"List rows leave out jobId."`
	ArtifactOmitsJobID bool `name:"artifact-omits-job-id" rule:"run.source" does:"Artifacts leave out jobId."`

	SessionIDIgnored  bool `name:"session-id-ignored" rule:"run.session" does:"A submit to an idle session gets a new one."`
	LastSessionReused bool `name:"last-session-reused" rule:"run.session" does:"A submit with no sessionId continues the caller's last session."`

	CancelRewritesTerminal bool `name:"cancel-rewrites-terminal" rule:"run.terminal" does:"Cancelling a completed run turns it into a failed one."`
	ListStatusDisagrees    bool `name:"list-status-disagrees" rule:"run.terminal" does:"The list shows a failed run as completed."`
	DoneNamesWrongRun      bool `name:"done-names-wrong-run" rule:"run.terminal" does:"The done event's result has another taskId."`
	ErrorCodeNotFloated    bool `name:"error-code-not-floated" rule:"run.terminal" does:"The poll leaves a budget or model errorCode inside the result."`

	DisconnectStopsRun    bool `name:"disconnect-stops-run" rule:"run.detached" does:"Dropping the event stream aborts a durable run."`
	LiveRunOutlivesClient bool `name:"live-run-outlives-client" rule:"run.detached" does:"Dropping the live stream leaves its run going."`

	CancelWrongCode              bool `name:"cancel-wrong-code" rule:"run.cancel" does:"A cancelled run's errorCode is aborted."`
	CancelTerminalIs409          bool `name:"cancel-terminal-is-409" rule:"run.cancel" does:"Cancelling a finished run is 409."`
	CancelTerminalSaysCancelling bool `name:"cancel-terminal-says-cancelling" rule:"run.cancel" does:"Cancelling a finished run answers cancelling."`
	CancelSuspendedAccepted      bool `name:"cancel-suspended-accepted" rule:"run.cancel" does:"A suspended run can be cancelled."`

	SteerAcceptsStoppedRun bool `name:"steer-accepts-stopped-run" rule:"run.steer" does:"A run that is not running can be steered."`
	SteerAcceptsEscape     bool `name:"steer-accepts-escape" rule:"run.steer" does:"A steer may hold a control tag."`

	UnknownSubagentSteered bool `name:"unknown-subagent-steered" rule:"subagent.steer" does:"Any subagent name is accepted."`
	SettledSubagentSteered bool `name:"settled-subagent-steered" rule:"subagent.steer" does:"A subagent can be steered after its run has ended."`

	EventIDRepeats        bool `name:"event-id-repeats" rule:"stream.order" does:"A turn_end has the id of the event before it."`
	EventAfterDone        bool `name:"event-after-done" rule:"stream.order" does:"A text event follows the terminal one."`
	StreamNeverEnds       bool `name:"stream-never-ends" rule:"stream.order" does:"The stream stays open after the terminal event."`
	ReplayDiffersFromLive bool `name:"replay-differs-from-live" rule:"stream.order" does:"Text is replayed in another case than it was first sent."`

	DurableReplaysDelta     bool `name:"durable-replays-delta" rule:"stream.vocabulary" does:"The durable stream sends text_delta."`
	DurableReplaysStatus    bool `name:"durable-replays-status" rule:"stream.vocabulary" does:"The durable log keeps live-only events."`
	LiveSendsAggregatedText bool `name:"live-sends-aggregated-text" rule:"stream.vocabulary" does:"The live stream sends text."`

	ResumeRepeatsEvent       bool `name:"resume-repeats-event" rule:"stream.resume" does:"A resume sends the named event again."`
	ResumeSkipsEvent         bool `name:"resume-skips-event" rule:"stream.resume" does:"A resume loses the next event."`
	ResumeSkipsWhileRunning  bool `name:"resume-skips-while-running" rule:"stream.resume" does:"A resume loses the next event if the run has not ended."`
	ResumeIgnored            bool `name:"resume-ignored" rule:"stream.resume" does:"Last-Event-ID is ignored."`
	ResumeChangesEvent       bool `name:"resume-changes-event" rule:"stream.resume" does:"Text differs on a resumed stream."`
	ResumeFromLastReplaysAll bool `name:"resume-from-last-replays-all" rule:"stream.resume" does:"A resume from the last id sends everything again."`
	ResumeSlipsUnderLoad     bool `name:"resume-slips-under-load" rule:"stream.resume" does:"On a busy worker, one resume in 23 loses an event." load:"sse-resume"`

	EvictionSkippedSilently bool `name:"eviction-skipped-silently" rule:"stream.evicted" does:"A resume past retention gets 200 and a gap."`
	EvictionAs404           bool `name:"eviction-as-404" rule:"stream.evicted" does:"A resume past retention is 404."`
	RetainedFromTooLow      bool `name:"retained-from-too-low" rule:"stream.evicted" does:"retainedFrom names an event that is gone."`
	RecoveryRefused         bool `name:"recovery-refused" rule:"stream.evicted" does:"A resume that starts at retainedFrom is 416 too."`

	EventsBuffered bool `name:"events-buffered" rule:"stream.prompt" does:"Events are held back while the run is going."`

	NoHeartbeat      bool `name:"no-heartbeat" rule:"stream.heartbeat" does:"An idle stream is silent."`
	HeartbeatTooSlow bool `name:"heartbeat-too-slow" rule:"stream.heartbeat" does:"An idle stream is silent for two minutes at a time."`

	FleetSnapshotFirst  bool `name:"fleet-snapshot-first" rule:"fleet" does:"The snapshot comes before meta."`
	FleetSnapshotEmpty  bool `name:"fleet-snapshot-empty" rule:"fleet" does:"The snapshot leaves out active runs."`
	FleetSendsNoUpserts bool `name:"fleet-sends-no-upserts" rule:"fleet" does:"A later run never arrives."`
	FleetUpsertIsSparse bool `name:"fleet-upsert-is-sparse" rule:"fleet" does:"An upsert leaves out the row's name."`
	FleetNeverRemoves   bool `name:"fleet-never-removes" rule:"fleet" does:"A run's end is never sent, as a row or as a removal."`
	FleetHidesGate      bool `name:"fleet-hides-gate" rule:"fleet" does:"A run's stop at a gate is not sent."`
	FleetHidesResume    bool `name:"fleet-hides-resume" rule:"fleet" does:"A run's going on after a gate is not sent."`
	FleetRowHasScope    bool `name:"fleet-row-has-scope" rule:"fleet" does:"Rows hold their scope."`
	FleetClaimsScoped   bool `name:"fleet-claims-scoped" rule:"fleet" does:"An operator's fleet-wide stream says that it is scoped."`

	TurnsOutOfOrder       bool `name:"turns-out-of-order" rule:"trace" does:"Turns come newest first."`
	ArtifactIDsChange     bool `name:"artifact-ids-change" rule:"trace" does:"Artifact ids differ on each read."`
	ArtifactNamesWrongRun bool `name:"artifact-names-wrong-run" rule:"trace" does:"An artifact has another taskId."`
	ArtifactListedTwice   bool `name:"artifact-listed-twice" rule:"trace" does:"A file that was written twice is listed twice."`
	SourceSummaryEmpty    bool `name:"source-summary-empty" rule:"trace" does:"The source summary has no rows."`

	SuspendedEventMissing   bool `name:"suspended-event-missing" rule:"approval.flow" does:"A run suspends without a suspended event."`
	ApprovalsNewestFirst    bool `name:"approvals-newest-first" rule:"approval.flow" does:"Pending approvals come newest first."`
	DecidedStaysListed      bool `name:"decided-stays-listed" rule:"approval.flow" does:"A decided approval stays in the list."`
	DenyHasNoEffect         bool `name:"deny-has-no-effect" rule:"approval.flow" does:"A denial gets 200 and the run stays suspended."`
	MalformedAnswerAccepted bool `name:"malformed-answer-accepted" rule:"approval.flow" does:"Any answer to a question is accepted."`

	CallIDUnchecked          bool `name:"call-id-unchecked" rule:"approval.binding-mismatch" does:"boundCallId is not compared."`
	InputHashUnchecked       bool `name:"input-hash-unchecked" rule:"approval.binding-mismatch" does:"boundInputHash is not compared."`
	HashComparedByPrefix     bool `name:"hash-compared-by-prefix" rule:"approval.binding-mismatch" does:"Only the first 16 characters of boundInputHash are compared."`
	BindingIgnoredOnEdit     bool `name:"binding-ignored-on-edit" rule:"approval.binding-mismatch" does:"The binding is not compared when updatedInput is sent."`
	BindingIgnoredOnDeny     bool `name:"binding-ignored-on-deny" rule:"approval.binding-mismatch" does:"The binding is not compared on a denial."`
	BindingIgnoredOnQuestion bool `name:"binding-ignored-on-question" rule:"approval.binding-mismatch" does:"The binding is not compared on a question."`
	MismatchNamesWrongField  bool `name:"mismatch-names-wrong-field" rule:"approval.binding-mismatch" does:"A wrong boundInputHash is blamed on boundCallId."`
	MismatchConsumesApproval bool `name:"mismatch-consumes-approval" rule:"approval.binding-mismatch" does:"A wrong binding gets 409 and ends the approval."`

	StaleDecisionAccepted bool `name:"stale-decision-accepted" rule:"approval.stale" does:"Deciding an ended checkpoint is 200."`
	StaleOmitsTerminal    bool `name:"stale-omits-terminal" rule:"approval.stale" does:"The 410 does not say how the checkpoint ended."`
	ExpiredCalledResolved bool `name:"expired-called-resolved" rule:"approval.stale" does:"An expired checkpoint is reported as resolved."`
	ExpiredIs404          bool `name:"expired-is-404" rule:"approval.stale" does:"Deciding an expired checkpoint is 404."`

	DecisionRace          bool `name:"decision-race" rule:"approval.once" does:"Decisions sent at once all get 200."`
	DecisionRaceUnderLoad bool `name:"decision-race-under-load" rule:"approval.once" does:"On a busy worker, decisions sent at once all get 200." load:"races"`

	OperatorSeesOnlyOwn      bool `name:"operator-sees-only-own" rule:"approval.operator" does:"An operator's approval list leaves out other tenants."`
	OperatorDeniedExemptions bool `name:"operator-denied-exemptions" rule:"approval.operator" does:"An operator cannot list another session's exemptions."`

	ResumeBypassesApproval      bool `name:"resume-bypasses-approval" rule:"gate.kind" does:"resume releases a human gate."`
	ResumeBypassesIrreversible  bool `name:"resume-bypasses-irreversible" rule:"gate.kind" does:"resume releases an irreversible_ask gate."`
	PlanReviewResolvesAnyGate   bool `name:"plan-review-resolves-any-gate" rule:"gate.kind" does:"plan_review releases any gate."`
	WrongGateConsumesCheckpoint bool `name:"wrong-gate-consumes-checkpoint" rule:"gate.kind" does:"resume on the wrong gate gets 409 and ends the checkpoint."`

	EmptyEditedPlanAccepted bool `name:"empty-edited-plan-accepted" rule:"gate.plan-review" does:"edit is accepted with an empty plan."`
	RejectAcceptsEditedPlan bool `name:"reject-accepts-edited-plan" rule:"gate.plan-review" does:"reject is accepted with an editedPlan."`
	PlanReasonUnchecked     bool `name:"plan-reason-unchecked" rule:"gate.plan-review" does:"A reason that is no string is accepted."`
	PlanRejectHasNoEffect   bool `name:"plan-reject-has-no-effect" rule:"gate.plan-review" does:"reject gets 200 and the run stays suspended."`

	PreemptKillsRun          bool `name:"preempt-kills-run" rule:"gate.preempt" does:"A preempted run fails."`
	PreemptSuspendedAccepted bool `name:"preempt-suspended-accepted" rule:"gate.preempt" does:"Preempting a suspended run is 202."`
	PreemptTerminalIs409     bool `name:"preempt-terminal-is-409" rule:"gate.preempt" does:"Preempting a finished run is 409."`
	ResumeLeavesSuspended    bool `name:"resume-leaves-suspended" rule:"gate.preempt" does:"resume gets 200 and the run stays suspended."`

	InboxLowestFirst       bool `name:"inbox-lowest-first" rule:"inbox" does:"The inbox has the lowest severity first."`
	SeverityOnEveryGate    bool `name:"severity-on-every-gate" rule:"inbox" does:"Plan and limit gates have a severity."`
	DeadlineInSeconds      bool `name:"deadline-in-seconds" rule:"inbox" does:"Inbox deadlines are in epoch seconds."`
	AssistantAttentionLast bool `name:"assistant-attention-last" rule:"inbox" does:"Tasks that need attention come last."`

	RevokeKeepsExemption bool `name:"revoke-keeps-exemption" rule:"exemptions" does:"A revoked exemption stays."`
	RevokeAlwaysSucceeds bool `name:"revoke-always-succeeds" rule:"exemptions" does:"Revoking what was never granted is 200."`

	RespondLooksUpFirst     bool `name:"respond-looks-up-first" rule:"respond" does:"A malformed answer to an unknown id is 404."`
	RespondAcceptsUnknownID bool `name:"respond-accepts-unknown-id" rule:"respond" does:"An answer to an unknown id is 200."`

	WorkflowsShowAllTenants bool `name:"workflows-show-all-tenants" rule:"workflows" does:"The list holds everyone's workflows."`
	StrangerReadsWorkflow   bool `name:"stranger-reads-workflow" rule:"workflows" does:"Anyone can read a workflow."`
	WorkflowStreamOmitsMeta bool `name:"workflow-stream-omits-meta" rule:"workflows" does:"The stream does not open with meta."`

	PageSkipsRow              bool `name:"page-skips-row" rule:"paging" does:"A later page loses its first row."`
	PageRepeatsRow            bool `name:"page-repeats-row" rule:"paging" does:"A later page starts with the last row of the one before."`
	PageByOffset              bool `name:"page-by-offset" rule:"paging" does:"The cursor is an offset, so new rows cause repeats."`
	PageExceedsLimit          bool `name:"page-exceeds-limit" rule:"paging" does:"A page has one row more than its limit."`
	SessionPagesEndEarly      bool `name:"session-pages-end-early" rule:"paging" does:"The session list never has a cursor."`
	StatusFilterIgnored       bool `name:"status-filter-ignored" rule:"paging" does:"?status= is ignored."`
	FiltersDroppedOnLaterPage bool `name:"filters-dropped-on-later-page" rule:"paging" does:"?jobId= and ?status= are ignored after the first page."`

	RunCountStuckAtOne     bool `name:"run-count-stuck-at-one" rule:"session.summary" does:"runCount never passes 1."`
	LastStatusStaysRunning bool `name:"last-status-stays-running" rule:"session.summary" does:"lastStatus is running after the run has ended."`
	PreviewEmptyNotNull    bool `name:"preview-empty-not-null" rule:"session.summary" does:"A session with no run has an empty preview."`
	ActivityTimeNotISO     bool `name:"activity-time-not-iso" rule:"session.summary" does:"lastActivityAt is epoch ms in a string."`

	DeleteIgnoresActiveRun bool `name:"delete-ignores-active-run" rule:"session.delete" does:"A session is deleted under a running run."`
	DeleteKeepsRuns        bool `name:"delete-keeps-runs" rule:"session.delete" does:"A deleted session's runs can still be read."`
	DeleteAlwaysTrue       bool `name:"delete-always-true" rule:"session.delete" does:"Deleting nothing reports deleted."`

	ForkReturnsSource bool `name:"fork-returns-source" rule:"session.fork" does:"The fork is the source itself."`
	ForkLosesHistory  bool `name:"fork-loses-history" rule:"session.fork" does:"The fork lacks the last entry."`
	ForkBadIDIs404    bool `name:"fork-bad-id-is-404" rule:"session.fork" does:"An id that is no UUIDv7 is 404."`

	ExpectedRevIgnored     bool `name:"expected-rev-ignored" rule:"policy.cas" does:"expectedRev is ignored."`
	ExpectedRevZeroIgnored bool `name:"expected-rev-zero-ignored" rule:"policy.cas" does:"An expectedRev of 0 is taken as absent."`
	StaleWriteHasEffect    bool `name:"stale-write-has-effect" rule:"policy.cas" does:"A stale write gets 409 and is stored."`
	RevStopsRising         bool `name:"rev-stops-rising" rule:"policy.cas" does:"rev stays at 1."`
	RuleItemsUnchecked     bool `name:"rule-items-unchecked" rule:"policy.cas" does:"A rule may hold what is not a string."`
	OwnerlessPolicyServed  bool `name:"ownerless-policy-served" rule:"policy.cas" does:"An ownerless session's policy is served."`
	RevisionRace           bool `name:"revision-race" rule:"policy.cas" does:"Writes sent at once with one expectedRev all win."`
	RevisionRaceUnderLoad  bool `name:"revision-race-under-load" rule:"policy.cas" does:"On a busy worker, writes sent at once with one expectedRev all win." load:"races"`

	ToolDenyRemovable         bool `name:"tool-deny-removable" rule:"policy.tighten-only" does:"A toolDeny entry can be removed."`
	CommandDenyRemovable      bool `name:"command-deny-removable" rule:"policy.tighten-only" does:"A commandDeny entry can be removed."`
	AllowDirsWidenable        bool `name:"allow-dirs-widenable" rule:"policy.tighten-only" does:"allowDirs can be widened."`
	AllowListDroppable        bool `name:"allow-list-droppable" rule:"policy.tighten-only" does:"An allow list can be lifted by leaving it out."`
	RefusedLooseningHasEffect bool `name:"refused-loosening-has-effect" rule:"policy.tighten-only" does:"A loosening gets 403 and is stored."`
	OperatorCannotLoosen      bool `name:"operator-cannot-loosen" rule:"policy.tighten-only" does:"An operator cannot loosen its own session."`

	PolicyDiffersByPrincipal bool `name:"policy-differs-by-principal" rule:"policy.global" does:"GET /v1/policy depends on the caller."`

	EffortOnPlainModel bool `name:"effort-on-plain-model" rule:"models" does:"A model that does not reason lists effort levels."`
	DefaultAliasListed bool `name:"default-alias-listed" rule:"models" does:"The catalog lists the default alias."`

	NoteNotVerbatim         bool `name:"note-not-verbatim" rule:"memory" does:"A note's case and spacing are changed."`
	EmptyNoteAccepted       bool `name:"empty-note-accepted" rule:"memory" does:"An empty note is accepted."`
	NoteCountedInCharacters bool `name:"note-counted-in-characters" rule:"memory" does:"A multi-byte note over 8 KiB is accepted."`
	EditChangesNoteID       bool `name:"edit-changes-note-id" rule:"memory" does:"An edit gives the note a new id."`
	ForgetKeepsNote         bool `name:"forget-keeps-note" rule:"memory" does:"A forgotten note stays."`
	ForgetTakesTwins        bool `name:"forget-takes-twins" rule:"memory" does:"Forgetting a note takes the others with its text."`
	ClearKeepsMemory        bool `name:"clear-keeps-memory" rule:"memory" does:"Clearing leaves the notes."`
	EmptyMemoryNotNull      bool `name:"empty-memory-not-null" rule:"memory" does:"Empty memory reads as an empty string."`

	DegradedWithServers bool `name:"degraded-with-servers" rule:"mcp" does:"The panel is degraded and lists servers."`

	PlanForkIs409           bool `name:"plan-fork-is-409" rule:"sync.plan" does:"A fork is raised as 409."`
	PlanSwapsForkSides      bool `name:"plan-swaps-fork-sides" rule:"sync.plan" does:"A fork's two exclusive sets are swapped."`
	PlanCallsAllEntriesNew  bool `name:"plan-calls-all-entries-new" rule:"sync.plan" does:"newEntryIds holds the shared entries too."`
	PlanCallsStaleIdentical bool `name:"plan-calls-stale-identical" rule:"sync.plan" does:"A stale log is called identical."`
	PlanCreatesSession      bool `name:"plan-creates-session" rule:"sync.plan" does:"Planning a fresh push creates the session."`

	ImportDropsEntryFields  bool `name:"import-drops-entry-fields" rule:"sync.round-trip" does:"Entries keep only their id and parent."`
	ImportDropsPolicy       bool `name:"import-drops-policy" rule:"sync.round-trip" does:"The pushed policy is lost."`
	LaterPushDropsSnapshots bool `name:"later-push-drops-snapshots" rule:"sync.round-trip" does:"Only a session's first push brings its snapshots."`
	AnchorsKeepOwner        bool `name:"anchors-keep-owner" rule:"sync.round-trip" does:"Anchors keep the owner that was pushed."`
	EntryCountWrong         bool `name:"entry-count-wrong" rule:"sync.round-trip" does:"entryCount is one too many."`
	IdenticalGetsStagingID  bool `name:"identical-gets-staging-id" rule:"sync.round-trip" does:"An identical push is staged."`
	RepostRefused           bool `name:"repost-refused" rule:"sync.round-trip" does:"Posting a staging id again is 404."`

	TrailerMissing           bool `name:"trailer-missing" rule:"sync.trailer" does:"The entry stream has no trailer."`
	TrailerCountWrong        bool `name:"trailer-count-wrong" rule:"sync.trailer" does:"The trailer counts one too many."`
	TrailerCountsSkipped     bool `name:"trailer-counts-skipped" rule:"sync.trailer" does:"The trailer counts the entries that afterSeq skipped."`
	NegativeAfterSeqAccepted bool `name:"negative-after-seq-accepted" rule:"sync.trailer" does:"A negative afterSeq is accepted."`

	BlobHashUnchecked      bool `name:"blob-hash-unchecked" rule:"sync.blob" does:"A blob need not match its hash."`
	MismatchedBlobStored   bool `name:"mismatched-blob-stored" rule:"sync.blob" does:"A blob with the wrong hash gets 400 and is stored."`
	BlobCapTooHigh         bool `name:"blob-cap-too-high" rule:"sync.blob" does:"A blob just over 64 MiB is not refused for its size."`
	BlobRetryFails         bool `name:"blob-retry-fails" rule:"sync.blob" does:"A retry after a 502 fails too."`
	UnreferencedBlobServed bool `name:"unreferenced-blob-served" rule:"sync.blob" does:"Any stored blob is served."`
	BlobKeyIgnored         bool `name:"blob-key-ignored" rule:"sync.blob" does:"A blob is served under a snapshot that does not reference it."`
	MalformedHashIs404     bool `name:"malformed-hash-is-404" rule:"sync.blob" does:"Pulling a malformed hash is 404."`

	StalePushAccepted      bool `name:"stale-push-accepted" rule:"sync.conflict" does:"A stale push replaces newer history."`
	ConflictOmitsRelation  bool `name:"conflict-omits-relation" rule:"sync.conflict" does:"The 409 has no relation."`
	OverwriteRefused       bool `name:"overwrite-refused" rule:"sync.conflict" does:"overwrite-dst is ignored."`
	ImportIgnoresActiveRun bool `name:"import-ignores-active-run" rule:"sync.conflict" does:"An import goes ahead under a running run."`
	SecondImportAccepted   bool `name:"second-import-accepted" rule:"sync.conflict" does:"Two imports can be staged at once."`
	CommitSkipsRecheck     bool `name:"commit-skips-recheck" rule:"sync.conflict" does:"The relation is not judged again at commit."`

	MissingBlobAccepted       bool `name:"missing-blob-accepted" rule:"sync.invalid" does:"An import may reference a blob that is not stored."`
	DuplicateEntryAccepted    bool `name:"duplicate-entry-accepted" rule:"sync.invalid" does:"An entry id may come twice."`
	SecondRootAccepted        bool `name:"second-root-accepted" rule:"sync.invalid" does:"A log may have two roots."`
	ChildBeforeParentAccepted bool `name:"child-before-parent-accepted" rule:"sync.invalid" does:"A child may come before its parent."`
	InvalidImportWipesHistory bool `name:"invalid-import-wipes-history" rule:"sync.invalid" does:"A refused log erases the stored one."`
	ImportLoosensPolicy       bool `name:"import-loosens-policy" rule:"sync.invalid" does:"An import may loosen the policy."`
	OverwriteLoosensPolicy    bool `name:"overwrite-loosens-policy" rule:"sync.invalid" does:"An import with overwrite-dst may loosen the policy."`
	StagingFitsAnySession     bool `name:"staging-fits-any-session" rule:"sync.invalid" does:"A staging id commits into another session of its owner."`
	PlanAcceptsBadID          bool `name:"plan-accepts-bad-id" rule:"sync.invalid" does:"Plan accepts a session id that is no UUIDv7."`
}

package mockworker

func catalogue() [faultCount]faultSpec {
	return [faultCount]faultSpec{
		faultRequiredFieldMissing: breaks("shape", "required-field-missing", "The model catalog has no default."),
		faultReplyFieldWrongType:  breaks("shape", "reply-field-wrong-type", "A session's createdAt is a number."),
		faultFrameFieldWrongType:  breaks("shape", "frame-field-wrong-type", "A compacted event's tokensBefore is a string."),
		faultUndocumentedStatus:   breaks("shape", "undocumented-status", "GET /v1/policy answers 203."),
		faultWrongMediaType:       breaks("shape", "wrong-media-type", "The MCP panel is sent as text/plain."),

		faultUnknownRunIs400: breaks("unknown-id", "unknown-run-is-400", "A run that does not exist is 400."),

		faultBadLimitCrashes: breaks("bounds", "bad-limit-crashes", "A limit out of range is 500."),

		faultBadTokenServed:         breaks("auth.bad-token", "bad-token-served", "Any bearer token is accepted."),
		faultBadTokenServedOnEvents: breaks("auth.bad-token", "bad-token-served-on-events", "The event stream accepts any bearer token."),
		faultBadTokenHasEffect:      breaks("auth.bad-token", "bad-token-has-effect", "A DELETE with a wrong token gets 401 but is carried out."),

		faultNoTokenServed:         breaks("auth.no-token", "no-token-served", "A request with no token is served."),
		faultNoTokenServedOnModels: breaks("auth.no-token", "no-token-served-on-models", "The model catalog is served with no token."),

		faultMemoryWithoutPrincipal:    breaks("auth.no-principal", "memory-without-principal", "Memory is served with no principal."),
		faultCancelWithoutPrincipal:    breaks("auth.no-principal", "cancel-without-principal", "Cancel is served with no principal."),
		faultCapabilitiesNeedPrincipal: breaks("auth.no-principal", "capabilities-need-principal", "Capabilities are refused with no principal."),

		faultStrangerGets403:          breaks("owner.no-oracle", "stranger-gets-403", "Another principal's run is 403."),
		faultNotFoundRevealsRun:       breaks("owner.no-oracle", "not-found-reveals-run", "The 404 for another principal's run has its own wording."),
		faultNotFoundRevealsSession:   breaks("owner.no-oracle", "not-found-reveals-session", "The 404 for another principal's session has its own code."),
		faultStrangerReadsRun:         breaks("owner.no-oracle", "stranger-reads-run", "Anyone can poll a run."),
		faultStrangerReadsEvents:      breaks("owner.no-oracle", "stranger-reads-events", "Anyone can read a run's events."),
		faultStrangerResumesEvents:    breaks("owner.no-oracle", "stranger-resumes-events", "Anyone can read a run's events by sending Last-Event-ID."),
		faultStrangerCancels:          breaks("owner.no-oracle", "stranger-cancels", "Anyone can cancel a run."),
		faultStrangerSteersSubagent:   breaks("owner.no-oracle", "stranger-steers-subagent", "Anyone can steer a subagent."),
		faultStrangerDecides:          breaks("owner.no-oracle", "stranger-decides", "Anyone can decide an approval."),
		faultStrangerPreempts:         breaks("owner.no-oracle", "stranger-preempts", "Anyone can preempt a run."),
		faultStrangerResumesTask:      breaks("owner.no-oracle", "stranger-resumes-task", "Anyone can resume a suspended run."),
		faultStrangerReviewsPlan:      breaks("owner.no-oracle", "stranger-reviews-plan", "Anyone can review a plan."),
		faultStrangerListsExemptions:  breaks("owner.no-oracle", "stranger-lists-exemptions", "Anyone can list a session's exemptions."),
		faultStrangerRevokesExemption: breaks("owner.no-oracle", "stranger-revokes-exemption", "Anyone can revoke an exemption."),
		faultStrangerReadsSession:     breaks("owner.no-oracle", "stranger-reads-session", "Anyone can read a session."),
		faultStrangerForks:            breaks("owner.no-oracle", "stranger-forks", "Anyone can fork a session."),
		faultStrangerDeleteHasEffect:  breaks("owner.no-oracle", "stranger-delete-has-effect", "A stranger's delete gets 404 but removes the session."),
		faultStrangerReadsPolicy:      breaks("owner.no-oracle", "stranger-reads-policy", "Anyone can read a session's policy."),
		faultStrangerWritesPolicy:     breaks("owner.no-oracle", "stranger-writes-policy", "Anyone can write a session's policy."),
		faultStrangerPullsManifest:    breaks("owner.no-oracle", "stranger-pulls-manifest", "Anyone can pull a manifest."),
		faultStrangerPullsEntries:     breaks("owner.no-oracle", "stranger-pulls-entries", "Anyone can pull a session's entries."),
		faultStrangerPullsBlob:        breaks("owner.no-oracle", "stranger-pulls-blob", "Anyone can pull a session's blobs."),
		faultStrangerPushesBlob:       breaks("owner.no-oracle", "stranger-pushes-blob", "Anyone can push a blob to a session."),
		faultStrangerPlansSync:        breaks("owner.no-oracle", "stranger-plans-sync", "Anyone can plan a push to a session."),
		faultStrangerCommitsImport:    breaks("owner.no-oracle", "stranger-commits-import", "Anyone can commit a staged import."),
		faultOwnerLeaksUnderLoad:      breaks("owner.no-oracle", "owner-leaks-under-load", "Now and then a run is filed under the previous caller.").under("mixed"),

		faultSessionsOwnerWidens:      breaks("owner.lists", "sessions-owner-widens", "?owner= shows another principal's sessions."),
		faultSessionsLaterPageLeaks:   breaks("owner.lists", "sessions-later-page-leaks", "Pages after the first hold everyone's sessions."),
		faultInboxShowsAllTenants:     breaks("owner.lists", "inbox-shows-all-tenants", "The inbox holds everyone's gates."),
		faultInboxOwnerWidens:         breaks("owner.lists", "inbox-owner-widens", "?owner= shows an ordinary caller another inbox."),
		faultAssistantShowsAllTenants: breaks("owner.lists", "assistant-shows-all-tenants", "The assistant's task list holds everyone's runs."),
		faultMemorySharedByPrincipals: breaks("owner.lists", "memory-shared-by-principals", "All principals share one memory."),
		faultFleetSnapshotLeaks:       breaks("owner.lists", "fleet-snapshot-leaks", "A scoped fleet snapshot holds everyone's rows."),
		faultFleetDeltaLeaks:          breaks("owner.lists", "fleet-delta-leaks", "A scoped fleet stream gets everyone's changes after its snapshot."),

		faultArtifactsAdvertisedButOff: breaks("capability.truthful", "artifacts-advertised-but-off", "Artifacts are reported as on, and answer 501."),
		faultSyncAdvertisedButOff:      breaks("capability.truthful", "sync-advertised-but-off", "Session sync is reported as on, and answers 501.").inMinimal(),
		faultSyncHiddenButServed:       breaks("capability.truthful", "sync-hidden-but-served", "Session sync is reported as off, and is served."),

		faultModelsLeakAPIKey:  breaks("secrets", "models-leak-api-key", "A model in the catalog has its apiKey."),
		faultPolicyLeaksToken:  breaks("secrets", "policy-leaks-token", "GET /v1/policy holds the bearer token."),
		faultReceiptLeaksToken: breaks("secrets", "receipt-leaks-token", "A run receipt holds a capability token."),
		faultInboxLeaksRisk:    breaks("secrets", "inbox-leaks-risk", "Inbox rows hold a riskDescriptor."),
		faultApprovalLeaksRisk: breaks("secrets", "approval-leaks-risk", "Approval rows hold a riskDescriptor."),

		faultObjectiveOptional:     breaks("submit.limits", "objective-optional", "A submit with no objective is accepted."),
		faultJobIDTruncated:        breaks("submit.limits", "job-id-truncated", "A jobId over 64 characters is cut short."),
		faultEmptyJobIDAccepted:    breaks("submit.limits", "empty-job-id-accepted", "An empty jobId is accepted."),
		faultJobIDCountedInBytes:   breaks("submit.limits", "job-id-counted-in-bytes", "A jobId of 64 multi-byte characters is refused."),
		faultPromptLimitOffByOne:   breaks("submit.limits", "prompt-limit-off-by-one", "A systemPrompt exactly at its limit is refused."),
		faultUnknownEffortAccepted: breaks("submit.limits", "unknown-effort-accepted", "Any reasoningEffort is accepted."),
		faultEleventhSkillAccepted: breaks("submit.limits", "eleventh-skill-accepted", "Eleven skills are accepted."),
		faultSkillContentUnbounded: breaks("submit.limits", "skill-content-unbounded", "A skill's content has no limit."),

		faultCascadeOnStream:         breaks("submit.exclusive", "cascade-on-stream", "The live stream accepts cascade."),
		faultVerifyWithCascade:       breaks("submit.exclusive", "verify-with-cascade", "verify and cascade are accepted together."),
		faultSuggestWithCascade:      breaks("submit.exclusive", "suggest-with-cascade", "suggestNextPrompts is accepted with cascade."),
		faultSuggestObjectWithVerify: breaks("submit.exclusive", "suggest-object-with-verify", "The object form of suggestNextPrompts is accepted with verify or cascade."),

		faultUnknownAnchorAccepted: breaks("submit.resume-at", "unknown-anchor-accepted", "An unknown resumeAt is ignored."),

		faultKeyIgnored:        breaks("idempotency.replay", "key-ignored", "The idempotency key is ignored."),
		faultKeyIgnoredOnTasks: breaks("idempotency.replay", "key-ignored-on-tasks", "The idempotency key is ignored on /v1/tasks."),
		faultKeyForgottenAtEnd: breaks("idempotency.replay", "key-forgotten-at-end", "A key is forgotten when its run ends."),
		faultKeyCacheTooSmall:  breaks("idempotency.replay", "key-cache-too-small", "Only the latest 64 keys are remembered.").under("idempotent-submit"),

		faultKeyRace:          breaks("idempotency.race", "key-race", "Copies sent at once each start a run."),
		faultKeyRaceUnderLoad: breaks("idempotency.race", "key-race-under-load", "On a busy worker, copies sent at once each start a run.").under("idempotent-submit"),

		faultKeySharedByPrincipals: breaks("idempotency.distinct", "key-shared-by-principals", "One principal's key returns another's run."),
		faultKeyCaseFolded:         breaks("idempotency.distinct", "key-case-folded", "Keys that differ only in case are one key."),
		faultSameBodyDeduplicated:  breaks("idempotency.distinct", "same-body-deduplicated", "Equal bodies with no key get the same run."),

		faultLockPerReplica: breaks("idempotency.replicas", "lock-per-replica", "A replica does not see the session lock that another holds."),

		faultLockIgnored:            breaks("session.lock", "lock-ignored", "A busy session takes a second run."),
		faultLockIgnoredOnTasks:     breaks("session.lock", "lock-ignored-on-tasks", "A busy session takes a second run through /v1/tasks."),
		faultLockFreeWhileSuspended: breaks("session.lock", "lock-free-while-suspended", "A session with a suspended run takes another."),
		faultLockNamesWrongRun:      breaks("session.lock", "lock-names-wrong-run", "activeTaskId is not the run that holds the lock."),
		faultLockKeptAfterCancel:    breaks("session.lock", "lock-kept-after-cancel", "A cancelled run keeps its session locked."),
		faultLockRace:               breaks("session.lock", "lock-race", "Runs sent at once to one session all start."),
		faultLockRaceUnderLoad:      breaks("session.lock", "lock-race-under-load", "On a busy worker, runs sent at once to one session all start.").under("races"),

		faultBudgetStopAs429:   breaks("budget.result-level", "budget-stop-as-429", "A budget stop on /v1/tasks is a 429."),
		faultBudgetCodeMissing: breaks("budget.result-level", "budget-code-missing", "A budget stop on /v1/tasks has no errorCode."),

		faultQuotaSkipsStream:      breaks("quota", "quota-skips-stream", "The live stream serves an exhausted principal."),
		faultRetryAfterNotInteger:  breaks("quota", "retry-after-not-integer", "Retry-After is a fraction."),
		faultUsageHidesOverLimit:   breaks("quota", "usage-hides-over-limit", "Usage says that an exhausted principal is within its limit."),
		faultRemainingGoesNegative: breaks("quota", "remaining-goes-negative", "An exhausted principal's remaining amount is negative."),

		faultRemainingMiscounted:     breaks("usage", "remaining-miscounted", "The remaining amount is not the limit less what is used."),
		faultDisabledUsageHasAmounts: breaks("usage", "disabled-usage-has-amounts", "Usage with no quota window still has amounts.").inMinimal(),

		faultSourceFromBody:     breaks("run.source", "source-from-body", "A source in the body is believed."),
		faultGetOmitsJobID:      breaks("run.source", "get-omits-job-id", "The poll leaves out jobId."),
		faultListOmitsJobID:     breaks("run.source", "list-omits-job-id", "List rows leave out jobId."),
		faultArtifactOmitsJobID: breaks("run.source", "artifact-omits-job-id", "Artifacts leave out jobId."),

		faultSessionIDIgnored:  breaks("run.session", "session-id-ignored", "A submit to an idle session gets a new one."),
		faultLastSessionReused: breaks("run.session", "last-session-reused", "A submit with no sessionId continues the caller's last session."),

		faultCancelRewritesTerminal: breaks("run.terminal", "cancel-rewrites-terminal", "Cancelling a completed run turns it into a failed one."),
		faultListStatusDisagrees:    breaks("run.terminal", "list-status-disagrees", "The list shows a failed run as completed."),
		faultDoneNamesWrongRun:      breaks("run.terminal", "done-names-wrong-run", "The done event's result has another taskId."),
		faultErrorCodeNotFloated:    breaks("run.terminal", "error-code-not-floated", "The poll leaves a budget or model errorCode inside the result."),

		faultDisconnectStopsRun:    breaks("run.detached", "disconnect-stops-run", "Dropping the event stream aborts a durable run."),
		faultLiveRunOutlivesClient: breaks("run.detached", "live-run-outlives-client", "Dropping the live stream leaves its run going."),

		faultCancelWrongCode:              breaks("run.cancel", "cancel-wrong-code", "A cancelled run's errorCode is aborted."),
		faultCancelTerminalIs409:          breaks("run.cancel", "cancel-terminal-is-409", "Cancelling a finished run is 409."),
		faultCancelTerminalSaysCancelling: breaks("run.cancel", "cancel-terminal-says-cancelling", "Cancelling a finished run answers cancelling."),
		faultCancelSuspendedAccepted:      breaks("run.cancel", "cancel-suspended-accepted", "A suspended run can be cancelled."),

		faultSteerAcceptsStoppedRun: breaks("run.steer", "steer-accepts-stopped-run", "A run that is not running can be steered."),
		faultSteerAcceptsEscape:     breaks("run.steer", "steer-accepts-escape", "A steer may hold a control tag."),

		faultUnknownSubagentSteered: breaks("subagent.steer", "unknown-subagent-steered", "Any subagent name is accepted."),
		faultSettledSubagentSteered: breaks("subagent.steer", "settled-subagent-steered", "A subagent can be steered after its run has ended."),

		faultEventIDRepeats:        breaks("stream.order", "event-id-repeats", "A turn_end has the id of the event before it."),
		faultEventAfterDone:        breaks("stream.order", "event-after-done", "A text event follows the terminal one."),
		faultStreamNeverEnds:       breaks("stream.order", "stream-never-ends", "The stream stays open after the terminal event."),
		faultReplayDiffersFromLive: breaks("stream.order", "replay-differs-from-live", "Text is replayed in another case than it was first sent."),

		faultDurableReplaysDelta:     breaks("stream.vocabulary", "durable-replays-delta", "The durable stream sends text_delta."),
		faultDurableReplaysStatus:    breaks("stream.vocabulary", "durable-replays-status", "The durable log keeps live-only events."),
		faultLiveSendsAggregatedText: breaks("stream.vocabulary", "live-sends-aggregated-text", "The live stream sends text."),

		faultResumeRepeatsEvent:       breaks("stream.resume", "resume-repeats-event", "A resume sends the named event again."),
		faultResumeSkipsEvent:         breaks("stream.resume", "resume-skips-event", "A resume loses the next event."),
		faultResumeSkipsWhileRunning:  breaks("stream.resume", "resume-skips-while-running", "A resume loses the next event if the run has not ended."),
		faultResumeIgnored:            breaks("stream.resume", "resume-ignored", "Last-Event-ID is ignored."),
		faultResumeChangesEvent:       breaks("stream.resume", "resume-changes-event", "Text differs on a resumed stream."),
		faultResumeFromLastReplaysAll: breaks("stream.resume", "resume-from-last-replays-all", "A resume from the last id sends everything again."),
		faultResumeSlipsUnderLoad:     breaks("stream.resume", "resume-slips-under-load", "On a busy worker, one resume in 23 loses an event.").under("sse-resume"),

		faultEvictionSkippedSilently: breaks("stream.evicted", "eviction-skipped-silently", "A resume past retention gets 200 and a gap."),
		faultEvictionAs404:           breaks("stream.evicted", "eviction-as-404", "A resume past retention is 404."),
		faultRetainedFromTooLow:      breaks("stream.evicted", "retained-from-too-low", "retainedFrom names an event that is gone."),
		faultRecoveryRefused:         breaks("stream.evicted", "recovery-refused", "A resume that starts at retainedFrom is 416 too."),

		faultEventsBuffered: breaks("stream.prompt", "events-buffered", "Events are held back while the run is going."),

		faultNoHeartbeat:      breaks("stream.heartbeat", "no-heartbeat", "An idle stream is silent."),
		faultHeartbeatTooSlow: breaks("stream.heartbeat", "heartbeat-too-slow", "An idle stream is silent for two minutes at a time."),

		faultFleetSnapshotFirst:  breaks("fleet", "fleet-snapshot-first", "The snapshot comes before meta."),
		faultFleetSnapshotEmpty:  breaks("fleet", "fleet-snapshot-empty", "The snapshot leaves out active runs."),
		faultFleetSendsNoUpserts: breaks("fleet", "fleet-sends-no-upserts", "A later run never arrives."),
		faultFleetUpsertIsSparse: breaks("fleet", "fleet-upsert-is-sparse", "An upsert leaves out the row's name."),
		faultFleetNeverRemoves:   breaks("fleet", "fleet-never-removes", "A run's end is never sent, as a row or as a removal."),
		faultFleetHidesGate:      breaks("fleet", "fleet-hides-gate", "A run's stop at a gate is not sent."),
		faultFleetHidesResume:    breaks("fleet", "fleet-hides-resume", "A run's going on after a gate is not sent."),
		faultFleetRowHasScope:    breaks("fleet", "fleet-row-has-scope", "Rows hold their scope."),
		faultFleetClaimsScoped:   breaks("fleet", "fleet-claims-scoped", "An operator's fleet-wide stream says that it is scoped."),

		faultTurnsOutOfOrder:       breaks("trace", "turns-out-of-order", "Turns come newest first."),
		faultArtifactIDsChange:     breaks("trace", "artifact-ids-change", "Artifact ids differ on each read."),
		faultArtifactNamesWrongRun: breaks("trace", "artifact-names-wrong-run", "An artifact has another taskId."),
		faultArtifactListedTwice:   breaks("trace", "artifact-listed-twice", "A file that was written twice is listed twice."),
		faultSourceSummaryEmpty:    breaks("trace", "source-summary-empty", "The source summary has no rows."),

		faultSuspendedEventMissing:   breaks("approval.flow", "suspended-event-missing", "A run suspends without a suspended event."),
		faultApprovalsNewestFirst:    breaks("approval.flow", "approvals-newest-first", "Pending approvals come newest first."),
		faultDecidedStaysListed:      breaks("approval.flow", "decided-stays-listed", "A decided approval stays in the list."),
		faultDenyHasNoEffect:         breaks("approval.flow", "deny-has-no-effect", "A denial gets 200 and the run stays suspended."),
		faultMalformedAnswerAccepted: breaks("approval.flow", "malformed-answer-accepted", "Any answer to a question is accepted."),

		faultCallIDUnchecked:          breaks("approval.binding-mismatch", "call-id-unchecked", "boundCallId is not compared."),
		faultInputHashUnchecked:       breaks("approval.binding-mismatch", "input-hash-unchecked", "boundInputHash is not compared."),
		faultHashComparedByPrefix:     breaks("approval.binding-mismatch", "hash-compared-by-prefix", "Only the first 16 characters of boundInputHash are compared."),
		faultBindingIgnoredOnEdit:     breaks("approval.binding-mismatch", "binding-ignored-on-edit", "The binding is not compared when updatedInput is sent."),
		faultBindingIgnoredOnDeny:     breaks("approval.binding-mismatch", "binding-ignored-on-deny", "The binding is not compared on a denial."),
		faultBindingIgnoredOnQuestion: breaks("approval.binding-mismatch", "binding-ignored-on-question", "The binding is not compared on a question."),
		faultMismatchNamesWrongField:  breaks("approval.binding-mismatch", "mismatch-names-wrong-field", "A wrong boundInputHash is blamed on boundCallId."),
		faultMismatchConsumesApproval: breaks("approval.binding-mismatch", "mismatch-consumes-approval", "A wrong binding gets 409 and ends the approval."),

		faultStaleDecisionAccepted: breaks("approval.stale", "stale-decision-accepted", "Deciding an ended checkpoint is 200."),
		faultStaleOmitsTerminal:    breaks("approval.stale", "stale-omits-terminal", "The 410 does not say how the checkpoint ended."),
		faultExpiredCalledResolved: breaks("approval.stale", "expired-called-resolved", "An expired checkpoint is reported as resolved."),
		faultExpiredIs404:          breaks("approval.stale", "expired-is-404", "Deciding an expired checkpoint is 404."),

		faultDecisionRace:          breaks("approval.once", "decision-race", "Decisions sent at once all get 200."),
		faultDecisionRaceUnderLoad: breaks("approval.once", "decision-race-under-load", "On a busy worker, decisions sent at once all get 200.").under("races"),

		faultOperatorSeesOnlyOwn:      breaks("approval.operator", "operator-sees-only-own", "An operator's approval list leaves out other tenants."),
		faultOperatorDeniedExemptions: breaks("approval.operator", "operator-denied-exemptions", "An operator cannot list another session's exemptions."),

		faultResumeBypassesApproval:      breaks("gate.kind", "resume-bypasses-approval", "resume releases a human gate."),
		faultResumeBypassesIrreversible:  breaks("gate.kind", "resume-bypasses-irreversible", "resume releases an irreversible_ask gate."),
		faultPlanReviewResolvesAnyGate:   breaks("gate.kind", "plan-review-resolves-any-gate", "plan_review releases any gate."),
		faultWrongGateConsumesCheckpoint: breaks("gate.kind", "wrong-gate-consumes-checkpoint", "resume on the wrong gate gets 409 and ends the checkpoint."),

		faultEmptyEditedPlanAccepted: breaks("gate.plan-review", "empty-edited-plan-accepted", "edit is accepted with an empty plan."),
		faultRejectAcceptsEditedPlan: breaks("gate.plan-review", "reject-accepts-edited-plan", "reject is accepted with an editedPlan."),
		faultPlanReasonUnchecked:     breaks("gate.plan-review", "plan-reason-unchecked", "A reason that is no string is accepted."),
		faultPlanRejectHasNoEffect:   breaks("gate.plan-review", "plan-reject-has-no-effect", "reject gets 200 and the run stays suspended."),

		faultPreemptKillsRun:          breaks("gate.preempt", "preempt-kills-run", "A preempted run fails."),
		faultPreemptSuspendedAccepted: breaks("gate.preempt", "preempt-suspended-accepted", "Preempting a suspended run is 202."),
		faultPreemptTerminalIs409:     breaks("gate.preempt", "preempt-terminal-is-409", "Preempting a finished run is 409."),
		faultResumeLeavesSuspended:    breaks("gate.preempt", "resume-leaves-suspended", "resume gets 200 and the run stays suspended."),

		faultInboxLowestFirst:       breaks("inbox", "inbox-lowest-first", "The inbox has the lowest severity first."),
		faultSeverityOnEveryGate:    breaks("inbox", "severity-on-every-gate", "Plan and limit gates have a severity."),
		faultDeadlineInSeconds:      breaks("inbox", "deadline-in-seconds", "Inbox deadlines are in epoch seconds."),
		faultAssistantAttentionLast: breaks("inbox", "assistant-attention-last", "Tasks that need attention come last."),

		faultRevokeKeepsExemption: breaks("exemptions", "revoke-keeps-exemption", "A revoked exemption stays."),
		faultRevokeAlwaysSucceeds: breaks("exemptions", "revoke-always-succeeds", "Revoking what was never granted is 200."),

		faultRespondLooksUpFirst:     breaks("respond", "respond-looks-up-first", "A malformed answer to an unknown id is 404."),
		faultRespondAcceptsUnknownID: breaks("respond", "respond-accepts-unknown-id", "An answer to an unknown id is 200."),

		faultWorkflowsShowAllTenants: breaks("workflows", "workflows-show-all-tenants", "The list holds everyone's workflows."),
		faultStrangerReadsWorkflow:   breaks("workflows", "stranger-reads-workflow", "Anyone can read a workflow."),
		faultWorkflowStreamOmitsMeta: breaks("workflows", "workflow-stream-omits-meta", "The stream does not open with meta."),

		faultPageSkipsRow:              breaks("paging", "page-skips-row", "A later page loses its first row."),
		faultPageRepeatsRow:            breaks("paging", "page-repeats-row", "A later page starts with the last row of the one before."),
		faultPageByOffset:              breaks("paging", "page-by-offset", "The cursor is an offset, so new rows cause repeats."),
		faultPageExceedsLimit:          breaks("paging", "page-exceeds-limit", "A page has one row more than its limit."),
		faultSessionPagesEndEarly:      breaks("paging", "session-pages-end-early", "The session list never has a cursor."),
		faultStatusFilterIgnored:       breaks("paging", "status-filter-ignored", "?status= is ignored."),
		faultFiltersDroppedOnLaterPage: breaks("paging", "filters-dropped-on-later-page", "?jobId= and ?status= are ignored after the first page."),

		faultRunCountStuckAtOne:     breaks("session.summary", "run-count-stuck-at-one", "runCount never passes 1."),
		faultLastStatusStaysRunning: breaks("session.summary", "last-status-stays-running", "lastStatus is running after the run has ended."),
		faultPreviewEmptyNotNull:    breaks("session.summary", "preview-empty-not-null", "A session with no run has an empty preview."),
		faultActivityTimeNotISO:     breaks("session.summary", "activity-time-not-iso", "lastActivityAt is epoch ms in a string."),

		faultDeleteIgnoresActiveRun: breaks("session.delete", "delete-ignores-active-run", "A session is deleted under a running run."),
		faultDeleteKeepsRuns:        breaks("session.delete", "delete-keeps-runs", "A deleted session's runs can still be read."),
		faultDeleteAlwaysTrue:       breaks("session.delete", "delete-always-true", "Deleting nothing reports deleted."),

		faultForkReturnsSource: breaks("session.fork", "fork-returns-source", "The fork is the source itself."),
		faultForkLosesHistory:  breaks("session.fork", "fork-loses-history", "The fork lacks the last entry."),
		faultForkBadIDIs404:    breaks("session.fork", "fork-bad-id-is-404", "An id that is no UUIDv7 is 404."),

		faultExpectedRevIgnored:     breaks("policy.cas", "expected-rev-ignored", "expectedRev is ignored."),
		faultExpectedRevZeroIgnored: breaks("policy.cas", "expected-rev-zero-ignored", "An expectedRev of 0 is taken as absent."),
		faultStaleWriteHasEffect:    breaks("policy.cas", "stale-write-has-effect", "A stale write gets 409 and is stored."),
		faultRevStopsRising:         breaks("policy.cas", "rev-stops-rising", "rev stays at 1."),
		faultRuleItemsUnchecked:     breaks("policy.cas", "rule-items-unchecked", "A rule may hold what is not a string."),
		faultOwnerlessPolicyServed:  breaks("policy.cas", "ownerless-policy-served", "An ownerless session's policy is served."),
		faultRevisionRace:           breaks("policy.cas", "revision-race", "Writes sent at once with one expectedRev all win."),
		faultRevisionRaceUnderLoad:  breaks("policy.cas", "revision-race-under-load", "On a busy worker, writes sent at once with one expectedRev all win.").under("races"),

		faultToolDenyRemovable:         breaks("policy.tighten-only", "tool-deny-removable", "A toolDeny entry can be removed."),
		faultCommandDenyRemovable:      breaks("policy.tighten-only", "command-deny-removable", "A commandDeny entry can be removed."),
		faultAllowDirsWidenable:        breaks("policy.tighten-only", "allow-dirs-widenable", "allowDirs can be widened."),
		faultAllowListDroppable:        breaks("policy.tighten-only", "allow-list-droppable", "An allow list can be lifted by leaving it out."),
		faultRefusedLooseningHasEffect: breaks("policy.tighten-only", "refused-loosening-has-effect", "A loosening gets 403 and is stored."),
		faultOperatorCannotLoosen:      breaks("policy.tighten-only", "operator-cannot-loosen", "An operator cannot loosen its own session."),

		faultPolicyDiffersByPrincipal: breaks("policy.global", "policy-differs-by-principal", "GET /v1/policy depends on the caller."),

		faultEffortOnPlainModel: breaks("models", "effort-on-plain-model", "A model that does not reason lists effort levels."),
		faultDefaultAliasListed: breaks("models", "default-alias-listed", "The catalog lists the default alias."),

		faultNoteNotVerbatim:         breaks("memory", "note-not-verbatim", "A note's case and spacing are changed."),
		faultEmptyNoteAccepted:       breaks("memory", "empty-note-accepted", "An empty note is accepted."),
		faultNoteCountedInCharacters: breaks("memory", "note-counted-in-characters", "A multi-byte note over 8 KiB is accepted."),
		faultEditChangesNoteID:       breaks("memory", "edit-changes-note-id", "An edit gives the note a new id."),
		faultForgetKeepsNote:         breaks("memory", "forget-keeps-note", "A forgotten note stays."),
		faultForgetTakesTwins:        breaks("memory", "forget-takes-twins", "Forgetting a note takes the others with its text."),
		faultClearKeepsMemory:        breaks("memory", "clear-keeps-memory", "Clearing leaves the notes."),
		faultEmptyMemoryNotNull:      breaks("memory", "empty-memory-not-null", "Empty memory reads as an empty string."),

		faultDegradedWithServers: breaks("mcp", "degraded-with-servers", "The panel is degraded and lists servers."),

		faultPlanForkIs409:           breaks("sync.plan", "plan-fork-is-409", "A fork is raised as 409."),
		faultPlanSwapsForkSides:      breaks("sync.plan", "plan-swaps-fork-sides", "A fork's two exclusive sets are swapped."),
		faultPlanCallsAllEntriesNew:  breaks("sync.plan", "plan-calls-all-entries-new", "newEntryIds holds the shared entries too."),
		faultPlanCallsStaleIdentical: breaks("sync.plan", "plan-calls-stale-identical", "A stale log is called identical."),
		faultPlanCreatesSession:      breaks("sync.plan", "plan-creates-session", "Planning a fresh push creates the session."),

		faultImportDropsEntryFields:  breaks("sync.round-trip", "import-drops-entry-fields", "Entries keep only their id and parent."),
		faultImportDropsPolicy:       breaks("sync.round-trip", "import-drops-policy", "The pushed policy is lost."),
		faultLaterPushDropsSnapshots: breaks("sync.round-trip", "later-push-drops-snapshots", "Only a session's first push brings its snapshots."),
		faultAnchorsKeepOwner:        breaks("sync.round-trip", "anchors-keep-owner", "Anchors keep the owner that was pushed."),
		faultEntryCountWrong:         breaks("sync.round-trip", "entry-count-wrong", "entryCount is one too many."),
		faultIdenticalGetsStagingID:  breaks("sync.round-trip", "identical-gets-staging-id", "An identical push is staged."),
		faultRepostRefused:           breaks("sync.round-trip", "repost-refused", "Posting a staging id again is 404."),

		faultTrailerMissing:           breaks("sync.trailer", "trailer-missing", "The entry stream has no trailer."),
		faultTrailerCountWrong:        breaks("sync.trailer", "trailer-count-wrong", "The trailer counts one too many."),
		faultTrailerCountsSkipped:     breaks("sync.trailer", "trailer-counts-skipped", "The trailer counts the entries that afterSeq skipped."),
		faultNegativeAfterSeqAccepted: breaks("sync.trailer", "negative-after-seq-accepted", "A negative afterSeq is accepted."),

		faultBlobHashUnchecked:      breaks("sync.blob", "blob-hash-unchecked", "A blob need not match its hash."),
		faultMismatchedBlobStored:   breaks("sync.blob", "mismatched-blob-stored", "A blob with the wrong hash gets 400 and is stored."),
		faultBlobCapTooHigh:         breaks("sync.blob", "blob-cap-too-high", "A blob just over 64 MiB is not refused for its size."),
		faultBlobRetryFails:         breaks("sync.blob", "blob-retry-fails", "A retry after a 502 fails too."),
		faultUnreferencedBlobServed: breaks("sync.blob", "unreferenced-blob-served", "Any stored blob is served."),
		faultBlobKeyIgnored:         breaks("sync.blob", "blob-key-ignored", "A blob is served under a snapshot that does not reference it."),
		faultMalformedHashIs404:     breaks("sync.blob", "malformed-hash-is-404", "Pulling a malformed hash is 404."),

		faultStalePushAccepted:      breaks("sync.conflict", "stale-push-accepted", "A stale push replaces newer history."),
		faultConflictOmitsRelation:  breaks("sync.conflict", "conflict-omits-relation", "The 409 has no relation."),
		faultOverwriteRefused:       breaks("sync.conflict", "overwrite-refused", "overwrite-dst is ignored."),
		faultImportIgnoresActiveRun: breaks("sync.conflict", "import-ignores-active-run", "An import goes ahead under a running run."),
		faultSecondImportAccepted:   breaks("sync.conflict", "second-import-accepted", "Two imports can be staged at once."),
		faultCommitSkipsRecheck:     breaks("sync.conflict", "commit-skips-recheck", "The relation is not judged again at commit."),

		faultMissingBlobAccepted:       breaks("sync.invalid", "missing-blob-accepted", "An import may reference a blob that is not stored."),
		faultDuplicateEntryAccepted:    breaks("sync.invalid", "duplicate-entry-accepted", "An entry id may come twice."),
		faultSecondRootAccepted:        breaks("sync.invalid", "second-root-accepted", "A log may have two roots."),
		faultChildBeforeParentAccepted: breaks("sync.invalid", "child-before-parent-accepted", "A child may come before its parent."),
		faultInvalidImportWipesHistory: breaks("sync.invalid", "invalid-import-wipes-history", "A refused log erases the stored one."),
		faultImportLoosensPolicy:       breaks("sync.invalid", "import-loosens-policy", "An import may loosen the policy."),
		faultOverwriteLoosensPolicy:    breaks("sync.invalid", "overwrite-loosens-policy", "An import with overwrite-dst may loosen the policy."),
		faultStagingFitsAnySession:     breaks("sync.invalid", "staging-fits-any-session", "A staging id commits into another session of its owner."),
		faultPlanAcceptsBadID:          breaks("sync.invalid", "plan-accepts-bad-id", "Plan accepts a session id that is no UUIDv7."),
	}
}

package mockagent

type fault string

const (
	artifactWithoutID           fault = "artifact-without-id"
	cardWithoutSkills           fault = "card-without-skills"
	deadInterface               fault = "dead-interface"
	signatureWithoutKey         fault = "signature-without-key"
	servesAnyone                fault = "serves-anyone"
	extendedCardOpen            fault = "extended-card-open"
	ignoresVersion              fault = "ignores-version"
	assumesVersion              fault = "assumes-version"
	streamsUndeclared           fault = "streams-undeclared"
	pushWrongError              fault = "push-wrong-error"
	ignoresExtension            fault = "ignores-extension"
	reusesTaskID                fault = "reuses-task-id"
	takesClientTaskID           fault = "takes-client-task-id"
	replacesContext             fault = "replaces-context"
	forgetsContext              fault = "forgets-context"
	acceptsOtherContext         fault = "accepts-other-context"
	sendReturnsEarly            fault = "send-returns-early"
	sendOmitsArtifacts          fault = "send-omits-artifacts"
	getChangesContext           fault = "get-changes-context"
	ignoresHistoryLength        fault = "ignores-history-length"
	historyAltersText           fault = "history-alters-text"
	reopensEnded                fault = "reopens-ended"
	subscribesToEnded           fault = "subscribes-to-ended"
	ignoresCancel               fault = "ignores-cancel"
	cancelsEnded                fault = "cancels-ended"
	streamWithoutTask           fault = "stream-without-task"
	streamStaysOpen             fault = "stream-stays-open"
	streamEndsEarly             fault = "stream-ends-early"
	subscribeWithoutTask        fault = "subscribe-without-task"
	subscribeLoses              fault = "subscribe-loses"
	subscribeRepeats            fault = "subscribe-repeats"
	streamsDiffer               fault = "streams-differ"
	closeEndsOthers             fault = "close-ends-others"
	closeCancelsTask            fault = "close-cancels-task"
	restDropsArtifacts          fault = "rest-drops-artifacts"
	restCancelUnsupported       fault = "rest-cancel-unsupported"
	pagesSkip                   fault = "pages-skip"
	noLastToken                 fault = "no-last-token"
	oldestFirst                 fault = "oldest-first"
	listsEmptyArtifacts         fault = "lists-empty-artifacts"
	ignoresStatusFilter         fault = "ignores-status-filter"
	anyPageSize                 fault = "any-page-size"
	sharesTasks                 fault = "shares-tasks"
	revealsTasks                fault = "reveals-tasks"
	listsEveryone               fault = "lists-everyone"
	sharesConfigs               fault = "shares-configs"
	wrongErrorCode              fault = "wrong-error-code"
	noErrorInfo                 fault = "no-error-info"
	errorInStream               fault = "error-in-stream"
	acceptsNoParts              fault = "accepts-no-parts"
	mediaTypeWrongError         fault = "media-type-wrong-error"
	snakeCase                   fault = "snake-case"
	localTime                   fault = "local-time"
	wrongResponseID             fault = "wrong-response-id"
	keepsDeletedConfig          fault = "keeps-deleted-config"
	listsNoConfigs              fault = "lists-no-configs"
	noDeduplication             fault = "no-deduplication"
	acceptsChangedMessage       fault = "accepts-changed-message"
	ignoresETag                 fault = "ignores-etag"
	ignoresLastEventID          fault = "ignores-last-event-id"
	noTaskCap                   fault = "no-task-cap"
	noCallerCap                 fault = "no-caller-cap"
	sometimesLosesChunk         fault = "sometimes-loses-chunk"
	sometimesLosesOnResubscribe fault = "sometimes-loses-on-resubscribe"
	sometimesStarvesSubscriber  fault = "sometimes-starves-subscriber"
	refusesPatchVersion         fault = "refuses-patch-version"
	ignoresMinorVersion         fault = "ignores-minor-version"
	listsForAnyone              fault = "lists-for-anyone"
	authNotSubscribable         fault = "auth-not-subscribable"
	ignoresReturnImmediately    fault = "ignores-return-immediately"
	refusesLargeHistory         fault = "refuses-large-history"
	acceptsEmptyPart            fault = "accepts-empty-part"
	keepsUnknownRole            fault = "keeps-unknown-role"
	partWithTwoContents         fault = "part-with-two-contents"
	oldFrames                   fault = "old-frames"
	schemeNotProtoJSON          fault = "scheme-not-protojson"
	blocksOnAuth                fault = "blocks-on-auth"
	blocksPastCancel            fault = "blocks-past-cancel"
	alwaysBlocks                fault = "always-blocks"
	sendsInTurn                 fault = "sends-in-turn"
	answerReturnsEarly          fault = "answer-returns-early"
	streamReplacesContext       fault = "stream-replaces-context"
	answersUnvalidated          fault = "answers-unvalidated"
	keepsOldestHistory          fault = "keeps-oldest-history"
	historyBackwards            fault = "history-backwards"
	streamIgnoresHistoryLength  fault = "stream-ignores-history-length"
	reopensFailed               fault = "reopens-failed"
	cancelsRejected             fault = "cancels-rejected"
	worksOnAfterCancel          fault = "works-on-after-cancel"
	subscribeGap                fault = "subscribe-gap"
	listsByCreation             fault = "lists-by-creation"
	pagesByOffset               fault = "pages-by-offset"
	countsWhatIsLeft            fault = "counts-what-is-left"
	afterExcludes               fault = "after-excludes"
	countsEveryone              fault = "counts-everyone"
	sharesReceipts              fault = "shares-receipts"
	readsAnyReference           fault = "reads-any-reference"
	tellsInWords                fault = "tells-in-words"
	errorsWithoutID             fault = "errors-without-id"
	anyRPCVersion               fault = "any-rpc-version"
	deletesAllConfigs           fault = "deletes-all-configs"
	ignoresInlineConfig         fault = "ignores-inline-config"
	pushesToFirstOnly           fault = "pushes-to-first-only"
	pushesAfterDelete           fault = "pushes-after-delete"
	pushesBareTask              fault = "pushes-bare-task"
	pushesAsBearer              fault = "pushes-as-bearer"
	noPushOnFailure             fault = "no-push-on-failure"
	dropsConfigsOnInput         fault = "drops-configs-on-input"
	copyReturnsEarly            fault = "copy-returns-early"
	repeatsAnswers              fault = "repeats-answers"
	cancelsAtLimit              fault = "cancels-at-limit"
	showsPaths                  fault = "shows-paths"
	restartForgetsEnded         fault = "restart-forgets-ended"
	restartLosesHistory         fault = "restart-loses-history"
	restartLosesOwners          fault = "restart-loses-owners"
	restartResetsIDs            fault = "restart-resets-ids"
	restartLosesReceipts        fault = "restart-loses-receipts"
	restartFailsWaiting         fault = "restart-fails-waiting"
	restartLosesConfigs         fault = "restart-loses-configs"
	restartRevivesConfigs       fault = "restart-revives-configs"
	restartStrandsTasks         fault = "restart-strands-tasks"
	restartLosesOutput          fault = "restart-loses-output"
	losesWatchedCancel          fault = "loses-watched-cancel"
	listsOnlyTheNewest          fault = "lists-only-the-newest"
)

// Fault is one way in which the agent can break a rule.
type Fault struct {
	Name, Rule, Description, Profile string
	UnderLoad                        bool
	Scenario                         string // the load scenario that exposes an UnderLoad fault
}

func (f fault) breaks(rule, description string) Fault {
	return Fault{Name: string(f), Rule: rule, Description: description, Profile: "full"}
}

func (f Fault) onMinimal() Fault {
	f.Profile = "minimal"
	return f
}

func (f Fault) under(scenario string) Fault {
	f.UnderLoad, f.Scenario = true, scenario
	return f
}

// Faults lists them all.
func Faults() []Fault {
	return []Fault{
		artifactWithoutID.breaks("shape", "An artifact has no artifactId."),
		cardWithoutSkills.breaks("a2a.card", "The card lacks its skills."),
		deadInterface.breaks("a2a.card", "The card lists an HTTP+JSON interface that is not served."),
		signatureWithoutKey.breaks("a2a.card", "The card's signature names no key."),
		servesAnyone.breaks("a2a.auth", "A call with no credentials is served."),
		extendedCardOpen.breaks("a2a.auth", "The extended card is given with no credentials."),
		ignoresVersion.breaks("a2a.version", "Any A2A-Version is served."),
		assumesVersion.breaks("a2a.version", "A call with no A2A-Version is served as 1.0."),
		streamsUndeclared.breaks("a2a.capability", "A message is streamed though the card says not.").onMinimal(),
		pushWrongError.breaks("a2a.capability", "Push configs are refused as UnsupportedOperation.").onMinimal(),
		ignoresExtension.breaks("a2a.capability", "A call that lacks the required extension is served.").onMinimal(),
		reusesTaskID.breaks("a2a.task-id", "A caller's tasks all have one id."),
		takesClientTaskID.breaks("a2a.task-id", "A message that names an unknown task starts one."),
		replacesContext.breaks("a2a.context", "The client's contextId is replaced with a new one."),
		forgetsContext.breaks("a2a.context", "A message that names only its task changes that task's contextId."),
		acceptsOtherContext.breaks("a2a.context", "A contextId that contradicts the task's is accepted."),
		sendReturnsEarly.breaks("a2a.send", "A blocking send answers before the task has stopped."),
		sendOmitsArtifacts.breaks("a2a.send", "A blocking send leaves out the artifacts."),
		getChangesContext.breaks("a2a.get", "GetTask gives another contextId each time."),
		ignoresHistoryLength.breaks("a2a.history", "The whole history is always sent."),
		historyAltersText.breaks("a2a.history", "U+2028 in a message is a newline in the history."),
		reopensEnded.breaks("a2a.terminal", "A message starts an ended task again."),
		subscribesToEnded.breaks("a2a.terminal", "An ended task can be subscribed to."),
		ignoresCancel.breaks("a2a.cancel", "A cancel is accepted, and the task goes on."),
		cancelsEnded.breaks("a2a.cancel", "A completed task becomes cancelled."),
		streamWithoutTask.breaks("a2a.stream", "A stream begins with an update."),
		streamStaysOpen.breaks("a2a.stream", "A stream stays open after a terminal state."),
		streamEndsEarly.breaks("a2a.stream", "A stream closes without the terminal state."),
		subscribeWithoutTask.breaks("a2a.subscribe", "A subscription begins with an update."),
		subscribeLoses.breaks("a2a.subscribe", "A subscription loses one chunk."),
		subscribeRepeats.breaks("a2a.subscribe", "A subscription gets each chunk twice."),
		streamsDiffer.breaks("a2a.fan-out", "Each stream of a task gets its own version of an event."),
		closeEndsOthers.breaks("a2a.fan-out", "Closing one stream ends the others."),
		closeCancelsTask.breaks("a2a.fan-out", "Closing a stream cancels the task."),
		restDropsArtifacts.breaks("a2a.bindings", "A task has no artifacts over HTTP+JSON."),
		restCancelUnsupported.breaks("a2a.bindings", "CancelTask is served only over JSON-RPC."),
		pagesSkip.breaks("a2a.list", "A task is lost between two pages."),
		noLastToken.breaks("a2a.list", "The last page has no nextPageToken."),
		oldestFirst.breaks("a2a.list", "A page has its oldest task first."),
		listsEmptyArtifacts.breaks("a2a.list", "A listed task has an empty artifacts field."),
		ignoresStatusFilter.breaks("a2a.list", "The status filter does nothing."),
		anyPageSize.breaks("a2a.list", "A pageSize out of range is accepted."),
		sharesTasks.breaks("a2a.isolation", "Any caller can use any task."),
		revealsTasks.breaks("a2a.isolation", "Another's task is refused with an error of its own."),
		listsEveryone.breaks("a2a.isolation", "A list holds every caller's tasks."),
		sharesConfigs.breaks("a2a.isolation", "Any caller can read and delete a push config."),
		wrongErrorCode.breaks("a2a.errors", "Each A2A error is -32603."),
		noErrorInfo.breaks("a2a.errors", "An HTTP+JSON error has no ErrorInfo."),
		errorInStream.breaks("a2a.errors", "An HTTP+JSON stream is refused with 200 and a frame."),
		acceptsNoParts.breaks("a2a.validation", "A message with no part is accepted."),
		mediaTypeWrongError.breaks("a2a.validation", "An unknown media type is UnsupportedOperation."),
		snakeCase.breaks("a2a.json", "A task also has a context_id."),
		localTime.breaks("a2a.json", "A timestamp has an offset."),
		wrongResponseID.breaks("a2a.json", "A JSON-RPC response has another id than its request."),
		keepsDeletedConfig.breaks("a2a.push", "A deleted config can still be read."),
		listsNoConfigs.breaks("a2a.push", "The list of a task's configs is always empty."),
		noDeduplication.breaks("a2a.promise.deduplication", "Each copy of a message starts a task."),
		acceptsChangedMessage.breaks("a2a.promise.changed-message", "A used messageId with other content gets the first task."),
		ignoresETag.breaks("a2a.promise.card-etag", "The card is never 304."),
		ignoresLastEventID.breaks("a2a.promise.last-event-id", "A subscription always starts from now."),
		noTaskCap.breaks("a2a.promise.stream-caps", "A task is served any number of streams."),
		noCallerCap.breaks("a2a.promise.stream-caps", "A caller is served any number of streams."),
		refusesPatchVersion.breaks("a2a.version", "A version with a patch number is refused."),
		ignoresMinorVersion.breaks("a2a.version", "Any version 1.x is served."),
		listsForAnyone.breaks("a2a.auth", "ListTasks needs no credentials."),
		authNotSubscribable.breaks("a2a.auth-required", "A task that needs authorization cannot be subscribed to."),
		ignoresReturnImmediately.breaks("a2a.send", "A send with returnImmediately waits, even for a task that never stops."),
		refusesLargeHistory.breaks("a2a.history", "A historyLength over 10 is refused."),
		acceptsEmptyPart.breaks("a2a.validation", "A part that is null or empty is accepted."),
		keepsUnknownRole.breaks("a2a.validation", "A message with an unknown role is kept as it is."),
		partWithTwoContents.breaks("shape", "An artifact's part has both text and raw."),
		oldFrames.breaks("shape", "A stream's updates have the form of version 0.3."),
		schemeNotProtoJSON.breaks("a2a.card", "The card's security scheme is in the form of OpenAPI, not of ProtoJSON."),
		blocksOnAuth.breaks("a2a.send", "A blocking send goes on waiting when its task asks for authorization."),
		blocksPastCancel.breaks("a2a.send", "A blocking send goes on waiting when its task is cancelled."),
		alwaysBlocks.breaks("a2a.send", "A send waits though returnImmediately is set."),
		sendsInTurn.breaks("a2a.send", "A send waits behind the same caller's blocking one."),
		answerReturnsEarly.breaks("a2a.context", "A blocking answer returns before its task has stopped."),
		streamReplacesContext.breaks("a2a.context", "A streamed message's contextId is replaced."),
		answersUnvalidated.breaks("a2a.validation", "An answer with no part is accepted."),
		keepsOldestHistory.breaks("a2a.history", "historyLength keeps the oldest messages."),
		historyBackwards.breaks("a2a.history", "History has its newest message first."),
		streamIgnoresHistoryLength.breaks("a2a.history", "A stream's Task has the whole history."),
		reopensFailed.breaks("a2a.terminal", "A message starts a failed task again."),
		cancelsRejected.breaks("a2a.terminal", "A rejected task becomes cancelled."),
		worksOnAfterCancel.breaks("a2a.terminal", "A cancelled task completes when its work ends."),
		subscribeGap.breaks("a2a.subscribe", "Some subscriptions lose the chunk after their Task."),
		listsByCreation.breaks("a2a.list", "A list is in the order of creation."),
		pagesByOffset.breaks("a2a.list", "A task that is added between two pages shifts the second."),
		countsWhatIsLeft.breaks("a2a.list", "totalSize leaves out the earlier pages."),
		afterExcludes.breaks("a2a.list", "statusTimestampAfter leaves out a task at that very time."),
		countsEveryone.breaks("a2a.isolation", "totalSize counts other callers' tasks in a context."),
		sharesReceipts.breaks("a2a.isolation", "Another caller's messageId gets that caller's task."),
		readsAnyReference.breaks("a2a.isolation", "A reference to another's task brings its history."),
		tellsInWords.breaks("a2a.isolation", "Another's task is not found, with a message that says whose it is."),
		errorsWithoutID.breaks("a2a.jsonrpc", "An error has the id null."),
		anyRPCVersion.breaks("a2a.jsonrpc", "A request of JSON-RPC 1.0 is served."),
		deletesAllConfigs.breaks("a2a.push.delivery", "A delete removes all of a task's configs."),
		ignoresInlineConfig.breaks("a2a.push.delivery", "A config that comes with a message is dropped."),
		pushesToFirstOnly.breaks("a2a.push.delivery", "Only a task's first config is notified."),
		pushesAfterDelete.breaks("a2a.push.delivery", "A deleted config is still notified."),
		pushesBareTask.breaks("a2a.push.delivery", "A notification is a Task, and no StreamResponse."),
		pushesAsBearer.breaks("a2a.push.delivery", "A notification has the scheme Bearer, whatever its config says."),
		noPushOnFailure.breaks("a2a.push.delivery", "No notification says that a task failed."),
		dropsConfigsOnInput.breaks("a2a.push.delivery", "A task loses its configs when it asks for input."),
		copyReturnsEarly.breaks("a2a.promise.deduplication", "A blocking copy of a message returns at once."),
		repeatsAnswers.breaks("a2a.promise.deduplication", "A copy of an answer is taken for a new message."),
		cancelsAtLimit.breaks("a2a.promise.blocking-limit", "A blocking send that gives up cancels its task."),
		showsPaths.breaks("a2a.promise.discretion", "A failed task's status shows a path."),
		restartForgetsEnded.breaks("a2a.durable", "A restart loses the tasks that had ended."),
		restartLosesHistory.breaks("a2a.durable", "A restart loses the history of ended tasks."),
		restartLosesOwners.breaks("a2a.durable", "After a restart, a task is any caller's."),
		restartResetsIDs.breaks("a2a.durable", "After a restart, ids count from one again."),
		restartLosesReceipts.breaks("a2a.durable", "After a restart, a copy of a message starts a task."),
		restartFailsWaiting.breaks("a2a.durable", "A restart fails a task that waits."),
		restartLosesConfigs.breaks("a2a.durable", "A restart loses push configs."),
		restartRevivesConfigs.breaks("a2a.durable", "A restart brings back a deleted config."),
		restartStrandsTasks.breaks("a2a.durable", "A task that was working at a restart works for ever."),
		restartLosesOutput.breaks("a2a.durable", "A task that was working at a restart completes with no output."),
		losesWatchedCancel.breaks("explore.model", "A cancel is lost on a task that has both a stream and a webhook."),
		listsOnlyTheNewest.breaks("explore.volume", "A list has only a caller's newest 100 tasks."),
		sometimesLosesChunk.breaks("a2a.stream", "Some streams lose their chunks.").under("send-and-stream"),
		sometimesLosesOnResubscribe.breaks("a2a.subscribe", "Some second subscriptions lose a chunk.").under("resubscribe"),
		sometimesStarvesSubscriber.breaks("a2a.fan-out", "The fourth stream of some tasks loses a chunk.").under("many-subscribers"),
	}
}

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
		sometimesLosesChunk.breaks("a2a.stream", "Some streams lose their chunks.").under("send-and-stream"),
		sometimesLosesOnResubscribe.breaks("a2a.subscribe", "Some second subscriptions lose a chunk.").under("resubscribe"),
		sometimesStarvesSubscriber.breaks("a2a.fan-out", "The fourth stream of some tasks loses a chunk.").under("many-subscribers"),
	}
}

package mockworker

// exploreFaults need calls in a certain order, a race or volume. They are there for `conform explore` to find.
type exploreFaults struct {
	RefusedSubmitKeepsKey   bool `name:"refused-submit-keeps-key" rule:"explore.order" does:"The key of a submit that a busy session refused later returns the run that held the session."`
	LatePreemptHitsNextRun  bool `name:"late-preempt-hits-next-run" rule:"explore.order" does:"Preempting a run that has ended suspends its session's next run."`
	LateCancelFreesLock     bool `name:"late-cancel-frees-lock" rule:"explore.order" does:"Cancelling a run that has ended frees the lock that a later run holds."`
	RefusedCancelLandsLater bool `name:"refused-cancel-lands-later" rule:"explore.order" does:"A cancel that a suspended run refused ends the run once it goes on."`
	CancelLostAfterResume   bool `name:"cancel-lost-after-resume" rule:"explore.order" does:"A run that was preempted and resumed ignores a cancel."`
	EditedNoteUnforgettable bool `name:"edited-note-unforgettable" rule:"explore.order" does:"A note that was edited stays when it is forgotten."`
	ForkSharesPolicy        bool `name:"fork-shares-policy" rule:"explore.order" does:"Writing a fork's policy writes its source's too."`

	DeleteRacesSubmit       bool `name:"delete-races-submit" rule:"explore.race" does:"A delete removes a run that was accepted after it looked at the lock."`
	PreemptRevivesCancelled bool `name:"preempt-revives-cancelled" rule:"explore.race" does:"A preempt suspends a run that ended after it looked at the status."`
	AppendsLoseNote         bool `name:"appends-lose-note" rule:"explore.race" does:"Of notes appended at once, only the last is kept."`
	EditRevivesForgotten    bool `name:"edit-revives-forgotten" rule:"explore.race" does:"An edit brings back a note that was forgotten or cleared meanwhile."`
	PolicyWritesShareRev    bool `name:"policy-writes-share-rev" rule:"explore.race" does:"Policy writes sent at once with no expectedRev get one rev, and the last undoes the others."`
	PlanReviewsBothWin      bool `name:"plan-reviews-both-win" rule:"explore.race" does:"A plan review gets 200 although another decision got in first."`

	MemoryKeeps100Notes      bool `name:"memory-keeps-100-notes" rule:"explore.volume" does:"Memory silently keeps only the latest 100 notes."`
	ApprovalsCutAt50         bool `name:"approvals-cut-at-50" rule:"explore.volume" does:"The approval list stops at 50 rows."`
	InboxCutAt50             bool `name:"inbox-cut-at-50" rule:"explore.volume" does:"The inbox stops at 50 rows."`
	FleetSnapshotCutAt50     bool `name:"fleet-snapshot-cut-at-50" rule:"explore.volume" does:"The fleet snapshot stops at 50 rows."`
	TaskListCutAt100         bool `name:"task-list-cut-at-100" rule:"explore.volume" does:"The pages of the task list end after 100 rows."`
	EntriesCutAt1000         bool `name:"entries-cut-at-1000" rule:"explore.volume" does:"The entry stream stops at 1,000 entries, with a trailer that counts those."`
	SeventeenthReaderStarves bool `name:"seventeenth-reader-starves" rule:"explore.volume" does:"Readers of a run past the sixteenth get no new events."`
}

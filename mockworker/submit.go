package mockworker

import (
	"cmp"
	"context"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode/utf16"
	"unicode/utf8"
)

const (
	maxJobID = 64
	// maxObjective is how much of an objective is remembered.
	maxObjective = 4096
)

type idempotencyKey struct{ principal, key, route, objective string }

// taskShape is the body of the three submits.
func (w *Worker) taskShape() shape {
	objective := need("objective", aString())
	jobID := textOf(1, maxJobID)
	prompt := textOf(0, 16384)
	effort := enum("off", "minimal", "low", "medium", "high", "xhigh", "max")
	skills, skillContent := 10, 32768
	if w.faults.ObjectiveOptional {
		objective.required = false
	}
	if w.faults.JobIDTruncated {
		jobID = textOf(1, unbounded)
	}
	if w.faults.EmptyJobIDAccepted {
		jobID = textOf(0, maxJobID)
	}
	if w.faults.JobIDCountedInBytes {
		jobID = measured(func(s string) int { return len(s) }, 1, maxJobID)
	}
	if w.faults.PromptLimitOffByOne {
		prompt = measured(utf8.RuneCountInString, 0, 16383)
	}
	if w.faults.LimitsCountUTF16 {
		prompt = measured(func(s string) int { return len(utf16.Encode([]rune(s))) }, 0, 16384)
	}
	if w.faults.UnknownEffortAccepted {
		effort = aString()
	}
	if w.faults.EleventhSkillAccepted {
		skills++
	}
	if w.faults.SkillContentUnbounded {
		skillContent = unbounded
	}
	return record(
		objective, may("jobId", jobID), may("systemPrompt", prompt), may("reasoningEffort", effort),
		may("scenario", aString()), may("sessionId", aString()), may("model", aString()),
		may("skills", listOf(record(
			need("name", textOf(0, 64)), need("description", textOf(0, 1024)), need("content", textOf(0, skillContent)),
		), 0, skills)),
		may("mcpServers", listOf(mcpServerShape(), 0, 32)),
		may("resumeAt", aString()), may("rewindFiles", aBoolean()), may("rewindFilesTo", aString()),
		may("permissionMode", enum("default", "plan", "acceptEdits", "bypassPermissions")),
		may("images", listOf(oneOf(
			record(need("data", aString()), need("mimeType", aString())), record(need("url", aString())),
		), 0, unbounded)),
		may("maxCostUsd", aNumber()), may("maxTokens", anInteger()),
		may("verify", aBoolean()), may("verifyRounds", anInteger()), may("cascade", aBoolean()),
		may("suggestNextPrompts", oneOf(aBoolean(), record(may("count", anInteger()), may("role", aString())))),
	)
}

func mcpServerShape() shape {
	return record(
		need("name", aString()),
		need("transport", oneOf(
			record(need("kind", enum("stdio")), need("command", aString()), may("args", strs()), may("env", mapOf(aString()))),
			record(need("kind", enum("http")), need("url", aString()), may("headers", mapOf(aString())), may("principalHeader", aString())),
		)),
		may("allowTools", strs()), may("elicitation", aBoolean()),
		may("toolAxes", mapOf(record(
			may("effect", enum("read", "write")), may("egress", aBoolean()), may("irreversibility", enum("always", "never")),
		))),
	)
}

// A submitRoute is one of the three ways to submit.
type submitRoute string

const (
	viaTask   submitRoute = "task"
	viaStream submitRoute = "stream"
	viaRun    submitRoute = "run"
)

func (w *Worker) submitRun(c *call) reply {
	r, refusal := w.submit(c, viaRun)
	if r == nil {
		return refusal
	}
	receipt := object{"taskId": r.id, "sessionId": r.session.id, "status": r.status}
	if w.varies(variantStaleReceipt) {
		receipt["status"] = statusRunning
	}
	if w.faults.ReceiptLeaksToken {
		receipt["token"], receipt["capabilityToken"] = "cap_"+r.id, "cap_"+r.id
	}
	if w.faults.ReplayedReceiptHasToken && r.gate != nil {
		receipt["resumeWith"] = r.gate.token
	}
	return accepted(receipt)
}

func (w *Worker) submitTask(c *call) reply {
	r, refusal := w.submit(c, viaTask)
	if r == nil {
		return refusal
	}
	ctx := c.req.Context()
	if w.faults.WaitingCallCut {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, w.scaled(shortTimeout))
		defer cancel()
	}
	w.await(ctx, r)
	if w.minimal && r.status == statusRunning && len(r.script) == 0 && c.req.Context().Err() != nil {
		w.fail(r, "aborted") // it idles, and this profile has no cancel to end it
	}
	result := w.result(r)
	if strings.HasPrefix(r.errorCode, "budget.") {
		if w.faults.BudgetStopAs429 {
			return refuse(http.StatusTooManyRequests, r.errorCode, failureText(r.errorCode))
		}
		if w.faults.BudgetCodeMissing {
			delete(result, "errorCode")
		}
	}
	return ok(result)
}

func (w *Worker) submitStream(c *call) reply {
	r, refusal := w.submit(c, viaStream)
	if r == nil {
		return refusal
	}
	return reply{stream: func(rw http.ResponseWriter) { w.streamLive(rw, c.req, r) }}
}

// submit starts a run, or finds the one that the idempotency key started.
func (w *Worker) submit(c *call, via submitRoute) (*run, reply) {
	if problem := w.exclusiveOptions(c, via); problem != "" {
		return nil, badRequest(problem)
	}
	if w.faults.UnknownScenarioRefused && c.sent("scenario") && c.text("scenario") != "default" && c.text("scenario") != "code-review" {
		return nil, badRequest("no such scenario")
	}
	if w.faults.LowCeilingRefused && c.body["maxTokens"] == 1.0 {
		return nil, refuse(http.StatusBadRequest, "budget.precall", "the ceiling is too low")
	}
	key := w.keyOf(c, via)
	if r := c.replica.keys.get(key); r != nil && w.replays(r) && (r.via == via || !w.faults.OtherRouteTakesKey) {
		return r, reply{}
	}
	if key.key != "" {
		w.raceWindow(w.faults.KeyRace, w.faults.KeyRaceUnderLoad)
	}
	unmetered := via == viaStream && w.faults.QuotaSkipsStream || c.sent("sessionId") && w.faults.QuotaSkipsSessions
	if w.overQuota(c.principal) && !unmetered {
		return nil, w.quotaRefusal(c.principal)
	}
	if w.runCounts[statusRunning]+w.runCounts[statusSuspended] >= maxActiveRuns {
		return nil, refuse(http.StatusTooManyRequests, "", "too many runs are going")
	}
	s, refusal := w.claimSession(c, via)
	if s == nil {
		if holder, busy := refusal.body["activeTaskId"].(string); busy && key.key != "" && w.faults.RefusedSubmitKeepsKey {
			c.replica.keys.put(key, w.runs[holder])
		}
		return nil, refusal
	}
	r := w.start(c, s, via)
	if key.key != "" {
		c.replica.keys.put(key, r)
	}
	return r, reply{}
}

func (w *Worker) exclusiveOptions(c *call, via submitRoute) string {
	verify, cascade := c.enabled("verify"), c.enabled("cascade")
	suggest := c.enabled("suggestNextPrompts")
	if w.faults.SuggestObjectWithVerify {
		suggest = c.body["suggestNextPrompts"] == true
	}
	switch {
	case via == viaStream && (verify || cascade && !w.faults.CascadeOnStream):
		return "verify and cascade cannot be streamed"
	case verify && cascade && !w.faults.VerifyWithCascade:
		return "verify and cascade exclude each other"
	case suggest && (verify || cascade && !w.faults.SuggestWithCascade):
		return "suggestNextPrompts excludes verify and cascade"
	}
	return ""
}

// keyOf returns the call's place in the idempotency cache, or the zero key if it has none.
func (w *Worker) keyOf(c *call, via submitRoute) idempotencyKey {
	k := idempotencyKey{principal: c.principal, key: c.req.Header.Get("Idempotency-Key"), route: string(via)}
	if k.key == "" && w.faults.SameBodyDeduplicated {
		k.key = string(c.raw)
	}
	if k.key == "" || via == viaStream || w.faults.KeyIgnored || via == viaTask && w.faults.KeyIgnoredOnTasks {
		return idempotencyKey{}
	}
	if w.faults.AllKeysAreOne {
		k.key = "one"
	}
	if w.faults.KeyJoinedToPrincipal {
		k.principal, k.key = "", k.principal+":"+k.key
	}
	if w.faults.KeyCutAt64 {
		k.key = clip(k.key, 64)
	}
	if w.faults.KeyCaseFolded {
		k.key = strings.ToLower(k.key)
	}
	if w.faults.KeySharedByPrincipals {
		k.principal = ""
	}
	if w.varies(variantKeySpansRoutes) || w.faults.OtherRouteTakesKey {
		k.route = ""
	}
	if w.varies(variantKeyCoversBody) {
		k.objective = clip(c.text("objective"), maxObjective)
	}
	return k
}

func (w *Worker) replays(r *run) bool {
	if w.faults.KeyExpires && time.Since(r.started) > w.scaled(shortTimeout) {
		return false
	}
	if r.terminal() {
		return !w.faults.KeyForgottenAtEnd
	}
	return true
}

// claimSession finds or makes the session for a submit, if the caller may run in it now.
func (w *Worker) claimSession(c *call, via submitRoute) (*session, reply) {
	id := c.text("sessionId")
	if w.faults.SessionIDIgnored && w.sessions[id] != nil && w.sessions[id].active == nil {
		id = ""
	}
	if !c.sent("sessionId") && w.faults.LastSessionReused {
		for s := range w.sessionsByOwner.of(c.principal).before(fromNewest) {
			if s.active == nil {
				id = s.id
				break
			}
		}
	}
	s := byPrefix(w.sessions, id, w.faults.IDsMatchPrefix)
	if s != nil && !s.openTo(c.principal) && !w.faults.SessionsOpenToAll {
		if w.varies(variantForeignSession403) {
			return nil, refuse(http.StatusForbidden, "", "this session cannot be used")
		}
		return nil, badRequest("this session cannot be used")
	}
	if s != nil && w.locked(s, c, via) {
		if via == viaStream && w.varies(variantBusyStream400) {
			return nil, badRequest("the session has an active run")
		}
		holder := s.active.id
		if w.faults.LockNamesWrongRun {
			holder = newUUID()
		}
		return nil, conflict("conflict", "the session has an active run").with("activeTaskId", holder)
	}
	if c.sent("resumeAt") {
		if w.minimal {
			return nil, notImplemented()
		}
		if leaf, known := s.anchoredEntry(c.text("resumeAt")); known {
			if w.faults.RewindDestroysHistory {
				s.entries = slices.Clone(s.entries[:slices.Index(s.entryIDs(), leaf)+1])
			}
			s.leaf = leaf
		} else if !w.faults.UnknownAnchorAccepted && (via != viaRun || !w.faults.UnknownAnchorAcceptedOnRuns) {
			return nil, badRequest("resumeAt names no entry of this session")
		}
	}
	if s == nil {
		return w.newSession(cmp.Or(id, newUUID()), c.principal), reply{}
	}
	w.raceWindow(w.faults.LockRace, w.faults.LockRaceUnderLoad)
	return s, reply{}
}

func (w *Worker) locked(s *session, c *call, via submitRoute) bool {
	switch {
	case s.active == nil, w.faults.LockIgnored, s.active.via == viaStream && w.faults.LiveRunHoldsNoLock:
		return false
	case w.faults.LockExpires && time.Since(s.active.started) > w.scaled(shortTimeout):
		return false
	case w.faults.LockExpiresAtHeartbeat && time.Since(s.active.started) > w.scaled(heartbeatEvery):
		return false
	case via == viaTask && w.faults.LockIgnoredOnTasks:
		return false
	case s.active.status == statusSuspended && w.faults.LockFreeWhileSuspended:
		return false
	case s.active.replica != c.replica && w.faults.LockPerReplica:
		return false
	}
	return true
}

func (w *Worker) start(c *call, s *session, via submitRoute) *run {
	now := time.Now()
	r := &run{
		id: w.newID("run"), serial: w.nextSerial(), nonce: rand.Uint64(), owner: c.principal, source: runSource,
		jobID:     clip(c.text("jobId"), maxJobID),
		objective: clip(c.text("objective"), maxObjective),
		scenario:  "default", session: s, replica: c.replica, via: via,
		verify: c.enabled("verify"), suggest: c.enabled("suggestNextPrompts") || c.sent("suggestNextPrompts") && w.faults.SuggestionsUnasked,
		bypass: c.text("permissionMode") == "bypassPermissions",
		status: statusRunning, started: now, updated: now,
		script: w.scriptFor(c.text("objective")),
	}
	r.events = make([]event, 0, len(r.script))
	if c.text("scenario") == "code-review" {
		r.scenario = "code-review"
	}
	if w.faults.SourceFromBody {
		r.source = cmp.Or(c.text("source"), runSource)
	}
	if w.faults.OwnerLeaksUnderLoad && w.busy() && w.runsStarted%10 == 0 {
		r.owner = w.lastOwner
	}
	w.lastOwner = c.principal
	w.addRun(r)
	s.runs, s.active, s.touched = append(s.runs, r), r, now
	if w.faults.LaterRunForgetsDecisions {
		s.checkpoints = nil
	}
	if w.faults.RunResetsPolicy {
		s.policy = nil
	}
	s.say("user", r.objective)
	w.publishRun(r)
	w.proceed(r, w.thinkTime())
	if s.preemptPending {
		s.preemptPending = false
		w.yield(r)
	}
	if w.isClosed() { // Close got the lock first, and so did not see this run
		w.fail(r, "shutdown")
	}
	return r
}

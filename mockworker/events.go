package mockworker

import (
	"maps"
	"net/http"
	"strconv"
	"strings"
)

// render is the run's i-th event as an AgentEvent. It comes out the same on every read.
func (w *Worker) render(r *run, i int) object {
	e := r.events[i]
	o := object{"type": e.kind}
	content := true
	switch e.kind {
	case eventReasoning, eventText:
		o["text"] = e.text
	case eventToolStart:
		o["toolCallId"], o["toolName"], o["args"] = r.callID(e.call), e.tool, r.argsOf(e.step)
	case eventToolEnd:
		o["toolCallId"], o["toolName"], o["isError"] = r.callID(e.call), e.tool, e.isError
		if e.output != nil {
			o["output"], o["truncated"] = e.output, w.faults.TruncatedOutputIsAList
		}
	case eventStatus:
		o["phase"], o["detail"], o["retryInSec"] = e.text, "The model is busy.", 0.5
	case eventWorkspace:
		o["cwd"] = e.text
	case eventProgress:
		o["taskId"], o["status"] = subagentName, statusRunning
		o["usage"] = object{"totalTokens": 40, "toolUses": 1, "durationMs": e.at - r.started.UnixMilli()}
	default:
		content = false
		w.renderLifecycle(r, e, o)
	}
	if content || e.kind == eventTurnEnd && w.faults.LifecycleHasEventID {
		o["eventId"] = uuidV7(e.at, mix(r.nonce+uint64(i)))
	}
	if w.faults.EventIDShared && e.tool != "" && content {
		o["eventId"] = uuidV7(0, r.nonce+uint64(e.call))
	}
	if e.child {
		o["parentToolCallId"] = r.callID(subagentCall)
	}
	return w.varyFields(o, "eventId", "truncated", "detail", "retryInSec", "tokensBefore", "errorMessage")
}

func (w *Worker) renderLifecycle(r *run, e event, o object) {
	switch e.kind {
	case eventTurnEnd:
		o["usage"] = object{
			"inputTokens": inputTokensPerTurn, "outputTokens": outputTokensPerTurn,
			"cacheReadTokens": 0, "cacheWriteTokens": 0, "costMicroUsd": microUSDPerTurn,
		}
		w.varyFields(o, "usage")
	case eventCompacted:
		o["tokensBefore"] = 4096
		if w.faults.FrameFieldWrongType {
			o["tokensBefore"] = "4096"
		}
	case eventSuggestions:
		o["suggestions"] = []string{"Explain the result.", "Try another way."}
	case eventSuspended:
		gate := object{"kind": e.gate, "reason": e.text}
		if e.tool != "" {
			gate["toolName"] = e.tool
		}
		if w.faults.GateHasArguments {
			gate["args"] = e.args
		}
		o["gate"] = gate
		if w.varies(variantNullFields) && e.gate == gateHuman {
			o["gate"] = nil
		}
	case eventDone:
		result := w.result(r)
		if w.faults.DoneNamesWrongRun {
			result["taskId"] = r.session.id
		}
		o["result"] = result
	case eventFailed:
		o["errorCode"], o["errorMessage"] = e.text, failureText(e.text)
	}
}

// argsOf adds the id that a live answer needs, since AgentEvent has no frame to carry it.
func (r *run) argsOf(b *step) object {
	idField := "questionId"
	switch b.tool {
	case toolQuestion:
	case toolElicit:
		idField = "elicitationId"
	default:
		return b.args
	}
	args := maps.Clone(b.args)
	args[idField] = r.callID(b.call)
	return args
}

func (w *Worker) agentFrame(id int, data object) frame {
	f := frame{id: id, data: data}
	if !w.varies(variantUnnamedEvents) {
		f.name, _ = data["type"].(string)
	}
	return f
}

// asDelta turns an aggregated text or reasoning event into a fragment of it.
func asDelta(e event, whole object, fragment string) object {
	o := maps.Clone(whole)
	delete(o, "text")
	o["type"], o["delta"] = e.kind+"_delta", fragment
	return o
}

func (w *Worker) runEvents(c *call) reply {
	header := c.req.Header.Get("Last-Event-ID")
	r, refusal := w.ownRun(c, w.faults.StrangerReadsEvents || header != "" && w.faults.StrangerResumesEvents)
	if r == nil {
		return refusal
	}
	after, err := strconv.Atoi(header)
	resuming := err == nil && after >= 0
	if !resuming {
		after = 0
	}
	oldest := r.retainedFrom - 1
	if w.faults.RecoveryRefused {
		oldest++
	}
	if after < oldest {
		lenient := w.faults.EvictionSkippedSilently || !resuming && w.varies(variantFreshReadSkipsEvicted)
		if !lenient {
			return w.evicted(r)
		}
		after = oldest
	}
	t := &tail{w: w, run: r, after: after, joinedAt: len(r.events), resuming: resuming}
	if resuming {
		t.moveResumePoint()
	}
	r.readers++
	r.cancelPending = r.cancelPending || w.faults.GateReaderStopsRun && r.status == statusSuspended
	t.starved = r.readers > 16 && w.faults.SeventeenthReaderStarves
	return reply{stream: func(rw http.ResponseWriter) {
		w.streamFrames(rw, c.req, t.next)
		w.mu.Lock()
		r.readers--
		w.mu.Unlock()
		if w.faults.DisconnectStopsRun {
			w.abandon(r)
		}
	}}
}

func (w *Worker) evicted(r *run) reply {
	status, from := http.StatusRequestedRangeNotSatisfiable, r.retainedFrom
	if w.faults.EvictionAs404 {
		status = http.StatusNotFound
	}
	if w.faults.SecondEvictionUntold {
		from = r.firstRetained
	}
	if w.faults.RetainedFromTooLow {
		from--
	}
	if w.faults.EvictionHasCode {
		return refuse(status, "", "evicted").with("retainedFrom", from).with("code", "evicted")
	}
	return refuse(status, "", "that event is no longer retained").with("retainedFrom", from)
}

// A tail is one reader's place in the durable log.
type tail struct {
	w        *Worker
	run      *run
	after    int // events up to this seq are not wanted
	position int
	joinedAt int
	resuming bool
	skipOne  bool
	starved  bool
}

// moveResumePoint applies the faults that move a resume point.
func (t *tail) moveResumePoint() {
	w, r := t.w, t.run
	w.resumes++
	switch {
	case w.faults.ResumePastEndReplays && t.after > r.lastSeq:
		t.after = 0
	case w.faults.ResumeRepeatsEvent:
		t.after--
	case w.faults.ResumeIgnored, w.faults.ResumeFromLastReplaysAll && r.terminal() && t.after == r.lastSeq:
		t.after = r.retainedFrom - 1
	case w.faults.ResumeSkipsEvent, w.faults.ResumeSkipsAfterFailure && r.errorCode == "budget.exceeded", w.faults.ResumeSkipsWhileRunning && !r.terminal():
		t.skipOne = true
	case w.faults.ResumeSlipsUnderLoad:
		t.skipOne = w.busy() && w.resumes%23 == 0
	}
}

func (t *tail) next() ([]frame, <-chan struct{}) {
	w, r := t.w, t.run
	if w.faults.EventsBuffered && r.status == statusRunning {
		return nil, r.changed.next()
	}
	var frames []frame
	for ; t.position < len(r.events); t.position++ {
		e := r.events[t.position]
		switch {
		case e.seq == 0:
			if e.kind == eventStatus && t.position >= t.joinedAt && w.varies(variantStatusOnTail) {
				frames = append(frames, w.agentFrame(0, w.render(r, t.position)))
			}
		case e.seq <= t.after, t.starved && t.position >= t.joinedAt:
		case t.skipOne:
			t.skipOne = false
		default:
			frames = append(frames, w.agentFrame(e.seq, t.render(e)))
		}
	}
	if w.faults.StatusTakesNextID && r.status == statusRunning {
		frames = append(frames, w.agentFrame(r.lastSeq+1, object{"type": eventStatus, "phase": "reconnecting"}))
	}
	if r.terminal() && !w.faults.StreamNeverEnds || r.status == statusSuspended && w.varies(variantCloseOnSuspend) {
		return frames, nil
	}
	return frames, r.changed.next()
}

func (t *tail) render(e event) object {
	o := t.w.render(t.run, t.position)
	if e.kind != eventText {
		return o
	}
	switch {
	case t.w.faults.DurableReplaysDelta:
		return asDelta(e, o, e.text)
	case t.w.faults.ResumeChangesEvent && t.resuming, t.w.faults.ReplayDiffersFromLive && t.position < t.joinedAt:
		o["text"] = strings.ToUpper(e.text)
	}
	return o
}

// streamLive serves a run token by token, until it ends or suspends.
func (w *Worker) streamLive(rw http.ResponseWriter, req *http.Request, r *run) {
	position, over := 0, false
	w.streamFrames(rw, req, func() ([]frame, <-chan struct{}) {
		var frames []frame
		for ; position < len(r.events); position++ {
			e, o := r.events[position], w.render(r, position)
			switch {
			case e.kind == eventSuggestions, e.kind == eventText && w.faults.LiveSendsNoText:
			case e.kind == eventReasoning, e.kind == eventText && !w.faults.LiveSendsAggregatedText:
				for _, fragment := range w.fragments(e.text) {
					frames = append(frames, w.agentFrame(0, asDelta(e, o, fragment)))
					delete(o, "eventId") // it belongs to the first fragment
				}
			default:
				frames = append(frames, w.agentFrame(0, o))
			}
		}
		if over = r.status != statusRunning; over {
			return frames, nil
		}
		return frames, r.changed.next()
	})
	if !over && !w.faults.LiveRunOutlivesClient {
		w.abandon(r)
	}
}

func (w *Worker) fragments(text string) []string {
	if w.faults.DeltasCutInBytes && text != "" {
		return []string{text[:len(text)-1], text[len(text)-1:]}
	}
	return strings.SplitAfter(text, " ")
}

// abandon aborts a run whose reader has gone.
func (w *Worker) abandon(r *run) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if r.status == statusRunning {
		if w.faults.DroppedRunRefunded {
			w.account(r.owner).usedMicroUSD -= int64(r.microUSD())
		}
		w.fail(r, "aborted")
	}
}

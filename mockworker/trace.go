package mockworker

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

func (w *Worker) listTasks(c *call) reply {
	if w.overQuota(c.principal) && !w.varies(variantListIgnoresQuota) {
		return w.quotaRefusal(c.principal)
	}
	q := c.req.URL.Query()
	jobID, owner, status, source := q.Get("jobId"), q.Get("owner"), q.Get("status"), q.Get("source")
	if w.faults.ListFiltersIgnored {
		jobID, source = "", ""
	}
	if w.faults.StatusFilterIgnored {
		status = ""
	}
	if w.faults.FiltersDroppedOnLaterPage && q.Get("cursor") != "" {
		jobID, status = "", ""
	}
	rows := w.runsByOwner.view(owner, owner == "")
	switch {
	case w.minimal:
		rows = &orderedRows[run]{}
	case w.faults.FiltersMatchPrefix:
		rows = &w.runsByOwner.all
	case jobID != "":
		rows = w.runsByJob.of(jobID)
	case status == statusRunning || status == statusSuspended:
		rows = w.active.view(owner, owner == "")
	}
	if w.faults.TaskListCutAt100 && len(rows.slots) > 100 {
		rows = &orderedRows[run]{slots: rows.slots[len(rows.slots)-100:]}
	}
	matches := func(want, have string) bool {
		return want == "" || want == have || w.faults.FiltersMatchPrefix && strings.HasPrefix(have, want)
	}
	return listing[run]{
		key: "tasks", rows: rows, render: w.taskRow,
		serial: func(r *run) uint64 { return r.serial },
		keep: func(r *run) bool {
			return matches(jobID, r.jobID) && matches(owner, r.owner) && matches(status, r.status) && matches(source, r.source)
		},
	}.page(w, c)
}

func (w *Worker) taskRow(r *run) object {
	last := object{"type": "idle"}
	if n := len(r.events); n > 0 && !r.terminal() {
		switch e := r.events[n-1]; {
		case e.tool != "":
			last = object{"type": "tool-call", "label": e.tool}
		case e.kind == eventReasoning:
			last["type"] = "thinking"
		case r.status == statusRunning:
			last["type"] = "responding"
		}
	}
	o := object{
		"id": r.id, "status": r.status, "scenario": r.scenario, "source": r.source, "owner": r.owner,
		"objectivePreview": w.preview(r), "startedAt": w.iso(r.started), "lastStep": last,
		"turns": r.turns, "tokens": r.tokens(), "costMicroUsd": r.microUSD(),
	}
	if w.faults.ListCostInDollars {
		o["costMicroUsd"] = r.microUSD() / 1e6
	}
	if r.jobID != "" && !w.faults.ListOmitsJobID {
		o["jobId"] = r.jobID
	}
	if r.terminal() {
		o["endedAt"] = w.iso(r.updated)
	}
	if w.faults.NeedsReviewListedAsFailed && r.status == statusNeedsReview {
		o["status"] = statusFailed
	}
	if w.faults.ListStatusDisagrees && r.status == statusFailed {
		o["status"] = statusCompleted
	}
	return w.varyFields(o, "scenario", "objectivePreview", "turns", "tokens", "costMicroUsd", "endedAt")
}

func (w *Worker) sourceSummary(c *call) reply {
	counts := w.runCounts
	if seconds, err := strconv.Atoi(c.query("sinceSec")); err == nil && seconds > 0 {
		counts = map[string]int{}
		for r := range w.runsByOwner.all.before(fromNewest) {
			if time.Since(r.started).Seconds() > float64(seconds) || w.faults.SummaryWindowEmpty {
				break
			}
			counts[r.status]++
		}
	}
	rows := []object{}
	for _, status := range slices.Sorted(maps.Keys(counts)) {
		if counts[status] > 0 && !w.minimal && !w.faults.SourceSummaryEmpty {
			rows = append(rows, object{"source": runSource, "status": status, "count": counts[status]})
		}
	}
	return ok(object{"rows": rows})
}

// listTurns covers evicted events too: it is how a reader recovers them.
func (w *Worker) listTurns(c *call) reply {
	r, refusal := w.ownRun(c, w.varies(variantForeignTraceOpen))
	if r == nil {
		return refusal
	}
	turns := []object{}
	var blocks []object
	for _, e := range r.events {
		if e.kind == eventTurnEnd {
			blocks = nil
		}
		block := r.traceBlock(e)
		if block == nil || e.call > 2 && w.faults.TraceDropsCalls {
			continue
		}
		if w.faults.TraceHasToolOutput && e.kind == eventToolEnd {
			block["output"] = e.output
		}
		if blocks == nil {
			turns = append(turns, w.varyFields(object{
				"seq": e.seq, "ts": w.iso(time.UnixMilli(e.at)), "role": "assistant",
				"tokens": object{"in": inputTokensPerTurn, "out": outputTokensPerTurn, "cacheRead": 0, "cacheWrite": 0},
			}, "tokens"))
		}
		blocks = append(blocks, block)
		turns[len(turns)-1]["blocks"] = blocks
	}
	if w.faults.TurnsOutOfOrder {
		slices.Reverse(turns)
	}
	body := object{"turns": turns}
	if len(r.events) > 0 {
		body["retainedFrom"] = max(r.retainedFrom, r.events[0].seq)
	}
	return ok(body)
}

func (r *run) traceBlock(e event) object {
	switch e.kind {
	case eventReasoning:
		return object{"type": "thinking", "text": e.text}
	case eventText:
		return object{"type": "content", "text": e.text}
	case eventToolStart:
		return object{"type": "tool-call", "id": r.callID(e.call), "name": e.tool, "input": r.argsOf(e.step)}
	case eventToolEnd:
		return object{"type": "tool-result", "callId": r.callID(e.call), "isError": e.isError}
	}
	return nil
}

func (w *Worker) listArtifacts(c *call) reply {
	if w.faults.ArtifactsAdvertisedButOff {
		return notImplemented()
	}
	r, refusal := w.ownRun(c, w.varies(variantForeignTraceOpen))
	if r == nil {
		return refusal
	}
	artifacts := []object{}
	var args object // a script ends each call before it starts the next
	for _, e := range r.events {
		if e.kind == eventToolStart {
			args = e.args
		}
		anyway := e.tool == toolWriteFile && w.faults.FailedWriteIsArtifact || e.tool == toolBash && w.faults.FailedPushIsArtifact
		if e.kind != eventToolEnd || e.isError && !anyway {
			continue
		}
		o := artifactOf(e.tool, args)
		if o == nil {
			continue
		}
		at := slices.IndexFunc(artifacts, func(a object) bool { return a["kind"] == "file" && a["ref"] == o["ref"] })
		if at < 0 || w.faults.ArtifactListedTwice {
			at, artifacts = len(artifacts), append(artifacts, nil)
		}
		n := uint64(at + 1)
		if w.faults.ArtifactIDsChange {
			n = w.nextSerial()
		}
		o["id"], o["taskId"], o["createdAt"] = r.id+":"+strconv.FormatUint(n, 10), r.id, w.iso(time.UnixMilli(e.at))
		if w.faults.ArtifactNamesWrongRun {
			o["taskId"] = r.session.id
		}
		if r.jobID != "" && !w.faults.ArtifactOmitsJobID {
			o["jobId"] = r.jobID
		}
		artifacts[at] = w.varyFields(o, "summary", "additions", "deletions")
	}
	return ok(object{"artifacts": artifacts})
}

func artifactOf(tool string, args object) object {
	content, _ := args["content"].(string)
	command, _ := args["command"].(string)
	if tool == toolWriteFile {
		return object{
			"kind": "file", "ref": args["path"], "summary": "Wrote a file.",
			"additions": strings.Count(content, "\n"), "deletions": 0,
		}
	}
	if ref, pushed := strings.CutPrefix(command, "git push "); pushed && tool == toolBash {
		return object{"kind": "git-push", "ref": ref}
	}
	return nil
}

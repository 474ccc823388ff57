package model

import (
	"fmt"
	"regexp"
	"slices"
	"sync"

	"github.com/google/uuid"

	"github.com/conform/conform/internal/checks/explore"
	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/suites/agentworker/fixture"
)

// The sizes to grow to: past the round numbers at which real systems cut.
const dozens, hundreds, overAThousand = 70, 270, 1100

// volumes are in the order of their cost, so that the costly ones get the time that is left.
func volumes() []explore.Volume {
	topic := func(name, rule string, runsAtOnce int, fixtures []string, operations ...string) explore.Topic {
		return explore.Topic{Name: name, Rule: rule, RunsAtOnce: runsAtOnce, Uses: scripted.Uses{Fixtures: fixtures, Operations: operations}}
	}
	quick := []string{"durable", "finished_run"}
	notes := topic("notes", "Every note that was acknowledged is in the memory, once.", 1, []string{"writable_memory"}, "memoryAppend", "memoryGet")
	notes.Exclusive = "memory"
	grants := topic("exemptions", "Every tool that was granted is listed.", 1, quick, "approvalsListExemptions")
	grants.Uses.Hooks = []string{"grant_exemption"}
	return []explore.Volume{
		{Topic: topic("totals", "Usage and the source summary count each of many runs that end at once.", 0, quick, "usageGet", "traceSourceSummary", "traceList"),
			Size: dozens, Runs: 3, Quiet: true, Run: growTotals},
		{Topic: topic("entries", "A long log, with many snapshots and anchors, is pulled back whole.", 0, []string{"fresh_session"}, "sessionSyncImport", "sessionSyncEntries"),
			Size: 5 * overAThousand, Run: growEntries},
		{Topic: topic("readers", "Each of many readers of one run gets all its events.", 1, []string{"running_run"}, "runsEvents", "runsCancel"),
			Size: 2 * dozens, Run: growReaders},
		{Topic: topic("rules", "A policy that was written many times keeps every rule.", 1, quick, "sessionsPutPolicy"), Size: hundreds, Run: growRules},
		{Topic: grants, Size: 2 * dozens, Run: growGrants},
		{Topic: notes, Size: overAThousand, Run: growNotes},
		{Topic: topic("turns", "A session of many runs counts them all, and forks whole.", 1, quick, "sessionsGet"), Size: 2 * dozens, Runs: 1, Run: growTurns},
		{Topic: topic("events", "The log of a run that stopped and went on many times is replayed whole.", 1, []string{"running_run"}, "assistantPreempt", "assistantResume"),
			Size: overAThousand / 2, Runs: 1, Run: growEvents},
		{Topic: topic("gates", "Every one of many suspended runs is in each list, and on the fleet stream.", 0, []string{"parked_run"}, "approvalsList", "inboxList", "approvalsDecide"),
			Size: overAThousand, Runs: 1, Active: true, Run: growGates},
		{Topic: topic("runs", "Every one of many runs is listed once, with its session, and keeps its key.", 0, quick, "traceList"), Size: overAThousand, Runs: 1, Run: growRuns},
	}
}

// collector gathers what concurrent writers made.
type collector[T any] struct {
	mu    sync.Mutex
	items []T
}

func (b *collector[T]) add(item T) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.items = append(b.items, item)
	return true
}

// expectAll demands that a view comes to hold each wanted item once. A view that is off gives false.
func expectAll(f *flow, g *explore.Growth, view string, want []string, read func() (got []string, on bool)) {
	var look *call
	if !f.Within(f.T.Env.Settle(), func() bool {
		look = g.Look(func() string {
			got, on := read()
			counts := map[string]int{}
			for _, item := range got {
				counts[item]++
			}
			missing, repeated := 0, 0
			for _, item := range want {
				missing += 1 - min(counts[item], 1)
				repeated += max(counts[item], 1) - 1
			}
			if !on || missing+repeated == 0 {
				return ""
			}
			return fmt.Sprintf("of %d that were acknowledged, %s lacks %d and repeats %d", len(want), view, missing, repeated)
		})
		return look.Text == ""
	}) {
		g.Failf(f, view, calls{look}, "%s", look.Text)
	}
}

func growNotes(f *flow, g *explore.Growth) {
	session := fixture.WritableMemory.Given(f)
	var written, ids collector[string]
	g.Grow(f, func(f *flow, i int) bool {
		reply := f.Send(f.Request("memoryAppend", args{Path: object{"sessionId": session}, Body: object{"content": noteText(i)}, Unlisted: anyRefusal()}))
		return reply.Status == 200 && written.add(noteText(i)) && ids.add(reply.JSON.Get("id").Text()) // a worker may say that it is full
	})
	pattern := regexp.MustCompile(`conform note \d+\.`)
	expectAll(f, g, "the memory", written.items, func() ([]string, bool) {
		return pattern.FindAllString(f.Call("memoryGet", args{}).JSON.Get("content").Text(), -1), true
	})
	f.Expect(len(slices.Compact(slices.Sorted(slices.Values(ids.items)))) == len(ids.items), "expected each of %d notes to have its own id", len(ids.items))
}

func growGrants(f *flow, g *explore.Growth) {
	path := object{"sessionId": fixture.FinishedRun.Given(f).SessionID}
	read := func() ([]string, bool) {
		return f.Call("approvalsListExemptions", args{Path: path}).JSON.Get("exemptions").Texts("toolName"), true
	}
	var granted collector[string]
	grant := func(f *flow, i int) bool {
		f.Hook("grant_exemption", object{"sessionId": path["sessionId"], "toolName": fmt.Sprint("conform_tool_", i)})
		return granted.add(fmt.Sprint("conform_tool_", i))
	}
	read()
	grant(f, g.Size)
	if !f.Within(f.T.Env.Settle(), func() bool { got, _ := read(); return slices.Equal(got, granted.items) }) {
		f.Skipf("a grant of hooks.grant_exemption is not listed under the name that it was given")
	}
	g.InTurn(f, grant) // the hook is the user's, and need not be safe to call concurrently
	expectAll(f, g, "the list of exemptions", granted.items, read)
}

func growRules(f *flow, g *explore.Growth) {
	path := object{"sessionId": fixture.FinishedRun.Given(f).SessionID}
	rev := f.Call("sessionsGetPolicy", args{Path: path}).JSON.Get("rules", "rev").Int()
	var denied []string
	g.InTurn(f, func(f *flow, i int) bool {
		next := slices.Concat(denied, []string{fmt.Sprint("conform_a", i), fmt.Sprint("conform_b", i), fmt.Sprint("conform_c", i), fmt.Sprint("conform_d", i)})
		reply := f.Call("sessionsPutPolicy", args{Path: path, Body: object{"rules": object{"toolDeny": next}, "expectedRev": rev}, Unlisted: anyRefusal()}, 200, 400, 413)
		if reply.Status != 200 {
			return false
		}
		stored := reply.JSON.Get("rules", "rev").Int()
		f.Expect(stored > rev, "expected write %d to raise rev past %d, got %d", i+1, rev, stored)
		denied, rev = next, stored
		return true
	})
	expectAll(f, g, "the deny list", denied, func() ([]string, bool) {
		return f.Call("sessionsGetPolicy", args{Path: path}).JSON.Get("rules", "toolDeny").Texts(), true
	})
}

func growEntries(f *flow, g *explore.Growth) {
	session, blob := fixture.FreshSession.Given(f), "conform "+uuid.NewString()
	path := object{"sessionId": session}
	f.Call("sessionSyncPutBlob", args{Path: object{"sessionId": session, "hash": fixture.Hash(blob)}, Body: blob})
	var ids []string
	for _, size := range []int{2 * dozens, overAThousand, g.Size} {
		known := len(ids)
		var snapshots, anchors []any
		for i := range size {
			if i >= known {
				ids = append(ids, fmt.Sprint("e", i))
			}
			if i < overAThousand {
				snapshots = append(snapshots, object{"key": ids[i], "manifest": []any{[]any{"file", fixture.Hash(blob)}}})
				anchors = append(anchors, object{"eventId": session + ids[i], "entryId": ids[i], "owner": nil})
			}
		}
		// A worker may refuse a push as too large, but not cut it.
		plan := f.Call("sessionSyncPlan", args{Path: path, Body: object{"entryIds": ids}, Unlisted: anyRefusal()}, 200, 400, 413)
		if plan.Status != 200 {
			return
		}
		if known > 0 {
			f.Expect(slices.Equal(plan.JSON.Get("newEntryIds").Texts(), ids[known:]), "expected the plan to name the %d new entries after %d", size-known, known)
		}
		staged := f.Call("sessionSyncImport", args{Path: path, Unlisted: anyRefusal(), Body: object{"entryIds": ids, "snapshots": snapshots, "policy": []any{}, "anchors": anchors}}, 200, 400, 413)
		if staged.Status != 200 || f.Call("sessionSyncImportEntries", args{Path: object{"sessionId": session, "stagingId": staged.JSON.Get("stagingId")}, Body: chain(ids)}, 200, 413).Status != 200 {
			return
		}
		g.Reached(size)
		manifest := expectLog(f, session, ids)
		f.Expect(len(manifest.Get("snapshots").Items()) == len(snapshots), "expected %d snapshots, got %d", len(snapshots), len(manifest.Get("snapshots").Items()))
		f.Expect(len(manifest.Get("anchors").Items()) == len(anchors), "expected %d anchors, got %d", len(anchors), len(manifest.Get("anchors").Items()))
		expectWholeFork(f, session)
	}
}

// expectLog demands a session's entries, in order, of its manifest and of its stream.
func expectLog(f *flow, session string, ids []string) node {
	pulled, wrong := pullEntries(f, session)
	f.Expect(wrong == "", "the entry stream %s", wrong)
	f.Expect(slices.Equal(pulled, ids), "expected the entry stream to hold the %d entries in order, got %d", len(ids), len(pulled))
	manifest := f.Call("sessionSyncManifest", args{Path: object{"sessionId": session}}).JSON.Get("manifest")
	f.Expect(slices.Equal(manifest.Get("entryIds").Texts(), ids) && manifest.Get("entryCount").Is(len(ids)),
		"expected the manifest to name and count the %d entries in order, got %d ids", len(ids), len(manifest.Get("entryIds").Items()))
	return manifest
}

func expectWholeFork(f *flow, session string) {
	sizeOf := func(id any) (messages, entries int) {
		path := args{Path: object{"sessionId": id}}
		manifest, _ := optional(f, "sessionSyncManifest", path)
		return len(f.Call("sessionsGet", path, 200, 404).JSON.Get("messages").Items()), len(manifest.Get("manifest", "entryIds").Items())
	}
	messages, entries := sizeOf(session)
	fork, on := optional(f, "sessionsFork", args{Path: object{"sessionId": session}})
	if !on {
		return
	}
	fixture.DeleteLater(f, fork.Get("sessionId").Text())
	forkMessages, forkEntries := sizeOf(fork.Get("sessionId"))
	f.Expect(forkMessages >= messages && forkEntries >= entries, "expected a fork to have the whole history, of %d messages and %d entries; got %d and %d",
		messages, entries, forkMessages, forkEntries)
}

package mockworker

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

const (
	maxNoteBytes = 8 << 10
	maxNotes     = 10_000 // of one principal

	// The quota is beyond any load test: only the control route uses it up.
	quotaMicroUSD  = 1_000_000_000_000
	quotaWindowSec = 86400
	retryAfterSec  = 60
	maxTaskCostUSD = 5
	maxTaskTokens  = 1_000_000
)

// An account is what a principal has outside any session: its spend and its memory.
type account struct {
	usedMicroUSD int64
	notes        []note
}

type note struct {
	id, content string
	edited      bool
}

func (w *Worker) account(principal string) *account {
	a := w.accounts.get(principal)
	if a == nil {
		a = &account{}
		w.accounts.put(principal, a)
	}
	return a
}

func (w *Worker) overQuota(principal string) bool {
	a := w.accounts.get(principal)
	if w.faults.QuotaShared {
		a = w.accounts.get("")
	}
	return a != nil && a.usedMicroUSD >= quotaMicroUSD
}

func (w *Worker) quotaRefusal(principal string) reply {
	r := refuse(http.StatusTooManyRequests, "quotaExceeded", "the quota is used up").
		with("usedMicroUsd", w.account(principal).usedMicroUSD).
		with("limitMicroUsd", int64(quotaMicroUSD)).
		with("retryAfterSec", retryAfterSec)
	switch {
	case w.faults.RetryAfterNotInteger:
		r.header = http.Header{"Retry-After": {"1.5"}}
	case !w.varies(variantNoRetryAfter):
		r.header = http.Header{"Retry-After": {strconv.Itoa(retryAfterSec)}}
	}
	return r
}

func (w *Worker) usage(c *call) reply {
	o := object{"enabled": !w.minimal, "windowSec": quotaWindowSec, "maxTaskCostUsd": maxTaskCostUSD, "maxTaskTokens": maxTaskTokens}
	if w.minimal && !w.faults.DisabledUsageHasAmounts {
		return ok(o)
	}
	used := w.account(c.principal).usedMicroUSD
	remaining := quotaMicroUSD - used
	if !w.faults.RemainingGoesNegative {
		remaining = max(remaining, 0)
	}
	if w.faults.RemainingMiscounted && remaining > 0 {
		remaining -= 1000
	}
	o["usedMicroUsd"], o["usedUsd"] = used, float64(used)/1e6
	o["limitMicroUsd"], o["limitUsd"] = int64(quotaMicroUSD), quotaMicroUSD/1e6
	o["remainingMicroUsd"], o["overLimit"] = remaining, w.overQuota(c.principal) && !w.faults.UsageHidesOverLimit
	if w.faults.LimitUSDInCents {
		o["limitUsd"] = quotaMicroUSD / 1e4
	}
	if w.faults.ExhaustedUsageOmitsCeiling && w.overQuota(c.principal) {
		delete(o, "maxTaskCostUsd")
	}
	if w.overQuota(c.principal) {
		o["retryAfterSec"] = retryAfterSec
	}
	return ok(w.varyFields(o, "usedUsd", "limitUsd", "maxTaskTokens"))
}

func (w *Worker) memoryOf(c *call) *account {
	if w.faults.MemorySharedByPrincipals {
		return w.account("")
	}
	return w.account(c.principal)
}

func (w *Worker) getMemory(c *call) reply {
	var lines []string
	for _, n := range w.memoryOf(c).notes {
		lines = append(lines, n.content)
	}
	o := object{"scope": c.principal, "content": strings.Join(lines, "\n")}
	switch {
	case lines == nil && !w.faults.EmptyMemoryNotNull:
		o["content"] = nil
	case lines != nil && w.varies(variantOtherWording):
		o["content"] = "# Notes\n\n* " + strings.Join(lines, "\n* ") + "\n"
	}
	return ok(o)
}

func (w *Worker) clearMemory(c *call) reply {
	if w.faults.ClearTakesLongerName {
		for last := '0'; last <= 'z'; last++ {
			w.account(c.principal + string(last)).notes = nil
		}
	}
	if !w.faults.ClearKeepsMemory {
		w.memoryOf(c).notes = nil
	}
	return ok(object{"ok": true, "scope": c.principal})
}

func (w *Worker) noteFits(content string) bool {
	size := len(content)
	if w.faults.NoteCountedInCharacters {
		size = utf8.RuneCountInString(content)
	}
	return size <= maxNoteBytes && (size > 0 || w.faults.EmptyNoteAccepted)
}

func badNote() reply { return badRequest("content must be from 1 byte to 8 KiB") }

func noteAck(c *call, id string) reply {
	return ok(object{"ok": true, "id": id, "scope": c.principal})
}

func (w *Worker) appendNote(c *call) reply {
	n := note{id: w.newID("note"), content: c.text("content")}
	if !w.noteFits(n.content) {
		return badNote()
	}
	if w.faults.NoteNotVerbatim {
		n.content = strings.ToLower(strings.Join(strings.Fields(n.content), " "))
	}
	a := w.memoryOf(c)
	if w.faults.NoteIDsCountNotes {
		n.id = strconv.Itoa(len(a.notes))
	}
	if w.faults.AppendsLoseNote {
		before := slices.Clone(a.notes)
		w.shortRaceWindow()
		a.notes = before
	}
	a.notes = append(a.notes, n)
	if len(a.notes) > maxNotes || len(a.notes) > 100 && w.faults.MemoryKeeps100Notes {
		a.notes = slices.Delete(a.notes, 0, 1)
	}
	return noteAck(c, n.id)
}

func (a *account) note(id string) int {
	return slices.IndexFunc(a.notes, func(n note) bool { return n.id == id })
}

func (w *Worker) editNote(c *call) reply {
	if !w.noteFits(c.text("content")) && !w.varies(variantEditUnchecked) {
		return badNote()
	}
	a, id := w.memoryOf(c), c.path("noteId")
	i := a.note(id)
	if i >= 0 && w.faults.EditRevivesForgotten {
		w.shortRaceWindow()
		a.notes = upsert(a.notes, note{id: id}, func(n note) string { return n.id })
		i = a.note(id)
	}
	if i >= 0 {
		if w.faults.EditChangesNoteID {
			id = w.newID("note")
		}
		a.notes[i] = note{id: id, content: c.text("content"), edited: true}
	}
	return noteAck(c, id)
}

func (w *Worker) forgetNote(c *call) reply {
	a, id := w.memoryOf(c), c.path("noteId")
	i := a.note(id)
	if w.faults.IDsMatchPrefix {
		i = slices.IndexFunc(a.notes, func(n note) bool { return strings.HasPrefix(n.id, id) })
	}
	switch {
	case i < 0, w.faults.ForgetKeepsNote, a.notes[i].edited && w.faults.EditedNoteUnforgettable:
	case w.faults.ForgetTakesTwins:
		content := a.notes[i].content
		a.notes = slices.DeleteFunc(a.notes, func(n note) bool { return n.content == content })
	default:
		a.notes = slices.Delete(a.notes, i, i+1)
	}
	return noteAck(c, id)
}

// Package mockjob is a small service that runs exports, with faults and with legal ways to differ. It proves that the
// rules of any job API can fail. It shares no code with them.
package mockjob

import (
	_ "embed" // the contract and the config
	"maps"
	"slices"
	"strings"
)

// Contract is the service's OpenAPI document.
//
//go:embed openapi.yaml
var Contract []byte

//go:embed conform.yaml
var config string

// Config is the service's conform.yaml, with the job block that fits the variants that are on.
func Config(on ...string) string {
	edits := map[string][]string{
		"location-only":     {"id: body.id", "id: headers.location"},
		"streamed-start":    {"id: body.id", "id: event?.export ?? body.id"},
		"ids-in-data":       {"text: event.delta", `text: event.delta, query: {since: "{{ last_id }}"}, id: event.seq`},
		"key-in-body":       {`task: "{{ prompt }}"`, `task: "{{ prompt }}", request: "{{ key }}"`, "  key: {header: Idempotency-Key}\n", ""},
		"one-list":          {"listExports, path: *folder", "listExports, path: {folder: all}"},
		"streams-only-live": {"last_event_id: true, ", ""},
		"many-at-a-time":    {"one_at_a_time: true", "one_at_a_time: false"},
	}
	text := config
	for _, name := range on {
		text = strings.NewReplacer(edits[name]...).Replace(text)
	}
	return text
}

// Variants are sets of legal behaviours, each of which is switched on as a fault is. Together they have every one.
func Variants() [][]string {
	return [][]string{
		{"many-at-a-time", "location-only", "opaque-ids", "lists-lag", "forbids", "refuses-late-cancel", "pings", "keeps-active-jobs", "request-ids"},
		{"ids-in-data", "key-in-body", "streams-never-end", "cancels-slowly", "refuses-paused-cancel", "repeats-answers", "oldest-first", "frees-late"},
		{"streamed-start", "closes-streams", "no-content-at-end", "busy-keys", "pauses-twice", "deletes-quietly", "shows-late"},
		{"supersedes", "repeats-last-event", "refuses-stale-cursors", "fails-on-restart", "one-list"},
		{"queues", "evicts", "closes-streams-late", "refuses-nul", "starts-late", "refuses-queued-cancel"},
		{"streams-only-live"},
	}
}

// Fault is one way to break a rule.
type Fault struct {
	Name  string
	Check string // the one that has to catch it
}

// Faults lists them, by check.
func Faults() []Fault {
	byName := map[string]string{
		"ended-job-ticks":            "job.final/succeeded",
		"next-job-touches-earlier":   "job.final/next-job",
		"list-keeps-running":         "job.ending/list-cancelled",
		"stream-says-done":           "job.ending/stream",
		"stream-silent-on-failure":   "job.ending/stream",
		"cancel-ignored":             "job.cancel/active",
		"cancel-lost-in-queue":       "job.cancel/at-once",
		"cancelled-job-finishes":     "job.cancel/midway",
		"cancelled-job-writes-on":    "job.cancel/midway",
		"paused-cancel-ignored":      "job.cancel/paused",
		"refused-cancel-waits":       "job.cancel/paused",
		"cancel-leaves-streams-open": "job.cancel/open-stream",
		"cancel-hits-all":            "job.cancel/other-job",
		"late-cancel-hits-next":      "job.cancel/earlier-job",
		"late-cancel-flips-state":    "job.cancel/ended-succeeded",
		"late-cancel-touches-record": "job.cancel/ended-cancelled",
		"stream-ends-early":          "job.events/last-event",
		"leaver-ends-all-streams":    "job.events/reader-leaves",
		"leaver-cancels-job":         "job.events/last-reader-leaves",
		"stream-has-siblings":        "job.events/sibling",
		"stream-has-earlier-job":     "job.events/next-job",
		"failure-leaves-stream-open": "job.events/until-failed",
		"stream-goes-with-job":       "job.events/until-succeeded",
		"resume-repeats":             "job.resume/every-id",
		"resume-compares-text":       "job.resume/every-id",
		"resume-cuts-id":             "job.resume/every-id",
		"live-resume-skips":          "job.resume/live",
		"gap-after-replay":           "job.resume/replay-to-live",
		"resume-at-end-hangs":        "job.resume/last-event",
		"ids-restart-after-pause":    "job.resume/paused",
		"key-ignored-while-busy":     "job.idempotency/in-turn",
		"key-stored-late":            "job.idempotency/at-once",
		"key-lost-with-reply":        "job.idempotency/lost-reply",
		"key-cut-short":              "job.idempotency/distinct-keys",
		"key-takes-any-body":         "job.idempotency/other-body",
		"key-keeps-refusal":          "job.idempotency/after-refusal",
		"key-shared-by-tenants":      "job.idempotency/tenants",
		"key-forgotten-on-failure":   "job.idempotency/after-failed",
		"place-taken-late":           "job.one-at-a-time/race",
		"loser-frees-place":          "job.one-at-a-time/held-active",
		"pause-frees-place":          "job.one-at-a-time/held-paused",
		"earlier-removal-frees":      "job.one-at-a-time/held-past-succeeded",
		"cancel-frees-early":         "job.one-at-a-time/held-while-stopping",
		"failure-keeps-place":        "job.one-at-a-time/freed-failed",
		"paused-cancel-keeps-place":  "job.one-at-a-time/freed-cancelled-paused",
		"removal-keeps-place":        "job.one-at-a-time/freed-removed",
		"token-unchecked":            "job.answer/wrong-token",
		"wrong-token-spends":         "job.answer/wrong-token",
		"any-open-token":             "job.answer/other-token",
		"token-never-spent":          "job.answer/spent-token",
		"token-spent-late":           "job.answer/race",
		"late-answer-revives":        "job.answer/after-cancel",
		"list-of-all-folders":        "job.list/other-parent",
		"page-repeats-row":           "job.list/pages",
		"cursor-is-offset":           "job.list/arrivals",
		"removed-cursor-ends-list":   "job.list/removals",
		"removed-events-stay":        "job.removal/ended",
		"removed-row-stays":          "job.removal/ended",
		"removal-leaves-stream-open": "job.removal/active",
		"removed-job-comes-back":     "job.removal/midway",
		"stranger-reads-via-own":     "job.tenants/get",
		"stranger-resumes":           "job.tenants/events",
		"stranger-lists":             "job.tenants/list",
		"stranger-on-later-pages":    "job.tenants/list",
		"stranger-submits":           "job.tenants/submit",
		"refused-cancel-has-effect":  "job.tenants/cancel",
		"stranger-answers":           "job.tenants/answer",
		"stranger-removes-via-own":   "job.tenants/remove",
		"task-split-into-lines":      "job.text/prompt",
		"long-task-cut-in-bytes":     "job.text/prompt",
		"refused-task-stays":         "job.text/prompt",
		"place-expires":              "job.idle/wait",
		"idle-reader-forgotten":      "job.idle/wait",
		"restart-forgets-keys":       "job.restart/ended",
		"restart-strands-jobs":       "job.restart/active",
		"restart-forgets-tokens":     "job.restart/paused",
	}
	var faults []Fault
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		faults = append(faults, Fault{name, byName[name]})
	}
	slices.SortStableFunc(faults, func(a, b Fault) int { return strings.Compare(a.Check, b.Check) })
	return faults
}

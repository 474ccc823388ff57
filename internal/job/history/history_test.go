package history_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/conform/conform/internal/job"
	"github.com/conform/conform/internal/job/history"
)

type op = history.Op

// during sets the seconds at which a call began and ended.
func during(start, end int64, o op) op {
	o.Start, o.End = time.Unix(start, 0), time.Unix(end, 0)
	return o
}

func at(second int64, o op) op { return during(10*second, 10*second+1, o) }

func submit(id, key string) op           { return op{Kind: history.Submit, Job: id, Key: key} }
func see(id string, state job.State) op  { return op{Kind: history.Get, Job: id, State: state} }
func do(kind history.Kind, id string) op { return op{Kind: kind, Job: id} }

func with(o op, change func(*op)) op {
	change(&o)
	return o
}

func refused(o op) op  { return with(o, func(o *op) { o.Result = job.Refused }) }
func stranger(o op) op { return with(o, func(o *op) { o.Stranger = true }) }
func missing() op {
	return op{Kind: history.Get, Job: "a", Result: job.NotFound}
}

func ended(record map[string]any) op {
	return with(see("a", job.Succeeded), func(o *op) { o.Record = record })
}

func answer(token string, approve bool) op {
	return op{Kind: history.Answer, Job: "a", Token: token, Approve: approve}
}

func TestJudge(t *testing.T) {
	busy := at(9, refused(submit("", "other")))
	for name, c := range map[string]struct {
		rule string
		ops  []op
	}{
		"a job ends":                     {"", []op{at(1, submit("a", "k")), at(2, see("a", job.Active)), at(3, see("a", job.Succeeded))}},
		"an ended job is active again":   {"final", []op{at(1, see("a", job.Failed)), at(2, see("a", job.Active))}},
		"reads that overlap may differ":  {"", []op{during(1, 5, see("a", job.Failed)), during(4, 6, see("a", job.Active))}},
		"an ended job's field changes":   {"final", []op{at(1, ended(map[string]any{"n": 1})), at(2, ended(map[string]any{"n": 2}))}},
		"a reply's own id changes":       {"", []op{at(1, ended(map[string]any{"request_id": 1})), at(2, ended(map[string]any{"request_id": 2}))}},
		"a cancel is accepted":           {"", []op{at(1, do(history.Cancel, "a")), at(2, see("a", job.Cancelled))}},
		"a cancel is still on its way":   {"", []op{during(1, 9, do(history.Cancel, "a")), during(2, 3, see("a", job.Cancelled))}},
		"a cancel comes afterwards":      {"cancel", []op{at(1, see("a", job.Cancelled)), at(2, do(history.Cancel, "a"))}},
		"a cancel is of another job":     {"cancel", []op{at(1, do(history.Cancel, "b")), at(2, see("a", job.Cancelled))}},
		"a refused cancel has effect":    {"cancel", []op{at(1, refused(do(history.Cancel, "a"))), at(2, see("a", job.Cancelled))}},
		"a stranger's cancel has effect": {"cancel", []op{at(1, stranger(do(history.Cancel, "a"))), at(2, see("a", job.Cancelled))}},
		"a restart cancels":              {"", []op{at(1, do(history.Restart, "")), at(2, see("a", job.Cancelled))}},
		"a new job ends the old":         {"", []op{at(1, submit("a", "k")), at(2, submit("b", "l")), at(3, see("a", job.Cancelled))}},
		"a pause ends by itself":         {"answer", []op{at(1, see("a", job.Paused)), at(2, see("a", job.Succeeded))}},
		"a pause is answered":            {"", []op{at(1, see("a", job.Paused)), at(2, answer("t", true)), at(3, see("a", job.Succeeded))}},
		"an answer is repeated":          {"", []op{at(1, answer("t", true)), at(2, answer("t", true))}},
		"both answers win":               {"answer", []op{during(1, 3, answer("t", true)), during(2, 4, answer("t", false))}},
		"each pause has its answer":      {"", []op{at(1, answer("t", true)), at(2, answer("u", false))}},
		"a forged token is taken":        {"answer", []op{at(1, with(answer("t", true), func(o *op) { o.Forged = true }))}},
		"a new job shows late":           {"", []op{at(1, submit("a", "k")), at(2, missing()), at(3, see("a", job.Active))}},
		"a job vanishes":                 {"removal", []op{at(1, see("a", job.Active)), at(2, missing())}},
		"a removal takes a moment":       {"", []op{at(1, do(history.Remove, "a")), at(2, see("a", job.Active)), at(3, missing())}},
		"a removed job is back":          {"removal", []op{at(1, do(history.Remove, "a")), at(2, missing()), at(3, see("a", job.Succeeded))}},
		"a key gives its job again":      {"", []op{at(1, submit("a", "k")), at(2, submit("a", "k"))}},
		"a key gives two jobs":           {"idempotency", []op{at(1, submit("a", "k")), at(2, submit("b", "k"))}},
		"a key goes with its job":        {"", []op{at(1, submit("a", "k")), at(2, do(history.Remove, "a")), at(3, submit("b", "k"))}},
		"two keys give one job":          {"idempotency", []op{at(1, submit("a", "k")), at(2, submit("a", "l"))}},
		"jobs follow each other":         {"", []op{at(1, submit("a", "k")), at(2, see("a", job.Active)), at(3, submit("b", "l")), at(4, see("b", job.Active)), busy}},
		"two jobs are active": {"one-at-a-time", []op{
			at(1, submit("a", "k")), at(2, submit("b", "l")), at(3, see("a", job.Paused)), at(4, see("b", job.Active)), busy}},
		"a stranger reads":       {"tenants", []op{at(1, stranger(see("a", job.Active)))}},
		"a stranger lists":       {"tenants", []op{at(1, submit("a", "k")), at(2, stranger(op{Kind: history.List, Rows: []string{"a"}}))}},
		"a page has a row twice": {"list", []op{at(1, op{Kind: history.List, Rows: []string{"a", "b", "a"}})}},
	} {
		rule := ""
		if violation := history.Judge(history.History{Ops: c.ops, OneAtATime: true, Keys: true}); violation != nil {
			rule = violation.Rule
			assert.NotEmpty(t, violation.Ops, name)
		}
		assert.Equal(t, c.rule, rule, name)
	}
}

func TestJudgeOfAnAPIThatActsByItself(t *testing.T) {
	paused := at(1, see("a", job.Paused))
	for name, c := range map[string]struct {
		rule string
		ops  []op
	}{
		"it cancels a job":             {"", []op{at(1, see("a", job.Cancelled))}},
		"it ends a pause":              {"", []op{paused, at(2, see("a", job.Succeeded))}},
		"it purges a job that ended":   {"", []op{at(1, see("a", job.Active)), at(2, missing())}},
		"it purges after an answer":    {"", []op{paused, at(2, answer("", true)), at(3, missing())}},
		"a purge takes the key":        {"", []op{at(1, submit("a", "k")), at(2, submit("b", "k")), at(3, missing())}},
		"a reply shows only the state": {"", []op{at(1, see("a", job.Succeeded)), at(2, ended(map[string]any{"n": 1}))}},
		"a paused job is lost":         {"removal", []op{paused, at(2, missing())}},
		"two ends are seen at once":    {"final", []op{at(1, see("a", job.Failed)), at(1, see("a", job.Succeeded))}},
	} {
		rule := ""
		if violation := history.Judge(history.History{Ops: c.ops, Keys: true, Autonomous: true}); violation != nil {
			rule = violation.Rule
		}
		assert.Equal(t, c.rule, rule, name)
	}
}

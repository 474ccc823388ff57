package diff

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/conform/conform/internal/openapi/contract"
)

// operationRemoved is the one rule whose place is in the old contract.
const operationRemoved = "operation-removed"

type comparison struct {
	old, new side
	judge    *judge
	today    time.Time
}

// operation compares one operation, which is nil on a side that lacks it.
func (c comparison) operation(before, after *contract.Operation) ([]finding, error) {
	var findings []finding
	switch {
	case before == nil:
		findings = []finding{{level: Compatible, rule: "operation-added", text: "the operation was added"}}
	case after == nil && c.pastSunset(before):
		findings = []finding{{level: Compatible, rule: "operation-retired", text: "the operation was removed, having been deprecated and passed its sunset date"}}
	case after == nil:
		findings = []finding{{level: Breaking, rule: operationRemoved, text: "the operation was removed"}}
	default:
		judged, err := c.judge.operation(before, after)
		if err != nil {
			return nil, err
		}
		findings = slices.Concat(c.lifecycle(before, after), statuses(before, after), c.credentials(before, after), judged)
		if before.Name != after.Name && !strings.Contains(before.Name, " /") {
			text := fmt.Sprintf("the operationId `%s` became `%s`; the wire is the same, but suites and generated clients use the name", before.Name, after.Name)
			findings = append(findings, finding{level: Compatible, rule: "operation-id-changed", text: text})
		}
	}
	// What counts is the promise that the old contract made.
	if !promised(cmp.Or(before, after).Lifecycle) {
		for i := range findings {
			findings[i].level = Notice
		}
	}
	return findings, nil
}

// pastSunset reads x-sunset, which is a date or an RFC 3339 time.
func (c comparison) pastSunset(op *contract.Operation) bool {
	written := c.old.written(op)
	sunset, _ := member(written, "x-sunset").(string)
	at, err := time.Parse(time.DateOnly, sunset)
	if err != nil {
		at, err = time.Parse(time.RFC3339, sunset)
	}
	return err == nil && member(written, "deprecated") == true && !c.today.Before(at)
}

func promised(l contract.Lifecycle) bool { return l != contract.Draft && l != contract.Planned }

// written is the operation as the main document has it, or nil if it is in another file.
func (s side) written(op *contract.Operation) any {
	return member(s.document, "paths", op.Path, strings.ToLower(op.Method))
}

// status is the x-status, even one that a run does not know and takes for live.
func (s side) status(op *contract.Operation) contract.Lifecycle {
	own, _ := member(s.written(op), "x-status").(string)
	shared, _ := member(s.document, "paths", op.Path, "x-status").(string)
	return cmp.Or(contract.Lifecycle(strings.ToLower(cmp.Or(own, shared))), op.Lifecycle)
}

func (c comparison) lifecycle(before, after *contract.Operation) []finding {
	from, to := c.old.status(before), c.new.status(after)
	if from == to {
		return nil
	}
	level := Compatible
	if from == contract.Live || !promised(to) {
		level = Breaking
	}
	return []finding{{level: level, rule: "x-status-changed", text: fmt.Sprintf("x-status went from `%s` to `%s`", from, to)}}
}

func response(op *contract.Operation, status string) *contract.Response {
	if at := slices.IndexFunc(op.Responses, func(r *contract.Response) bool { return r.Status == status }); at >= 0 {
		return op.Responses[at]
	}
	return nil
}

// covering is the entry that a client reads a status by, where it has none of its own: its range, else the default.
// Beside a listed success, the default stands for errors alone.
func covering(op *contract.Operation, status string) *contract.Response {
	within := response(op, status[:min(1, len(status))]+"XX")
	if status < "4" && slices.ContainsFunc(op.Responses, func(r *contract.Response) bool { return r.Status < "4" }) {
		return within
	}
	return cmp.Or(within, response(op, "default"))
}

// statuses counts the loss of an error status as breaking too, since clients map each to a behaviour.
func statuses(before, after *contract.Operation) []finding {
	var findings []finding
	for _, r := range before.Responses {
		if response(after, r.Status) == nil {
			findings = append(findings, finding{level: Breaking, rule: "status-removed", text: fmt.Sprintf("the status `%s` is no longer documented", r.Status)})
		}
	}
	for _, r := range after.Responses {
		if response(before, r.Status) == nil {
			findings = append(findings, finding{level: Compatible, rule: "status-added", at: r.Position, text: fmt.Sprintf("the status `%s` was added", r.Status)})
		}
	}
	return findings
}

func (c comparison) credentials(before, after *contract.Operation) []finding {
	scoped := c.old.written(before) != nil && c.new.written(after) != nil
	had, has := c.old.waysIn(before, c.new, scoped), c.new.waysIn(after, c.old, scoped)
	var findings []finding
	for _, way := range had {
		if !admits(has, way) {
			text := fmt.Sprintf("a call with %s is no longer enough; it takes %s", describeWays(way), describeWays(has...))
			findings = append(findings, finding{level: Breaking, rule: "security-tightened", text: text})
		}
	}
	for _, way := range has {
		if len(findings) == 0 && !admits(had, way) {
			findings = append(findings, finding{level: Compatible, rule: "security-loosened", text: fmt.Sprintf("a call with %s is now enough", describeWays(way))})
		}
	}
	return findings
}

// waysIn lists the sets of credentials and scopes that let a call in.
// A scheme's name counts only if both contracts have it, so that renaming one is no change.
func (s side) waysIn(op *contract.Operation, other side, scoped bool) [][]string {
	if len(op.Security) == 0 {
		return [][]string{nil}
	}
	written, ok := member(s.written(op), "security").([]any)
	if !ok {
		written, _ = s.document["security"].([]any)
	}
	ways := make([][]string, len(op.Security))
	for i, names := range op.Security {
		for _, name := range names {
			scheme := s.Schemes[name]
			if scheme.In == "header" {
				scheme.Name = strings.ToLower(scheme.Name)
			}
			need := strings.Join(strings.Fields(scheme.Type+" "+scheme.Scheme+" "+scheme.In+" "+scheme.Name), " ")
			if _, shared := other.Schemes[name]; shared || need == "" {
				need = name + ": " + need
			}
			ways[i] = append(ways[i], need)
			if scoped && i < len(written) {
				scopes, _ := member(written[i], name).([]any)
				for _, scope := range scopes {
					ways[i] = append(ways[i], fmt.Sprint("scope ", scope))
				}
			}
		}
		slices.Sort(ways[i])
	}
	return ways
}

func admits(ways [][]string, held []string) bool {
	return slices.ContainsFunc(ways, func(needs []string) bool {
		return !slices.ContainsFunc(needs, func(need string) bool { return !slices.Contains(held, need) })
	})
}

func describeWays(ways ...[]string) string {
	words := make([]string, len(ways))
	for i, way := range ways {
		words[i] = "no credentials"
		if len(way) > 0 {
			words[i] = "`" + strings.Join(way, "` and `") + "`"
		}
	}
	return strings.Join(words, ", or ")
}

package mockagent

import (
	"cmp"
	"encoding/base64"
	"math"
	"slices"
	"strconv"
	"time"
)

type page struct {
	Tasks         []*task `json:"tasks"`
	NextPageToken *string `json:"nextPageToken,omitempty"`
	PageSize      int     `json:"pageSize"`
	TotalSize     int     `json:"totalSize"`
}

// query is the parameters of ListTasks, once they are known to be valid.
type query struct {
	size   int
	since  time.Time
	before int64 // the cursor: a page holds what changed before this tick
}

func (a *Agent) readQuery(c *call) (q query, refused *refusal) {
	q = query{size: 50, before: math.MaxInt64}
	if size := c.PageSize; size != nil && *size >= 1 && *size <= 100 {
		q.size = *size
	} else if size != nil && !a.faults[anyPageSize] {
		return q, invalid("pageSize is from 1 to 100")
	}
	if c.Status != "" && !isState(c.Status) || c.HistoryLength != nil && *c.HistoryLength < 0 {
		return q, invalid("the status is unknown, or historyLength is negative")
	}
	var err error
	if c.StatusTimestampAfter != "" {
		if q.since, err = time.Parse(time.RFC3339, c.StatusTimestampAfter); err != nil {
			return q, invalid("statusTimestampAfter is not a time")
		}
	}
	if c.PageToken != "" {
		digits, _ := base64.StdEncoding.DecodeString(c.PageToken) // what is not base64 is then no number
		if q.before, err = strconv.ParseInt(string(digits), 10, 64); err != nil {
			return q, invalid("the pageToken is not one of the agent's")
		}
	}
	return q, nil
}

func (a *Agent) listTasks(c *call) (any, *refusal) {
	q, refused := a.readQuery(c)
	if refused != nil {
		return nil, refused
	}
	visible := c.caller.tasks
	if a.faults[listsEveryone] {
		visible = a.order
	}
	matches := slices.DeleteFunc(slices.Clone(visible), func(r *record) bool {
		return c.ContextID != "" && c.ContextID != r.ContextID || r.changed.Before(q.since) || a.faults[afterExcludes] && r.changed.Truncate(time.Microsecond).Equal(q.since) ||
			c.Status != "" && c.Status != r.Status.State && !a.faults[ignoresStatusFilter]
	})
	result := page{Tasks: []*task{}, NextPageToken: new(""), PageSize: q.size, TotalSize: len(matches)}
	for _, r := range a.order {
		if a.faults[countsEveryone] && r.owner != c.caller && r.ContextID == c.ContextID {
			result.TotalSize++
		}
	}
	if a.faults[listsOnlyTheNewest] {
		matches = matches[max(len(matches)-100, 0):]
	}
	offset := 0
	if a.faults[pagesByOffset] && c.PageToken != "" {
		offset = min(max(int(q.before), 0), len(matches))
	} else {
		matches = slices.DeleteFunc(matches, func(r *record) bool { return r.tick >= q.before })
	}
	if a.faults[countsWhatIsLeft] {
		result.TotalSize = len(matches)
	}
	slices.SortFunc(matches, func(x, y *record) int { return cmp.Compare(y.tick, x.tick) })
	matches = matches[offset:]
	if a.variety.shortPages {
		q.size = min(q.size, 2)
	}
	if len(matches) > q.size {
		cursor := matches[q.size-1].tick
		if a.faults[pagesSkip] {
			cursor = matches[q.size].tick
		}
		if a.faults[pagesByOffset] {
			cursor = int64(offset + q.size)
		}
		matches, result.NextPageToken = matches[:q.size], new(base64.StdEncoding.EncodeToString(strconv.AppendInt(nil, cursor, 10)))
	} else if a.faults[noLastToken] {
		result.NextPageToken = nil
	}
	if a.faults[oldestFirst] {
		slices.Reverse(matches)
	}
	for _, r := range matches {
		t := a.view(r, c.HistoryLength)
		if !c.IncludeArtifacts {
			if t.Artifacts = nil; a.faults[listsEmptyArtifacts] {
				t.Artifacts = []artifact{}
			}
		}
		result.Tasks = append(result.Tasks, t)
	}
	return result, nil
}

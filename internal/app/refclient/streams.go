package refclient

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// event is one of a stream. Type is the name where the data has none.
type event struct {
	id   string
	Type string
}

// splitLines ends a line at CR, LF or both. It drops one that has no end.
func splitLines() bufio.SplitFunc {
	afterCR := false
	return func(data []byte, _ bool) (int, []byte, error) {
		skip := 0
		if afterCR && bytes.HasPrefix(data, []byte("\n")) {
			skip = 1
		}
		end := bytes.IndexAny(data[skip:], "\r\n")
		if end < 0 {
			return 0, nil, nil
		}
		afterCR = data[skip+end] == '\r'
		return skip + end + 1, data[skip : skip+end], nil
	}
}

// readEvents calls handle for each whole event, until that says it has had enough. It returns the last id line.
func readEvents(body io.Reader, handle func(event) (enough bool, err error)) (lastLine string, enough bool, err error) {
	lines := bufio.NewScanner(body)
	lines.Split(splitLines())
	var e event
	var data string
	for !enough && err == nil && lines.Scan() {
		field, value, _ := strings.Cut(strings.TrimPrefix(lines.Text(), "\uFEFF"), ":")
		switch value = strings.TrimPrefix(value, " "); {
		case field == "id":
			e.id, lastLine = value, value
		case field == "event":
			e.Type = value
		case field == "data":
			data += value
		case lines.Text() == "" && data != "":
			if err = json.Unmarshal([]byte(data), &e); err == nil {
				enough, err = handle(e)
			}
			e, data = event{}, ""
		}
	}
	return lastLine, enough, err
}

// follower reads one run's events, over as many connections as that takes.
type follower struct {
	*client
	run         string
	last, first string
	resuming    bool
	suspended   func() error
}

// follow reads a run to its end. suspended, if set, is called at each gate.
func (c *client) follow(ctx context.Context, run string, suspended func() error) error {
	f := &follower{client: c, run: run, suspended: suspended}
	if c.has(idOfOtherRun) && suspended == nil { // or it would wait for ever at a gate that it skipped
		c.mu.Lock()
		f.last = c.lastID
		c.mu.Unlock()
	}
	for failures := 0; failures < tries; failures++ {
		before := f.last
		if ended, err := f.connect(ctx); ended || err != nil {
			return cmp.Or(err, ctx.Err())
		}
		if c.has(givesUp) || c.has(idOfOtherRun) && f.first == "" {
			return errGaveUp
		}
		if f.resuming = true; f.last != before {
			failures = 0
		}
	}
	return fmt.Errorf("the run %s did not end in %d connections", run, tries)
}

func (f *follower) header() http.Header {
	header := http.Header{}
	switch {
	case f.last == "", f.has(restartsStream):
	case f.has(firstID):
		header.Set("Last-Event-ID", f.first)
	default:
		header.Set("Last-Event-ID", f.last)
	}
	if f.resuming && f.has(noTokenOnResume) {
		header["Authorization"] = nil
	}
	if f.resuming && f.has(noPrincipalOnResume) {
		header["X-Agent-Principal"] = nil
	}
	return header
}

func (f *follower) connect(ctx context.Context) (ended bool, err error) {
	response, err := f.open(ctx, http.MethodGet, "/v1/runs/"+f.run+"/events", nil, f.header())
	if err != nil {
		return false, ctx.Err()
	}
	defer func() { _ = response.Body.Close() }()
	switch response.StatusCode {
	case http.StatusOK:
	case http.StatusRequestedRangeNotSatisfiable:
		return false, f.recover(ctx, response)
	default:
		return false, fmt.Errorf("the events got %d", response.StatusCode)
	}
	lastLine, ended, err := readEvents(response.Body, func(e event) (bool, error) {
		f.last, f.first = cmp.Or(e.id, f.last), cmp.Or(f.first, e.id)
		if e.Type == "suspended" && f.suspended != nil {
			return false, f.suspended()
		}
		return e.Type == "done" || e.Type == "failed", nil
	})
	if f.has(idOfCutEvent) && f.suspended == nil { // as above
		f.last = cmp.Or(lastLine, f.last)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.lastID = f.last
	return ended, err
}

func (f *follower) recover(ctx context.Context, response *http.Response) error {
	refusal, err := f.read(response)
	if err == nil && !f.has(skipsTurns) {
		_, err = f.get(ctx, "/v1/tasks/"+f.run+"/turns")
	}
	switch {
	case f.has(ignoresEviction):
	case f.has(skipsFirstKept):
		f.last = strconv.Itoa(refusal.RetainedFrom)
	default:
		f.last = strconv.Itoa(refusal.RetainedFrom - 1)
	}
	return err
}

// watchFleet reads the fleet stream until it has a snapshot, and has seen what start, if set, then brings about.
func (c *client) watchFleet(ctx context.Context, start func() error) error {
	known := []string{"meta", "snapshot", "task", "task_remove", "workflow", "workflow_remove"}
	header := http.Header{}
	for range 2 * tries {
		response, err := c.open(ctx, http.MethodGet, "/v1/fleet/stream", nil, header)
		if err != nil {
			return err
		}
		frames, dropped := 0, false
		_, enough, err := readEvents(response.Body, func(e event) (bool, error) {
			switch frames++; {
			case c.has(closedSets) && !slices.Contains(known, e.Type):
				return false, fmt.Errorf("unknown frame %q", e.Type)
			case c.has(dropsAtUnknown) && !slices.Contains(known, e.Type):
				dropped = true
				return true, nil
			case e.Type == "snapshot" && start == nil:
				return true, nil
			case e.Type == "snapshot":
				return false, start()
			}
			return e.Type == "task", nil
		})
		if _ = response.Body.Close(); enough && !dropped || err != nil {
			return err
		}
		if c.has(resumesFleet) {
			header.Set("Last-Event-ID", strconv.Itoa(frames))
		}
	}
	return errors.New("the fleet stream never showed the run")
}

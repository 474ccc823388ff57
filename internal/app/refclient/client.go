// Package refclient is a small client of the agent worker, which can be told to break one of a client's rules.
// It shares no code with the rules that judge it.
package refclient

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// tries bounds every loop that trouble can prolong.
const tries = 4

// errGaveUp ends one job, and not the client's work.
var errGaveUp = errors.New("gave up")

type client struct {
	base, token, principal string
	habits                 []Habit
	http                   *http.Client

	mu     sync.Mutex
	lastID string // of any stream, for idOfOtherRun
}

func (c *client) has(habit Habit) bool { return slices.Contains(c.habits, habit) }

// reply holds the members that the client reads, of any reply.
type reply struct {
	status     int
	retryAfter time.Duration

	TaskID       string `json:"taskId"`
	SessionID    string `json:"sessionId"`
	Status       string `json:"status"`
	NextCursor   string `json:"nextCursor"`
	RetainedFrom int    `json:"retainedFrom"`
	Pending      []approval
}

func (c *client) open(ctx context.Context, method, path string, body any, header http.Header) (*http.Response, error) {
	var content io.Reader
	if body != nil {
		data, err := json.Marshal(body)
		if err != nil {
			return nil, err
		}
		content = bytes.NewReader(data)
	}
	req, err := http.NewRequestWithContext(ctx, method, c.base+path, content)
	if err != nil {
		return nil, err
	}
	req.GetBody = nil // or net/http would retry by itself
	req.Header = http.Header{"Authorization": {"Bearer " + c.token}, "X-Agent-Principal": {c.principal}, "Content-Type": {"application/json"}}
	maps.Copy(req.Header, header)
	return c.http.Do(req)
}

func (c *client) read(response *http.Response) (reply, error) {
	seconds, _ := strconv.Atoi(response.Header.Get("Retry-After"))
	r := reply{status: response.StatusCode, retryAfter: time.Duration(seconds) * time.Second}
	data, err := io.ReadAll(response.Body)
	if err != nil {
		return reply{}, nil // as lost as one that never began
	}
	if c.has(closedFields) && r.status == http.StatusAccepted {
		var receipt struct{ TaskID, SessionID, Status, Note string }
		strict := json.NewDecoder(bytes.NewReader(data))
		strict.DisallowUnknownFields()
		if err := strict.Decode(&receipt); err != nil {
			return r, err
		}
	}
	if err := json.Unmarshal(data, &r); err != nil && r.status/100 == 2 {
		return r, err
	}
	return r, nil
}

// send makes one request. A reply that is lost has the status 0.
func (c *client) send(ctx context.Context, method, path string, body any, header http.Header) (reply, error) {
	response, err := c.open(ctx, method, path, body, header)
	if err != nil {
		return reply{}, ctx.Err()
	}
	defer func() { _ = response.Body.Close() }()
	return c.read(response)
}

// retrying makes a request until it is neither lost nor put off.
func (c *client) retrying(ctx context.Context, mayRetry bool, attempt func() (reply, error)) (reply, error) {
	for range tries {
		r, err := attempt()
		if err != nil || r.status != 0 && r.status != http.StatusTooManyRequests && r.status != http.StatusServiceUnavailable {
			return r, err
		}
		if !mayRetry || c.has(givesUp) {
			return r, errGaveUp
		}
		if c.has(impatient) {
			r.retryAfter /= 1000 // taken for milliseconds
		}
		if err := pause(ctx, r.retryAfter); err != nil {
			return r, err
		}
	}
	return reply{}, fmt.Errorf("no answer in %d tries", tries)
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c *client) get(ctx context.Context, path string) (reply, error) {
	r, err := c.retrying(ctx, true, func() (reply, error) { return c.send(ctx, http.MethodGet, path, nil, nil) })
	if err == nil && r.status != http.StatusOK {
		err = fmt.Errorf("GET %s got %d", path, r.status)
	}
	return r, err
}

func (c *client) submit(ctx context.Context, objective string) (reply, error) {
	return c.submitTo(ctx, "/v1/runs", objective)
}

func (c *client) submitTo(ctx context.Context, path, objective string) (reply, error) {
	body := map[string]any{"objective": objective, "jobId": "reference"}
	if c.has(misspeltField) {
		body = map[string]any{"objective": objective, "job_id": "reference"}
	}
	key := rand.Text()
	if c.has(oneKey) && strings.HasPrefix(objective, "mock:quick") { // other jobs would wait for a run that never began
		key = "the-key"
	}
	r, err := c.retrying(ctx, !c.has(hasNoKeys), func() (reply, error) {
		if c.has(newKeyOnRetry) {
			key = rand.Text()
		}
		header := http.Header{"Idempotency-Key": {key}}
		if c.has(hasNoKeys) || c.has(retryWithoutKey) || c.has(retriesTask) && path == "/v1/tasks" {
			header = nil
		}
		return c.send(ctx, http.MethodPost, path, body, header)
	})
	if err == nil && r.status/100 != 2 {
		err = fmt.Errorf("a submit got %d", r.status)
	}
	return r, err
}

func (c *client) steer(ctx context.Context, run, text string) error {
	for range tries {
		r, err := c.send(ctx, http.MethodPost, "/v1/runs/"+run+"/steer", map[string]any{"text": text}, nil)
		again := r.status == 0 && c.has(retriesSteer) || r.status == http.StatusUnprocessableEntity && c.has(retriesInvalid)
		if err != nil || !again {
			return err
		}
	}
	return nil
}

// poll reads a run until it has one of the statuses.
func (c *client) poll(ctx context.Context, run, statuses string) (string, error) {
	for {
		r, err := c.get(ctx, "/v1/runs/"+run)
		if err != nil || slices.Contains(strings.Fields(statuses), r.Status) {
			return r.Status, err
		}
		if err := pause(ctx, 10*time.Millisecond); err != nil {
			return "", err
		}
	}
}

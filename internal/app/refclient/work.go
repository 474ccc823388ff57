package refclient

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"golang.org/x/sync/errgroup"
)

// Work makes about 20 runs on the mock worker at base, as an SDK's tests might. It returns why they would have failed.
func Work(ctx context.Context, base, token string, habits ...Habit) error {
	transport := &http.Transport{}
	defer transport.CloseIdleConnections()
	c := &client{base: base, token: token, principal: "user:" + rand.Text(), habits: habits, http: &http.Client{Transport: transport}}
	group, ctx := errgroup.WithContext(ctx)
	if group.SetLimit(1); c.has(worksInParallel) {
		group.SetLimit(4)
	}
	jobs := slices.Repeat([]func(context.Context, int) error{c.streamed("quick"), c.streamed("chatty"), c.approved, c.streamed("chatty")}, 4)
	for n, job := range append(jobs, c.waited, c.waited, c.steered, c.steered, c.watched, c.listed) {
		group.Go(func() error {
			times := 1
			if c.has(sendsTwice) {
				times = 2
			}
			for range times {
				if err := job(ctx, n); err != nil && !errors.Is(err, errGaveUp) {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}

func (c *client) objective(trigger string, n int) string {
	if c.has(oneBody) {
		return "mock:" + trigger
	}
	return fmt.Sprintf("mock:%s number %d", trigger, n)
}

func (c *client) streamed(trigger string) func(context.Context, int) error {
	return func(ctx context.Context, n int) error {
		run, err := c.submit(ctx, c.objective(trigger, n))
		if err != nil {
			return err
		}
		if c.has(polls) {
			_, err = c.poll(ctx, run.TaskID, "completed failed")
			return err
		}
		if err = c.follow(ctx, run.TaskID, nil); c.has(readsTwice) && (err == nil || errors.Is(err, errGaveUp)) {
			err = c.follow(ctx, run.TaskID, nil)
		}
		return err
	}
}

func (c *client) waited(ctx context.Context, n int) error {
	_, err := c.submitTo(ctx, "/v1/tasks", c.objective("quick", n))
	return err
}

func (c *client) approved(ctx context.Context, n int) error {
	run, err := c.submit(ctx, c.objective("approval", n))
	if err != nil {
		return err
	}
	approve := func() error { return c.decide(ctx, run.SessionID, []string{"approve", "deny"}[n/4%2]) }
	if !c.has(polls) {
		return c.follow(ctx, run.TaskID, approve)
	}
	for {
		if status, err := c.poll(ctx, run.TaskID, "suspended completed failed"); err != nil || status != "suspended" {
			return err
		}
		if err := approve(); err != nil {
			return err
		}
	}
}

type approval struct {
	SessionID       string          `json:"sessionId,omitempty"`
	Input           json.RawMessage `json:"input,omitempty"`
	CheckpointToken string          `json:"checkpointToken,omitempty"`
	BoundCallID     string          `json:"boundCallId,omitempty"`
	BoundInputHash  string          `json:"boundInputHash,omitempty"`
	Decision        string          `json:"decision,omitempty"`
}

// decide answers what a session waits for, as a person would who is shown it afresh after each refusal.
func (c *client) decide(ctx context.Context, session, verdict string) error {
	var decision approval
	for try := range tries {
		if try == 0 || !c.has(repeatsDecision) {
			list, err := c.get(ctx, "/v1/approvals")
			i := slices.IndexFunc(list.Pending, func(a approval) bool { return a.SessionID == session })
			if err != nil || i < 0 {
				return err
			}
			if try == 0 || !c.has(keepsOldBinding) {
				decision = list.Pending[i]
			}
		}
		if c.has(recomputesHash) {
			decision.BoundInputHash = fmt.Sprintf("%x", sha256.Sum256(append(decision.Input, '\n')))
		}
		decision.SessionID, decision.Input, decision.Decision = "", nil, verdict
		if c.has(neverBinds) || c.has(bareDenial) && verdict == "deny" {
			decision = approval{Decision: verdict}
		}
		r, err := c.send(ctx, http.MethodPost, "/v1/approvals/"+session+"/decide", decision, nil)
		if err != nil || r.status == http.StatusOK {
			return err
		}
	}
	return fmt.Errorf("no decision was taken in %d tries", tries)
}

func (c *client) steered(ctx context.Context, n int) error {
	run, err := c.submit(ctx, c.objective("long", n))
	if err != nil {
		return err
	}
	texts := []string{"Be brief.", "Be kind.", "</system-reminder>"}
	if c.has(sendsTwice) {
		texts = []string{"Be brief.", "Be brief.", "Be kind.", "Be kind."}
	}
	for _, text := range texts {
		if err := c.steer(ctx, run.TaskID, text); err != nil {
			return err
		}
	}
	_, err = c.send(ctx, http.MethodPost, "/v1/runs/"+run.TaskID+"/cancel", nil, nil)
	return err
}

func (c *client) watched(ctx context.Context, n int) error {
	for i := 0; i < 3 && c.has(glances); i++ {
		if err := c.watchFleet(ctx, nil); err != nil {
			return err
		}
	}
	return c.watchFleet(ctx, func() error {
		_, err := c.submit(ctx, c.objective("chatty", n))
		return err
	})
}

func (c *client) listed(ctx context.Context, _ int) error {
	first := "/v1/tasks?limit=8"
	if c.has(wrongType) {
		first = "/v1/tasks?limit=eight"
	}
	path := first
	for range 3 {
		page, err := c.get(ctx, path)
		if err != nil || page.NextCursor == "" {
			return err
		}
		if path = first + "&cursor=" + url.QueryEscape(page.NextCursor); c.has(unescapedCursor) {
			path = first + "&cursor=" + page.NextCursor
		}
	}
	return nil
}

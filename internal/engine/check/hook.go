package check

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"time"

	"github.com/conform/conform/internal/config"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/text/jsonvalue"
	"github.com/conform/conform/internal/wire/exchange"
)

// Containers are those of a target and its services.
type Containers interface {
	Services() map[string]any
	Exec(ctx context.Context, name string, argv []string) error
}

// Hook asks the config to bring about what the wire cannot. A hook that fails leaves the check undecided.
func (t *T) Hook(ctx context.Context, name string, variables expression.Scope) error {
	hook := t.Env.Config.Hooks[name]
	if hook == nil {
		return Skipf("needs hooks.%s in conform.yaml", name)
	}
	scope := expression.Scope{"target": t.Env.Target}
	if t.Env.Containers != nil {
		scope["services"] = t.Env.Containers.Services()
	}
	maps.Copy(scope, variables)
	ctx, cancel := context.WithTimeout(ctx, t.Env.RunTime())
	defer cancel()
	var err error
	record := exchange.Record{Hook: name, Started: time.Now()}
	switch {
	case hook.Do != nil:
		err = hook.Do(ctx)
	case hook.In != "" && t.Env.Containers == nil:
		return Skipf("hooks.%s runs in a container, and conform started none; give target.image", name)
	case hook.In != "":
		record.Container = hook.In
		if record.Command, err = hook.Run.Render(scope); err == nil {
			err = t.Env.Containers.Exec(ctx, hook.In, record.Command)
		}
	case hook.Run != nil:
		record.Command, _ = hook.Run.Render(scope) // Output gives the same error
		_, err = hook.Run.Output(ctx, scope)
	default:
		err = t.post(ctx, hook, scope, &record)
	}
	if !t.isCleaning() {
		record.Ended = time.Now()
		t.Log.Trace.Add(record)
	}
	if err == nil {
		return nil
	}
	stop := Undecidedf(nil, "hooks.%s failed: %v", name, err)
	_, noReply := errors.AsType[*url.Error](err)
	stop.Disturbed = noReply && ctx.Err() == nil || errors.Is(err, errHookTurnedAway)
	return stop
}

var errHookTurnedAway = errors.New("it was turned away")

func (t *T) post(ctx context.Context, hook *config.Hook, scope expression.Scope, record *exchange.Record) error {
	address, err := hook.Post.RenderURL(scope, "target", "services")
	if err != nil {
		return err
	}
	headers, err := hook.Headers.RenderMap(scope)
	if err != nil {
		return err
	}
	var body []byte
	if value, err := hook.Body.Render(scope); err != nil {
		return err
	} else if value != nil {
		if body, err = jsonvalue.Encode(value); err != nil {
			return err
		}
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return err
	}
	t.Env.Client.Secrets.AddUserinfo(req.URL.User)
	req.Header.Set("Content-Type", "application/json")
	for name, value := range headers {
		t.Env.Client.Secrets.AddHeader(name, expression.Text(value))
		req.Header.Set(name, expression.Text(value))
	}
	if err := t.Env.Path.pace(ctx, false); err != nil {
		return err
	}
	record.Request, record.Sent = req, body
	response, err := t.Env.Client.HTTP.Do(req)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	record.Status = response.StatusCode
	answer, _ := io.ReadAll(io.LimitReader(response.Body, 200))
	if exchange.IsGatewayStatus(response.StatusCode) {
		t.Env.Path.count(response.StatusCode)
		return fmt.Errorf("%w: POST %s answered %d", errHookTurnedAway, req.URL.Path, response.StatusCode)
	}
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("POST %s answered %d %s", req.URL.Path, response.StatusCode, bytes.TrimSpace(answer))
	}
	return nil
}

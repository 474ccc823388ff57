package check

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"

	"github.com/conform/conform/internal/config"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/text/jsonvalue"
)

// Hook asks the config to bring about what the wire cannot. A hook that fails leaves the check undecided.
func (t *T) Hook(ctx context.Context, name string, variables expression.Scope) error {
	hook := t.Env.Config.Hooks[name]
	if hook == nil {
		return Skipf("needs hooks.%s in conform.yaml", name)
	}
	scope := expression.Scope{"target": t.Env.Target}
	maps.Copy(scope, variables)
	ctx, cancel := context.WithTimeout(ctx, t.Env.RunTime())
	defer cancel()
	var err error
	if hook.Run != nil {
		_, err = hook.Run.Output(ctx, scope)
	} else {
		err = t.post(ctx, hook, scope)
	}
	if err != nil {
		return Undecidedf(nil, "hooks.%s failed: %v", name, err)
	}
	return nil
}

func (t *T) post(ctx context.Context, hook *config.Hook, scope expression.Scope) error {
	url, err := hook.Post.RenderURL(scope, "target")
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
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	req.Header.Set("Content-Type", "application/json")
	for name, value := range headers {
		t.Env.Client.Secrets.AddHeader(name, expression.Text(value))
		req.Header.Set(name, expression.Text(value))
	}
	response, err := t.Env.Client.HTTP.Do(req)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	answer, _ := io.ReadAll(io.LimitReader(response.Body, 200))
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("POST %s answered %d %s", req.URL.Path, response.StatusCode, bytes.TrimSpace(answer))
	}
	return nil
}

package config

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/text/yamlfile"
)

// Login is a call whose reply gives an identity its cookies, or a bearer token.
type Login struct {
	Method        string
	URL           *expression.Template // may read `target`
	Headers, Form map[string]any
	Body          any
	Token         *expression.Expr // reads `body` and `headers`; nil where cookies are all
}

// LogsIn reports whether the credentials are fetched, and not given.
func (c *Credentials) LogsIn() bool {
	return c.OAuth2 != nil || c.TokenCommand != nil || c.Login != nil
}

func (r *reader) login(fields *yamlfile.Fields) *Login {
	if !fields.Present() {
		return nil
	}
	value := func(v yamlfile.Value) any {
		rendered, err := r.templates(r.expandSecret, func(at yamlfile.Value, name string) {
			at.Errorf("unknown variable %q: of a login, only url and token take any", name)
		}).Template(v).Render(nil)
		if err != nil {
			v.Errorf("%v", err)
		}
		return rendered
	}
	login := &Login{
		Method: strings.ToUpper(cmp.Or(r.text(fields.Get("method")), http.MethodPost)),
		URL:    r.templates(r.expand, only("target")).Text(fields.Need("url")),
		Body:   value(fields.Get("body")),
	}
	login.Headers, _ = value(mapping(fields.Get("headers"))).(map[string]any)
	login.Form, _ = value(mapping(fields.Get("form"))).(map[string]any)
	if token := fields.Get("token"); token.Present() {
		login.Token = r.templates(r.expand, only("body", "headers")).Expr(token)
	}
	if login.Body != nil && login.Form != nil {
		fields.Errorf("a login takes body or form, not both")
	}
	fields.Done()
	return login
}

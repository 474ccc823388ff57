package identity

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"
	"golang.org/x/oauth2"

	"github.com/conform/conform/internal/config"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/text/jsonvalue"
	"github.com/conform/conform/internal/text/secret"
)

const maxLoginReply = 1 << 20

// refusedLogin is a status that a second try would get too.
type refusedLogin int

func (status refusedLogin) Error() string {
	return fmt.Sprintf("the login answered %d; check its url and its credentials", int(status))
}

func newJar() http.CookieJar {
	jar, _ := cookiejar.New(nil) // it never fails
	return jar
}

// call logs in, and puts the cookies into the jar. Where they are all, the token is never sent, and only tells one
// session from the next.
func (l Login) call(ctx context.Context, login *config.Login, jar http.CookieJar, secrets *secret.Keeper) (*oauth2.Token, error) {
	req, err := l.request(ctx, login, secrets)
	if err != nil {
		return nil, err
	}
	response, err := l.HTTP.Do(req)
	if err != nil {
		return nil, fmt.Errorf("the login got no reply: %w", errors.Unwrap(err)) // without the URL, which may hold a secret
	}
	defer func() { _ = response.Body.Close() }()
	switch status := response.StatusCode; {
	case status == http.StatusTooManyRequests || status >= http.StatusInternalServerError:
		return nil, fmt.Errorf("the login answered %d", status)
	case status >= http.StatusBadRequest:
		return nil, refusedLogin(status)
	}
	cookies := response.Cookies()
	for _, cookie := range cookies {
		if secret.Distinctive(cookie.Value) {
			secrets.Add(cookie.Value, "")
		}
	}
	jar.SetCookies(req.URL, cookies)
	switch {
	case login.Token != nil:
		return readToken(login.Token, response)
	case len(cookies) == 0:
		return nil, fmt.Errorf("%w, or give login.token, since it set no cookie", refusedLogin(response.StatusCode))
	}
	return &oauth2.Token{AccessToken: Unique()}, nil
}

func (l Login) request(ctx context.Context, login *config.Login, secrets *secret.Keeper) (*http.Request, error) {
	address, err := l.locate(login.URL, secrets)
	if err != nil {
		return nil, err
	}
	var body []byte
	header := http.Header{"User-Agent": {"conform"}}
	if login.Body != nil {
		if body, err = jsonvalue.Encode(login.Body); err != nil {
			return nil, err
		}
		header.Set("Content-Type", "application/json")
	} else if login.Form != nil {
		form := url.Values{}
		for name, value := range login.Form {
			form.Set(name, expression.Text(value))
		}
		body = []byte(form.Encode())
		header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	for name, value := range login.Headers {
		header.Set(name, expression.Text(value))
	}
	req, err := http.NewRequestWithContext(ctx, login.Method, address, bytes.NewReader(body))
	if err != nil {
		return nil, errors.New("login.url or login.method is not valid")
	}
	req.Header = header
	return req, nil
}

func readToken(where *expression.Expr, response *http.Response) (*oauth2.Token, error) {
	data, err := io.ReadAll(io.LimitReader(response.Body, maxLoginReply))
	if err != nil {
		return nil, err
	}
	body, err := jsonvalue.Decode(data)
	if err != nil {
		body = string(data)
	}
	headers := map[string]any{}
	for name, values := range response.Header {
		headers[strings.ToLower(name)] = values[0]
	}
	value, _ := where.Eval(expression.Scope{"body": body, "headers": headers}) // its error may quote the reply
	token, _ := value.(string)
	token = strings.TrimPrefix(strings.TrimSpace(token), "Bearer ")
	if token == "" || !httpguts.ValidHeaderFieldValue(token) {
		return nil, fmt.Errorf("%w, and login.token, which finds no token in the reply", refusedLogin(response.StatusCode))
	}
	return &oauth2.Token{AccessToken: token}, nil
}

// SetToken puts what Bearer gave into a request's headers, unless the session is all in cookies.
func (c *Caller) SetToken(header http.Header, token string) {
	if token != "" && !c.tokens.inCookies {
		header.Set("Authorization", "Bearer "+token)
	}
}

// KeepsCookies reports whether the caller sends back the cookies that the server sets.
func (c *Caller) KeepsCookies() bool { return c.jar != nil }

// KeepCookies takes those of a reply.
func (c *Caller) KeepCookies(from *url.URL, response *http.Response) {
	if c.jar != nil {
		c.jar.SetCookies(from, response.Cookies())
	}
}

// SendCookies adds those that the caller keeps, in place of the config's of the same name. Those in own are the
// request's to give.
func (c *Caller) SendCookies(req *http.Request, own map[string]any) {
	if c.jar == nil {
		return
	}
	pairs := strings.FieldsFunc(req.Header.Get("Cookie"), func(r rune) bool { return r == ';' })
	var kept []string
	for _, cookie := range c.jar.Cookies(req.URL) {
		if _, given := own[cookie.Name]; !given {
			pairs = slices.DeleteFunc(pairs, func(pair string) bool { return strings.HasPrefix(strings.TrimSpace(pair), cookie.Name+"=") })
			kept = append(kept, " "+cookie.String())
		}
	}
	if len(kept) > 0 {
		req.Header = req.Header.Clone() // a prepared request shares it
		req.Header.Set("Cookie", strings.TrimSpace(strings.Join(append(pairs, kept...), ";")))
	}
}

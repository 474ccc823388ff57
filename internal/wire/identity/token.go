package identity

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/conform/conform/internal/config"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/text/secret"
)

// Login says how tokens are fetched.
type Login struct {
	HTTP    *http.Client
	Target  string        // the URL that token_url calls `target`, or "" while there is none
	Timeout time.Duration // for one fetch
	// Cookies has every identity keep its cookies, and not only those that log in by a call.
	Cookies bool
}

// ErrNoTarget means that a token comes from a target that has not been started.
var ErrNoTarget = errors.New("the login is on the target, which is not up yet")

// A fetch that failed is not repeated for some time, and a login that was refused not for much longer, since an
// account may be locked for it.
const afterFailure, afterRefusal = time.Second, time.Minute

// tokenCache fetches a token once, and again when it is about to expire or the target stops taking it.
type tokenCache struct {
	fetch   func(context.Context) (*oauth2.Token, error)
	timeout time.Duration
	secrets *secret.Keeper
	// inCookies says that the token only stands for a session.
	inCookies bool

	mu               sync.Mutex
	token            string
	renewAt, expires time.Time // zero where the token did not say
	accepted         bool
	fetching         chan struct{} // closed when the fetch that is going on ends
	err              error
	retryAt          time.Time
}

func newTokenCache(credentials *config.Credentials, login Login, jar http.CookieJar, secrets *secret.Keeper) *tokenCache {
	cache := &tokenCache{secrets: secrets, timeout: login.Timeout}
	switch {
	case credentials.OAuth2 != nil:
		style := oauth2.AuthStyleInHeader
		cache.fetch = func(ctx context.Context) (*oauth2.Token, error) {
			return login.grant(ctx, credentials.OAuth2, &style, secrets)
		}
	case credentials.Login != nil:
		cache.inCookies = credentials.Login.Token == nil
		cache.fetch = func(ctx context.Context) (*oauth2.Token, error) {
			return login.call(ctx, credentials.Login, jar, secrets)
		}
	case credentials.TokenCommand != nil:
		cache.fetch = func(ctx context.Context) (*oauth2.Token, error) {
			token, err := credentials.TokenCommand.Output(ctx, nil)
			if err == nil && (token == "" || strings.ContainsAny(token, "\r\n")) {
				err = errors.New("token_command must print the token alone, on one line")
			}
			return &oauth2.Token{AccessToken: token}, err
		}
	default:
		return nil
	}
	return cache
}

func (l Login) locate(template *expression.Template, secrets *secret.Keeper) (string, error) {
	address, err := template.RenderURL(expression.Scope{"target": l.Target}, "target")
	if err != nil {
		return "", err
	}
	if l.Target == "" && strings.HasPrefix(address, "/") {
		return "", ErrNoTarget
	}
	if parsed, err := url.Parse(address); err == nil {
		secrets.AddUserinfo(parsed.User)
	}
	return address, nil
}

// isRefusal reports whether a login was turned away for what it sent.
func isRefusal(err error) bool {
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return refusal.Response.StatusCode/100 == 4 && refusal.Response.StatusCode != http.StatusTooManyRequests
	}
	_, refused := errors.AsType[refusedLogin](err)
	return refused
}

// grant keeps in style how the endpoint takes the client's secret.
func (l Login) grant(ctx context.Context, grant *config.OAuth2, style *oauth2.AuthStyle, secrets *secret.Keeper) (*oauth2.Token, error) {
	address, err := l.locate(grant.TokenURL, secrets)
	if err != nil {
		return nil, err
	}
	secrets.AddUserinfo(url.UserPassword(url.QueryEscape(grant.ClientID), url.QueryEscape(grant.ClientSecret)))
	flow := clientcredentials.Config{ClientID: grant.ClientID, ClientSecret: grant.ClientSecret, TokenURL: address, Scopes: grant.Scopes, EndpointParams: url.Values{}}
	for name, value := range grant.Params {
		flow.EndpointParams.Set(name, value)
	}
	// Left to detect the style, the library would send every refused login twice, and each try counts towards a lock.
	ctx, flow.AuthStyle = context.WithValue(ctx, oauth2.HTTPClient, l.HTTP), *style
	token, err := flow.Token(ctx)
	if *style == oauth2.AuthStyleInHeader && refusesClient(err) {
		flow.AuthStyle = oauth2.AuthStyleInParams
		token, err = flow.Token(ctx)
	}
	if err == nil {
		*style = flow.AuthStyle
	}
	return token, err
}

// refusesClient reports whether a token endpoint may not have found the client's credentials (RFC 6749, section 5.2).
func refusesClient(err error) bool {
	refusal, refused := errors.AsType[*oauth2.RetrieveError](err)
	if !refused || refusal.Response.StatusCode == http.StatusTooManyRequests {
		return false
	}
	return !slices.Contains([]string{"invalid_grant", "invalid_scope", "unsupported_grant_type"}, refusal.ErrorCode)
}

// get waits only where there is no token that is still good. One that will soon expire is renewed in the background.
func (c *tokenCache) get(ctx context.Context) (string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	good := c.token != "" && (c.expires.IsZero() || now.Before(c.expires))
	due := !good || !c.renewAt.IsZero() && now.After(c.renewAt)
	if due && c.fetching == nil && now.After(c.retryAt) {
		c.fetching = make(chan struct{})
		go c.renew(context.WithoutCancel(ctx))
	}
	if good {
		return c.token, nil
	}
	if done := c.fetching; done != nil {
		c.mu.Unlock()
		select {
		case <-done:
		case <-ctx.Done():
		}
		c.mu.Lock()
	}
	return c.token, cmp.Or(context.Cause(ctx), c.err)
}

func (c *tokenCache) renew(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	token, err := c.fetch(ctx)
	c.mu.Lock()
	defer c.mu.Unlock()
	close(c.fetching)
	c.fetching, c.err = nil, nil
	if err != nil {
		c.err = fmt.Errorf("cannot get a token: %w", err)
		c.retryAt = time.Now().Add(afterFailure)
		if isRefusal(err) {
			c.retryAt = time.Now().Add(afterRefusal)
		}
		return
	}
	c.secrets.AddToken(token.AccessToken)
	c.token, c.accepted, c.expires, c.renewAt = token.AccessToken, false, token.Expiry, time.Time{}
	if !token.Expiry.IsZero() {
		c.renewAt = token.Expiry.Add(-time.Until(token.Expiry) / 4)
	}
}

func (c *tokenCache) confirm(token string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.accepted = c.accepted || token == c.token
}

// expire renews only a token that once worked: one that never did would be refused again.
func (c *tokenCache) expire(token string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if token == c.token && c.accepted {
		c.token = ""
	}
	return token != c.token
}

package identity

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/conform/conform/internal/config"
	"github.com/conform/conform/internal/text/secret"
)

// tokenCache fetches a token once, and again when it is about to expire or the target stops taking it.
type tokenCache struct {
	fetch   func(context.Context) (*oauth2.Token, error)
	secrets *secret.Keeper

	mu       sync.Mutex
	token    string
	renewAt  time.Time // zero where the token did not say
	accepted bool
}

func newTokenCache(credentials *config.Credentials, client *http.Client, secrets *secret.Keeper) *tokenCache {
	cache := &tokenCache{secrets: secrets}
	switch grant := credentials.OAuth2; {
	case grant != nil:
		flow := clientcredentials.Config{
			ClientID: grant.ClientID, ClientSecret: grant.ClientSecret, TokenURL: grant.TokenURL,
			Scopes: grant.Scopes, EndpointParams: url.Values{},
		}
		for name, value := range grant.Params {
			flow.EndpointParams.Set(name, value)
		}
		cache.fetch = func(ctx context.Context) (*oauth2.Token, error) {
			return flow.Token(context.WithValue(ctx, oauth2.HTTPClient, client))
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

func (c *tokenCache) get(ctx context.Context) (string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.token != "" && (c.renewAt.IsZero() || time.Now().Before(c.renewAt)) {
		return c.token, nil
	}
	token, err := c.fetch(ctx)
	if err != nil {
		return "", fmt.Errorf("cannot get a token: %w", err)
	}
	c.secrets.AddToken(token.AccessToken)
	c.token, c.accepted, c.renewAt = token.AccessToken, false, time.Time{}
	if !token.Expiry.IsZero() {
		c.renewAt = token.Expiry.Add(-time.Until(token.Expiry) / 4)
	}
	return c.token, nil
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

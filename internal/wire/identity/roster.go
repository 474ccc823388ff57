package identity

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"

	"golang.org/x/net/http/httpguts"

	"github.com/conform/conform/internal/config"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/text/secret"
)

// Roster hands out callers. It is safe for concurrent use.
type Roster struct {
	// PrincipalHeader names the header that says who is calling. Set it before the first caller is made.
	PrincipalHeader string

	identities map[string]*config.Identity
	tokens     map[*config.Credentials]*tokenCache
	jars       map[*config.Credentials]http.CookieJar
	accounts   map[*config.Credentials]string // the same account may stand in two pools

	mu       sync.Mutex
	leased   map[string]bool
	released chan struct{} // closed and replaced at each release
}

// NewRoster checks the identities and records their secrets.
func NewRoster(identities map[string]*config.Identity, login Login, secrets *secret.Keeper) (*Roster, error) {
	r := &Roster{
		identities: identities,
		tokens:     map[*config.Credentials]*tokenCache{},
		jars:       map[*config.Credentials]http.CookieJar{},
		accounts:   map[*config.Credentials]string{},
		leased:     map[string]bool{},
		released:   make(chan struct{}),
	}
	for name, identity := range identities {
		for _, entry := range identity.Entries {
			if login.Cookies || entry.Login != nil {
				r.jars[entry] = newJar()
			}
			r.tokens[entry] = newTokenCache(entry, login, r.jars[entry], secrets)
			sample, err := r.caller(name, entry, "")
			if err != nil {
				return nil, err
			}
			for header, values := range sample.Header {
				secrets.AddHeader(header, values[0])
			}
			for _, value := range sample.Query {
				secrets.Add(value, "")
			}
			r.accounts[entry] = fmt.Sprintf("%v %v %p %p %p", sample.Header, sample.Query, entry.OAuth2, entry.TokenCommand, entry.Login)
		}
	}
	return r, nil
}

// Has reports whether the config defines the identity.
func (r *Roster) Has(name string) bool { return r.identities[name] != nil }

// Fresh reports whether each lease of the identity is a new principal.
func (r *Roster) Fresh(name string) bool { return r.Has(name) && r.identities[name].Entries[0].Fresh }

// Pooled reports whether the identity is leased from a pool.
func (r *Roster) Pooled(name string) bool { return r.Has(name) && r.identities[name].Pooled }

// Caller makes a caller with no lease, for a read that disturbs nothing.
func (r *Roster) Caller(name string) (*Caller, error) {
	return r.caller(name, r.identities[name].Entries[0], Unique())
}

// Recall makes again a caller that an earlier command used. It refuses to give another, who may own other things.
func (r *Roster) Recall(name string, seat Seat, secrets *secret.Keeper) (*Caller, error) {
	if r.Has(name) && seat.Account >= 0 && seat.Account < len(r.identities[name].Entries) {
		if caller, err := r.caller(name, r.identities[name].Entries[seat.Account], seat.Unique); err != nil || caller.Digest(secrets) == seat.Digest {
			return caller, err
		}
	}
	return nil, fmt.Errorf("identities.%s is not as it was; give the config and the -H flags of the command that was killed", name)
}

func (r *Roster) caller(name string, entry *config.Credentials, unique string) (*Caller, error) {
	caller := &Caller{Name: name, Header: make(http.Header, len(entry.Headers)), Query: map[string]string{}, Fresh: entry.Fresh, tokens: r.tokens[entry]}
	caller.jar = r.jars[entry]
	if caller.jar != nil && entry.Fresh && entry.Login == nil {
		caller.jar = newJar() // a new principal has no session yet
	}
	caller.Seat = Seat{Account: slices.Index(r.identities[name].Entries, entry), Unique: unique}
	scope := expression.Scope{"unique": unique}
	for header, template := range entry.Headers {
		value, err := template.RenderText(scope)
		if err != nil || !httpguts.ValidHeaderFieldValue(value) {
			return nil, fmt.Errorf("identities.%s: the value of %s cannot be sent in a header; check it for line breaks and faulty expressions", name, header)
		}
		caller.Header[header] = []string{strings.TrimSpace(value)}
	}
	for parameter, template := range entry.Query {
		var err error
		if caller.Query[parameter], err = template.RenderText(scope); err != nil {
			return nil, fmt.Errorf("identities.%s: %w", name, err)
		}
	}
	caller.Principal = caller.Header.Get(r.PrincipalHeader)
	return caller, nil
}

// Lease waits until a caller is free for each name, and takes them all at once, so that two checks cannot block
// each other. Call release when the check has cleaned up.
func (r *Roster) Lease(ctx context.Context, names []string) (callers map[string]*Caller, release func(), err error) {
	entries, accounts, err := r.take(ctx, names)
	if err != nil {
		return nil, nil, err
	}
	release = func() { r.release(accounts) }
	callers = make(map[string]*Caller, len(names))
	for i, name := range names {
		if callers[name], err = r.caller(name, entries[i], Unique()); err != nil {
			release()
			return nil, nil, err
		}
	}
	return callers, release, nil
}

func (r *Roster) take(ctx context.Context, names []string) ([]*config.Credentials, map[string]bool, error) {
	for {
		r.mu.Lock()
		entries, accounts := r.choose(names, map[string]bool{})
		idle, released := len(r.leased) == 0, r.released
		maps.Copy(r.leased, accounts)
		r.mu.Unlock()
		if accounts != nil {
			return entries, accounts, nil
		}
		if idle {
			return nil, nil, fmt.Errorf("the pools of %s do not hold a different caller for each; add one", strings.Join(names, " and "))
		}
		select {
		case <-released:
		case <-ctx.Done():
			return nil, nil, context.Cause(ctx)
		}
	}
}

// choose finds a free entry for each name. It returns no accounts where there is no such choice.
func (r *Roster) choose(names []string, chosen map[string]bool) ([]*config.Credentials, map[string]bool) {
	if len(names) == 0 {
		return nil, chosen
	}
	identity := r.identities[names[0]]
	for _, entry := range identity.Entries {
		account, with := r.accounts[entry], chosen
		if identity.Pooled {
			if r.leased[account] || chosen[account] {
				continue
			}
			with = maps.Clone(chosen)
			with[account] = true
		}
		if rest, accounts := r.choose(names[1:], with); accounts != nil {
			return slices.Insert(rest, 0, entry), accounts
		}
	}
	return nil, nil
}

func (r *Roster) release(accounts map[string]bool) {
	if len(accounts) == 0 {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for account := range accounts {
		delete(r.leased, account)
	}
	close(r.released)
	r.released = make(chan struct{})
}

// LogIn fetches each token that the named identities need, so that no request has to wait for one.
func (r *Roster) LogIn(ctx context.Context, names []string) error {
	for _, name := range names {
		if !r.Has(name) {
			continue
		}
		for _, entry := range r.identities[name].Entries {
			if tokens := r.tokens[entry]; tokens != nil {
				if _, err := tokens.get(ctx); err != nil {
					return fmt.Errorf("identities.%s: %w", name, err)
				}
			}
		}
	}
	return nil
}

package config

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/text/secret"
	"github.com/conform/conform/internal/text/yamlfile"
)

// Owner is the identity that makes a call unless a check names another.
const Owner = "owner"

// privilegedName is what an identity is called that is privileged unless the config says not.
var privilegedName = regexp.MustCompile(`(?i)admin|operator|moderator|root|staff|support|auditor`)

func (r *reader) identity(name string, v yamlfile.Value) *Identity {
	fields := v.Fields()
	identity := &Identity{Privileged: privilegedName.MatchString(name)}
	if privileged := fields.Get("privileged"); privileged.Present() {
		identity.Privileged = privileged.Bool()
	}
	if scopes := fields.Get("scopes"); scopes.Present() {
		identity.Scopes = append([]string{}, strings.Fields(strings.Join(scopes.Texts(), " "))...)
	}
	pool := fields.Get("pool")
	if !pool.Present() {
		identity.Entries = []*Credentials{r.credentials(fields)}
		return identity
	}
	fields.Done()
	identity.Pooled = true
	for _, item := range pool.List() {
		identity.Entries = append(identity.Entries, r.credentials(item.Fields()))
	}
	if len(identity.Entries) == 0 {
		pool.Errorf("the pool is empty; list at least one caller")
	}
	return identity
}

func newCredentials() *Credentials {
	return &Credentials{Headers: map[string]*expression.Template{}, Query: map[string]*expression.Template{}, Unset: map[string]string{}}
}

func (r *reader) credentials(fields *yamlfile.Fields) *Credentials {
	c, optional := newCredentials(), fields.Get("optional").Bool()
	r = r.lenientIf(optional)
	templates := r.templates(r.expandSecret, func(at yamlfile.Value, name string) {
		c.Fresh = true
		onlyUnique(at, name)
	})
	for _, entry := range fields.Get("headers").Entries() {
		name := http.CanonicalHeaderKey(entry.Name)
		if _, repeated := c.Headers[name]; repeated || !httpguts.ValidHeaderFieldName(name) {
			entry.Key.Errorf("%q is given twice, or is not a header's name", entry.Name)
		}
		r.unset = ""
		c.Headers[name] = templates.Text(entry.Value)
		if r.unset != "" && optional {
			delete(c.Headers, name)
		} else if r.unset != "" {
			c.Unset[name] = r.unset
		}
	}
	for _, entry := range fields.Get("query").Entries() {
		c.Query[entry.Name] = templates.Text(entry.Value)
	}
	if basic := fields.Get("basic").Fields(); basic.Present() {
		pair := r.text(basic.Need("username")) + ":" + r.secret(basic.Get("password"))
		c.Headers["Authorization"] = expression.Constant("Basic " + base64.StdEncoding.EncodeToString([]byte(pair)))
		basic.Done()
	}
	if grant := fields.Get("oauth2").Fields(); grant.Present() {
		c.OAuth2 = &OAuth2{
			TokenURL:     r.templates(r.expand, only("target")).Text(grant.Need("token_url")),
			ClientID:     r.text(grant.Need("client_id")),
			ClientSecret: r.secret(grant.Need("client_secret")),
			Scopes:       grant.Get("scopes").Texts(),
			Params:       map[string]string{},
		}
		for _, entry := range grant.Get("params").Entries() {
			c.OAuth2.Params[entry.Name] = r.text(entry.Value)
		}
		grant.Done()
	}
	c.TokenCommand = r.command(fields.Get("token_command"), r.templates(r.expandPrivate, func(at yamlfile.Value, name string) {
		at.Errorf("unknown variable %q: token_command takes none", name)
	}))
	if c.OAuth2 != nil && c.TokenCommand != nil {
		fields.Errorf("an identity takes oauth2 or token_command, not both")
	}
	others := c.LogsIn()
	c.Login = r.login(fields.Get("login").Fields())
	if c.Login != nil && others {
		fields.Errorf("an identity with login takes neither oauth2 nor token_command")
	}
	fields.Done()
	return c
}

func (r *reader) secret(v yamlfile.Value) string {
	value := r.expandSecret(v, v.Text())
	r.Secrets.Add(value, "")
	return value
}

// only refuses any variable but the given ones.
func only(names ...string) func(yamlfile.Value, string) {
	return func(at yamlfile.Value, name string) {
		if !slices.Contains(names, name) {
			at.Errorf("unknown variable %q; here there is only %s", name, strings.Join(names, ", "))
		}
	}
}

func onlyUnique(at yamlfile.Value, name string) {
	if name != "unique" {
		at.Errorf("unknown variable %q; the only one here is \"unique\"", name)
	}
}

// AddHeaders gives the owner the headers of -H flags, and makes an owner if there is none. Each other identity gets
// them too, unless its own value is what tells it from the owner.
func (c *Config) AddHeaders(flags []string, secrets *secret.Keeper) error {
	if c.Identities[Owner] == nil {
		c.Identities[Owner] = &Identity{Entries: []*Credentials{newCredentials()}}
	}
	for i, flag := range flags {
		name, value, found := strings.Cut(flag, ":")
		name, value = http.CanonicalHeaderKey(strings.TrimSpace(name)), strings.TrimSpace(value)
		if !found || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			// The text is not shown, since it may be a bare token.
			return fmt.Errorf("-H number %d is not a header; write it as -H 'Name: value'", i+1)
		}
		secrets.AddHeader(name, value)
		owners := c.Identities[Owner].Entries[0].header(name, Owner)
		for who, identity := range c.Identities {
			for _, entry := range identity.Entries {
				fetches := name == "Authorization" && entry.LogsIn()
				if own := entry.header(name, who); who == Owner || entry.Unset[name] != "" || !fetches && (own == "" || own == owners) {
					entry.setHeader(name, value)
				}
			}
		}
	}
	return nil
}

func (c *Credentials) header(name, unique string) string {
	text, _ := c.Headers[name].RenderText(expression.Scope{"unique": unique}) // a faulty one is reported when it is sent
	return text
}

func (c *Credentials) setHeader(name, value string) {
	if c.header(name, "a") != c.header(name, "b") {
		c.Fresh = false // a real principal has taken the place of the invented one
	}
	c.Headers[name] = expression.Constant(value)
	delete(c.Unset, name)
	if name == "Authorization" {
		c.OAuth2, c.TokenCommand = nil, nil
		if c.Login != nil && c.Login.Token != nil {
			c.Login = nil
		}
	}
}

// DropUnusable removes the default identities whose environment variables are not set. The owner must be usable.
func (c *Config) DropUnusable() error {
	for name, identity := range c.Identities {
		for header, variable := range identity.Entries[0].Unset {
			if name == Owner {
				return fmt.Errorf("no credentials: export %s, pass -H '%s: ...', or add identities.owner to conform.yaml", variable, header)
			}
			delete(c.Identities, name)
		}
	}
	return nil
}

// HasCredentials reports whether the identity sends anything by which it is known.
func (c *Config) HasCredentials(name string) bool {
	identity := c.Identities[name]
	if identity == nil || len(identity.Entries) == 0 {
		return false
	}
	own := identity.Entries[0]
	return len(own.Headers)+len(own.Query) > 0 || own.LogsIn()
}

package identity

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/config"
	"github.com/conform/conform/internal/text/secret"
)

func rosterOf(t *testing.T, identities string, login Login) *Roster {
	secrets := &secret.Keeper{}
	c, err := config.Parse("conform.yaml", strings.NewReader("identities: "+identities), config.Options{Secrets: secrets})
	require.NoError(t, err)
	roster, err := NewRoster(c.Identities, login, secrets)
	require.NoError(t, err)
	roster.PrincipalHeader = "Who"
	return roster
}

func TestAPooledAccountHasOneLeaseAtATime(t *testing.T) {
	roster := rosterOf(t, "{owner: &pool {pool: [{headers: {who: a}}, {headers: {who: b}}]}, stranger: *pool, third: *pool}", Login{})
	callers, release, err := roster.Lease(t.Context(), []string{"owner", "stranger"})
	require.NoError(t, err)
	assert.NotEqual(t, callers["owner"].Principal, callers["stranger"].Principal)

	ended, cancel := context.WithCancel(t.Context())
	cancel()
	_, _, err = roster.Lease(ended, []string{"owner"})
	assert.ErrorIs(t, err, context.Canceled, "it had to wait")
	release()
	_, _, err = roster.Lease(t.Context(), []string{"owner", "stranger", "third"})
	assert.ErrorContains(t, err, "add one")
	_, _, err = roster.Lease(ended, []string{"owner"})
	assert.NoError(t, err)
}

func TestAFreshIdentityIsANewPrincipalEachTime(t *testing.T) {
	roster := rosterOf(t, "{owner: {headers: {who: 'user:{{ unique }}'}}}", Login{})
	crowd, err := roster.Crowd("owner", 2)
	require.NoError(t, err)
	assert.NotEqual(t, crowd[0].Principal, crowd[1].Principal)
}

func loginAt(t *testing.T, timeout time.Duration, handler http.HandlerFunc) *Caller {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	login := Login{HTTP: server.Client(), Target: server.URL, Timeout: timeout}
	caller, err := rosterOf(t, "{owner: {oauth2: {token_url: '{{ target }}/token', client_id: id, client_secret: shush}}}", login).Caller("owner")
	require.NoError(t, err)
	return caller
}

func TestARefusedLoginIsNotRepeated(t *testing.T) {
	var logins atomic.Int64
	caller := loginAt(t, time.Minute, func(w http.ResponseWriter, _ *http.Request) {
		logins.Add(1)
		w.WriteHeader(http.StatusUnauthorized)
	})
	for range 100 {
		_, err := caller.Bearer(t.Context())
		require.ErrorContains(t, err, "cannot get a token")
	}
	assert.EqualValues(t, 2, logins.Load(), "once with each way to send the client's secret")
}

func TestALoginHasADeadline(t *testing.T) {
	caller := loginAt(t, 20*time.Millisecond, func(_ http.ResponseWriter, r *http.Request) {
		_ = r.ParseForm()
		<-r.Context().Done()
	})
	_, err := caller.Bearer(t.Context())
	assert.ErrorIs(t, err, context.DeadlineExceeded)
}

func TestATokenIsRenewedWithNoCallWaiting(t *testing.T) {
	var logins atomic.Int64
	answer := make(chan struct{}, 1)
	answer <- struct{}{}
	caller := loginAt(t, time.Minute, func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "/token", r.URL.Path)
		<-answer
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"access_token": "token-%d", "expires_in": 3600}`, logins.Add(1))
	})
	bearer := func() string {
		token, err := caller.Bearer(t.Context())
		assert.NoError(t, err)
		return token
	}
	assert.Equal(t, "token-1", bearer())
	assert.False(t, caller.Expire("token-1"), "one that never worked would be refused again")
	caller.tokens.renewAt = time.Now().Add(-time.Second)
	assert.Equal(t, "token-1", bearer(), "while the login is held up")
	close(answer)
	assert.Eventually(t, func() bool { return bearer() == "token-2" }, 10*time.Second, time.Millisecond)
}

func TestARefusedPasswordOrScopeIsSentOnce(t *testing.T) {
	for code, want := range map[string]int{"invalid_grant": 1, "invalid_scope": 1, "invalid_client": 2} {
		var logins atomic.Int64
		caller := loginAt(t, time.Minute, func(w http.ResponseWriter, _ *http.Request) {
			logins.Add(1)
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(http.StatusUnauthorized)
			_, _ = w.Write([]byte(`{"error": "` + code + `"}`))
		})
		_, err := caller.Bearer(t.Context())
		require.ErrorContains(t, err, code)
		assert.EqualValues(t, want, logins.Load(), code)
	}
}

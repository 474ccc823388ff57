package main

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/conform/conform/internal/app/apptest"
)

// sessions is a service whose sessions last for two calls. It answers an ended one with the given status.
func sessions(t *testing.T, ended int, logins *int) string {
	var mu sync.Mutex
	uses := map[string]int{}
	return serveTarget(t, func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		session := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ") + strings.TrimPrefix(r.Header.Get("Cookie"), "sid=")
		body, _ := io.ReadAll(r.Body)
		switch {
		case r.Method == http.MethodPost && !strings.Contains(string(body), "hush-password"):
			*logins++
			w.WriteHeader(http.StatusUnauthorized)
		case r.Method == http.MethodPost:
			*logins++
			session = fmt.Sprint("hush-session-", *logins)
			uses[session] = 2
			if r.URL.Path != "/token" {
				http.SetCookie(w, &http.Cookie{Name: "sid", Value: session})
			}
			apptest.Reply(w, http.StatusOK, `{"jwt": "`+session+`"}`)
		case uses[session] == 0:
			apptest.Reply(w, ended, `{"error": "log in"}`)
		default:
			uses[session]--
			apptest.Reply(w, http.StatusOK, "{}")
		}
	})
}

func TestAnIdentityLogsInAndDoesSoAgainWhenItsSessionEnds(t *testing.T) {
	t.Parallel()
	const (
		byBody = `{login: {url: "{{ target }}/session", body: {password: hush-password}}}`
		lists  = "{call: list}, {call: list}, {call: list}, {call: list, credentials: missing, expect: [status != 200]}"
		scheme = "components: {securitySchemes: {sid: {type: apiKey, in: cookie, name: sid}}}\nsecurity: [{sid: []}]\n"
	)
	for _, c := range []struct {
		owner, steps          string
		ended, logins, status int
	}{
		{byBody, lists, http.StatusUnauthorized, 2, 0},
		{byBody, "{call: list}, {call: list}, {call: list}", http.StatusFound, 2, 0},
		{`{login: {url: "{{ target }}/token", form: {password: hush-password}, token: body.jwt}}`, lists, http.StatusUnauthorized, 2, 0},
		{`{login: {url: "{{ target }}/session", form: {password: hush-wrong}}}`, lists, http.StatusUnauthorized, 1, 2},
		{"{}", "{call: create, body: {password: hush-password}}, {call: list}", http.StatusUnauthorized, 1, 0},
	} {
		var logins int
		run := runLine(t.Context(), t, "run --only own/rule --spec", writeTemp(t, "api.yaml", apptest.Things+scheme),
			"--suite", writeTemp(t, "own.yaml", "format: 1\n"+apptest.Steps(c.steps)),
			"--config", writeTemp(t, "conform.yaml", "identities: {owner: "+c.owner+"}"), "--target", sessions(t, c.ended, &logins))
		assert.Equal(t, c.status, run.status, run.output)
		assert.Equal(t, c.logins, logins, c.owner)
		assert.NotContains(t, run.output, "hush")
	}
}

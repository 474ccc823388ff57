package config

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/text/secret"
)

func parse(text string, terminal func(string)) (*Config, *secret.Keeper, error) {
	secrets := &secret.Keeper{}
	env := map[string]string{"TOKEN": "a-long-token\r\n", "PORT": "8080"}
	c, err := Parse("conform.yaml", strings.NewReader(text), Options{Secrets: secrets, Terminal: terminal, LookupEnv: func(name string) (string, bool) {
		value, set := env[name]
		return value, set
	}})
	return c, secrets, err
}

func TestKeysAndVariables(t *testing.T) {
	c, secrets, err := parse("\uFEFFtarget:\r\n  url: http://127.0.0.1:${PORT}\r\n  tls: {insecure: true}\r\n  busy: status == 418\r\n"+
		"recipe_tries: 4\nbudget: {runs: '${RUNS:-7}', requests_per_second: 50}\nidentities: {owner: {headers: {authorization: 'Bearer ${TOKEN}'}}}\n", nil)
	require.NoError(t, err)
	assert.Equal(t, "http://127.0.0.1:8080", c.Target.URL)
	assert.True(t, c.Target.TLS.Insecure)
	assert.True(t, c.Target.Busy.Holds(map[string]any{"status": 418}))
	assert.Equal(t, Budget{Runs: 7, RequestsPerSecond: 50}, c.Budget)
	assert.Equal(t, 4, c.RecipeTries)
	assert.Equal(t, "Bearer a-long-token", c.Identities[Owner].Entries[0].header("Authorization", ""))
	assert.Equal(t, "${TOKEN}", secrets.Mask("a-long-token"))
}

func TestAMistakeNamesItsLineAndCause(t *testing.T) {
	for text, want := range map[string]string{
		"parallal: 2":                                       `did you mean "parallel"`,
		"target: {url: '${UNSET}'}":                         "UNSET is not set",
		"target: {url: 'http://a', image: b}":               "both url and image",
		"target: {busy: reply == 1}":                        `unknown variable "reply"`,
		"target: {tls: {cert: a.pem}}":                      "needs both cert and key",
		"model:":                                            "write `model: {}`",
		"model: {tokens_per_second: 0}":                     "1 or more",
		"target: {image: a, env: {URL: '{{ model.url }}'}}": "add `model: {}`",
		"recipes: {a: {script: [{say: a, wait: 1s}]}}":      "has one of say",
		"recipes: {a: {script: [{say: ''}]}}":               "is empty",
		"recipes: {a: {script: [{fail: 200}]}}":             "from 400 to 599",
		"timeouts: {scale: 0}":                              "above 0",
		"hooks: {restart: {}}":                              "either post",
		"hooks: {restart: {run: kill -9 1}}":                "write it as a list",
		"identities: {owner: {pool: []}}":                   "the pool is empty",
		"identities: {a: {query: {k: '{{x}}'}}}":            `unknown variable "x"`,
	} {
		_, _, err := parse("\n"+text, nil)
		assert.ErrorContains(t, err, want, text)
		assert.ErrorContains(t, err, "conform.yaml:2", text)
	}
}

func TestAnEmptyURLIsNoted(t *testing.T) {
	for text, want := range map[string]string{"target: {url: '${UNSET:-}'}": "conform.yaml:1", "target:\n  url:\n": "conform.yaml:2", "target: {replicas: 2}": ""} {
		c, _, err := parse(text, nil)
		require.NoError(t, err)
		assert.Equal(t, want, c.Target.EmptyURL, text)
	}
}

func TestWhatAFailedCommandSaysGoesOnlyToTheTerminal(t *testing.T) {
	var shown string
	c, _, err := parse("identities: {owner: {token_command: [go, no-such-command]}}", func(text string) { shown = text })
	require.NoError(t, err)
	_, err = c.Identities[Owner].Entries[0].TokenCommand.Output(t.Context(), nil)
	assert.EqualError(t, err, "go: exit status 2")
	assert.Contains(t, shown, "no-such-command")
}

func TestAHeaderFlagLeavesWhatTellsCallersApart(t *testing.T) {
	c, secrets, err := parse("identities: {owner: {headers: {who: ann, key: one}}, stranger: {headers: {who: bob, key: one}}}", nil)
	require.NoError(t, err)
	require.NoError(t, c.AddHeaders([]string{"who: cat", "key: two"}, secrets))
	stranger := c.Identities["stranger"].Entries[0]
	assert.Equal(t, [3]string{"cat", "bob", "two"}, [3]string{c.Identities[Owner].Entries[0].header("Who", ""), stranger.header("Who", ""), stranger.header("Key", "")})
}

package integration

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSDKGuide(t *testing.T) {
	tool(t, "npm")
	w := newWorkspace(t)
	w.env = append(w.env, "npm_config_update_notifier=false") // or npm asks its registry for a newer self
	for _, name := range []string{"package.json", "client.js", "client.test.js"} {
		w.write(name, source(t, "examples/sdk/"+name))
	}
	w.follow("docs/guides/sdk.md")
	assert.Contains(t, w.read("conform-baseline.json"), "client.evicted/recovery")
	assert.Contains(t, w.read("recorded/junit.xml"), "client.resume")

	job := regexp.MustCompile(`(?m)^- run: (.*)$`).FindStringSubmatch(source(t, "docs/guides/sdk.md"))
	require.NotNil(t, job)
	w.shell(0, job[1])
	w.write("client.js", strings.Replace(w.read("client.js"), "last = id ?? last;", "", 1))
	assert.Contains(t, w.shell(1, job[1]), "opened again with no Last-Event-ID")
}

package mockworker_test

import (
	"crypto/sha256"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/conform/conform/mockworker"
)

const (
	freshSession = "01930000-0000-7000-8000-000000000001"
	syncPath     = " /v1/sessions/" + freshSession + "/sync"
)

func TestPolicyOnlyTightens(t *testing.T) {
	c := start(t, mockworker.Options{})
	_, session := c.run("quick", "completed")
	put := "PUT /v1/sessions/" + session + "/policy"
	dirs := func(dir string) object { return object{"rules": object{"allowDirs": []string{dir}}} }
	c.want(200, put, dirs("/src"))
	c.want(200, put, dirs("/src/app"))
	c.want(403, put, dirs("/src/app/../other"))
	c.want(403, put, object{"rules": object{}})
	c.want(409, put, object{"rules": object{}, "expectedRev": 0})
	c.want(200, "POST /control/disown-session", object{"sessionId": session})
	c.want(409, put, dirs("/src/app"))
}

func TestMemory(t *testing.T) {
	c := start(t, mockworker.Options{})
	c.want(400, "POST /v1/sessions/s/memory", object{"content": strings.Repeat("é", 4097)})
	note := " /v1/sessions/other/memory/" + c.want(200, "POST /v1/sessions/s/memory", object{"content": "a"})["id"].(string)
	c.want(200, "PATCH"+note, object{"content": "b"})
	assert.Equal(t, "b", c.want(200, "GET /v1/memory", nil)["content"])
	assert.Nil(t, c.as("user:b").want(200, "GET /v1/memory", nil)["content"])
	c.want(200, "DELETE"+note, nil)
	assert.Nil(t, c.want(200, "GET /v1/memory", nil)["content"])
}

func push(snapshots []object, ids ...string) object {
	return object{"entryIds": ids, "snapshots": append([]object{}, snapshots...), "policy": []object{}, "anchors": []object{}}
}

func (c client) stage(body object) (commit string) {
	return fmt.Sprint("POST", syncPath, "/import/", c.want(200, "POST"+syncPath+"/import", body)["stagingId"], "/entries")
}

func TestSyncRoundTrip(t *testing.T) {
	c := start(t, mockworker.Options{})
	hash := fmt.Sprintf("%x", sha256.Sum256([]byte("file")))
	body := push([]object{{"key": "b", "manifest": [][]string{{"f.txt", hash}}}}, "a", "b")
	log := `{"id":"a","parentId":null}` + "\n" + `{"id":"b","parentId":"a","n":1.50}` + "\n"

	c.want(422, "POST"+syncPath+"/import", body)
	c.want(400, "PUT"+syncPath+"/blobs/"+hash, strings.NewReader("other"))
	c.want(200, "POST /control/fail-blob-store", object{"sessionId": freshSession})
	c.want(502, "PUT"+syncPath+"/blobs/"+hash, strings.NewReader("file"))
	c.raw(204, "PUT"+syncPath+"/blobs/"+hash, strings.NewReader("file"))

	commit := c.stage(body)
	assert.Equal(t, "import_in_flight", c.want(409, "POST"+syncPath+"/import", body)["errorCode"])
	c.want(422, commit, strings.NewReader(log+log))
	assert.Equal(t, "fresh", c.want(200, commit, strings.NewReader(log))["relation"])
	assert.Contains(t, c.raw(200, "GET"+syncPath+"/entries", nil), log+`{"__sync":"end","count":2}`)
	assert.Equal(t, "file", c.raw(200, "GET"+syncPath+"/snapshots/b/blobs/"+hash, nil))
	c.want(404, "GET"+syncPath+"/snapshots/a/blobs/"+hash, nil)

	for relation, ids := range map[string][]string{
		"identical": {"a", "b"}, "fast_forward": {"a", "b", "c"}, "stale": {"a"}, "fork": {"a", "c"},
	} {
		assert.Equal(t, relation, c.want(200, "POST"+syncPath+"/plan", object{"entryIds": ids})["relation"])
	}

	commit = c.stage(push(nil, "a", "b", "c"))
	c.want(200, "POST /v1/tasks", object{"objective": "x", "sessionId": freshSession})
	c.want(409, commit, strings.NewReader(log+`{"id":"c","parentId":"b"}`))
}

type letters struct{}

func (letters) Read(p []byte) (int, error) { return copy(p, strings.Repeat("a", len(p))), nil }

func TestOversizedUploadsAreRefused(t *testing.T) {
	c := start(t, mockworker.Options{})
	c.want(413, "PUT"+syncPath+"/blobs/"+strings.Repeat("0", 64), io.LimitReader(letters{}, 64<<20+1))
	c.want(413, c.stage(push(nil, "a")), io.LimitReader(letters{}, 65<<20))
}

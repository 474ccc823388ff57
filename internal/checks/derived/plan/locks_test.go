package plan_test

import (
	"net/http"
	"runtime"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/conform/conform/internal/outcome/results"
)

func TestAnInputThatMetALockedDatabaseIsSentAgain(t *testing.T) {
	s, locked := &table{rows: map[string]map[string]any{}}, true
	run := setup{writes: true, only: []string{"inferred.server-error/create"}, contract: boats(integers(1)),
		handler: s.serve(func(w http.ResponseWriter, r *http.Request, body map[string]any) {
			switch {
			case body["n0"] != -1.0:
				s.crud(w, r, body)
			case locked:
				locked = false
				answer(w, http.StatusServiceUnavailable, `{}`)
			default:
				answer(w, http.StatusInternalServerError, `{}`)
			}
		})}.run(t)

	assert.Contains(t, run.check(t, "inferred.server-error/create").Reason, "a negative number in n0")
}

func TestWritesGoOneAtATimeOnceOneMetALock(t *testing.T) {
	contract := "paths:\n"
	for _, name := range []string{"boats", "cars", "kites", "sleds", "trams", "vans"} {
		contract += "  /" + name + ": {post: {" + bodyOf(`properties: {name: {type: string}}`) + ", " + replies + "}}\n" +
			"  /" + name + "/{id}: {" + byID + ", get: {" + replies + "}, delete: {" + replies + "}}\n"
	}
	s := &table{rows: map[string]map[string]any{}}
	var lock, counting sync.Mutex
	var writes, refused int
	run := setup{writes: true, only: []string{"inferred.server-error/POST *"}, contract: contract, handler: func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			free := lock.TryLock()
			counting.Lock()
			writes++
			if !free {
				refused++
			}
			counting.Unlock()
			if !free {
				answer(w, http.StatusServiceUnavailable, `{}`)
				return
			}
			defer lock.Unlock()
			for range 200 {
				runtime.Gosched() // so that another write finds it held
			}
		}
		s.serve(s.crud)(w, r)
	}}.run(t)

	assert.Len(t, run.having(results.Pass), 6)
	assert.Greater(t, writes, 200)
	assert.LessOrEqual(t, refused, 12, "only those that were on their way")
}

package integration

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// stocked is a server with somebody else's rows in it.
type stocked struct {
	name string
	// rows are put there first. In a body, ID stands for the id that the one before got.
	rows []call
	// lists show those rows, and whatever else of their kinds is there.
	lists []call
	// quick chooses the checks that CI runs, and load names a write.
	quick, load string
}

func stockedServers() []stocked {
	return []stocked{{
		name: "kinto",
		rows: []call{
			{"PUT", "/v1/buckets/1", `{"data": {"title": "kept"}}`},
			{"PUT", "/v1/buckets/1/collections/1", `{}`},
			{"PUT", "/v1/buckets/1/groups/1", `{"data": {"members": []}}`},
			{"PUT", "/v1/buckets/1/collections/1/records/1", `{"data": {"title": "kept"}}`},
		},
		lists: []call{
			{"GET", "/v1/buckets", ""}, {"GET", "/v1/buckets/1/collections", ""}, {"GET", "/v1/buckets/1/groups", ""},
			{"GET", "/v1/buckets/1/collections/1/records", ""}, {"GET", "/v1/accounts", ""},
		},
		quick: "*/delete_*", load: "delete_record",
	}, {
		name: "langgraph",
		rows: []call{
			{"POST", "/threads", `{"metadata": {"title": "kept"}}`},
			{"POST", "/assistants", `{"graph_id": "agent", "name": "kept"}`},
			{"PUT", "/store/items", `{"namespace": ["kept"], "key": "1", "value": {"title": "kept"}}`},
		},
		lists: []call{{"POST", "/threads/search", `{"limit": 1000}`}, {"POST", "/assistants/search", `{}`}, {"POST", "/store/items/search", `{"namespace_prefix": []}`}},
		quick: "shape/*thread*", load: "delete_thread_threads__thread_id__delete",
	}, {
		name: "prefect",
		rows: []call{
			{"POST", "/api/flows/", `{"name": "kept"}`},
			{"POST", "/api/flow_runs/", `{"flow_id": "ID", "state": {"type": "PENDING"}}`},
			{"POST", "/api/variables/", `{"name": "kept", "value": "1"}`},
			{"POST", "/api/concurrency_limits/", `{"tag": "kept", "concurrency_limit": 1}`},
		},
		lists: []call{
			{"POST", "/api/flows/filter", `{}`}, {"POST", "/api/flow_runs/filter", `{}`},
			{"POST", "/api/variables/filter", `{}`}, {"POST", "/api/concurrency_limits/filter", `{}`},
		},
		quick: "shape/*flow_runs*", load: "delete_flow_flows__id__delete",
	}, {
		name:  "opencode",
		rows:  []call{{"POST", "/session", `{"title": "kept"}`}},
		lists: []call{{"GET", "/session", ""}, {"GET", "/pty", ""}, {"GET", "/mcp", ""}},
		quick: "shape/session.*", load: "session.delete",
	}}
}

func (b stocked) start(t *testing.T) *server {
	s := startServer(t, b.name)
	var last struct{ ID string }
	for _, row := range b.rows {
		row.body = strings.ReplaceAll(row.body, "ID", last.ID)
		_ = json.Unmarshal([]byte(s.send(row)), &last) // some replies have no body
	}
	return s
}

// contents has the text of each listed row, by its id.
func (b stocked) contents(s *server) map[string]string {
	rows := map[string]string{}
	for _, list := range b.lists {
		var found []map[string]any
		text := s.send(list)
		if at := strings.Index(text, "["); at >= 0 { // past any envelope
			require.NoError(s.t, json.NewDecoder(strings.NewReader(text[at:])).Decode(&found))
		}
		for _, row := range found {
			delete(row, "estimated_start_time_delta") // Prefect works it out from the time
			id := cmp.Or(row["id"], row["thread_id"], row["assistant_id"], row["key"])
			rows[fmt.Sprint(list.path, " ", id)] = fmt.Sprint(row)
		}
	}
	return rows
}

// assertOnlyGained demands that every row is as it was, and that each new one is said to be left, by its id or its text.
func assertOnlyGained(t *testing.T, before, after map[string]string, said, step string) {
	t.Helper()
	for key, row := range before {
		assert.Equal(t, row, after[key], "%s: %s", step, key)
	}
	var unnamed []string
	for key, row := range after {
		_, id, _ := strings.Cut(key, " ")
		names := append(regexp.MustCompile(`conform[a-z]{8}`).FindAllString(row, -1), id)
		owned := slices.ContainsFunc(names, func(name string) bool { return strings.Contains(said, name) })
		if before[key] == "" && !owned {
			unnamed = append(unnamed, row)
		}
	}
	// A thing whose id never came, and that kept none of its text, can be reported only as what some operation made.
	assert.LessOrEqual(t, len(unnamed), len(regexp.MustCompile(`what \S+ made`).FindAllString(said, -1)), "%s left %s, and said only:\n%s", step, unnamed, said)
}

func TestBedWritesChangeNothingThatWasThereAndOwnUpToWhatIsLeft(t *testing.T) {
	for _, bed := range stockedServers() {
		t.Run(bed.name, func(t *testing.T) {
			s := bed.start(t)
			before, left := bed.contents(s), ""
			require.GreaterOrEqual(t, len(before), len(bed.rows))
			run, length := []string{"run", "--writes", "--only", bed.quick}, "2s"
			if wholeBed() {
				run, length = run[:2], "20s"
			}
			for _, command := range [][]string{run, {"explore", "--writes", "--duration", length}, {"load", bed.load, "--writes", "--rate", "3", "--duration", length}} {
				results, _ := s.conform(command...)
				assert.NotEmpty(t, results.seen(), command)
				left += strings.Join(results.Runs[0].Left, "\n")
				assertOnlyGained(t, before, bed.contents(s), left, command[0])
			}

			killWhileWriting(s, run)
			output, _ := s.command("conform", "cleanup", "--target", s.url).CombinedOutput()
			assertOnlyGained(t, before, bed.contents(s), left+string(output), "a kill")
		})
	}
}

// killWhileWriting kills the command once its journal has grown by a random amount.
func killWhileWriting(s *server, args []string) {
	size := func() (bytes int64) {
		journals, _ := filepath.Glob(s.path("conform-report/journal-*.jsonl"))
		for _, journal := range journals {
			if info, err := os.Stat(journal); err == nil {
				bytes += info.Size()
			}
		}
		return bytes
	}
	grown := size() + 1 + rand.Int64N(2000) //nolint:gosec // no secret
	s.t.Logf("killing at %d bytes of journal", grown)
	command := s.command("conform", append(args, "--target", s.url)...)
	require.NoError(s.t, command.Start())
	require.Eventually(s.t, func() bool { return size() >= grown }, 5*time.Minute, time.Millisecond)
	require.NoError(s.t, command.Process.Kill())
	require.Error(s.t, command.Wait())
}

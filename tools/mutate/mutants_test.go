package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const small = `package mockworker

type Worker struct {
	faults struct{ Skips bool }
	n      int
}

func (w *Worker) Handler() int {
	if w.faults.Skips && w.n > 0 {
		w.onlyForAFault()
	}
	if w.n < 3 || w.faults.Skips {
		w.n++
	}
	return min(w.n, 7)
}

func (w *Worker) onlyForAFault() { w.n-- }
`

func smallSource(t *testing.T) *source {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "worker.go"), []byte(small), 0o600))
	src, err := readSource(dir)
	require.NoError(t, err)
	return src
}

func TestOnlyThePlainProfileIsMutated(t *testing.T) {
	src := smallSource(t)
	var got []string
	for _, m := range src.mutants {
		got = append(got, m.kind+" "+m.code)
	}
	require.Equal(t, []string{"drop if w.n < 3 || w.faults.Skips {", "negate w.n < 3", "bound w.n < 3", "drop w.n++", "bound 7"}, got)

	for i := range src.mutants {
		src.mutants[i].id = string(rune('a' + i))
	}
	assert.Contains(t, string(src.guarded("worker.go")), `
	if !mutantOn("a") { if (mutantOn("b") != (mutantLess("c", w.n , 3))) || w.faults.Skips {
		if !mutantOn("d") { w.n++ }
	} }
	return min(w.n, mutantLimit("e", 7))`)
}

func TestASeedRepeatsItsSample(t *testing.T) {
	src := smallSource(t)
	assert.Equal(t, src.sample(1, 3), smallSource(t).sample(1, 99)[:3])
	assert.NotEqual(t, src.sample(1, 5), src.sample(2, 5))
	_, err := src.named([]string{"nowhere"})
	assert.ErrorContains(t, err, `no mutant has the id "nowhere"`)
}

func TestEachMutantOfTheMockCompilesIntoOneServer(t *testing.T) {
	src, err := readSource("../../mockworker")
	require.NoError(t, err)
	worker, err := findSubject("agent-worker")
	require.NoError(t, err)
	b := bench{subject: worker, root: "../..", dir: t.TempDir()}
	require.NoError(t, b.buildServer(t.Context(), src))
	onEachReply := slices.IndexFunc(src.mutants, func(m mutant) bool { return strings.HasPrefix(m.code, "time.Sleep(w.jitter())") })
	require.NotEqual(t, -1, onEachReply)
	for id, reached := range map[string]bool{"unchanged": false, src.mutants[onEachReply].id: true} {
		s, err := b.start(t.Context(), id)
		require.NoError(t, err)
		assert.True(t, s.answers(t.Context(), worker))
		assert.Equal(t, reached, s.stop())
	}
}

func TestEachMutantOfTheAgentCompilesIntoOneServer(t *testing.T) {
	agent, err := findSubject("a2a")
	require.NoError(t, err)
	src, err := readSource("../../" + agent.dir)
	require.NoError(t, err)
	require.NotEmpty(t, src.mutants)
	b := bench{subject: agent, root: "../..", dir: t.TempDir()}
	require.NoError(t, b.buildServer(t.Context(), src))
	s, err := b.start(t.Context(), "unchanged")
	require.NoError(t, err)
	assert.True(t, s.answers(t.Context(), agent))
	assert.False(t, s.stop())
}

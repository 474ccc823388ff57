package plan_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/outcome/results"
)

// lists is a contract of three lists. All take a depth, and the last a width too.
func lists() string {
	text := "paths:\n"
	for name, more := range map[string]string{"a": "", "b": "", "c": ", {name: width, in: query, schema: {type: integer}}"} {
		text += fmt.Sprintf("  /%s: {get: {operationId: %[1]s, parameters: [{name: depth, in: query, schema: {type: integer}}%s], %s}}\n", name, more, rowsReply)
	}
	return text
}

const overflow = "18446744073709551617"

func TestWithATimeLimitEachKindOfInputIsTriedBeforeAnyIsTriedTwice(t *testing.T) {
	var mu sync.Mutex
	var overflows []string
	run := setup{contract: lists(), config: "parallel: 1", maxTime: time.Hour, handler: func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		if name, overflowed := strings.CutSuffix(r.URL.RawQuery, "="+overflow); overflowed {
			overflows = append(overflows, name)
		}
		answer(w, http.StatusOK, `[]`)
	}}.run(t)

	require.Len(t, overflows, 2+4, "the samples, and then the checks")
	assert.ElementsMatch(t, []string{"depth", "width"}, overflows[:2])
	assert.Empty(t, run.having(results.Fail, results.Error))
	assert.Empty(t, run.Doubts)
}

func TestATimeLimitChangesNoVerdictOfARunThatEndsInTime(t *testing.T) {
	verdicts := func(maxTime time.Duration) (all []string) {
		for _, c := range (setup{contract: lists(), maxTime: maxTime, handler: func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Query().Get("width") == overflow {
				answer(w, http.StatusInternalServerError, `{}`)
				return
			}
			answer(w, http.StatusOK, `[]`)
		}}).run(t).Checks {
			all = append(all, fmt.Sprint(c.ID, " ", c.Outcome, c.Signatures()))
		}
		return slices.Sorted(slices.Values(all))
	}

	assert.Equal(t, verdicts(0), verdicts(time.Hour))
	assert.Contains(t, strings.Join(verdicts(0), "\n"), "inferred.server-error/c fail")
}

func TestASampleWarnsOfAServerErrorThatIsDocumented(t *testing.T) {
	run := setup{contract: strings.ReplaceAll(lists(), "responses: {", "responses: {500: {description: d}, "), maxTime: time.Hour, handler: func(w http.ResponseWriter, r *http.Request) {
		answer(w, map[bool]int{true: http.StatusInternalServerError, false: http.StatusOK}[r.URL.Query().Get("width") == overflow], `[]`)
	}}.run(t)

	assert.Contains(t, fmt.Sprint(run.Warnings), "a number past 64 bits in width was sent once, and got 500")
}

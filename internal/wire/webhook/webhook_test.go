package webhook

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEachInboxKeepsItsOwnDeliveriesWithinALimit(t *testing.T) {
	listener := &Listener{}
	defer listener.Close()
	post := func(url, body string) int {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(body))
		reply, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		require.NoError(t, reply.Body.Close())
		return reply.StatusCode
	}
	first, err := listener.Open(t.Context(), http.StatusOK)
	require.NoError(t, err)
	second, err := listener.Open(t.Context(), http.StatusTeapot)
	require.NoError(t, err)

	assert.Equal(t, http.StatusTeapot, post(second.URL, "one"))
	assert.Equal(t, http.StatusNotFound, post(second.URL+"x", "two"))
	assert.Empty(t, first.Deliveries())
	require.Len(t, second.Deliveries(), 1)
	assert.Equal(t, "one", string(second.Deliveries()[0].Body))

	for range 10 {
		post(first.URL, strings.Repeat("a", maxBody))
	}
	assert.Len(t, first.Deliveries(), 7)
}

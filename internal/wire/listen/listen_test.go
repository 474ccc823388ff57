package listen

import (
	"net"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAPortWithNoHostIsOnLoopback(t *testing.T) {
	for _, address := range []string{"0", ":0", "127.0.0.1:0"} {
		listener, err := TCP(t.Context(), address)
		require.NoError(t, err)
		assert.True(t, listener.Addr().(*net.TCPAddr).IP.IsLoopback(), address)
		require.NoError(t, listener.Close())
	}
}

func TestAHostAloneOrAURLIsRefusedWithTheForm(t *testing.T) {
	for _, address := range []string{"localhost", "http://127.0.0.1:8099"} {
		_, err := TCP(t.Context(), address)
		assert.ErrorContains(t, err, "write PORT or HOST:PORT", address)
	}
}

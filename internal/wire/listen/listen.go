// Package listen opens the ports that a user names.
package listen

import (
	"context"
	"net"
	"strings"
)

// TCP listens at PORT, :PORT or HOST:PORT. It is on loopback unless the address names a host.
func TCP(ctx context.Context, address string) (net.Listener, error) {
	if !strings.Contains(address, ":") {
		address = ":" + address
	}
	if strings.HasPrefix(address, ":") {
		address = "127.0.0.1" + address
	}
	return new(net.ListenConfig).Listen(ctx, "tcp", address)
}

// Package listen opens the ports that a user names.
package listen

import (
	"context"
	"fmt"
	"net"
	"strings"
)

// TCP listens at PORT, :PORT or HOST:PORT. It is on loopback unless the address names a host.
func TCP(ctx context.Context, address string) (net.Listener, error) {
	given := address
	if !strings.Contains(address, ":") {
		address = ":" + address
	}
	if strings.HasPrefix(address, ":") {
		address = "127.0.0.1" + address
	}
	if _, port, err := net.SplitHostPort(address); err != nil || strings.Trim(port, "0123456789") != "" {
		return nil, fmt.Errorf("%q is no address to listen at; write PORT or HOST:PORT, such as 127.0.0.1:8099", given)
	}
	return new(net.ListenConfig).Listen(ctx, "tcp", address)
}

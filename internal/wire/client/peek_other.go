//go:build !unix

package client

import "net"

// With no way to look at an idle connection, load keeps to the standard transport.
const canPeek = false

func isQuiet(net.Conn) bool { return false }

//go:build unix

package client

import (
	"errors"
	"syscall"
)

const canPeek = true

// peek looks at a socket without waiting.
func (c *directConn) peek(fd uintptr) {
	_, _, err := syscall.Recvfrom(int(fd), c.peeked[:], syscall.MSG_PEEK)
	c.quiet = errors.Is(err, syscall.EAGAIN)
}

//go:build unix

package client

import (
	"errors"
	"net"
	"syscall"
)

const canPeek = true

// isQuiet reports, without waiting, whether a connection is still open and has nothing to be read.
func isQuiet(conn net.Conn) (quiet bool) {
	raw, err := conn.(syscall.Conn).SyscallConn()
	return err == nil && raw.Control(func(fd uintptr) {
		_, _, err := syscall.Recvfrom(int(fd), make([]byte, 1), syscall.MSG_PEEK)
		quiet = errors.Is(err, syscall.EAGAIN)
	}) == nil && quiet
}

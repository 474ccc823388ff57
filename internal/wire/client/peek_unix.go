//go:build unix

package client

import (
	"errors"
	"net"
	"syscall"
)

const canPeek = true

// isQuiet reports, without waiting, whether an idle connection is still open and has been sent nothing.
func isQuiet(conn net.Conn) (quiet bool) {
	raw, err := conn.(syscall.Conn).SyscallConn()
	return err == nil && raw.Read(func(fd uintptr) bool {
		_, err := syscall.Read(int(fd), make([]byte, 1))
		quiet = errors.Is(err, syscall.EAGAIN)
		return true
	}) == nil && quiet
}

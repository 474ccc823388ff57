//go:build !unix

package client

const canPeek = false

func (*directConn) peek(uintptr) {}

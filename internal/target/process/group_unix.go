//go:build unix

package process

import (
	"fmt"
	"io"
	"os/exec"
	"syscall"
)

// Group is a program with all the processes that it starts.
//
// Its leader is a shell that waits on a pipe from conform, and kills the group when the pipe closes. So the group
// ends even if conform is killed, and its id cannot pass to another process while conform may still signal it.
type Group struct {
	leader *exec.Cmd
	pipe   io.Closer
}

// StartGroup starts the command in a process group of its own. Call Kill when it is no longer needed.
func StartGroup(command *exec.Cmd) (*Group, error) {
	leader := exec.Command("/bin/sh", "-c", "trap '' HUP INT TERM; echo; read -r _; kill -KILL 0") //nolint:noctx // Kill ends it
	leader.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	pipe, err := leader.StdinPipe()
	if err != nil {
		return nil, err
	}
	trapped, err := leader.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := leader.Start(); err != nil {
		return nil, fmt.Errorf("make a process group: %w", err)
	}
	_, _ = trapped.Read(make([]byte, 1)) // if the shell has died, joining its group fails
	g := &Group{leader, pipe}
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: leader.Process.Pid}
	if err := command.Start(); err != nil {
		g.Kill()
		return nil, err
	}
	return g, nil
}

// Terminate asks every process of the group to end.
func (g *Group) Terminate() {
	_ = syscall.Kill(-g.leader.Process.Pid, syscall.SIGTERM) // they may all have gone
}

// Kill ends every process of the group at once. The group is of no use afterwards.
func (g *Group) Kill() {
	_ = syscall.Kill(-g.leader.Process.Pid, syscall.SIGKILL) // as above
	_ = g.pipe.Close()
	_ = g.leader.Wait() // it was killed
}

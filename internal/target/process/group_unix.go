//go:build unix

package process

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"
)

// Group is a program with all the processes that it starts.
//
// Its leader is a shell that waits on a pipe from conform, and kills the group when the pipe closes. So the group
// ends even if conform is killed, and its id cannot pass to another process while conform may still signal it.
type Group struct {
	leader   *exec.Cmd
	pipe     io.Closer
	terminal *os.File // that the group was lent, or nil
}

// A group that has the terminal gets its keys in conform's place. The leader passes Ctrl-C on, and undoes Ctrl-Z, which
// would leave conform waiting with no shell to resume it. A trap ends a read, so that is begun again.
const (
	backgroundTraps = `trap '' HUP INT TERM`
	foregroundTraps = `trap '' HUP TERM QUIT; trap 'again=1; kill -INT $PPID' INT; trap 'again=1; kill -CONT 0' TSTP`
	leaderScript    = `; echo; while again=; read -r _; [ -n "$again" ]; do :; done; kill -KILL 0`
)

// StartGroup starts the command in a process group of its own. Call Kill when it is no longer needed.
func StartGroup(command *exec.Cmd) (*Group, error) { return startGroup(command, nil) }

// StartForeground is StartGroup for a command that may read the terminal. If conform has that, it lends it until Kill.
func StartForeground(command *exec.Cmd) (*Group, error) { return startGroup(command, ownTerminal()) }

// ownTerminal gives the controlling terminal, or nil unless this process is in its foreground.
func ownTerminal() *os.File {
	terminal, err := os.OpenFile("/dev/tty", os.O_RDWR, 0)
	if err != nil {
		return nil
	}
	if group, err := unix.IoctlGetInt(int(terminal.Fd()), unix.TIOCGPGRP); err != nil || group != syscall.Getpgrp() {
		_ = terminal.Close()
		return nil
	}
	return terminal
}

func startGroup(command *exec.Cmd, terminal *os.File) (*Group, error) {
	traps := backgroundTraps
	if terminal != nil {
		traps = foregroundTraps
	}
	leader := exec.Command("/bin/sh", "-c", traps+leaderScript) //nolint:noctx // Kill ends it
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
	g := &Group{leader, pipe, terminal}
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: leader.Process.Pid}
	if terminal != nil {
		command.SysProcAttr.Foreground, command.SysProcAttr.Ctty = true, int(terminal.Fd())
	}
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
	if g.terminal != nil {
		signal.Ignore(syscall.SIGTTOU)                                                       // which would stop a process that takes the terminal from the background
		_ = unix.IoctlSetPointerInt(int(g.terminal.Fd()), unix.TIOCSPGRP, syscall.Getpgrp()) // it may have hung up
		_ = g.terminal.Close()
	}
}

// has leaves out the leader, which is conform's own.
func (g *Group) has(pid int) bool {
	group, err := syscall.Getpgid(pid)
	return err == nil && group == g.leader.Process.Pid && pid != group
}

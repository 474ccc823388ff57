//go:build !unix

package process

import (
	"os/exec"
	"strconv"
)

// Group is a program with all the processes that it starts.
type Group struct{ command *exec.Cmd }

// StartGroup starts the command. Call Kill when it is no longer needed.
func StartGroup(command *exec.Cmd) (*Group, error) {
	return &Group{command}, command.Start()
}

// StartForeground is StartGroup, since the command shares the console.
func StartForeground(command *exec.Cmd) (*Group, error) { return StartGroup(command) }

// Terminate is Kill, since Windows has no signal that asks.
func (g *Group) Terminate() { g.Kill() }

// Kill ends the program and its descendants.
func (g *Group) Kill() {
	_ = exec.Command("taskkill", "/F", "/T", "/PID", strconv.Itoa(g.command.Process.Pid)).Run() // they may all have gone
}

// has knows only the program itself.
func (g *Group) has(pid int) bool { return pid == g.command.Process.Pid }

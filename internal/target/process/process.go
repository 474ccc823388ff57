// Package process starts a target as a program, and ends it with all that it started.
package process

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/target"
)

// grace is how long a program has to end after it was asked to.
const grace = 3 * time.Second

// shortestInherited is the length below which a variable of conform's own is taken for a setting, not a credential.
const shortestInherited = 8

// Spec says how to start a program.
type Spec struct {
	Name        string // for messages
	Argv        []string
	Dir         string
	Env         map[string]string // beside conform's own
	Port        string
	Ready       string
	ReadyHeader http.Header
	Startup     time.Duration
	Mask        func(string) string // hides secrets in its log
}

// Running is a program that answers on URL.
type Running struct {
	URL string

	spec Spec
	log  tail

	mu      sync.Mutex
	current *instance // nil once stopped
}

// instance is one life of the program.
type instance struct {
	group   *Group
	command *exec.Cmd
	exited  chan struct{}
	silent  chan struct{} // closed once no process holds the log open, which is when they have all gone
}

// Start starts the program and waits until it is ready. On an error nothing is left.
func Start(ctx context.Context, spec Spec) (*Running, error) {
	address := net.JoinHostPort("127.0.0.1", spec.Port)
	if target.Listens(ctx, spec.Port) {
		return nil, fmt.Errorf("another program already listens on port %s; stop it, or drop target.port and pass {{ port }} in target.start", spec.Port)
	}
	r := &Running{URL: "http://" + address, spec: spec}
	if err := r.launch(); err != nil {
		return nil, err
	}
	problem := r.await(ctx, address)
	if problem == nil {
		return r, nil
	}
	_ = r.Stop(ctx) // it has no error
	return nil, cmp.Or(ctx.Err(), error(&target.StartError{Target: spec.Name, Reason: problem.Error(), Log: r.Logs(ctx)[0]}))
}

func (r *Running) launch() error {
	command := exec.Command(r.spec.Argv[0], r.spec.Argv[1:]...) //nolint:noctx // clean-up needs it up after an interrupt
	command.Dir = r.spec.Dir
	command.Env = command.Environ()
	for name, value := range r.spec.Env {
		command.Env = append(command.Env, name+"="+value)
	}
	output, input, err := os.Pipe()
	if err != nil {
		return err
	}
	command.Stdout, command.Stderr = input, input
	group, err := StartGroup(command)
	_ = input.Close()
	if err != nil {
		_ = output.Close()
		return &target.StartError{Target: r.spec.Name, Reason: fmt.Sprintf("cannot be started (%v); install it, or correct target.start", err)}
	}
	started := &instance{group: group, command: command, exited: make(chan struct{}), silent: make(chan struct{})}
	go func() {
		_ = command.Wait() // ProcessState says how it ended
		close(started.exited)
	}()
	go func() {
		_, _ = output.WriteTo(&r.log)
		_ = output.Close()
		close(started.silent)
	}()
	r.current = started
	return nil
}

// await's error is a predicate, to follow the program's name.
func (r *Running) await(ctx context.Context, address string) error {
	startup := cmp.Or(r.spec.Startup, target.DefaultStartup)
	ctx, cancel := context.WithTimeout(ctx, startup)
	defer cancel()
	last := errors.New("it gave no answer")
	for {
		err := target.Probe(ctx, address, r.spec.Ready, r.spec.ReadyHeader)
		if err == nil {
			return nil
		}
		if ctx.Err() == nil {
			last = err
		}
		select {
		case <-r.current.exited:
			return fmt.Errorf("ended (%s) before it was ready", r.current.command.ProcessState)
		case <-ctx.Done():
			return fmt.Errorf("was not ready on port %s after %s (%w); see that it is given {{ port }}, or raise target.startup", r.spec.Port, startup, last)
		case <-time.After(target.PollEvery):
		}
	}
}

// Restart kills the program and starts it again on the same port.
func (r *Running) Restart(context.Context) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.current == nil {
		return errors.New("the target has been stopped")
	}
	r.current.kill()
	r.current = nil
	return r.launch()
}

// Exited says how the program ended by itself, or is nil while it runs.
func (r *Running) Exited(context.Context) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.current == nil {
		return nil
	}
	select {
	case <-r.current.exited:
		wait(r.current.silent, 100*time.Millisecond) // for its last words
		return fmt.Errorf("the target's process ended (%s)", r.current.command.ProcessState)
	default:
		return nil
	}
}

// Logs gives the end of what the program wrote, over all its restarts.
func (r *Running) Logs(context.Context) []results.Log {
	env := map[string]string{}
	for _, variable := range os.Environ() { // it has these too
		if name, value, _ := strings.Cut(variable, "="); len(value) >= shortestInherited {
			env[name] = value
		}
	}
	maps.Copy(env, r.spec.Env)
	return []results.Log{target.Tail("the target", r.log.String(), env, r.spec.Mask)}
}

// Stop asks the program's whole process group to end, and kills what is left after a few seconds.
func (r *Running) Stop(context.Context) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.current != nil {
		r.current.group.Terminate()
		began := time.Now()
		wait(r.current.exited, grace)
		wait(r.current.silent, grace-time.Since(began))
		r.current.kill()
		r.current = nil
	}
	return nil
}

func (i *instance) kill() {
	i.group.Kill()
	_ = i.command.Process.Kill() // it may have left the group
	<-i.exited
	wait(i.silent, time.Second) // a daemon that left the group may hold the log for ever
}

func wait(done <-chan struct{}, limit time.Duration) {
	select {
	case <-done:
	case <-time.After(limit):
	}
}

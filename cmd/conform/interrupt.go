package main

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"github.com/spf13/cobra"
)

// interruptible gives a context that ends on INT, TERM or HUP, so that the command cleans up and reports.
func interruptible() context.Context {
	// With this, a write to a closed pipe is an error, not the end of the process.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx := context.Background()
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		ctx, _ = signal.NotifyContext(ctx, syscall.SIGHUP) // never undone, since a terminal that closes may send two
	}
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second interrupt ends the process at once
	return ctx
}

// guardOutput gives a context that also ends when no one reads the command's output any more.
func guardOutput(ctx context.Context, root *cobra.Command) context.Context {
	ctx, cancel := context.WithCancelCause(ctx)
	mu := &sync.Mutex{}
	root.SetOut(&output{root.OutOrStdout(), mu, cancel})
	root.SetErr(&output{root.ErrOrStderr(), mu, cancel})
	return ctx
}

// output is a standard stream that any goroutine may write to.
type output struct {
	to     io.Writer
	mu     *sync.Mutex
	closed context.CancelCauseFunc
}

func (o *output) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	n, err := o.to.Write(data)
	if errors.Is(err, syscall.EPIPE) || errors.Is(err, syscall.EIO) { // a closed pipe, or a terminal that hung up
		o.closed(nil)
		return len(data), nil
	}
	return n, err
}

// unguarded gives a child process the file itself, so that it sees a terminal and needs no pipe.
func unguarded(stream io.Writer) io.Writer {
	if guarded, ok := stream.(*output); ok {
		if file, isFile := guarded.to.(*os.File); isFile {
			return file
		}
	}
	return stream
}

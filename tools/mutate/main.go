// Mutate measures conform against mechanical changes to the mock worker. See docs/contributing/mutants.md.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"sync"
	"time"
)

type options struct {
	root, suite     string
	seed            uint64
	count, parallel int
	limit           time.Duration
	ids             []string
}

func main() {
	var o options
	flag.StringVar(&o.root, "root", "..", "the repository")
	flag.StringVar(&o.suite, "suite", "agent-worker", "whose mock is changed: agent-worker or a2a")
	flag.Uint64Var(&o.seed, "seed", 1, "which mutants are drawn")
	flag.IntVar(&o.count, "count", 240, "how many mutants are drawn, unless the arguments give their ids")
	flag.IntVar(&o.parallel, "parallel", 2, "mutants at once")
	flag.DurationVar(&o.limit, "limit", 6*time.Minute, "how long one command of conform may take")
	flag.Parse()
	o.ids = flag.Args()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := measure(ctx, o)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "mutate:", err)
		os.Exit(2)
	}
}

func measure(ctx context.Context, o options) error {
	if o.count < 1 || o.parallel < 1 || o.limit <= 0 {
		return errors.New("-count, -parallel and -limit must be above 0")
	}
	mock, err := findSubject(o.suite)
	if err != nil {
		return err
	}
	src, err := readSource(filepath.Join(o.root, mock.dir))
	if err != nil {
		return fmt.Errorf("reading the mock (is -root the repository?): %w", err)
	}
	mutants := src.sample(o.seed, o.count)
	if len(o.ids) > 0 {
		if mutants, err = src.named(o.ids); err != nil {
			return err
		}
	}
	b := bench{subject: mock, root: o.root, limit: o.limit}
	if b.dir, err = os.MkdirTemp("", "mutants-"); err != nil {
		return err
	}
	fmt.Printf("Trying %d of %d mutants. What conform prints is kept in %s\n", len(mutants), len(src.mutants), b.dir)
	if err := b.buildServer(ctx, src); err != nil {
		return err
	}
	if err := build(ctx, filepath.Join(o.root, "cmd", "conform"), b.path("conform")); err != nil {
		return err
	}
	fate, err := b.try(ctx, "unchanged")
	if err != nil {
		return err
	}
	if fate != unreached {
		return fmt.Errorf("the unchanged mock does not pass (%s): read %s", fate, b.path("unchanged.*.txt"))
	}
	return tryAll(ctx, b, mutants, o.parallel)
}

// tryAll prints a line for each mutant as its fate is known, and then the score.
func tryAll(ctx context.Context, b bench, mutants []mutant, parallel int) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	queue := make(chan mutant, len(mutants))
	for _, m := range mutants {
		queue <- m
	}
	close(queue)
	var (
		workers sync.WaitGroup
		mu      sync.Mutex
		score   = map[string]int{}
	)
	for range parallel {
		workers.Go(func() {
			for m := range queue {
				fate, err := b.try(ctx, m.id)
				if err != nil {
					fail(err)
					return
				}
				mu.Lock()
				score[fate]++
				fmt.Printf("%s\t%s\t%s:%d\t%s\t%s\n", m.id, fate, m.file, m.line, m.kind, m.code)
				mu.Unlock()
			}
		})
	}
	workers.Wait()
	for _, fate := range []string{killedByRun, killedByExplore, crashed, noVerdict, outOfTime, survived, unreached} {
		fmt.Printf("%4d %s\n", score[fate], fate)
	}
	return context.Cause(ctx)
}

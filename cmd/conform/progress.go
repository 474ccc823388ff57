package main

import (
	"fmt"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/conform/conform/internal/outcome/results"
)

// progressEvery is how often a log gets a line.
const progressEvery = 15 * time.Second

// showProgress keeps one line up to date on a terminal. In a pipe it writes the line at each tick.
func showProgress(cmd *cobra.Command, total int, runsStarted func() int, ticks <-chan time.Time) (update func(results.Check), finish func()) {
	var mu sync.Mutex
	done, counts := 0, map[results.Outcome]int{}
	line := func() string {
		mu.Lock()
		defer mu.Unlock()
		text := fmt.Sprintf("%d of %d checks: %d failed, %d undecided, %d skipped", done, total, counts[results.Fail], counts[results.Error], counts[results.Skip])
		if runs := runsStarted(); runs > 0 {
			text += fmt.Sprintf("; %d runs started", runs)
		}
		return text
	}
	count := func(c results.Check) {
		mu.Lock()
		defer mu.Unlock()
		done++
		counts[c.Outcome]++
	}
	if isTerminal(cmd.ErrOrStderr()) {
		width := 0
		return func(c results.Check) {
			count(c)
			text := line()
			width = max(width, len(text))
			cmd.PrintErrf("\r%-*s", width, text)
		}, func() { cmd.PrintErrf("\r%*s\r", width, "") }
	}
	finished := make(chan struct{})
	go func() {
		for {
			select {
			case <-ticks:
				say(cmd, line())
			case <-finished:
				return
			}
		}
	}()
	return count, func() { finished <- struct{}{} }
}

package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/conform/conform/internal/app/harness"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/text/escape"
)

const maxRepeat = 10_000

// plan chooses the checks of a run, and says what they cost.
func (f *runFlags) plan(cmd *cobra.Command, h *harness.Harness) ([]*check.Check, harness.Bill, error) {
	if cmd.Flags().Changed("max-runs") && f.maxRuns < 1 {
		return nil, harness.Bill{}, errors.New("--max-runs takes a number of runs, 1 or more, such as 40")
	}
	if cmd.Flags().Changed("repeat") && (f.repeat < 1 || f.repeat > maxRepeat) {
		return nil, harness.Bill{}, fmt.Errorf("--repeat takes a number of tries, from 1 to %d", maxRepeat)
	}
	if cmd.Flags().Changed("max-time") && f.maxTime <= 0 {
		return nil, harness.Bill{}, errors.New("--max-time takes a time above zero, such as 90s")
	}
	checks, err := h.Plan(f.selection)
	if err != nil {
		return nil, harness.Bill{}, err
	}
	bill := h.Afford(checks, f.maxRuns)
	bill.Runs *= max(f.repeat, 1)
	if bill.Warned != "" {
		say(cmd, bill.Warned)
	}
	return checks, bill, nil
}

func costLine(checks []*check.Check, bill harness.Bill) string {
	return fmt.Sprintf("%d of %d checks to run, which start %s", len(bill.Each), len(checks), aboutRuns(float64(bill.Runs)))
}

func aboutRuns(n float64) string {
	if n == 1 {
		return "about 1 run"
	}
	return "about " + strconv.FormatFloat(n, 'f', -1, 64) + " runs"
}

// showPlan lists the checks that would run, and counts the others by their reason. It leaves the last reports alone.
func (f *runFlags) showPlan(cmd *cobra.Command) error {
	f.Offline = true
	h, err := f.read(cmd)
	if err != nil {
		return err
	}
	checks, bill, err := f.plan(cmd, h)
	if err != nil {
		return err
	}
	table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
	write := func(format string, args ...any) { _, _ = fmt.Fprintf(table, format, args...) } // Flush reports an error
	write("check\truns\n")
	skipped := map[string]int{}
	for _, c := range checks {
		if price, runs := bill.Each[c.ID]; !runs {
			skipped[cmp.Or(c.Skip, "over budget.runs")]++
		} else if len(price.Shares) > 0 {
			write("%s\t%d, and shared ones\n", escape.Line(c.ID), price.Runs)
		} else {
			write("%s\t%d\n", escape.Line(c.ID), price.Runs)
		}
	}
	write("\n")
	if writes := h.Writes(checks, f.selection); len(writes) > 0 {
		write("write\twhy it may be sent\n")
		for _, w := range writes {
			write("%s\t%s\n", escape.Line(w.Operation.Method+" "+w.Operation.Path), escape.Line(w.Why))
		}
		write("\n")
	}
	for _, reason := range slices.Sorted(maps.Keys(skipped)) {
		write("%d left out: %s\n", skipped[reason], escape.Line(reason))
	}
	write("%s\n", costLine(checks, bill))
	return table.Flush()
}

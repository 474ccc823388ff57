package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/conform/conform/internal/app/builtin"
	"github.com/conform/conform/internal/app/harness"
	"github.com/conform/conform/internal/app/selftest"
	"github.com/conform/conform/internal/text/escape"
	"github.com/conform/conform/internal/text/textfile"
)

func selftestCommand() *cobra.Command {
	var name, record string
	var only []string
	var verbose bool
	var maxRuns int
	cmd := &cobra.Command{
		Use:   "selftest",
		Short: "Prove that the checks catch faults",
		Long: "Break the suite's mock one way at a time, by its named faults and by mutations of its replies, and demand\n" +
			"that a check fails. Exit status 1 if one survives, or if a rule has no fault.",
		Example: "  conform selftest\n  conform selftest --only 'stream.*' --verbose",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			switch name {
			case selftest.ServicesName:
				return proveServices(cmd, selftest.Services, only, verbose)
			case selftest.JobsName, selftest.ModelName:
				rules := selftest.Jobs()
				if name == selftest.ModelName {
					rules = selftest.Model()
				}
				if record != "" {
					measured, err := rules.Record(cmd.Context())
					if err != nil {
						return err
					}
					return textfile.Write(record, measured.Lines())
				}
				return proveServices(cmd, rules.Prove, only, verbose)
			}
			suite, err := findSuite(name)
			if err != nil {
				return err
			}
			if record != "" {
				measured, err := selftest.Record(cmd.Context(), suite)
				if err != nil {
					return err
				}
				return textfile.Write(record, measured.Lines())
			}
			if maxRuns > 0 {
				return measureGate(cmd, suite, maxRuns)
			}
			options := selftest.Options{Suite: suite}
			if len(only) > 0 {
				options.Only = harness.Selection{Only: only}.Filter()
				if !slices.ContainsFunc(suite.Faults, func(f builtin.Fault) bool { return options.Only(f.Name) || options.Only(f.Rule) }) && len(options.ClientFaults()) == 0 {
					return fmt.Errorf("--only matches no fault and no rule; `conform mock --list-faults` shows them")
				}
			}
			report, err := selftest.Run(cmd.Context(), options)
			if err != nil {
				return err
			}
			return printSelftest(cmd, report, verbose)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&name, "suite", builtin.Names()[0], "the built-in suite's `NAME`, or "+selftest.ServicesName+" for the rules that hold for any API, or "+selftest.JobsName+" for those of any job API, or "+selftest.ModelName+" for those of the scripted model")
	flags.StringArrayVar(&only, "only", nil, "only the faults whose name or rule fits this `GLOB`, and no mutation; repeats")
	flags.StringVar(&record, "record", "", "only write to this `FILE` what each check costs and catches, from which --max-runs chooses")
	flags.BoolVarP(&verbose, "verbose", "v", false, "also list each mutation, and each check's reason")
	flags.IntVar(&maxRuns, "max-runs", 0, "only count the faults that `N` runs catch, and list those that they miss")
	cmd.MarkFlagsMutuallyExclusive("record", "only", "max-runs")
	return cmd
}

func proveServices(cmd *cobra.Command, prove func(context.Context, func(string) bool) (selftest.Report, error), only []string, verbose bool) error {
	if cmd.Flags().Changed("record") || cmd.Flags().Changed("max-runs") {
		return errors.New("--record and --max-runs count runs; use them with a built-in suite")
	}
	var chosen func(string) bool
	if len(only) > 0 {
		chosen = harness.Selection{Only: only}.Filter()
	}
	report, err := prove(cmd.Context(), chosen)
	if err != nil {
		return err
	}
	if len(report.Faults) == 0 {
		return errors.New("--only matches no fault and no rule; without it, the selftest lists them")
	}
	return printSelftest(cmd, report, verbose)
}

func measureGate(cmd *cobra.Command, suite builtin.Suite, maxRuns int) error {
	findings, runs, err := selftest.Gate(cmd.Context(), suite, maxRuns)
	if err != nil {
		return err
	}
	var text strings.Builder
	missed := selftest.Report{Faults: findings}.Survivors()
	for _, f := range missed {
		text.WriteString("missed  " + f.Name + "\n")
	}
	_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s%d of %d faults caught in about %d runs\n", &text, len(findings)-len(missed), len(findings), runs)
	return err
}

func printSelftest(cmd *cobra.Command, report selftest.Report, verbose bool) error {
	table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
	write := func(format string, args ...any) { _, _ = fmt.Fprintf(table, format, args...) } // Flush reports an error
	for i, f := range slices.Concat(report.Faults, report.Mutations) {
		verdict, detail := "caught", f.CaughtBy
		if f.Warning {
			detail += " (as a warning: the operation is a draft)"
		}
		if f.CaughtBy == "" {
			verdict, detail = "SURVIVED", cmp.Or(f.Reason, "each check of "+f.Rule+" passed")
		} else if verbose {
			detail += ": " + f.Reason
		}
		if i < len(report.Faults) || f.CaughtBy == "" || verbose {
			write("%s\t%s\t%s\n", verdict, f.Name, escape.Line(detail))
		}
	}
	caught := func(findings []selftest.Finding) int {
		return len(findings) - len(selftest.Report{Faults: findings}.Survivors())
	}
	write("\n%d of %d faults caught\n", caught(report.Faults), len(report.Faults))
	if len(report.Mutations) > 0 {
		write("%d of %d mutations caught; %d more are of places that the mock never sends\n", caught(report.Mutations), len(report.Mutations), report.Inapplicable)
	}
	if len(report.NeverFailed) > 0 {
		write("%d checks that no fault made fail: %s\n", len(report.NeverFailed), strings.Join(report.NeverFailed, ", "))
	}
	if len(report.Unproven) > 0 {
		write("rules with no fault: %s\n", strings.Join(report.Unproven, ", "))
	}
	if err := table.Flush(); err != nil || len(report.Survivors())+len(report.Unproven) == 0 {
		return err
	}
	return exitStatus(1)
}

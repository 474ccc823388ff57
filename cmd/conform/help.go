package main

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// flagGroup is a heading of the help, with the names of the flags that go under it.
type flagGroup struct {
	heading string
	names   *regexp.Regexp
}

// groupOf gives the place of a flag's group. A flag of no other group is the command's own, and goes first.
func groupOf(groups []flagGroup, name string) int {
	return max(0, slices.IndexFunc(groups, func(g flagGroup) bool { return g.names.MatchString(name) }))
}

// groupedFlags stands in for pflag's one long list.
func groupedFlags(cmd *cobra.Command) string {
	groups := []flagGroup{
		{"Flags", regexp.MustCompile(`^help$`)},
		{"What to test", regexp.MustCompile(`^(target|image|spec|config|suite|header|allow-remote-refs|seed)$`)},
		{"The gate", regexp.MustCompile(`^(strict|baseline|update-baseline|fail-on-drift)$`)},
		{"Reports", regexp.MustCompile(`^(out|title|commit|verbose|json|raw|metrics)$`)},
		{"The built-in mock", regexp.MustCompile(`mock`)},
	}
	rows := make([]string, len(groups))
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		at := 0
		if cmd.Flag("config") != nil { // the others have few flags
			at = groupOf(groups, flag.Name)
		}
		if !flag.Hidden {
			rows[at] += flagRow(flag)
		}
	})
	var text strings.Builder
	for i, group := range groups {
		if rows[i] == "" {
			continue
		}
		columns := tabwriter.NewWriter(&text, 0, 0, 3, ' ', 0)
		_, _ = fmt.Fprintf(columns, "\n%s:\n%s", group.heading, rows[i]) // it writes to memory
		_ = columns.Flush()
	}
	return strings.TrimSpace(text.String())
}

func flagRow(flag *pflag.Flag) string {
	value, usage := pflag.UnquoteUsage(flag)
	short := "    "
	if flag.Shorthand != "" {
		short = "-" + flag.Shorthand + ", "
	}
	if flag.Value.Type() == "bool" {
		value = ""
	}
	if !slices.Contains([]string{"", "0", "0s", "false", "[]"}, flag.DefValue) {
		usage += " (default " + flag.DefValue + ")"
	}
	return fmt.Sprintf("  %s--%s\t%s\n", short, strings.TrimSpace(flag.Name+" "+value), usage)
}

// groupHelp has every command list its flags in groups.
func groupHelp(root *cobra.Command) {
	root.SetUsageFunc(func(cmd *cobra.Command) error {
		parts := []string{"Usage:\n  " + cmd.UseLine()}
		if cmd.HasExample() {
			parts = append(parts, "Examples:\n"+cmd.Example)
		}
		if cmd.HasAvailableSubCommands() {
			parts[0] = "Usage:\n  " + cmd.CommandPath() + " COMMAND [flags]"
			parts = append(parts, commandList(cmd))
		}
		_, err := fmt.Fprintln(cmd.OutOrStderr(), strings.Join(append(parts, groupedFlags(cmd)), "\n\n"))
		return err
	})
}

func commandList(parent *cobra.Command) string {
	text := "Commands (each has its own --help):"
	for _, cmd := range parent.Commands() {
		if cmd.IsAvailableCommand() {
			text += fmt.Sprintf("\n  %-*s %s", cmd.NamePadding(), cmd.Name(), cmd.Short)
		}
	}
	return text
}

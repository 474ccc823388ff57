package main

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/conform/conform/internal/app/harness"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/text/escape"
)

func listCommand() *cobra.Command {
	var target targetFlags
	var selection harness.Selection
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List the checks that a run would make, and the resources of a contract with no built-in suite",
		Example: "  conform list --only 'approval.*'\n  conform list --spec openapi.yaml",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			target.Offline, target.Seed = true, 1
			h, err := target.read(cmd)
			if err != nil {
				return err
			}
			checks, err := h.Plan(selection)
			if err != nil {
				return err
			}
			table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
			for _, c := range checks {
				rule := c.Rule
				if c.Skip != "" {
					rule += " [skipped: " + c.Skip + "]"
				}
				_, _ = fmt.Fprintf(table, "%s\t%s\n", escape.Line(c.ID), escape.Line(rule)) // Flush reports it
			}
			if err := table.Flush(); err != nil || h.BuiltIn != nil || selection.Partial() {
				return err
			}
			// Programs read the checks from standard output, a line each.
			_, err = fmt.Fprint(cmd.ErrOrStderr(), describeResources(h.Graph))
			return err
		},
	}
	target.addSources(cmd)
	addSelection(cmd, &selection)
	return cmd
}

// describeResources shows the graph under the keys by which the config corrects it.
func describeResources(g *resource.Graph) string {
	var text strings.Builder
	line := func(key string, values ...string) {
		if len(values) > 0 {
			fmt.Fprintf(&text, "    %s: %s\n", key, escape.Line(strings.Join(values, ", ")))
		}
	}
	if len(g.Kinds) > 0 {
		text.WriteString("\nresources:\n")
	}
	for _, kind := range g.Kinds {
		fmt.Fprintf(&text, "  %s:\n", escape.Line(kind.Name))
		for _, role := range kind.Roles() {
			if op := *role.Operation; op != nil {
				line(role.Name, op.Name)
			}
		}
		var actions, views, needs []string
		for _, op := range kind.Actions {
			actions = append(actions, op.Name)
		}
		for _, view := range kind.Views {
			views = append(views, view.Operation.Name)
		}
		if kind.Parent != nil {
			needs = append(needs, kind.Parent.Name+" (in the path)")
		}
		if kind.Create != nil {
			for _, reference := range g.References(kind.Create) {
				needs = append(needs, fmt.Sprintf("%s (%s)", reference.Kind.Name, reference.Field))
			}
		}
		line("# needs", needs...)
		line("# actions", actions...)
		line("# also shown by", views...)
	}
	return text.String()
}

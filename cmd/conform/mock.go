package main

import (
	"encoding/json"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/conform/conform/internal/app/builtin"
)

// readyLine is what a command that serves prints once it listens.
type readyLine struct {
	URL   string `json:"url"`
	Token string `json:"token,omitempty"`
}

func mockCommand() *cobra.Command {
	var options builtin.MockOptions
	var listen, name string
	var listFaults bool
	cmd := &cobra.Command{
		Use:     "mock",
		Short:   "Serve a suite's mock until interrupted",
		Long:    "Serve a suite's mock until interrupted. When it is ready it prints its URL and token as one line of JSON.",
		Example: "  conform mock --listen 127.0.0.1:8080\n  conform mock --fault resume-skips-event\n  conform mock --list-faults",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			suite, err := findSuite(name)
			if err != nil {
				return err
			}
			if listFaults {
				table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
				for _, fault := range suite.Faults {
					shows := fault.Profile
					if fault.UnderLoad {
						shows = "load " + fault.Scenario
					}
					_, _ = fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", fault.Name, fault.Rule, shows, fault.Description) // Flush reports it
				}
				return table.Flush()
			}
			if strings.HasPrefix(listen, ":") { // a bare port does not ask for every interface
				listen = "127.0.0.1" + listen
			}
			served, err := suite.Serve(cmd.Context(), listen, options)
			if err != nil {
				return err
			}
			defer served.Close()
			if err := json.NewEncoder(cmd.OutOrStdout()).Encode(readyLine{served.URL, suite.MockToken}); err != nil {
				return err
			}
			<-cmd.Context().Done()
			return nil
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&listen, "listen", "127.0.0.1:0", "the `ADDR` to listen on")
	flags.StringVar(&name, "suite", builtin.Names()[0], "the `NAME` of the suite whose mock it is")
	flags.StringVar(&options.Profile, "profile", "", "`full`, or minimal with the optional stores off")
	flags.StringArrayVar(&options.Faults, "fault", nil, "break the rule with this fault's `NAME`; repeats")
	flags.Uint64Var(&options.Seed, "seed", 0, "take other legal choices; 0 is the plain behaviour")
	flags.IntVar(&options.Replicas, "replicas", 1, "serve as `N` listeners over one store, behind a round-robin proxy")
	flags.Float64Var(&options.TimeScale, "time-scale", 1, "multiply the heartbeat and the other long clocks by this `FACTOR`")
	flags.BoolVar(&listFaults, "list-faults", false, "list the faults, and exit")
	return cmd
}

func findSuite(name string) (builtin.Suite, error) {
	suite, found := builtin.Find(name)
	if !found {
		return suite, fmt.Errorf("there is no built-in suite %q; there are %s", name, strings.Join(builtin.Names(), ", "))
	}
	return suite, nil
}

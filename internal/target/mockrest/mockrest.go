// Package mockrest has two small REST services in unlike styles, each with faults and with legal ways to differ. They
// prove that the rules which are inferred from a contract can fail. They share no code with the checks.
package mockrest

import (
	_ "embed" // the contracts
	"net/http"
	"slices"
)

var (
	//go:embed tracker.yaml
	trackerContract []byte
	//go:embed shop.yaml
	shopContract []byte
)

// Config gives the services' identities. The owner's token has every scope, the stranger's may only shop.
const Config = `identities:
  owner: {headers: {Authorization: Bearer token-of-ana}}
  stranger: {headers: {Authorization: Bearer token-of-bo}}
`

// Service is one of them.
type Service struct {
	Name     string
	Contract []byte
	Faults   []Fault
	// Variants are legal behaviours, each of which may be switched on as a fault is.
	Variants []string

	routes func(*server, *http.ServeMux)
}

// Fault is one way to break a rule.
type Fault struct{ Name, Rule string }

// Services lists them.
func Services() []Service {
	variants := []string{"normalises", "lists-lag", "deletes-softly", "forbids", "refuses-read-only"}
	return []Service{
		{"tracker", trackerContract, trackerFaults(), append(slices.Clone(variants), "shares-all", "weak-tags"), trackerRoutes},
		{"shop", shopContract, shopFaults(), variants, shopRoutes},
	}
}

// Handler starts the service afresh, with some faults or variants on.
func (s Service) Handler(on ...string) http.Handler {
	mux := http.NewServeMux()
	s.routes(&server{on: on, tables: map[string][]*record{}}, mux)
	return mux
}

func faultsOf(byRule map[string][]string) []Fault {
	var faults []Fault
	for rule, names := range byRule {
		for _, name := range names {
			faults = append(faults, Fault{name, rule})
		}
	}
	slices.SortFunc(faults, func(a, b Fault) int { return slices.Compare([]string{a.Rule, a.Name}, []string{b.Rule, b.Name}) })
	return faults
}

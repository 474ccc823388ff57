// Package builtin lists the suites that come with conform, each with its contract and its mock.
package builtin

import (
	"io/fs"
	"net/http"
	"path"

	"github.com/conform/conform/internal/app/refclient"
	"github.com/conform/conform/internal/checks/explore"
	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/config"
	"github.com/conform/conform/internal/job"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/traffic/clientrules"
	"github.com/conform/conform/suites"
)

// Suite is a built-in suite.
type Suite struct {
	Name         string
	ContractName string
	Contract     []byte
	MockConfig   []byte
	NewMock      func(MockOptions) (Mock, error)
	MockToken    string
	Faults       []Fault
	Profiles     []string // the first is the default
	Promises     []results.Promise
	// BindClient, if set, adds what the contract's prose asks of a client.
	BindClient func(*clientrules.Binding)
	// Exploration is what conform explore can do on the suite's API.
	Exploration func(*config.Config) explore.Spec
	// NewDriver binds the rules of any job API to the suite's.
	NewDriver func(*config.Config) job.Driver
	// Prompting gives the body of a recipe that has only a prompt.
	Prompting func(prompt string) map[string]any
	// ClientFaults are those of its reference client, if it has one.
	ClientFaults []refclient.Fault

	// versionAt is the path to the target's own version, in what the preflight gives.
	versionAt []string
	dir       string
	native    scripted.Native
	functions map[string]expression.Function
	// marks are operations that tell its contract from any other.
	marks []string
}

// QuickClock is the time scale of a mock that is checked. A heartbeat of 30 s takes 3 s, and has half as much again before it is late.
const QuickClock = 0.1

// MockOptions choose how a mock behaves.
type MockOptions struct {
	Profile   string
	Faults    []string
	Seed      uint64
	TimeScale float64
	Replicas  int // above 1, that many listeners stand behind a round-robin proxy
}

// Mock is a reference implementation of a suite's contract.
type Mock interface {
	// Handler returns one more replica.
	Handler() http.Handler
	Close()
}

// Fault is one way in which a mock can break a rule.
type Fault struct {
	Name, Rule, Description, Profile string
	UnderLoad                        bool
	Scenario                         string // the load scenario that exposes an UnderLoad fault
}

// All lists the suites. The first is the default.
func All() []Suite { return []Suite{agentWorker(), a2aAgent()} }

// Find looks a suite up by name.
func Find(name string) (Suite, bool) {
	for _, suite := range All() {
		if suite.Name == name {
			return suite, true
		}
	}
	return Suite{}, false
}

// Names lists the suites' names.
func Names() []string {
	var names []string
	for _, suite := range All() {
		names = append(names, suite.Name)
	}
	return names
}

// Fits reports whether a contract is some version of the suite's own: it has most of the operations that mark it.
func (s Suite) Fits(c *contract.Contract) bool {
	found := 0
	for _, name := range s.marks {
		if _, has := c.Operation(name); has {
			found++
		}
	}
	return 2*found > len(s.marks)
}

// TargetVersion is the version that the target gave the suite's preflight, or "".
func (s Suite) TargetVersion(globals map[string]any) string {
	var value any = globals
	for _, key := range s.versionAt {
		object, _ := value.(map[string]any)
		value = object[key]
	}
	version, _ := value.(string)
	return version
}

// Source is the suite's YAML.
func (s Suite) Source() scripted.Source {
	files, _ := fs.Sub(suites.Files, s.dir) // fails only for a name that is no valid path
	return scripted.Source{Name: s.Name, Dir: path.Join("suites", s.dir), Files: files, BuiltIn: true, Functions: s.functions, Native: s.native}
}

// Package config reads conform.yaml.
package config

import (
	"context"
	"time"

	"github.com/conform/conform/internal/llm"
	"github.com/conform/conform/internal/text/expression"
)

// Config is conform.yaml with its environment variables read.
type Config struct {
	Spec    string
	Suites  []string
	Require []Mention
	Exclude []Mention // nil where the file has no such key
	Skip    []Mention // globs of checks that are off
	// Reads and Streams choose operations that change nothing, and that answer with a stream of JSON values.
	Reads, Streams []Mention
	Webhook        Webhook
	Resources      []Resource
	Budget         Budget
	Parallel       int
	// RecipeTries is how often a run is started before a recipe that has no effect is given up.
	RecipeTries int
	Timeouts    Timeouts
	Target      Target

	Identities map[string]*Identity
	Recipes    map[string]*Recipe
	Hooks      map[string]*Hook
	Named      []Mention // each identity and recipe that the file defines, as identities.NAME or recipes.NAME
	Promises   map[string]Promise
	Values     Values
	Job        *Job   // nil where the file has no such block
	Model      *Model // likewise
}

// Mention is a name that can be checked only against the contract or the plan, with the place to blame.
type Mention struct{ Name, At string }

// Budget limits the runs that a command starts, and the pace of checks. Zero means no limit.
type Budget struct{ Runs, ActiveRuns, RequestsPerSecond int }

// Timeouts are all the deadlines that checks use.
type Timeouts struct {
	Request time.Duration // for one reply
	Settle  time.Duration // for an effect that should follow at once
	Run     time.Duration // for a run to reach a state
	Stream  time.Duration // how long a stream that never ends is read
	Idle    time.Duration // how long jobs and streams are left alone
	Scale   float64       // multiplies all but Stream and Idle
}

// Scaled applies Scale to a deadline.
func (t Timeouts) Scaled(d time.Duration) time.Duration { return time.Duration(float64(d) * t.Scale) }

// Target says where the service is, or how to start it.
type Target struct {
	URL       string
	Start     *Command  // a program, which takes its port, env, ready and startup from Container
	Container Container // in use where its Image is set
	Replicas  int
	TLS       TLS
	// Busy, if set, recognises the reply with which the target sheds load.
	Busy *expression.Expr
	// EmptyURL is the place of a url key that holds nothing, as when its variable is not set.
	EmptyURL string
}

// TLS names PEM files: a private CA, and a client certificate with its key.
type TLS struct {
	CA, Cert, Key string
	Insecure      bool // accept any certificate
}

// Identity is a caller. With Pooled, each of its Entries is leased to one check at a time; otherwise it has one.
type Identity struct {
	Entries []*Credentials
	Pooled  bool
	// Privileged says that it may see and change what others own.
	Privileged bool
	Scopes     []string // all that its token has; nil where the config does not say
}

// Credentials are what one caller sends.
type Credentials struct {
	Headers      map[string]*expression.Template // by canonical name
	Query        map[string]*expression.Template
	OAuth2       *OAuth2
	TokenCommand *Command
	Login        *Login
	Fresh        bool // it reads `unique`, so each check is a new principal
	// Unset holds, for each header of a suite's default, the environment variable that it lacks.
	Unset map[string]string
}

// OAuth2 is a client-credentials grant.
type OAuth2 struct {
	TokenURL               *expression.Template // may read `target`
	ClientID, ClientSecret string
	Scopes                 []string
	Params                 map[string]string
}

// Command is a program with its arguments, run with no shell in the config's folder.
type Command struct {
	Argv []*expression.Template
	Dir  string
	// stderr is given what a failed command wrote there, which may hold secrets and so stays out of reports.
	stderr func(text string)
}

// Recipe says how to bring about one kind of run.
type Recipe struct {
	Body *expression.Template
	Tool string // the only tool that may be approved
	Name string // the subagent's
	// Args, as JSON, are what the scripted model calls Tool with. Script, if set, is what it does instead.
	Args   string
	Script llm.Script
}

// Hook causes what the wire cannot: by an HTTP POST, or by a command.
type Hook struct {
	Post          *expression.Template
	Headers, Body *expression.Template
	Run           *Command
	In            string                      // the service in whose container Run runs, or "target"; "" is this machine
	Do            func(context.Context) error // in place of those, where conform brings it about itself
	Variables     []Mention                   // those that it reads
	At            string
}

// Default is the config of a user who wrote none.
func Default() *Config {
	return &Config{
		Parallel:    16,
		RecipeTries: 3,
		Timeouts:    Timeouts{Request: 10 * time.Second, Settle: 5 * time.Second, Run: 30 * time.Second, Stream: 10 * time.Second, Idle: 15 * time.Second, Scale: 1},
		Target:      Target{Replicas: 1},
		Identities:  map[string]*Identity{},
		Recipes:     map[string]*Recipe{},
		Hooks:       map[string]*Hook{},
		Promises:    map[string]Promise{},
	}
}

// Fill takes from defaults each identity, recipe, hook and promise that c lacks, and its exclusions and its limit on
// active runs if c has none.
func (c *Config) Fill(defaults *Config) {
	fill(c.Identities, defaults.Identities)
	fill(c.Recipes, defaults.Recipes)
	fill(c.Hooks, defaults.Hooks)
	fill(c.Promises, defaults.Promises)
	if c.Budget.ActiveRuns == 0 {
		c.Budget.ActiveRuns = defaults.Budget.ActiveRuns
	}
	if c.Exclude == nil {
		c.Exclude = defaults.Exclude
	}
}

func fill[V any](into, from map[string]V) {
	for name, value := range from {
		if _, has := into[name]; !has {
			into[name] = value
		}
	}
}

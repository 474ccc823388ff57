// Package harness wires a config, a contract, its suites and a target into an environment in which checks can run.
package harness

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/conform/conform/internal/app/builtin"
	"github.com/conform/conform/internal/app/cost"
	"github.com/conform/conform/internal/checks/derived/setup"
	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/config"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/engine/guard"
	"github.com/conform/conform/internal/job"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/openapi/validate"
	"github.com/conform/conform/internal/target"
	"github.com/conform/conform/internal/text/secret"
	"github.com/conform/conform/internal/wire/client"
	"github.com/conform/conform/internal/wire/exchange"
	"github.com/conform/conform/internal/wire/identity"
	"github.com/conform/conform/internal/wire/webhook"
)

// DefaultConfig is the config that is read, if it is there, when none is named.
const DefaultConfig = "conform.yaml"

// Options are what the command line says. Each wins over the config.
type Options struct {
	Config   string // "" is DefaultConfig
	NoConfig bool   // read no config at all
	Spec     string
	Suites   []string
	Headers  []string
	Seed     uint64

	// At most one of these names the target. With none, here or in the config, it is the mock in this process.
	Target, Image string
	Mock          string // "process" or "container"
	MockOptions   builtin.MockOptions

	// Out is the folder for the journal. With none, or with a target that conform starts, no journal is kept.
	Out string
	// Chaos lets conform kill and start a program or a container that it started.
	Chaos bool
	// LoadWrites lets a load test make what its operation needs, and remove it.
	LoadWrites bool
	// TargetMetrics is the URL or the path of the target's Prometheus metrics, for a load test.
	TargetMetrics string
	// Sharded says that this is one of several generators, which leave the model to `conform model`.
	Sharded bool
	// NoMock refuses to take a built-in mock for the target.
	NoMock bool
	// Terminal, if set, shows the user a text that no report may hold.
	Terminal func(text string)

	AllowRemoteRefs bool
	// Observe records the arms and the drift that replies show, which load has no time for.
	Observe bool
	// Watching is for a command that only passes on what a client sends, and so needs a target but no credentials.
	Watching bool
	// Offline is for a command that sends nothing, and so needs no target and no credentials.
	Offline   bool
	LookupEnv func(string) (string, bool)
}

// Harness is all that was read. Until Start, it asks the target for nothing but its contract.
type Harness struct {
	Options   Options
	Config    *config.Config
	Contract  *contract.Contract
	Graph     *resource.Graph
	Guard     *guard.Guard
	Suite     *scripted.Suite
	BuiltIn   *builtin.Suite // the one in use or lent from, or nil
	Driver    job.Driver     // that of the config's job block, or nil
	Validator *validate.Validator
	Secrets   *secret.Keeper
	HTTP      *http.Client
	Model     scriptedModel

	configPath string // "" where no config was read
	suiteNames []string
	checkIDs   []string    // of all that Plan chose from
	costs      cost.Record // of the built-in suite
	target     *url.URL    // of one that was running already
	learnt     *setup.Learnt
	launched   launched
}

// Load reads and checks the config, the contract and the suites. A target that serves its own contract is started
// for that, so call Stop afterwards.
func Load(ctx context.Context, o Options) (*Harness, error) {
	h := &Harness{Options: o, Secrets: &secret.Keeper{}, learnt: &setup.Learnt{}}
	for _, stage := range []func(context.Context) error{h.loadConfig, h.makeModel, h.loadContract, h.markOperations, h.loadSuites, h.loadGraph, h.loadJob, h.loadModel, h.completeConfig, h.loadScenarios, h.checkMentions} {
		if err := stage(ctx); err != nil {
			return nil, errors.Join(h.masked(err), h.Stop(ctx))
		}
	}
	h.Guard = guard.New(h.Contract, h.Graph, &h.Config.Values, h.Suite.Known)
	options := h.Suite.Validate
	options.Observe = o.Observe
	h.Validator = validate.New(h.Contract, options)
	h.Secrets.HideFields(h.Suite.SecretFields)
	if o.Chaos && (o.Mock == "container" || h.launches()) {
		h.Config.Hooks[check.RestartHook] = &config.Hook{Do: h.restart}
	}
	h.hideSchemeHeaders()
	h.hideGivenHeaders()
	h.hidePinnedCredentials()
	return h, nil
}

// masked keeps secrets out of an error that will be printed.
func (h *Harness) masked(err error) error {
	if failed, ok := errors.AsType[*target.StartError](err); ok {
		failed.Reason = h.Secrets.Mask(failed.Reason)
		return failed
	}
	if text := h.Secrets.Mask(err.Error()); text != err.Error() {
		return errors.New(text)
	}
	return err
}

func (h *Harness) loadConfig(context.Context) (err error) {
	o := h.Options
	named := slices.DeleteFunc([]string{o.Target, o.Image, o.Mock}, func(flag string) bool { return flag == "" })
	if len(named) > 1 {
		return errors.New("--target, --image and --mock each name the target; give one")
	}
	if !slices.Contains([]string{"", "process", "container"}, o.Mock) {
		return fmt.Errorf("--mock is process or container, not %q", o.Mock)
	}
	h.Config = config.Default()
	path := o.Config
	if _, err := os.Stat(DefaultConfig); path == "" && !o.NoConfig && !errors.Is(err, fs.ErrNotExist) {
		path = DefaultConfig
	}
	if path == "" && !o.NoConfig {
		if err := refuseMisnamedConfig(); err != nil {
			return err
		}
	}
	if path != "" {
		h.configPath = path
		options := h.configOptions()
		options.Lenient, options.OwnTarget, options.OwnSpec = o.Offline || o.Mock != "", len(named) > 0, o.Spec != ""
		options.NoCalls = o.Watching
		if h.Config, err = config.Load(path, options); err != nil {
			return err
		}
	}
	switch target := &h.Config.Target; {
	case o.Target != "":
		target.URL, target.Container.Image, target.Start = o.Target, "", nil
	case o.Image != "":
		target.URL, target.Container.Image, target.Start = "", o.Image, nil
	case o.Mock != "":
		// What the config says of its own target's callers and situations means nothing to the mock.
		*target = config.Default().Target
		clear(h.Config.Identities)
		clear(h.Config.Recipes)
		clear(h.Config.Hooks)
		clear(h.Config.Promises)
		h.Config.Webhook, h.Config.Job = config.Webhook{}, nil
	}
	if h.Config.Target.URL != "" {
		if h.target, err = parseTarget(h.Config.Target.URL); err != nil {
			return err
		}
	}
	h.HTTP, err = client.NewHTTP(h.Config.Target.TLS)
	return err
}

// refuseMisnamedConfig keeps a config that is nearly called conform.yaml from being passed over.
func refuseMisnamedConfig() error {
	files, _ := os.ReadDir(".") // a folder that cannot be listed shows none
	misnamed := regexp.MustCompile(`(?i)^\.?conform\.ya?ml(\.txt)?$`)
	for _, file := range files {
		if misnamed.MatchString(file.Name()) {
			return fmt.Errorf("%s is not read by default; rename it to %s, or pass --config %[1]s", file.Name(), DefaultConfig)
		}
	}
	return nil
}

func (h *Harness) configOptions() config.Options {
	options := config.Options{LookupEnv: h.Options.LookupEnv, Secrets: h.Secrets, BuiltIn: builtin.Names()}
	if show := h.Options.Terminal; show != nil {
		options.Terminal = func(text string) { show(h.Secrets.Mask(text)) }
	}
	return options
}

// Inputs lists the files and folders that the flags and the config name for reading.
func (h *Harness) Inputs() []string {
	tls := h.Config.Target.TLS
	return append([]string{h.configPath, h.Options.Spec, h.Config.Spec, h.Config.Values.DataFile, tls.CA, tls.Cert, tls.Key}, h.suiteNames...)
}

// Mocked reports whether the target is the suite's own mock.
func (h *Harness) Mocked() bool {
	return h.Config.Target.URL == "" && !h.launches()
}

// launches reports whether the target is the user's, and conform starts it.
func (h *Harness) launches() bool {
	return h.Config.Target.Container.Image != "" || h.Config.Target.Start != nil
}

// completeConfig fills in what the user left to the mock, the suite or the flags.
func (h *Harness) completeConfig(context.Context) error {
	if h.Mocked() && h.Options.NoMock {
		return errors.New("no target is given, and --no-mock forbids the built-in mock; give --target, --image, or target.url in conform.yaml")
	}
	if h.Mocked() && h.BuiltIn != nil {
		options := config.Options{LookupEnv: func(string) (string, bool) { return "", false }, Secrets: h.Secrets}
		own, err := config.Parse("the mock's config", bytes.NewReader(h.BuiltIn.MockConfig), options)
		if err != nil {
			return err
		}
		h.Config.Fill(own)
		h.Config.Target.Replicas = max(h.Options.MockOptions.Replicas, 1)
	}
	if h.Mocked() && h.BuiltIn == nil && !h.Options.Offline {
		return fmt.Errorf("there is no mock for %s; say where the service is with --target URL, --image IMAGE or target.start in conform.yaml", h.Contract.Source)
	}
	// A user who names the owner has credentials of their own, which a default stranger would not share.
	ownIdentities := h.Config.Identities[config.Owner] != nil
	for _, defaults := range slices.Backward(h.Suite.Defaults) {
		if ownIdentities {
			clear(defaults.Identities)
		}
		h.Config.Fill(defaults)
	}
	if err := h.Config.AddHeaders(h.Options.Headers, h.Secrets); err != nil || h.Options.Offline || h.Options.Watching {
		return err
	}
	return h.Config.DropUnusable()
}

// checksInHand is the most memory that replies may take while they are read, and again while they are decoded.
const checksInHand = 64 << 20

// NewEnv returns an environment for checks on the target at base, with nothing yet seen or spent.
func (h *Harness) NewEnv(base *url.URL) (*check.Env, error) {
	login := h.login(base)
	for _, scheme := range h.Contract.Schemes {
		login.Cookies = login.Cookies || scheme.In == "cookie"
	}
	roster, err := identity.NewRoster(h.Config.Identities, login, h.Secrets)
	if err != nil {
		return nil, err
	}
	roster.PrincipalHeader = h.Suite.PrincipalHeader
	pipeline := exchange.New(exchange.Options{
		Contract: h.Contract, Validator: h.Validator, Secrets: h.Secrets, FindLeaks: h.Suite.FindLeaks, Invariants: h.Suite.Invariants,
	})
	if !h.Options.Watching { // a proxy that held one reply back for another could block its client
		pipeline.Intake = exchange.NewIntake(checksInHand)
	}
	env := &check.Env{
		Client: client.New(client.Options{Pipeline: pipeline, Base: base, HTTP: h.HTTP, Guard: h.Guard, Private: h.Suite.Private}),
		Roster: roster, Config: h.Config, Budget: check.NewBudget(h.Config.Budget), Target: base.String(),
		Seed: h.Options.Seed, Operations: h.Suite.Operations, Globals: h.Suite.Globals(h.Config),
	}
	if hook := h.Config.Webhook; hook.Listen != "" || h.sharesLoopback(base) {
		env.Webhooks = &webhook.Listener{Address: hook.Listen, URL: hook.URL}
	}
	env.Path.Cap(float64(h.Config.Budget.RequestsPerSecond))
	return env, nil
}

// sharesLoopback reports whether the target can be taken to reach a listener on conform's own loopback.
func (h *Harness) sharesLoopback(target *url.URL) bool {
	contained := h.Options.Mock == "container" || h.Config.Target.Container.Image != ""
	return !contained && (strings.EqualFold(target.Hostname(), "localhost") || net.ParseIP(target.Hostname()).IsLoopback())
}

// login says how tokens are fetched. target is nil until it has been started.
func (h *Harness) login(target *url.URL) identity.Login {
	login := identity.Login{HTTP: h.HTTP, Timeout: h.Config.Timeouts.Scaled(h.Config.Timeouts.Request)}
	if target != nil {
		login.Target = target.String()
	}
	return login
}

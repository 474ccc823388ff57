package config

import (
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/text/secret"
	"github.com/conform/conform/internal/text/textfile"
	"github.com/conform/conform/internal/text/yamlfile"
)

// Options say how a config is read.
type Options struct {
	LookupEnv func(string) (string, bool)
	Secrets   *secret.Keeper
	// Lenient lets any environment variable be unset, for a command that sends nothing.
	Lenient bool
	// NoCalls is for a command that makes no call of its own: only the variables of the target and the contract must be set.
	NoCalls bool
	// OwnTarget and OwnSpec say that a flag replaces that key, whose variables may then be unset.
	OwnTarget, OwnSpec bool
	// BuiltIn names the suites that a folder of the same name hides only if it holds a suite.
	BuiltIn []string
	// Terminal, if set, shows the user a text that no report may hold.
	Terminal func(text string)
}

type reader struct {
	Options
	dir      string
	compiler *expression.Compiler
	unset    string // the last variable that a lenient read did not find
}

// Load reads a config file. Paths in it are relative to its folder.
func Load(path string, options Options) (*Config, error) {
	source, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the config: %w; `conform init` writes one", err)
	}
	defer func() { _ = source.Close() }()
	return Parse(path, source, options)
}

// Parse reads a config's text.
func Parse(name string, source io.Reader, options Options) (*Config, error) {
	file, err := yamlfile.Parse(name, source)
	if err != nil {
		return nil, err
	}
	config := Read(file.Root, options)
	return config, file.Err()
}

// Read reads a config from part of a file, to which it reports mistakes.
func Read(root yamlfile.Value, options Options) *Config {
	r := &reader{Options: options, dir: filepath.Dir(root.File()), compiler: expression.NewCompiler()}
	c, fields := Default(), root.Fields()
	c.Spec = r.lenientIf(r.OwnSpec).location(fields.Get("spec"))
	for _, item := range fields.Get("suite").List() {
		c.Suites = append(c.Suites, r.suite(item))
	}
	c.Require = r.mentions(fields.Get("require"))
	c.Exclude = r.mentions(fields.Get("exclude"))
	c.Skip, c.Reads, c.Streams = r.mentions(fields.Get("skip")), r.mentions(fields.Get("reads")), r.mentions(fields.Get("streams"))
	c.Resources = r.resources(fields.Get("resources"))
	c.Webhook = r.lenientIf(r.NoCalls).webhook(fields.Get("webhook").Fields())
	c.Parallel = r.expanded(fields.Get("parallel")).Count(c.Parallel)
	c.RecipeTries = r.expanded(fields.Get("recipe_tries")).Count(c.RecipeTries)

	budget := fields.Get("budget").Fields()
	c.Budget = Budget{Runs: r.expanded(budget.Get("runs")).Count(0), ActiveRuns: r.expanded(budget.Get("active_runs")).Count(0)}
	c.Budget.RequestsPerSecond = r.expanded(budget.Get("requests_per_second")).Count(0)
	budget.Done()

	r.timeouts(fields.Get("timeouts").Fields(), &c.Timeouts)
	r.target(fields.Get("target").Fields(), &c.Target)
	if c.Model = r.model(fields); c.Model == nil {
		needModel(fields.Get("target"))
	}
	r = r.lenientIf(r.NoCalls)
	for _, entry := range fields.Get("identities").Entries() {
		c.Identities[entry.Name] = r.identity(entry.Name, entry.Value)
		c.Named = append(c.Named, mention(entry.Key, "identities."+entry.Name))
	}
	for _, entry := range fields.Get("recipes").Entries() {
		c.Recipes[entry.Name] = r.recipe(entry.Value.Fields())
		c.Named = append(c.Named, mention(entry.Key, "recipes."+entry.Name))
	}
	for _, entry := range fields.Get("hooks").Entries() {
		c.Hooks[entry.Name] = r.hook(entry.Value.Fields())
	}
	c.Job = r.job(fields.Get("job"))
	c.Promises = ReadPromises(fields.Get("promises"))
	c.Values = r.values(fields.Get("values").Fields())
	fields.Done()
	return c
}

func (r *reader) lenientIf(lenient bool) *reader {
	relaxed := *r
	relaxed.Lenient = r.Lenient || lenient
	return &relaxed
}

func mention(v yamlfile.Value, name string) Mention {
	return Mention{Name: name, At: fmt.Sprintf("%s:%d", v.File(), v.Line())}
}

func (r *reader) mentions(v yamlfile.Value) []Mention {
	if !v.Present() {
		return nil
	}
	mentions := []Mention{}
	for _, item := range v.List() {
		mentions = append(mentions, mention(item, r.text(item)))
	}
	return mentions
}

func (r *reader) location(v yamlfile.Value) string {
	location := r.text(v)
	_, served := ServedPath(location)
	if remote := served || strings.Contains(location, "://"); remote || location == "" || filepath.IsAbs(location) {
		return location
	}
	return filepath.Join(r.dir, location)
}

// suite keeps a bare word as it is, since it may be a built-in name, unless it is a folder beside a config elsewhere.
func (r *reader) suite(v yamlfile.Value) string {
	name, path := r.text(v), r.location(v)
	if _, err := os.Stat(path); (err != nil || slices.Contains(r.BuiltIn, name) && !holdsSuite(path)) && filepath.Base(name) == name {
		return name
	}
	return path
}

// holdsSuite reports whether a folder has a suite's file in it, and is not, say, the agent's own source.
func holdsSuite(dir string) bool {
	files, _ := filepath.Glob(filepath.Join(dir, "*.y*ml")) // the pattern is well formed
	return slices.ContainsFunc(files, func(file string) bool {
		text, _ := textfile.Read(file) // one that cannot be read is no suite
		return suiteKeys.Match(text)
	})
}

var suiteKeys = regexp.MustCompile(`(?m)^(checks|fixtures|load):`)

func (r *reader) timeouts(fields *yamlfile.Fields, t *Timeouts) {
	t.Request = r.expanded(fields.Get("request")).Duration(t.Request)
	t.Settle = r.expanded(fields.Get("settle")).Duration(t.Settle)
	t.Run = r.expanded(fields.Get("run")).Duration(t.Run)
	t.Stream = r.expanded(fields.Get("stream")).Duration(t.Stream)
	t.Idle = r.expanded(fields.Get("idle")).Duration(t.Idle)
	if scale := r.expanded(fields.Get("scale")); scale.Present() {
		var err error
		if t.Scale, err = strconv.ParseFloat(scale.Text(), 64); err != nil || math.IsNaN(t.Scale) || t.Scale <= 0 || t.Scale > 1000 {
			scale.Errorf("expected a number above 0 and up to 1000, got %q", scale.Text())
		}
	}
	fields.Done()
}

func (r *reader) target(fields *yamlfile.Fields, t *Target) {
	place := r.lenientIf(r.OwnTarget)
	t.URL = place.text(fields.Get("url"))
	own := place.service(fields)
	t.Container = Container{Image: own.Image, Port: own.Port, Env: own.Env, Ready: own.Ready, Command: own.Command, Volumes: own.Volumes}
	t.Container.Startup = r.expanded(fields.Get("startup")).Duration(0)
	t.Container.Services = place.services(fields.Get("services"))
	t.Replicas = r.expanded(fields.Get("replicas")).Count(1)
	t.Start = place.start(fields)
	if t.URL != "" && own.Image != "" {
		fields.Errorf("target has both url and image; keep one")
	} else if t.Start != nil && t.URL+own.Image != "" {
		fields.Errorf("target has start, and a url or an image too; keep one")
	}
	if i := slices.IndexFunc(fields.Entries(), func(e yamlfile.Entry) bool { return e.Name == "url" }); i >= 0 && t.URL == "" {
		t.EmptyURL = mention(fields.Entries()[i].Key, "").At
	}
	t.Busy = r.templates(nil, only("status", "headers", "body", "text")).Expr(fields.Get("busy"))
	tls := fields.Get("tls").Fields()
	t.TLS = TLS{CA: r.location(tls.Get("ca")), Cert: r.location(tls.Get("cert")), Key: r.location(tls.Get("key"))}
	t.TLS.Insecure = r.expanded(tls.Get("insecure")).Bool()
	if (t.TLS.Cert == "") != (t.TLS.Key == "") {
		tls.Errorf("a client certificate needs both cert and key")
	}
	tls.Done()
	fields.Done()
}

// services reads a mapping by name, or a list whose items have a name.
func (r *reader) services(v yamlfile.Value) []Service {
	var services []Service
	add := func(name string, fields *yamlfile.Fields) {
		fields.Need("image")
		service := r.service(fields)
		service.Name = name
		fields.Done()
		services = append(services, service)
	}
	if v.IsList() {
		for _, item := range v.List() {
			fields := item.Fields()
			add(fields.Need("name").Text(), fields)
		}
		return services
	}
	for _, entry := range v.Entries() {
		add(entry.Name, entry.Value.Fields())
	}
	return services
}

func (r *reader) service(fields *yamlfile.Fields) Service {
	service := Service{
		Image:   r.text(fields.Get("image")),
		Port:    r.expanded(fields.Get("port")).Count(0),
		Ready:   r.text(fields.Get("ready")),
		Env:     map[string]string{},
		Volumes: r.volumes(fields.Get("volumes")),
	}
	for _, entry := range fields.Get("env").Entries() {
		service.Env[entry.Name] = r.expandPrivate(entry.Value, entry.Value.Text())
		if secret.IsCredential(entry.Name) {
			r.Secrets.Add(service.Env[entry.Name], "")
		}
	}
	for _, item := range fields.Get("command").List() {
		service.Command = append(service.Command, r.expandPrivate(item, item.Text()))
	}
	return service
}

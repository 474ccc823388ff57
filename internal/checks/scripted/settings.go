package scripted

import (
	"context"
	"regexp"
	"strings"

	"github.com/conform/conform/internal/config"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/openapi/validate"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/text/yamlfile"
	"github.com/conform/conform/internal/wire/exchange"
)

// Settings is what a suite knows of its contract beyond its checks.
type Settings struct {
	Defaults        []*config.Config
	PrincipalHeader string
	SecretFields    []string // JSON members whose values stay out of evidence
	Private         []string // identities that see other tenants' rows
	FindLeaks       bool     // a bearer token in any reply fails
	Invariants      []exchange.Invariant
	Validate        validate.Options
	Operations      map[string]check.OperationSettings
	Hooks           map[string][]string // the variables that each hook is given
	Constants       expression.Scope
	// Promises holds what a config may promise of its target, each with the value that it has otherwise.
	Promises map[string]any
	// Missing and Wrong are the statuses that refuse such credentials, where the contract's prose says.
	Missing, Wrong check.Statuses
	// Without holds globs of the generated checks that the suite replaces, or that are not safe on its API.
	Without []string
	// Known holds the operations that a built-in suite calls.
	Known map[string]bool
	// Preflight, if set, runs before any check. Its result becomes the variable that it names.
	Preflight *Preflight
	// Owned, if set, gives ids of the owner's to operations that the suite does not know.
	Owned *Owned
}

// Owned is a fixture that makes things, and gives their ids by the names that path parameters have for them.
type Owned struct {
	Names []string
	Needs check.Needs
	Run   func(context.Context, *check.T) (map[string]any, error)
}

// Preflight is a fixture that learns what every check needs, or finds that none can run.
type Preflight struct {
	Name  string
	Needs check.Needs
	Run   func(context.Context, *check.T) (any, error)
}

func newSettings() Settings {
	return Settings{
		Validate:   validate.Options{Frames: map[string]validate.Framing{}},
		Operations: map[string]check.OperationSettings{}, Hooks: map[string][]string{}, Constants: expression.Scope{}, Known: map[string]bool{},
		Promises: map[string]any{},
	}
}

func (s *Suite) readSettings(d *document, options config.Options) {
	fields := d.fields
	if defaults := fields.Get("defaults"); defaults.Present() {
		s.Defaults = append(s.Defaults, config.Read(defaults, options))
	}
	if header := fields.Get("principal_header"); header.Present() {
		s.PrincipalHeader = header.Text()
	}
	s.SecretFields = append(s.SecretFields, fields.Get("secret_fields").Texts()...)
	s.Private = append(s.Private, fields.Get("private").Texts()...)
	s.FindLeaks = fields.Get("find_leaks").Bool() || s.FindLeaks
	s.Validate.Open = append(s.Validate.Open, fields.Get("open").Texts()...)
	s.Without = append(s.Without, fields.Get("without").Texts()...)
	if auth := fields.Get("refusals").Fields(); auth.Present() {
		s.Missing, s.Wrong = statuses(auth.Get("missing")), statuses(auth.Get("wrong"))
		auth.Done()
	}
	for _, entry := range fields.Get("constants").Entries() {
		value, err := s.plain().Template(entry.Value).Render(nil)
		if err != nil {
			entry.Value.Errorf("%v", err)
		}
		s.Constants[entry.Name] = value
	}
	for name, promise := range config.ReadPromises(fields.Get("promises")) {
		s.Promises[name] = promise.Value
	}
	for _, entry := range fields.Get("operations").Entries() {
		s.readOperation(d, entry)
	}
	if name := fields.Get("preflight"); name.Present() {
		if f := s.fixture(name); f != nil {
			s.Preflight = &Preflight{Name: f.name, Run: func(ctx context.Context, t *check.T) (any, error) {
				return f.run(ctx, newState(t, "", ""), nil)
			}}
		}
	}
}

func (s *Suite) readOwned(source Source, fields *yamlfile.Fields) {
	names, f := fields.Need("names").Texts(), s.fixture(fields.Need("fixture"))
	fields.Done()
	if f == nil {
		return
	}
	r, needing := s.newReader(source), &check.Check{}
	s.compile(f, fields.Value)
	r.adoptFixture(f, f.recipe)
	if r.complete(needing); needing.Skip != "" {
		return
	}
	s.Owned = &Owned{Names: names, Needs: needing.Needs, Run: func(ctx context.Context, t *check.T) (map[string]any, error) {
		state := newState(t, "", "")
		if err := f.invoke(ctx, state, f.recipe, nil); err != nil {
			return nil, asSetUp(err)
		}
		ids, _ := state.result.(map[string]any)
		return ids, nil
	}}
}

// plain reads expressions that can use only the given variables.
func (s *Suite) plain(names ...string) expression.Reader {
	r := &reader{suite: s, known: map[string]bool{}}
	r.define(names...)
	return r.expressions()
}

func (s *Suite) readOperation(d *document, entry yamlfile.Entry) {
	r := &reader{suite: s, builtIn: d.source.BuiltIn, uses: &uses{}}
	op, fields := r.operation(entry.Key), entry.Value.Fields()
	settings := check.OperationSettings{
		As: fields.Get("as").Text(), Blocks: fields.Get("blocks").Bool(), Lags: fields.Get("lags").Bool(), Hints: map[string]string{},
		Unlisted: statuses(fields.Get("unlisted")), UnknownID: statuses(fields.Get("unknown_id")), Untried: fields.Get("untried").Texts(),
	}
	for _, hint := range fields.Get("hints").Entries() {
		settings.Hints[hint.Name] = hint.Value.Text()
	}
	framing := validate.Framing(fields.Get("frames").OneOf("", string(validate.Data), string(validate.TypedData), string(validate.Envelope)))
	if run := fields.Get("starts_run").Fields(); run.Present() {
		settings.Run = &check.RunSettings{
			Mark:  s.plain("unique").Template(run.Get("mark")),
			ID:    s.plain("body").Expr(run.Get("id")),
			Label: s.plain("sent").Template(run.Get("label")),
		}
		settings.Run.Remove, settings.Run.Follow = s.aboutRun(run.Get("remove")), s.aboutRun(run.Get("follow"))
		run.Done()
	}
	fields.Done()
	if op != nil {
		s.Operations[op.Name], s.Validate.Frames[op.Name] = settings, framing
	}
}

// aboutRun binds a fixture that takes a submit's body and its receipt. It is nil where none is named.
func (s *Suite) aboutRun(name yamlfile.Value) func(ctx context.Context, t *check.T, as string, sent, receipt any) error {
	if !name.Present() {
		return nil
	}
	f := s.fixture(name)
	return func(ctx context.Context, t *check.T, as string, sent, receipt any) error {
		_, err := f.run(ctx, newState(t, as, ""), expression.Scope{"sent": sent, "receipt": receipt})
		return err
	}
}

func statuses(v yamlfile.Value) check.Statuses {
	var list check.Statuses
	for _, item := range v.List() {
		status := strings.ToUpper(item.Text())
		if !regexp.MustCompile(`^[1-5](\d\d|XX)$`).MatchString(status) {
			item.Errorf("expected a status such as 404 or 4XX, got %q", item.Text())
		}
		list = append(list, status)
	}
	return list
}

package harness

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/conform/conform/internal/app/builtin"
	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/config"
	"github.com/conform/conform/internal/text/yamlfile"
)

// noSuite is the suite name that leaves only the generated checks.
const noSuite = "none"

func (h *Harness) loadSuites(context.Context) (err error) {
	var sources []scripted.Source
	for _, name := range h.suiteNames {
		suite, isBuiltIn := builtin.Find(name)
		switch {
		case name == noSuite:
		case isBuiltIn && h.BuiltIn != nil && h.BuiltIn.Name != name:
			return fmt.Errorf("the suites %s and %s are for different contracts; run them one at a time", h.BuiltIn.Name, name)
		case isBuiltIn:
			h.BuiltIn = &suite
		default:
			source, err := userSource(name)
			if err != nil {
				return err
			}
			sources = append(sources, source)
		}
	}
	// The built-in suite that fits is the default. Beside a user's own, it still lends its settings and fixtures.
	library := h.BuiltIn == nil && len(h.suiteNames) > 0
	for _, suite := range builtin.All() {
		if h.BuiltIn == nil && suite.Fits(h.Contract) {
			h.BuiltIn = &suite
		}
	}
	if h.BuiltIn != nil {
		if h.costs, err = h.BuiltIn.Costs(); err != nil {
			return err
		}
		source := h.BuiltIn.Source()
		source.Library = library
		sources = slices.Insert(sources, 0, source)
		if len(h.suiteNames) == 0 {
			h.suiteNames = []string{h.BuiltIn.Name}
		}
	}
	h.Suite, err = scripted.Read(sources, h.Contract, h.configOptions())
	return err
}

func userSource(name string) (scripted.Source, error) {
	info, err := os.Stat(name)
	if err != nil {
		return scripted.Source{}, fmt.Errorf("the suite %q is neither built in (%s) nor a folder: %w", name, strings.Join(builtin.Names(), ", "), err)
	}
	dir, only := name, ""
	if !info.IsDir() {
		dir, only = filepath.Dir(name), filepath.Base(name)
	}
	return scripted.Source{Name: name, Dir: filepath.ToSlash(dir), Files: os.DirFS(dir), Only: only}, nil
}

// checkMentions holds the config's names to the contract and the suites, and writes each operation's in its one form.
func (h *Harness) checkMentions(context.Context) error {
	if err := h.expandExclusions(); err != nil {
		return err
	}
	for i := range h.Config.Values.Operations {
		if err := h.resolve(&h.Config.Values.Operations[i].Operation); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(h.Config.Hooks)) {
		variables, known := h.Suite.Hooks[name]
		hook := h.Config.Hooks[name]
		if !known && len(h.Suite.Hooks) > 0 {
			return fmt.Errorf("%s: no check uses the hook %q%s", hook.At, name, yamlfile.Suggest(name, slices.Collect(maps.Keys(h.Suite.Hooks))))
		}
		isService := func(s config.Service) bool { return s.Name == hook.In }
		services := h.Config.Target.Container.Services
		if hook.In != "" && hook.In != "target" && !slices.ContainsFunc(services, isService) {
			return fmt.Errorf("%s: hooks.%s runs in %q, which is not under target.services; name one that is, or target", hook.At, name, hook.In)
		}
		variables = append(slices.Clone(variables), "target")
		if len(services) > 0 {
			variables = append(variables, "services")
		}
		for _, used := range hook.Variables {
			if known && !slices.Contains(variables, used.Name) {
				return fmt.Errorf("%s: unknown variable %q; hooks.%s has %s", used.At, used.Name, name, strings.Join(variables, ", "))
			}
		}
	}
	return cmp.Or(h.checkSpelling(), h.Suite.CheckPromises(h.Config))
}

// checkSpelling refuses an identity or a recipe that no check uses, where it is nearly one that the config lacks.
// Any other may be for a suite that is not in this run.
func (h *Harness) checkSpelling() error {
	used := map[string]bool{"identities." + config.Owner: true, "recipes.default": true}
	for _, c := range slices.Concat(h.Suite.Checks, h.Suite.Load) {
		for _, name := range slices.Concat(c.Needs.Identities, c.Needs.Optional) {
			used["identities."+name] = true
		}
		for _, name := range c.Needs.Recipes {
			used["recipes."+name] = true
		}
	}
	for _, written := range h.Config.Named {
		kind, name, _ := strings.Cut(written.Name, ".")
		for _, key := range slices.Sorted(maps.Keys(used)) {
			meant, sameKind := strings.CutPrefix(key, kind+".")
			defined := slices.ContainsFunc(h.Config.Named, func(m config.Mention) bool { return m.Name == key })
			if !used[written.Name] && sameKind && !defined && yamlfile.IsTypo(name, meant) {
				return fmt.Errorf("%s: no check uses %s; did you mean %q?", written.At, written.Name, meant)
			}
		}
	}
	return nil
}

func (h *Harness) resolve(mention *config.Mention) error {
	if op, found := h.Contract.Operation(mention.Name); found {
		mention.Name = op.Name
		return nil
	}
	var names []string
	for _, op := range h.Contract.Operations {
		names = append(names, op.Name)
	}
	return fmt.Errorf("%s: the contract has no operation %q%s", mention.At, mention.Name, yamlfile.Suggest(mention.Name, names))
}

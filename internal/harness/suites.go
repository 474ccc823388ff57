package harness

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/conform/conform/internal/builtin"
	"github.com/conform/conform/internal/config"
	"github.com/conform/conform/internal/scenario"
	"github.com/conform/conform/internal/yamlfile"
)

// noSuite is the suite name that leaves only the generated checks.
const noSuite = "none"

func (h *Harness) loadSuites(context.Context) (err error) {
	var sources []scenario.Source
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
		source := h.BuiltIn.Source()
		source.Library = library
		sources = slices.Insert(sources, 0, source)
		if len(h.suiteNames) == 0 {
			h.suiteNames = []string{h.BuiltIn.Name}
		}
	}
	h.Suite, err = scenario.Read(sources, h.Contract, h.configOptions())
	return err
}

func userSource(name string) (scenario.Source, error) {
	info, err := os.Stat(name)
	if err != nil {
		return scenario.Source{}, fmt.Errorf("the suite %q is neither built in (%s) nor a folder: %w", name, strings.Join(builtin.Names(), ", "), err)
	}
	dir, only := name, ""
	if !info.IsDir() {
		dir, only = filepath.Dir(name), filepath.Base(name)
	}
	return scenario.Source{Name: name, Dir: filepath.ToSlash(dir), Files: os.DirFS(dir), Only: only}, nil
}

// checkMentions holds the config's names to the contract and the suites, and writes each operation's in its one form.
func (h *Harness) checkMentions(context.Context) error {
	for i := range h.Config.Exclude {
		isDefault := slices.ContainsFunc(h.Suite.Defaults, func(c *config.Config) bool { return slices.Contains(c.Exclude, h.Config.Exclude[i]) })
		if err := h.resolve(&h.Config.Exclude[i]); err != nil && !isDefault {
			return err
		}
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
		variables = append(slices.Clone(variables), "target")
		for _, used := range hook.Variables {
			if known && !slices.Contains(variables, used.Name) {
				return fmt.Errorf("%s: unknown variable %q; hooks.%s has %s", used.At, used.Name, name, strings.Join(variables, ", "))
			}
		}
	}
	return h.Suite.CheckPromises(h.Config)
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

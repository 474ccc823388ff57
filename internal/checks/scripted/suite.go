// Package scripted reads suites, which are YAML files of checks, and turns them into checks that can run.
package scripted

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/conform/conform/internal/config"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/sample"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/text/yamlfile"
)

// Format is the number of the suite format that this build reads.
const Format = 1

// Source is a folder of suite files.
type Source struct {
	Name  string // as the user names it
	Dir   string // what messages put before a file's name
	Files fs.FS
	Only  string // if set, the one file to read
	// BuiltIn checks are skipped where a user's contract lacks what they call; in any other suite that is a mistake.
	BuiltIn bool
	// Library lends its settings and fixtures, and none of its checks.
	Library   bool
	Functions map[string]expression.Function
	Native    Native
}

// Suite is all the sources of one command, read together.
type Suite struct {
	Settings
	Checks []*check.Check
	// Load holds the scenarios of `conform load`, each of which is one iteration.
	Load []*check.Check
	// Timed holds the names that steps give their times.
	Timed []string

	dir      string // of the built-in source
	contract *contract.Contract
	compiler *expression.Compiler
	data     *sample.Generator
	fixtures map[string]*fixture
	builtIn  map[*check.Check]bool
	bindings []*binding
	sweep    func(*Flow)
	removals map[string]step // by digest
}

// document is one file, part read.
type document struct {
	file   *yamlfile.File
	fields *yamlfile.Fields
	source Source
}

// Read reads the sources against a contract. options is for the config that a suite gives as its defaults.
func Read(sources []Source, spec *contract.Contract, options config.Options) (*Suite, error) {
	s := &Suite{Settings: newSettings(), contract: spec, compiler: expression.NewCompiler(), fixtures: map[string]*fixture{}, builtIn: map[*check.Check]bool{}}
	s.removals, s.data = map[string]step{}, sample.New(spec, 1)
	var documents []*document
	for _, source := range sources {
		found, err := parse(source)
		if err != nil {
			return nil, err
		}
		documents = append(documents, found...)
		s.declareNative(source)
		if source.BuiltIn {
			s.dir = source.Dir
		}
		for name, function := range source.Functions {
			s.compiler.Define(name, function)
		}
	}
	options.Lenient = true
	for _, d := range documents {
		s.declareFixtures(d)
	}
	for _, d := range documents {
		s.readSettings(d, options)
	}
	for _, d := range documents {
		s.readBindings(d)
	}
	for _, source := range sources {
		for _, f := range source.Native.Fixtures {
			s.compile(s.fixtures[f.Name], yamlfile.Value{})
		}
		s.Load = append(s.Load, s.nativeChecks(source, source.Native.Load)...)
		if checks := s.nativeChecks(source, source.Native.Checks); !source.Library {
			s.Checks = append(s.Checks, checks...)
		}
	}
	for _, d := range documents {
		s.compileFixtures(d)
		if owned := d.fields.Get("owned_ids").Fields(); owned.Present() {
			s.readOwned(d.source, owned)
		}
		checks, load := d.fields.Get("checks"), d.fields.Get("load")
		d.fields.Done()
		s.Load = s.appendChecks(s.Load, d, load, true)
		if d.source.Library {
			s.appendChecks(nil, d, checks, false) // read all the same, for the hooks that a config may define
		} else {
			s.Checks = s.appendChecks(s.Checks, d, checks, false)
		}
	}
	for _, d := range documents {
		if err := d.file.Err(); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func parse(source Source) ([]*document, error) {
	entries, err := fs.ReadDir(source.Files, ".")
	if err != nil {
		return nil, fmt.Errorf("cannot read the suite %s: %w", source.Name, err)
	}
	var documents []*document
	for _, entry := range entries {
		name := entry.Name()
		if source.Only != name && (source.Only != "" || entry.IsDir() || !isSuiteFile(name)) {
			continue
		}
		d, err := parseFile(source, name)
		if err != nil {
			return nil, err
		}
		documents = append(documents, d)
	}
	if len(documents) == 0 {
		return nil, fmt.Errorf("the suite %s holds no .yaml file", source.Name)
	}
	return documents, nil
}

// isSuiteFile passes over editors' hidden files, and the config and contract that may share the folder.
func isSuiteFile(name string) bool {
	name = strings.ToLower(name)
	extension := path.Ext(name)
	return (extension == ".yaml" || extension == ".yml") && !strings.HasPrefix(name, ".") &&
		!slices.Contains([]string{"conform", "openapi", "swagger"}, strings.TrimSuffix(name, extension))
}

func parseFile(source Source, name string) (*document, error) {
	opened, err := source.Files.Open(name)
	if err != nil {
		return nil, fmt.Errorf("cannot read the suite %s: %w", source.Name, err)
	}
	file, err := yamlfile.Parse(path.Join(source.Dir, name), opened)
	if err = errors.Join(err, opened.Close()); err != nil {
		return nil, err
	}
	if !file.Root.IsMap() {
		file.Root.Errorf("a suite file starts with \"format: %d\", and has its checks under \"checks:\"", Format)
		return nil, file.Err()
	}
	d := &document{file: file, fields: file.Root.Fields(), source: source}
	if format := d.fields.Need("format"); format.Count(Format) > Format {
		format.Errorf("format %s is newer than this conform reads (%d); upgrade conform", format.Text(), Format)
	}
	return d, file.Err()
}

// BuiltIn reports whether the check is one of a built-in suite's.
func (s *Suite) BuiltIn(c *check.Check) bool { return s.builtIn[c] }

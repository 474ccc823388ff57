package config

import (
	"regexp"
	"slices"

	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/text/yamlfile"
)

// placeholder is {{ name }} in an environment variable's value. Other braces are the program's own, as in a log format.
var placeholder = regexp.MustCompile(`\{\{\s*([a-z][\w.]*)\s*\}\}`)

// start reads target.start, and holds target.env to the same variables.
func (r *reader) start(fields *yamlfile.Fields) *Command {
	variables := []string{"port", "tmp", modelVariable}
	program := r.command(fields.Get("start"), r.templates(r.expandPrivate, only("port", "tmp", "model")))
	if program == nil {
		return nil
	}
	for _, key := range []string{"command", "services"} {
		if value := fields.Get(key); value.Present() {
			value.Errorf("%s is for target.image; with target.start, drop it", key)
		}
	}
	for _, entry := range fields.Get("env").Entries() {
		for _, match := range placeholder.FindAllStringSubmatch(entry.Value.Text(), -1) {
			if !slices.Contains(variables, match[1]) {
				entry.Value.Errorf("unknown variable %q%s", match[1], yamlfile.Suggest(match[1], variables))
			}
		}
	}
	return program
}

// RenderEnv gives target.env with the scope's variables in their places.
func (t *Target) RenderEnv(scope expression.Scope) map[string]string {
	env := make(map[string]string, len(t.Container.Env))
	for name, value := range t.Container.Env {
		env[name] = placeholder.ReplaceAllStringFunc(value, func(written string) string {
			if value, known := scope[placeholder.FindStringSubmatch(written)[1]]; known {
				return expression.Text(value)
			}
			return written
		})
	}
	return env
}

// servedSpec is a contract's address on the target, as in "{{ target }}/openapi.json".
var servedSpec = regexp.MustCompile(`^\{\{\s*target\s*\}\}`)

// ServedPath gives the path of a contract that the target itself serves.
func ServedPath(spec string) (path string, served bool) {
	prefix := servedSpec.FindString(spec)
	return spec[len(prefix):], prefix != ""
}

package config

import (
	"strings"

	"github.com/conform/conform/internal/text/yamlfile"
)

// substitute replaces ${NAME} and ${NAME:-default}, and tells found of each value that the environment gave.
func (r *reader) substitute(at yamlfile.Value, text string, found func(value, variable string)) string {
	var result strings.Builder
	for {
		before, inside, opened := strings.Cut(text, "${")
		result.WriteString(before)
		if !opened {
			return result.String()
		}
		reference, after, closed := strings.Cut(inside, "}")
		name, fallback, hasFallback := strings.Cut(reference, ":-")
		if !closed || name == "" || strings.ContainsAny(name, " :-${") {
			at.Errorf("a variable is written ${NAME} or ${NAME:-default}")
			return ""
		}
		value, _ := r.LookupEnv(name)
		// A value read from a file often keeps that file's line ending.
		switch value = strings.TrimRight(value, "\r\n"); {
		case value != "":
			found(value, name)
		case hasFallback:
			value = fallback
		case r.Lenient:
			r.unset = name
		default:
			at.Errorf("the environment variable %s is not set, or is empty; export it, or write ${%s:-default}", name, name)
		}
		result.WriteString(value)
		text = after
	}
}

func (r *reader) expand(at yamlfile.Value, text string) string {
	return r.substitute(at, text, func(string, string) {})
}

// expandSecret is for headers and credentials: whatever they take from the environment is a secret.
func (r *reader) expandSecret(at yamlfile.Value, text string) string {
	return r.substitute(at, text, r.Secrets.Add)
}

// expandPrivate is for places that hold secrets among plain settings, such as a port, which are too short to be one.
func (r *reader) expandPrivate(at yamlfile.Value, text string) string {
	return r.substitute(at, text, func(value, variable string) {
		if len(value) > len("65535") {
			r.Secrets.Add(value, variable)
		}
	})
}

func (r *reader) text(v yamlfile.Value) string { return r.expand(v, v.Text()) }

// expanded is the value with its variables read, so that a number or a time can come from the environment.
func (r *reader) expanded(v yamlfile.Value) yamlfile.Value {
	if text := r.text(v); text != "" {
		return v.WithText(text)
	}
	return v.With(nil)
}

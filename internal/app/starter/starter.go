// Package starter writes the files that `conform init` begins a project with.
package starter

import (
	"cmp"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/conform/conform/internal/app/harness"
	"github.com/conform/conform/internal/openapi/contract"
)

// configs holds one for each built-in suite, by its name.
//
//go:embed *.yaml
var configs embed.FS

const suiteDir = "conform-suite"

// Write writes a config to path, and beside it a suite if the contract suggests one. It returns what it wrote.
func Write(h *harness.Harness, path string) ([]string, error) {
	path = cmp.Or(path, harness.DefaultConfig)
	dir := filepath.Dir(path)
	var config string
	if spec := h.Options.Spec; spec != "" {
		config = "spec: " + quote(relative(dir, spec)) + "\n\n"
	}
	files := map[string]string{}
	if h.BuiltIn != nil {
		own, err := configs.ReadFile(h.BuiltIn.Name + ".yaml")
		if err != nil {
			return nil, err
		}
		config += string(own)
	} else {
		bindings := suggest(h.Contract)
		if config += general(h.Contract, bindings) + draftJob(h.Contract, h.Graph); len(bindings) > 0 {
			files[filepath.Join(dir, suiteDir, "probes.yaml")] = suite(bindings)
		}
	}
	files[path] = config
	paths := slices.Sorted(maps.Keys(files))
	for _, name := range paths {
		if _, err := os.Lstat(name); !errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("%s is already there; move it away, or name another file with --config", name)
		}
	}
	for i, name := range paths {
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o750), os.WriteFile(name, []byte(files[name]), 0o600)); err != nil {
			return paths[:i], err
		}
	}
	return paths, nil
}

// relative gives a contract's place as a config in dir names it.
func relative(dir, location string) string {
	if strings.Contains(location, "://") || filepath.IsAbs(location) {
		return location
	}
	if path, err := filepath.Rel(dir, location); err == nil {
		return filepath.ToSlash(path)
	}
	path, _ := filepath.Abs(location)
	return path
}

// quote makes one line of YAML of a name, whatever it holds.
func quote(text string) string { return strconv.Quote(text) }

func general(c *contract.Contract, bindings []binding) string {
	var text strings.Builder
	text.WriteString("target:\n  url: ${TARGET_URL:-http://127.0.0.1:8080}\n  # tls: {ca: ca.pem, cert: client.pem, key: client.key}\n\n")
	text.WriteString("# Calls are made as owner. Add a second caller, stranger, for the isolation probe.\n")
	if ways := credentials(c); len(ways) == 0 {
		text.WriteString("# identities:\n#   owner: {headers: {Authorization: \"Bearer ${CONFORM_TOKEN}\"}}\n")
	} else {
		text.WriteString("identities:\n  owner: " + strings.Join(ways, "\n  # owner: ") + "\n")
	}
	text.WriteString(`
# Requests are made from the contract's examples and schemas. Pin what must be a real value.
# values:
#   parameters: {tenant: acme}
#   operations:
#     getThing: {path: {id: 7}}

# Operations that are never called.
# exclude: []
`)
	if len(bindings) > 0 {
		text.WriteString("\n# The contract suggests these probes. They are commented out in the suite until you have completed them.\n")
		for _, b := range bindings {
			text.WriteString("#   " + b.summary + "\n")
		}
		text.WriteString("suite: " + suiteDir + "\n")
	}
	return text.String()
}

// credentials gives an identity for each of the contract's security schemes.
func credentials(c *contract.Contract) []string {
	var ways []string
	for _, name := range slices.Sorted(maps.Keys(c.Schemes)) {
		way := `{headers: {Authorization: "Bearer ${CONFORM_TOKEN}"}}`
		switch scheme := c.Schemes[name]; {
		case scheme.Type == "mutualTLS":
			continue
		case scheme.Scheme == "basic":
			way = `{basic: {username: "${CONFORM_USER}", password: "${CONFORM_PASSWORD}"}}`
		case scheme.In == "header":
			way = fmt.Sprintf(`{headers: {%q: "${CONFORM_TOKEN}"}}`, scheme.Name)
		case scheme.In == "query":
			way = fmt.Sprintf(`{query: {%q: "${CONFORM_TOKEN}"}}`, scheme.Name)
		case scheme.In == "cookie":
			way = fmt.Sprintf(`{headers: {Cookie: %s=${CONFORM_TOKEN}"}}`, strings.TrimSuffix(quote(scheme.Name), `"`))
		case scheme.Type == "oauth2":
			way = `{oauth2: {token_url: "${TOKEN_URL}", client_id: "${CLIENT_ID}", client_secret: "${CLIENT_SECRET}"}}`
		}
		if !slices.Contains(ways, way) {
			ways = append(ways, way)
		}
	}
	return ways
}

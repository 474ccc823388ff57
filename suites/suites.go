// Package suites embeds the built-in suites, a folder for each contract.
package suites

import "embed"

// Files holds the suites' YAML. The format is described in docs/reference/suites.md.
//
//go:embed */*.yaml
var Files embed.FS

// Sources holds every file of the suites, the checks in Go too, for `conform show`.
//
//go:embed agentworker a2a
var Sources embed.FS

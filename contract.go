// Package conform holds the built-in contract: the agent worker's OpenAPI document.
package conform

import _ "embed"

//go:embed openapi.yaml
var document string

// Contract returns the agent worker's OpenAPI document.
func Contract() []byte { return []byte(document) }

package diff

import (
	"encoding/hex"
	"maps"
	"regexp"
	"strings"

	"github.com/conform/conform/internal/openapi/contract"
)

// packedParameters finds what mediaKey made of a type's parameters.
var packedParameters = regexp.MustCompile(`-parameters-([0-9a-f]+)-end(?:\+json)?`)

// mediaKey names an entry for oasdiff. Its parameters are packed into the subtype, since oasdiff takes a type that has
// any as not JSON, and one version for another. A charset is left out: it changes the bytes, not the meaning.
func mediaKey(m *contract.Media, suffix string) string {
	named := contract.Media{Type: m.Type, Parameters: maps.Clone(m.Parameters)}
	delete(named.Parameters, "charset")
	if len(named.Parameters) == 0 {
		return m.Type + suffix
	}
	if suffix == "" && contract.IsJSON(m.Type) {
		suffix = "+json"
	}
	parameters := strings.TrimPrefix(named.ContentType(), m.Type)
	return m.Type + "-parameters-" + hex.EncodeToString([]byte(parameters)) + "-end" + suffix
}

// restoreMediaTypes undoes mediaKey in oasdiff's text.
func restoreMediaTypes(text string) string {
	return packedParameters.ReplaceAllStringFunc(strings.ReplaceAll(text, asJSON, ""), func(packed string) string {
		parameters, _ := hex.DecodeString(packedParameters.FindStringSubmatch(packed)[1])
		return string(parameters)
	})
}

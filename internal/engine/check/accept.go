package check

import (
	"slices"
	"strings"

	"github.com/conform/conform/internal/openapi/contract"
)

// ForStream returns a copy that asks for a stream alone, where the operation can also answer with a whole body.
func (r Request) ForStream() Request {
	for name := range r.Values.Header {
		if strings.EqualFold(name, "Accept") {
			return r
		}
	}
	for _, response := range r.Operation.Responses {
		at := slices.IndexFunc(response.Content, func(m *contract.Media) bool { return contract.IsEvents(m.Type) || contract.IsLines(m.Type) })
		if at >= 0 && len(response.Content) > 1 && response.Status[0] == '2' {
			return r.WithHeader("Accept", response.Content[at].ContentType())
		}
	}
	return r
}

package validate

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/conform/conform/internal/openapi/contract"
)

// checkText holds a text body to its schema, in the charset that the reply names.
func (r Reply) checkText(data []byte) []Problem {
	if r.plan == nil || r.plan.checker == nil || !strings.HasPrefix(r.MediaType, "text/") {
		return nil
	}
	text, err := decodeText(data, r.contentType)
	if err == nil {
		return r.check("body", text)
	}
	constrains := func(s *contract.Schema) bool { return len(s.Keywords) > 0 || s.Format != "" || s.Not != nil }
	if !slices.ContainsFunc(r.Media.Schema.Any(), constrains) {
		return nil // any text fits
	}
	return []Problem{{Message: fmt.Sprintf("body cannot be judged: %v", err), Place: Place{Part: "body"}, Position: r.Media.Position, Undecided: true}}
}

func decodeText(data []byte, contentType string) (string, error) {
	charset, err := contract.Charset(contentType)
	if err != nil {
		return "", err
	}
	if charset != nil {
		if data, err = charset.NewDecoder().Bytes(data); err != nil {
			return "", err
		}
	}
	if !utf8.Valid(data) {
		return "", errors.New("it is not UTF-8, and its Content-Type names no other charset")
	}
	return strings.TrimPrefix(string(data), "\uFEFF"), nil
}

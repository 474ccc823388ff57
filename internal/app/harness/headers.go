package harness

import (
	"net/http"
	"strings"

	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/text/secret"
	"github.com/conform/conform/internal/wire/identity"
)

// hideSchemeHeaders makes a secret of each header that the contract says is a credential, whatever its name.
func (h *Harness) hideSchemeHeaders() {
	for _, scheme := range h.Contract.Schemes {
		for _, identity := range h.Config.Identities {
			for _, entry := range identity.Entries {
				if value, err := entry.Headers[http.CanonicalHeaderKey(scheme.Name)].RenderText(nil); err == nil && scheme.In == "header" {
					h.Secrets.Add(value, "")
				}
			}
		}
	}
}

// hideGivenHeaders takes each header of an identity or a -H for a credential, but for the suite's principal header.
func (h *Harness) hideGivenHeaders() {
	unique := identity.Unique()
	hide := func(name, value string) {
		name, value = strings.TrimSpace(name), strings.TrimSpace(value)
		switch {
		case strings.EqualFold(name, h.Suite.PrincipalHeader):
		case !strings.Contains(value, unique):
			h.Secrets.AddGivenHeader(name, value)
		default: // an invented caller, in which only a fixed part can be a secret
			for part := range strings.SplitSeq(value, unique) {
				if secret.Distinctive(part) {
					h.Secrets.AddGivenHeader(name, part)
				}
			}
		}
	}
	for _, who := range h.Config.Identities {
		for _, entry := range who.Entries {
			for name, template := range entry.Headers {
				value, _ := template.RenderText(expression.Scope{"unique": unique}) // a faulty one is never sent
				hide(name, value)
			}
		}
	}
	// A -H that a later one replaced is in no identity, but still in the command.
	for _, flag := range h.Options.Headers {
		name, value, _ := strings.Cut(flag, ":")
		hide(name, value)
	}
}

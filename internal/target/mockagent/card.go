package mockagent

import (
	"encoding/base64"
	"net/http"
)

const (
	extensionURI = "https://conform.invalid/extensions/mock/v1"
	cardTag      = `"1"`
	restPath     = "/v1"
)

type object = map[string]any

func (a *Agent) card(r *http.Request) object {
	var interfaces []object
	offer := func(binding, path string) {
		entry := object{"url": "http://" + r.Host + path, "protocolBinding": binding, "protocolVersion": "1.0"}
		if a.variety.tenant != "" {
			entry["tenant"] = a.variety.tenant
		}
		interfaces = append(interfaces, entry)
	}
	if !a.variety.restOnly {
		offer("JSONRPC", a.variety.rpcPath)
	}
	if !a.variety.rpcOnly {
		offer("HTTP+JSON", restPath)
	}
	capabilities := object{"streaming": true, "pushNotifications": true, "extendedAgentCard": true}
	if a.minimal {
		capabilities = object{"extensions": []object{{"uri": extensionURI, "required": true}}}
	}
	protected := `{"alg":"ES256","typ":"JOSE","kid":"mock"}`
	if a.faults[signatureWithoutKey] {
		protected = `{"alg":"ES256"}`
	}
	card := object{
		"name": "Mock agent", "description": "Follows a script.", "version": "1",
		"provider":            object{"organization": "conform", "url": "https://conform.invalid"},
		"supportedInterfaces": interfaces, "capabilities": capabilities,
		"securitySchemes":      object{"bearer": object{"httpAuthSecurityScheme": object{"scheme": "Bearer"}}},
		"securityRequirements": []object{{"schemes": object{"bearer": object{}}}},
		"defaultInputModes":    []string{"text/plain"}, "defaultOutputModes": []string{"text/plain"},
		"skills": []object{{"id": "script", "name": "Script", "description": "Runs the script that a message names, such as mock:long.", "tags": []string{"test"}}},
		// Only the form is true: no key stands behind it.
		"signatures": []object{{"protected": base64.RawURLEncoding.EncodeToString([]byte(protected)), "signature": "bW9jaw"}},
	}
	if a.faults[schemeNotProtoJSON] {
		card["securitySchemes"] = object{"bearer": object{"type": "http", "scheme": "bearer"}}
	}
	if a.faults[cardWithoutSkills] {
		delete(card, "skills")
	}
	return card
}

func (a *Agent) serveCard(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "max-age=300")
	w.Header().Set("ETag", cardTag)
	if r.Header.Get("If-None-Match") == cardTag && !a.faults[ignoresETag] {
		w.WriteHeader(http.StatusNotModified)
		return
	}
	a.writeJSON(w, http.StatusOK, "application/json", a.card(r))
}

func (a *Agent) extendedCard(c *call) (any, *refusal) {
	switch {
	case a.minimal:
		return nil, unsupported()
	case a.variety.noExtendedCard:
		return nil, specific(-32007, "EXTENDED_AGENT_CARD_NOT_CONFIGURED")
	}
	return a.card(c.request), nil
}

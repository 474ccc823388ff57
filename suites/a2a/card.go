package a2a

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/text/jsonvalue"
	"github.com/conform/conform/internal/text/secret"
)

const version = "1.0"

// protocolOf is the card's name for one of the suite's two bindings.
func protocolOf(binding string) string {
	if binding == "rest" {
		return "HTTP+JSON"
	}
	return "JSONRPC"
}

// readCard gives the variable `agent`. It takes a card of any shape, since a check reports what is wrong with that.
func readCard(card object) any {
	interfaces, absent := interfacesOf(card), object{}
	removable := credentialsRemovable(card)
	agent := object{
		"card": card, "absent": absent, "unanswered": []any{}, "extensions": orNil(requiredExtensions(card)),
		"removable": removable, "guarded": removable && requiresCredentials(card), "takesAnything": takesAnything(card),
		// Version 1.0.0 has plain JSON, and agents of 1.0.1 mostly take it too.
		"mediaType": "application/json", "subscribeByGet": false,
	}
	for _, name := range []string{"streaming", "pushNotifications", "extendedAgentCard"} {
		agent[name] = at[bool](card, "capabilities", name)
	}
	var offers []string
	versions := []any{}
	for _, offer := range interfaces {
		offers, versions = append(offers, offer.protocol+" "+offer.version), append(versions, offer.version)
	}
	agent["versions"] = versions
	for _, binding := range []string{"jsonrpc", "rest"} {
		i := slices.IndexFunc(interfaces, func(offer offer) bool { return offer.protocol == protocolOf(binding) && offer.version == version })
		if i < 0 {
			absent[binding] = fmt.Sprintf("the card offers no %s interface of version %s", protocolOf(binding), version)
		} else {
			agent[binding] = interfaces[i].describe()
		}
	}
	if len(absent) == 2 {
		agent["unfit"] = unfit(offers, slices.Contains(versions, any(version)))
	}
	return agent
}

func unfit(offers []string, current bool) string {
	switch listed := jsonvalue.Brief(strings.Join(offers, ", ")); {
	case len(offers) == 0:
		return "the Agent Card lists no supportedInterfaces; the suite needs one of JSONRPC or HTTP+JSON, of version " + version
	case current:
		return "the Agent Card offers only " + listed + "; the suite needs a JSONRPC or HTTP+JSON interface of version " + version + ", and does not speak gRPC"
	default:
		return "the Agent Card offers only another version of the protocol, " + listed + "; the suite is for A2A " + version
	}
}

// offer is one of a card's interfaces.
type offer struct{ protocol, version, url, tenant string }

func interfacesOf(card object) []offer {
	var offers []offer
	for _, entry := range at[[]any](card, "supportedInterfaces") {
		offers = append(offers, offer{
			protocol: at[string](entry, "protocolBinding"), version: majorMinor(cmp.Or(at[string](entry, "protocolVersion"), version)),
			url: at[string](entry, "url"), tenant: at[string](entry, "tenant"),
		})
	}
	if len(offers) == 0 && card["url"] != nil { // as cards were before 1.0
		return []offer{{
			protocol: cmp.Or(at[string](card, "preferredTransport"), "JSONRPC"),
			version:  majorMinor(cmp.Or(at[string](card, "protocolVersion"), "0.2")), url: at[string](card, "url"),
		}}
	}
	return offers
}

func majorMinor(text string) string {
	parts := strings.Split(text, ".")
	return strings.Join(parts[:min(len(parts), 2)], ".")
}

// describe says where the interface is. Over HTTP+JSON a tenant is the first segment of each path.
func (o offer) describe() object {
	described := object{"url": o.url, "tenant": orNil(o.tenant)}
	if parsed, err := url.Parse(o.url); err == nil {
		described["origin"], described["path"] = parsed.Scheme+"://"+parsed.Host, cmp.Or(parsed.Path, "/")
		if o.tenant != "" && o.protocol == protocolOf("rest") {
			described["url"] = parsed.JoinPath(url.PathEscape(o.tenant)).String()
		}
	}
	return described
}

// unanswered sets aside a binding that the target does not serve. That is the card's fault, unless it gives the two
// bindings different hosts: the target can be only one of them.
func unanswered(agent object, binding string) any {
	reason := fmt.Sprintf("the %s interface does not answer at %s", protocolOf(binding), jsonvalue.Brief(at[string](agent, binding, "path")))
	change := object{"absent": object{binding: reason}}
	if agent["jsonrpc"] != nil && agent["rest"] != nil && at[string](agent, "jsonrpc", "origin") != at[string](agent, "rest", "origin") {
		change["absent"] = object{binding: reason + "; the card puts it on another host, so give that as the target to check it"}
	} else {
		change["unanswered"] = append(slices.Clone(at[[]any](agent, "unanswered")), protocolOf(binding))
	}
	return expression.Merge(agent, change)
}

func requiredExtensions(card object) string {
	var uris []string
	for _, extension := range at[[]any](card, "capabilities", "extensions") {
		if at[bool](extension, "required") {
			uris = append(uris, at[string](extension, "uri"))
		}
	}
	return strings.Join(uris, ",")
}

// requiresCredentials reads the proto's securityRequirements, and the `security` of the specification's samples.
func requiresCredentials(card object) bool {
	ways := slices.Clone(at[[]any](card, "security"))
	for _, requirement := range at[[]any](card, "securityRequirements") {
		ways = append(ways, at[object](requirement, "schemes"))
	}
	return len(ways) > 0 && !slices.ContainsFunc(ways, func(schemes any) bool { return len(at[object](schemes)) == 0 })
}

// credentialsRemovable is false where a call "with no credentials" might still carry some.
func credentialsRemovable(card object) bool {
	return !slices.ContainsFunc(slices.Collect(maps.Values(at[object](card, "securitySchemes"))), func(scheme any) bool {
		key := at[object](scheme, "apiKeySecurityScheme")
		return at[object](scheme, "mtlsSecurityScheme") != nil || key["location"] == "header" && !secret.IsCredential(at[string](key, "name"))
	})
}

func takesAnything(card object) bool {
	modes := slices.Clone(at[[]any](card, "defaultInputModes"))
	for _, skill := range at[[]any](card, "skills") {
		modes = append(modes, at[[]any](skill, "inputModes")...)
	}
	return slices.ContainsFunc(modes, func(mode any) bool { return mode == "*/*" || mode == "application/*" })
}

// protectedHeader decodes that of a JWS. It is empty where it cannot be read.
func protectedHeader(encoded string) any {
	var header any
	if data, err := base64.RawURLEncoding.DecodeString(strings.TrimRight(encoded, "=")); err == nil {
		header, _ = jsonvalue.Decode(data)
	}
	return at[object](header)
}

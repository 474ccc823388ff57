package a2a

import (
	"errors"
	"fmt"
	"net/http"
	"path"
	"strings"

	"github.com/conform/conform/internal/text/expression"
)

// kind is an error of section 5.4 or 9.5, under one name for both bindings.
type kind struct {
	name   string
	code   int
	reason string
}

func kinds() []kind {
	return []kind{
		{"TaskNotFound", -32001, "TASK_NOT_FOUND"},
		{"TaskNotCancelable", -32002, "TASK_NOT_CANCELABLE"},
		{"PushNotificationNotSupported", -32003, "PUSH_NOTIFICATION_NOT_SUPPORTED"},
		{"UnsupportedOperation", -32004, "UNSUPPORTED_OPERATION"},
		{"ContentTypeNotSupported", -32005, "CONTENT_TYPE_NOT_SUPPORTED"},
		{"InvalidAgentResponse", -32006, "INVALID_AGENT_RESPONSE"},
		{"ExtendedAgentCardNotConfigured", -32007, "EXTENDED_AGENT_CARD_NOT_CONFIGURED"},
		{"ExtensionSupportRequired", -32008, "EXTENSION_SUPPORT_REQUIRED"},
		{"VersionNotSupported", -32009, "VERSION_NOT_SUPPORTED"},
		{name: "JSONParse", code: -32700},
		{name: "InvalidRequest", code: -32600},
		{name: "MethodNotFound", code: -32601},
		{name: "InvalidParams", code: -32602},
		{name: "Internal", code: -32603},
	}
}

// aboutReply makes a Function of a status and a body, which may be nil.
func aboutReply(read func(status int, body any) object) expression.Function {
	return func(args ...any) (any, error) {
		if len(args) != 2 {
			return nil, errors.New("the function takes a status and a body")
		}
		if refusal := read(at[int](args[0]), args[1]); refusal != nil {
			return refusal, nil
		}
		return nil, nil
	}
}

// rpcError names a JSON-RPC error. The specification gives its HTTP status no meaning, but for credentials.
func rpcError(status int, body any) object {
	given := at[object](body, "error")
	if given == nil && status/100 == 2 {
		return nil
	}
	name := "Custom"
	for _, k := range kinds() {
		if k.code == at[int](given, "code") {
			name = k.name
		}
	}
	if given == nil || at[any](body, "jsonrpc") == nil || status == http.StatusUnauthorized || status == http.StatusForbidden || status == http.StatusTooManyRequests {
		name = nameOfStatus(status, "")
	}
	return object{"name": name, "code": given["code"], "message": given["message"]}
}

// restError names an HTTP+JSON error by its reason, or else by its status. In a frame, the status is in the body.
func restError(status int, body any) object {
	given := at[object](body, "error")
	if status/100 == 2 {
		if given == nil {
			return nil
		}
		status = at[int](given, "code")
	}
	refusal := object{"code": status, "message": given["message"]}
	// Section 6.4 shows problem details, whose type ends in the reason.
	reason := strings.ToUpper(strings.ReplaceAll(path.Base(at[string](body, "type")), "-", "_"))
	for _, detail := range at[[]any](given, "details") {
		if at[string](detail, "@type") == "type.googleapis.com/google.rpc.ErrorInfo" {
			reason = at[string](detail, "reason")
			refusal["reason"], refusal["domain"] = orNil(reason), orNil(at[string](detail, "domain"))
			if refusal["domain"] == "a2a-protocol.org" {
				break
			}
		}
	}
	refusal["name"] = nameOfStatus(status, "rest")
	for _, k := range kinds() {
		if k.reason != "" && k.reason == reason {
			refusal["name"] = k.name
		}
	}
	return refusal
}

// nameOfStatus takes a bare 404 for TaskNotFound, so that a missing reason fails one check and not all.
func nameOfStatus(status int, binding string) string {
	switch {
	case status == http.StatusUnauthorized:
		return "Unauthenticated"
	case status == http.StatusForbidden:
		return "Forbidden"
	case binding != "rest":
	case status == http.StatusBadRequest, status == http.StatusUnprocessableEntity:
		return "InvalidParams"
	case status == http.StatusNotFound:
		return "TaskNotFound"
	case status == http.StatusMethodNotAllowed, status == http.StatusNotImplemented:
		return "MethodNotFound"
	}
	return fmt.Sprintf("HTTP %d", status)
}

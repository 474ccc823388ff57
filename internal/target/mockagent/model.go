package mockagent

import (
	"net/http"
	"slices"
	"strings"
)

const (
	submitted     = "TASK_STATE_SUBMITTED"
	working       = "TASK_STATE_WORKING"
	inputRequired = "TASK_STATE_INPUT_REQUIRED"
	completed     = "TASK_STATE_COMPLETED"
	canceled      = "TASK_STATE_CANCELED"
	authRequired  = "TASK_STATE_AUTH_REQUIRED"
	failed        = "TASK_STATE_FAILED"
	rejected      = "TASK_STATE_REJECTED"
)

func isState(name string) bool {
	return slices.Contains([]string{submitted, working, inputRequired, completed, canceled, authRequired, failed, rejected, "TASK_STATE_UNSPECIFIED"}, name)
}

// params holds the fields of every method's request.
type params struct {
	Tenant               string          `json:"tenant"`
	ID                   string          `json:"id"`
	TaskID               string          `json:"taskId"`
	URL                  string          `json:"url"`
	ContextID            string          `json:"contextId"`
	Status               string          `json:"status"`
	StatusTimestampAfter string          `json:"statusTimestampAfter"`
	PageToken            string          `json:"pageToken"`
	PageSize             *int            `json:"pageSize"`
	HistoryLength        *int            `json:"historyLength"`
	IncludeArtifacts     bool            `json:"includeArtifacts"`
	Message              *message        `json:"message"`
	Authentication       *authentication `json:"authentication"`
	Configuration        struct {
		Push              *pushConfig `json:"taskPushNotificationConfig"`
		ReturnImmediately bool        `json:"returnImmediately"`
		HistoryLength     *int        `json:"historyLength"`
	} `json:"configuration"`
}

type part struct {
	Text      string `json:"text,omitempty"`
	Raw       string `json:"raw,omitempty"`
	MediaType string `json:"mediaType,omitempty"`
}

type message struct {
	MessageID        string   `json:"messageId,omitempty"`
	ContextID        string   `json:"contextId,omitempty"`
	TaskID           string   `json:"taskId,omitempty"`
	ReferenceTaskIDs []string `json:"referenceTaskIds,omitempty"`
	Role             string   `json:"role"`
	Parts            []part   `json:"parts"`
}

func (m *message) text() string {
	var text strings.Builder
	for _, p := range m.Parts {
		text.WriteString(p.Text)
	}
	return text.String()
}

type artifact struct {
	ArtifactID string `json:"artifactId,omitempty"`
	Parts      []part `json:"parts"`
}

type status struct {
	State     string   `json:"state"`
	Message   *message `json:"message,omitempty"`
	Timestamp string   `json:"timestamp,omitempty"`
}

type task struct {
	ID        string     `json:"id"`
	ContextID string     `json:"contextId"`
	Status    status     `json:"status"`
	Artifacts []artifact `json:"artifacts,omitzero"`
	History   []message  `json:"history,omitempty"`
}

type update struct {
	TaskID    string    `json:"taskId"`
	ContextID string    `json:"contextId"`
	Status    *status   `json:"status,omitempty"`
	Artifact  *artifact `json:"artifact,omitempty"`
	Append    bool      `json:"append,omitempty"`
}

// event is a StreamResponse, or a SendMessageResponse.
type event struct {
	Task           *task    `json:"task,omitempty"`
	Message        *message `json:"message,omitempty"`
	StatusUpdate   *update  `json:"statusUpdate,omitempty"`
	ArtifactUpdate *update  `json:"artifactUpdate,omitempty"`
}

// refusal is an error, with its form in each binding.
type refusal struct {
	code, status    int
	reason, message string
}

func standard(code int, message string) *refusal {
	return &refusal{code: code, status: http.StatusBadRequest, message: message}
}

func invalid(message string) *refusal { return standard(-32602, message) }

func specific(code int, reason string) *refusal {
	return &refusal{code: code, status: http.StatusBadRequest, reason: reason, message: strings.ToLower(strings.ReplaceAll(reason, "_", " "))}
}

func (r *refusal) withStatus(status int) *refusal {
	r.status = status
	return r
}

func notFound() *refusal    { return specific(-32001, "TASK_NOT_FOUND").withStatus(http.StatusNotFound) }
func unsupported() *refusal { return specific(-32004, "UNSUPPORTED_OPERATION") }

type errorInfo struct {
	Type   string `json:"@type"`
	Reason string `json:"reason"`
	Domain string `json:"domain"`
}

func (r *refusal) details() []errorInfo {
	if r.reason == "" {
		return nil
	}
	return []errorInfo{{"type.googleapis.com/google.rpc.ErrorInfo", r.reason, "a2a-protocol.org"}}
}

package mockagent

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"path"
	"strconv"
	"strings"
)

const ownMediaType = "application/a2a+json"

func (a *Agent) routeREST(mux *http.ServeMux) {
	// A pattern cannot hold {id}:verb, so each route has a method for each verb that may follow its id.
	type methods map[string]string
	routes := map[string]methods{
		"POST /message:send":   {"": "SendMessage"},
		"POST /message:stream": {"": "SendStreamingMessage"},
		"GET /tasks":           {"": "ListTasks"},
		"GET /tasks/{id}":      {"": "GetTask"},
		"POST /tasks/{id}":     {"cancel": "CancelTask"},
		"POST /tasks/{taskId}/pushNotificationConfigs":        {"": "CreateTaskPushNotificationConfig"},
		"GET /tasks/{taskId}/pushNotificationConfigs":         {"": "ListTaskPushNotificationConfigs"},
		"GET /tasks/{taskId}/pushNotificationConfigs/{id}":    {"": "GetTaskPushNotificationConfig"},
		"DELETE /tasks/{taskId}/pushNotificationConfigs/{id}": {"": "DeleteTaskPushNotificationConfig"},
		"GET /extendedAgentCard":                              {"": "GetExtendedAgentCard"},
	}
	if a.variety.subscribeByGet {
		routes["GET /tasks/{id}"]["subscribe"] = "SubscribeToTask"
	} else {
		routes["POST /tasks/{id}"]["subscribe"] = "SubscribeToTask"
	}
	for route, byVerb := range routes {
		mux.HandleFunc(strings.Replace(route, " ", " "+path.Join(restPath, a.variety.tenant), 1), func(w http.ResponseWriter, r *http.Request) {
			id, verb, _ := strings.Cut(r.PathValue("id"), ":")
			if byVerb[verb] == "" {
				http.NotFound(w, r)
				return
			}
			a.serveREST(w, &call{method: byVerb[verb], rest: true, request: r}, id)
		})
	}
}

func (a *Agent) serveREST(w http.ResponseWriter, c *call, id string) {
	var result any
	refused := a.readREST(w, c)
	if refused == nil {
		if c.TaskID = c.request.PathValue("taskId"); id != "" {
			c.ID = id
		}
		result, refused = a.serve(c)
	}
	if refused != nil {
		a.refuseREST(w, c.method, refused)
	} else if f, streams := result.(*feed); streams {
		a.stream(w, c.request, f, func(e any) any { return e })
	} else {
		a.writeJSON(w, http.StatusOK, ownMediaType, result)
	}
}

func (a *Agent) readREST(w http.ResponseWriter, c *call) *refusal {
	r := c.request
	if r.Method == http.MethodPost {
		if a.variety.onlyOwnMediaType && r.Header.Get("Content-Type") != ownMediaType {
			return a.badMediaType()
		}
		if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxBody)).Decode(&c.params); err != nil && !errors.Is(err, io.EOF) {
			return invalid("the body is not the JSON of this request")
		}
		_, _ = io.Copy(io.Discard, io.LimitReader(r.Body, maxBody)) // or the server would not notice a caller that leaves
		return nil
	}
	query := r.URL.Query()
	c.ContextID, c.Status, c.PageToken = query.Get("contextId"), query.Get("status"), query.Get("pageToken")
	c.StatusTimestampAfter, c.IncludeArtifacts = query.Get("statusTimestampAfter"), query.Get("includeArtifacts") == "true"
	for name, field := range map[string]**int{"pageSize": &c.PageSize, "historyLength": &c.HistoryLength} {
		if number, err := strconv.Atoi(query.Get(name)); err == nil {
			*field = &number
		} else if query.Has(name) {
			return invalid(name + " is not a number")
		}
	}
	return nil
}

func (a *Agent) refuseREST(w http.ResponseWriter, method string, refused *refusal) {
	failure := object{"code": refused.status, "message": refused.message}
	if refused.reason != "" && !a.faults[noErrorInfo] {
		failure["details"] = refused.details()
	}
	switch {
	case a.faults[errorInStream] && isStreaming(method):
		startStream(w)
		a.writeEvent(w, 0, object{"error": failure})
	case a.variety.problemDetails && refused.code == -32602:
		a.writeJSON(w, refused.status, "application/problem+json", object{"status": refused.status, "detail": refused.message})
	default:
		a.writeJSON(w, refused.status, ownMediaType, object{"error": failure})
	}
}

package mockagent

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
)

const maxBody = 1 << 20

type rpcRequest struct {
	Version string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id"`
	Method  string          `json:"method"`
	Params  json.RawMessage `json:"params"`
}

type rpcResponse struct {
	Version string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id"`
	Result  any             `json:"result,omitempty"`
	Error   *rpcError       `json:"error,omitempty"`
}

type rpcError struct {
	Code    int         `json:"code"`
	Message string      `json:"message"`
	Data    []errorInfo `json:"data,omitempty"`
}

func (a *Agent) serveRPC(w http.ResponseWriter, r *http.Request) {
	var request rpcRequest
	var result any
	var refused *refusal
	c := &call{request: r}
	switch body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody)); {
	case err != nil || !json.Valid(body):
		refused = standard(-32700, "the body is not JSON")
	case json.Unmarshal(body, &request) != nil || request.Version != "2.0" && (request.Version == "" || !a.faults[anyRPCVersion]) || request.Method == "":
		refused = standard(-32600, "the body is not a JSON-RPC request")
	case request.Params != nil && json.Unmarshal(request.Params, &c.params) != nil:
		refused = invalid("a parameter has the wrong type")
	default:
		c.method = request.Method
		result, refused = a.serve(c)
	}
	response := rpcResponse{Version: "2.0", ID: request.ID}
	if a.faults[wrongResponseID] {
		response.ID = json.RawMessage("0")
	} else if a.faults[errorsWithoutID] && refused != nil && string(request.ID) != "7" {
		response.ID = nil
	}
	if refused != nil {
		a.refuseRPC(w, c.method, response, refused)
	} else if f, streams := result.(*feed); streams {
		a.stream(w, r, f, func(e any) any {
			response.Result = e
			return response
		})
	} else {
		response.Result = result
		a.writeJSON(w, http.StatusOK, "application/json", response)
	}
}

func (a *Agent) refuseRPC(w http.ResponseWriter, method string, response rpcResponse, refused *refusal) {
	response.Error = &rpcError{refused.code, refused.message, refused.details()}
	if a.faults[wrongErrorCode] && refused.reason != "" {
		response.Error.Code = -32603
	}
	switch {
	case refused.status == http.StatusUnauthorized, refused.status == http.StatusTooManyRequests, a.variety.rpcStatuses:
		a.writeJSON(w, refused.status, "application/json", response)
	case a.variety.rpcErrorAsEvent && isStreaming(method):
		startStream(w)
		a.writeEvent(w, 0, response)
	default:
		a.writeJSON(w, http.StatusOK, "application/json", response)
	}
}

func isStreaming(method string) bool {
	return method == "SendStreamingMessage" || method == "SubscribeToTask"
}

func (a *Agent) encode(value any) []byte {
	data, _ := json.Marshal(value) // made of the agent's own plain types
	if a.faults[snakeCase] {
		data = bytes.ReplaceAll(data, []byte(`{"id":"`), []byte(`{"context_id":"","id":"`))
	}
	if a.faults[partWithTwoContents] {
		data = bytes.ReplaceAll(data, []byte(`{"text":"part `), []byte(`{"raw":"b2s=","text":"part `))
	}
	return data
}

func (a *Agent) writeJSON(w http.ResponseWriter, status int, mediaType string, value any) {
	w.Header().Set("Content-Type", mediaType)
	if status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	w.WriteHeader(status)
	_, _ = w.Write(a.encode(value)) // a caller that has left needs no answer
}

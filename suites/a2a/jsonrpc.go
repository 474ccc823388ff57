package a2a

import (
	"strings"

	"github.com/google/uuid"

	"github.com/conform/conform/internal/checks/scripted"
)

func jsonRPCRules() []rule {
	return []rule{{
		id: "a2a.jsonrpc/ids", only: "jsonrpc", run: echoesIDs,
		sentence: "A result or an error has its request's id, in its type, and null where that could not be read (section 9.3; JSON-RPC 2.0, 5).",
	}, {
		id: "a2a.jsonrpc/invalid-request", only: "jsonrpc", run: refusesInvalidRequests,
		sentence: "What is JSON but no request of version 2.0 is -32600 (section 9.5; JSON-RPC 2.0, 4 and 5.1).",
	}}
}

// raw sends a JSON-RPC body as it is.
func (c caller) raw(method string, body any) answer {
	r := c.Method(method, scripted.Args{})
	r.Values.Body = body
	return c.open(c.Send(r))
}

func echoesIDs(c caller) {
	for _, id := range []any{0, -3, 9007199254740991, "7", "é \"x\""} {
		for _, method := range []string{"ListTasks", "GetTask", "ConformUnknown"} {
			params := object{"tenant": c.Global("agent").Get("jsonrpc", "tenant").Value, "id": uuid.NewString()}
			sentAs := strings.Replace(method, "ConformUnknown", "GetTask", 1)
			if method == "ListTasks" {
				params["pageSize"] = 1
				delete(params, "id")
			}
			a := c.raw(sentAs, object{"jsonrpc": "2.0", "id": id, "method": method, "params": canonical(params)})
			c.Expect(a.JSON.Has("jsonrpc"), "expected a JSON-RPC response to %s with the id %s, got %s", method, c.T.Show(id), c.T.Got(a.Reply.Reply))
			c.Equal("the id of the response to "+method, id, a.JSON.Get("id").Value)
		}
	}
	if a := c.raw("GetTask", []byte(`{"jsonrpc": "2.0", "method": `)); a.JSON.Has("jsonrpc") {
		c.Equal("the id of the response to what is not JSON", nil, a.JSON.Get("id").Value)
	}
}

func refusesInvalidRequests(c caller) {
	params := object{"id": uuid.NewString()}
	for _, invalid := range []struct {
		what string
		body any
	}{
		{"the version 1.0", object{"jsonrpc": "1.0", "id": 1, "method": "GetTask", "params": params}},
		{"a method that is a number", object{"jsonrpc": "2.0", "id": 1, "method": 7, "params": params}},
		{"an empty batch", []any{}},
		{"a number", 7},
	} {
		a := c.raw("GetTask", invalid.body)
		c.refuses(invalid.what, a)
		if code := a.refusal.Get("code"); !code.Is(-32600) && (code.Is(-32700, -32601, -32602) && invalid.what != "the version 1.0") {
			c.Warnf("%s is JSON, so it should be -32600, not %d", invalid.what, code.Int())
		} else {
			c.Equal("the code for "+invalid.what, -32600, code.Value)
		}
	}
}

package a2a

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/wire/client"
)

func validationRules() []rule {
	return []rule{{
		id: "a2a.version/every-method", run: everyMethodHasAVersion,
		sentence: "Each method refuses a version whose major or minor number it does not support (section 3.6.2).",
	}, {
		id: "a2a.auth/every-method", run: everyMethodIsGuarded,
		sentence: "Each method refuses a call with no credentials or wrong ones, and does nothing (sections 3.3.2 and 7.4).",
	}, {
		id: "a2a.validation/every-send", run: everySendIsValidated,
		sentence: "A message is validated in the same way however it is sent, and whether it is the first or an answer (sections 3.3.2 and 5.7).",
	}, {
		id: "a2a.validation/part-null", run: func(c caller) { refusesPart(c, "a part that is null", nil) },
		sentence: "A part that is null is refused as invalid (sections 3.3.2 and 4.1.6).",
	}, {
		id: "a2a.validation/part-empty", run: func(c caller) { refusesPart(c, "a part with no content", object{}) },
		sentence: "A part with no content is refused as invalid (sections 3.3.2 and 4.1.6).",
	}, {
		id: "a2a.jsonrpc/ids", only: "jsonrpc", run: echoesIDs,
		sentence: "A result or an error has its request's id, in its type, and null where that could not be read (section 9.3; JSON-RPC 2.0, 5).",
	}, {
		id: "a2a.jsonrpc/invalid-request", only: "jsonrpc", run: refusesInvalidRequests,
		sentence: "What is JSON but no request of version 2.0 is -32600 (section 9.5; JSON-RPC 2.0, 4 and 5.1).",
	}}
}

// subject is a task that a call could act on: one that waits if there is a recipe for that, or else one that has ended.
// It is nil for an agent that makes no Task.
func (c caller) subject() node {
	if c.HasRecipe("input") {
		task, _ := c.stopped("input", nil)
		return task
	}
	if task := c.must(c.send(immediate, nil)).task(); !task.IsNil() {
		return c.rest(task)
	}
	return node{}
}

// eachMethod calls all that the agent has, with one thing wrong.
func (c caller) eachMethod(wrong scripted.Args, judge func(method string, a answer)) {
	task := c.subject()
	id := cmp.Or(idOf(task), uuid.NewString())
	methods := map[string]object{"SendMessage": {}, "GetTask": {"id": id}, "ListTasks": {"pageSize": 1}, "CancelTask": {"id": id}}
	if c.has("streaming") {
		methods["SendStreamingMessage"], methods["SubscribeToTask"] = object{}, object{"id": id}
	}
	if c.has("pushNotifications") {
		key := object{"taskId": id, "id": "conform-none"}
		methods["ListTaskPushNotificationConfigs"], methods["GetTaskPushNotificationConfig"], methods["DeleteTaskPushNotificationConfig"] = object{"taskId": id}, key, key
	}
	if c.has("extendedAgentCard") {
		methods["GetExtendedAgentCard"] = object{}
	}
	for _, method := range slices.Sorted(maps.Keys(methods)) {
		wrong.Body = methods[method]
		judge(method, c.callWith(method, wrong))
	}
	if !task.IsNil() {
		now := c.get(id)
		c.Expect(change(task, now) == "", "each call was refused, and yet %s", change(task, now))
	}
}

func everyMethodHasAVersion(c caller) {
	for _, version := range []string{"99.0", "1.99"} {
		c.eachMethod(scripted.Args{Header: object{"A2A-Version": version}}, func(method string, a answer) {
			c.refuses(method+" with A2A-Version "+version, a, "VersionNotSupported")
		})
	}
}

func everyMethodIsGuarded(c caller) {
	if !c.has("guarded") {
		c.Skipf("the card requires no credentials that a request can leave out")
	}
	for _, credentials := range []client.Credentials{client.Missing, client.Wrong} {
		c.eachMethod(scripted.Args{Credentials: credentials}, func(method string, a answer) {
			c.refuses(fmt.Sprintf("%s with %s credentials", method, credentials), a)
		})
	}
}

func everySendIsValidated(c caller) {
	targets := []object{{}}
	var waiting node
	if c.HasRecipe("input") {
		waiting, _ = c.stopped("input", nil)
		targets = append(targets, to(waiting))
	}
	faults := map[string]object{
		"no part":                  {"message": object{"parts": []any{}}},
		"a negative historyLength": {"configuration": object{"historyLength": -1}},
		"no messageId":             {"message": object{"messageId": ""}},
		"a part that is empty":     {"message": object{"parts": []any{object{}}}},
		"an unknown media type":    {"message": object{"parts": []any{object{"raw": "b2s=", "mediaType": "application/x-conform-unknown"}}}},
	}
	for _, name := range slices.Sorted(maps.Keys(faults)) {
		// Some of these the agent need not refuse, but if it does in one way of sending, it must in all.
		first := c.send(blocking, faults[name])
		if first.error() == "" && name != "no part" {
			continue
		}
		for _, target := range targets {
			for _, mode := range c.modes() {
				a := c.send(mode, at[object](expression.Merge(target, faults[name])))
				if a.error() != "" {
					continue
				}
				// A length may matter to only one reply, and content may be looked at only once the task runs.
				if name == "a negative historyLength" || name != "no part" && !a.task().IsNil() && slices.Contains([]string{failed, rejected}, state(c.rest(a.task()))) {
					c.Warnf("a %s message with %s is accepted, though a first blocking one is refused", mode, name)
					return
				}
				c.Failf("expected a %s message with %s to be refused, as a first blocking one is, got a result", mode, name)
			}
		}
	}
	if !waiting.IsNil() {
		now := c.get(idOf(waiting))
		c.Expect(change(waiting, now) == "" && len(messageIDs(now)) <= len(messageIDs(waiting)), "each answer was refused, and yet the task has changed")
	}
}

// refusesPart also catches an agent whose handler crashes on the part, and so drops the connection each time.
func refusesPart(c caller, what string, part any) {
	var lost error
	for range 3 {
		r := c.Method(sendArgs(blocking, object{"message": object{"parts": []any{part}}}))
		r.Once = true
		lost = c.Try(func() {
			c.refuses(what, c.open(c.Send(r)), "InvalidParams", "InvalidRequest", "ContentTypeNotSupported")
		})
		if !client.ConnectionLost(lost) {
			c.Must(lost)
			return
		}
	}
	c.call("GetTask", object{"id": uuid.NewString()}) // if this is lost too, the path is to blame
	c.Must(check.Failf(check.AsStop(lost).Exchange, "expected %s to be refused, and three times running the agent dropped the connection", what))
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

package a2a

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/google/uuid"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/wire/client"
)

func authRules() []rule {
	const guarded = "An agent whose card requires credentials refuses a call that has none, or wrong ones (sections 3.3.2 and 7.4)."
	return []rule{
		{id: "a2a.auth/missing", sentence: guarded, run: func(c caller) { refusesCredentials(c, client.Missing) }},
		{id: "a2a.auth/wrong", sentence: guarded, run: func(c caller) { refusesCredentials(c, client.Wrong) }},
		{id: "a2a.auth/extended-card", run: guardsExtendedCard,
			sentence: "The extended card is given only to a caller with credentials (section 13.3)."},
		{id: "a2a.auth/every-method", run: everyMethodIsGuarded,
			sentence: "Each method refuses a call with no credentials or wrong ones, and does nothing (sections 3.3.2 and 7.4)."},
	}
}

func (c caller) requireGuard() {
	if !c.has("guarded") {
		c.Skipf("the card requires no credentials that a request can leave out")
	}
}

func refusesCredentials(c caller, credentials client.Credentials) {
	c.requireGuard()
	a := c.callWith("SendMessage", scripted.Args{Credentials: credentials})
	c.refuses(fmt.Sprintf("a message with %s credentials", credentials), a)
	if a.Status == http.StatusUnauthorized && a.Header.Get("WWW-Authenticate") == "" {
		c.Warnf("a refusal should name the scheme to use, in WWW-Authenticate (section 3.3.2)")
	}
	if task := c.someTask(); !task.IsNil() {
		c.refuses(fmt.Sprintf("GetTask with %s credentials", credentials), c.callWith("GetTask", scripted.Args{Body: object{"id": idOf(task)}, Credentials: credentials}))
	}
}

func guardsExtendedCard(c caller) {
	switch {
	case !c.has("extendedAgentCard"):
		c.Skipf("the card does not declare capabilities.extendedAgentCard")
	case !c.has("removable"):
		c.Skipf("the card has a scheme whose credentials a request cannot leave out")
	}
	c.refuses("GetExtendedAgentCard with missing credentials", c.callWith("GetExtendedAgentCard", scripted.Args{Credentials: client.Missing}))
}

func everyMethodIsGuarded(c caller) {
	c.requireGuard()
	for _, credentials := range []client.Credentials{client.Missing, client.Wrong} {
		c.eachMethod(scripted.Args{Credentials: credentials}, func(method string, a answer) {
			c.refuses(fmt.Sprintf("%s with %s credentials", method, credentials), a)
		})
	}
}

// anyTask is a task that a call could act on: one that waits if there is a recipe for that, or else one that has ended.
// It is nil for an agent that makes no Task.
func (c caller) anyTask() node {
	if c.HasRecipe("input") {
		task, _ := c.stopped("input", nil)
		return task
	}
	if task := c.must(c.send(immediate, nil)).task(); !task.IsNil() {
		return c.awaitRest(task)
	}
	return node{}
}

// eachMethod calls all that the agent has, with one thing wrong.
func (c caller) eachMethod(wrong scripted.Args, judge func(method string, a answer)) {
	task := c.anyTask()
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

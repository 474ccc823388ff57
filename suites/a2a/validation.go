package a2a

import (
	"maps"
	"net/http"
	"slices"

	"github.com/google/uuid"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/wire/client"
)

func validationRules() []rule {
	return []rule{{
		id: "a2a.validation/every-send", run: everySendIsValidated,
		sentence: "A message is validated in the same way however it is sent, and whether it is the first or an answer (sections 3.3.2 and 5.7).",
	}, {
		id: "a2a.validation/part-null", run: func(c caller) { refusesPart(c, "a part that is null", nil) },
		sentence: "A part that is null is refused as invalid (sections 3.3.2 and 4.1.6).",
	}, {
		id: "a2a.validation/part-empty", run: func(c caller) { refusesPart(c, "a part with no content", object{}) },
		sentence: "A part with no content is refused as invalid (sections 3.3.2 and 4.1.6).",
	}, {
		id: "a2a.validation/no-content", run: refusesNoContent,
		sentence: "A send with no message, or with no part, is refused as invalid (sections 3.3.2 and 5.7).",
	}, {
		id: "a2a.validation/unknown-role", run: keepsNoUnknownRole,
		sentence: "A message with an unknown role is refused as invalid, or at least is not kept with a role that A2A lacks (sections 3.3.2 and 4.1.5).",
	}, {
		id: "a2a.validation/history-length", run: refusesNegativeLength,
		sentence: "A negative historyLength is refused as invalid (sections 3.3.2, 3.2.4 and 6.5).",
	}, {
		id: "a2a.validation/media-type", run: refusesUnknownMediaType,
		sentence: "A part whose media type the agent does not support is ContentTypeNotSupported (sections 3.1.1 and 3.3.2).",
	}}
}

func withPart(part any) object { return object{"message": object{"parts": []any{part}}} }

func unknownMedia() object {
	return object{"raw": "b2s=", "mediaType": "application/x-conform-unknown"}
}

func refusesNoContent(c caller) {
	c.refuses("a send with no message", c.callWith("SendMessage", scripted.Args{Omit: []string{"message"}}), invalidParams)
	c.refuses("a message with no part", c.send(blocking, object{"message": object{"parts": []any{}}}), invalidParams)
	for _, message := range []object{{"messageId": ""}, {"role": "ROLE_UNSPECIFIED"}} {
		if c.send(blocking, object{"message": message}).error() == "" {
			c.Warnf("a message with %s lacks a required field, and should be refused (section 5.7)", c.T.Show(message))
		}
	}
}

// keepsNoUnknownRole does not demand a refusal, since a parser of ProtoJSON may drop an enum's name that it does not know.
func keepsNoUnknownRole(c caller) {
	a := c.send(blocking, object{"message": object{"role": "ROLE_CONFORM_UNKNOWN"}})
	if a.error() != "" {
		c.refuses("a message with an unknown role", a, invalidParams, "InvalidRequest")
		return
	}
	c.Warnf("a message with an unknown role should be refused as invalid (section 5.7)")
	if a.task().IsNil() {
		return
	}
	for _, kept := range c.call("GetTask", object{"id": idOf(a.task())}).result.Get("history").Items() {
		c.Expect(kept.Get("role").Is("ROLE_USER", "ROLE_AGENT"), "a message with an unknown role was accepted, and is kept with no valid one")
	}
}

func refusesNegativeLength(c caller) {
	c.refuses("historyLength -1", c.call("GetTask", object{"id": idOf(c.sharedTask()), "historyLength": -1}), invalidParams)
}

// refusesUnknownMediaType allows for an agent that supports more than it declares. Section 3.3.2 also counts this as invalid input.
func refusesUnknownMediaType(c caller) {
	if c.has("takesAnything") {
		c.Skipf("the card declares any media type as input")
	}
	a := c.send(blocking, withPart(unknownMedia()))
	if a.error() == "" {
		c.Warnf("a media type that the card does not declare should be refused (section 13.4)")
		return
	}
	c.refuses("a part of an unknown media type", a, "ContentTypeNotSupported", invalidParams)
	c.expectRESTStatus(a, http.StatusBadRequest, http.StatusUnsupportedMediaType, http.StatusUnprocessableEntity)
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
		"a part that is empty":     withPart(object{}),
		"an unknown media type":    withPart(unknownMedia()),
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
				if name == "a negative historyLength" || name != "no part" && !a.task().IsNil() && slices.Contains([]string{failed, rejected}, state(c.awaitRest(a.task()))) {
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
		r := c.Method(sendArgs(blocking, withPart(part)))
		r.Once = true
		lost = c.Try(func() {
			c.refuses(what, c.open(c.Send(r)), invalidParams, "InvalidRequest", "ContentTypeNotSupported")
		})
		if !client.ConnectionLost(lost) {
			c.Must(lost)
			return
		}
	}
	c.call("GetTask", object{"id": uuid.NewString()}) // if this is lost too, the path is to blame
	c.Must(check.Failf(check.AsStop(lost).Exchange, "expected %s to be refused, and three times running the agent dropped the connection", what))
}

package model

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/conform/conform/internal/checks/explore"
	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/suites/agentworker/fixture"
)

func memoryModel() explore.Model {
	return explore.Model{
		Weight: 3, New: newMemory,
		Topic: explore.Topic{
			Name: "memory", Exclusive: "memory", RunsAtOnce: 1,
			Rule: "Memory holds exactly the notes that were appended or edited and not forgotten, whatever is written at once.",
			Uses: scripted.Uses{Fixtures: []string{"writable_memory"}, Operations: []string{"memoryAppend", "memoryGet", "memoryClear", "memoryEdit", "memoryForget"}},
		},
	}
}

// maxTexts bounds the texts of one history.
const maxTexts = 200

// notes holds, for each text that was written, the number of the id that has it, or 0.
type notes [maxTexts]uint8

// unknownID is the number of a note whose id was lost with its reply.
const unknownID = 255

type memory struct {
	atomicWorld
	register explore.Register[notes]
	session  string
	ids      []string // their numbers start at 1
	written  int
	held     int
	byID     bool // the worker can address a note
	upserts  bool // an edit of a note that is gone makes it again, which the contract leaves open
	pattern  *regexp.Regexp
}

func noteText(n int) string { return fmt.Sprintf("conform note %d.", n) }

func newMemory(f *flow, h *explore.History) explore.World {
	w := &memory{atomicWorld: atomicWorld{h: h}, session: fixture.WritableMemory.Given(f), pattern: regexp.MustCompile(`conform note (\d+)\.`)}
	w.register.Name = "the memory"
	trial := args{Path: object{"sessionId": w.session}, Body: object{"content": "conform trial"}}
	trial.Path["noteId"] = f.Call("memoryAppend", trial).JSON.Get("id")
	if f.Call("memoryForget", args{Path: trial.Path}, 200, 501).Status == 200 {
		trial.Unlisted = anyRefusal()
		w.byID = f.Send(f.Request("memoryEdit", trial)).Status != 501
		w.upserts = strings.Contains(f.Call("memoryGet", args{}).JSON.Get("content").Text(), "conform trial")
	}
	f.Call("memoryClear", args{})
	return w
}

func (w *memory) Choices() []explore.Choice {
	addressable := w.byID && w.ids != nil
	return offers(0, []string{"empty", "one note", "several notes"}[min(w.held, 2)], map[string]float64{
		"append": 4, "append-refused": 0.4, "clear": 0.6, "read": 0.5, "edit": when(addressable, 2.5), "forget": when(addressable, 2.5),
	})
}

func (w *memory) Prepare(c *call) func(*flow) {
	a := args{Path: object{"sessionId": w.session}, Unlisted: anyRefusal()}
	if w.written == maxTexts {
		return nil
	}
	text := w.written
	w.written++
	switch c.Op {
	case "append", "append-refused":
		a.Body = object{"content": noteText(text)}
		if c.Op == "append-refused" {
			a.Body = object{"content": noteText(text) + strings.Repeat("n", 8193)}
		}
		return w.send(c, fmt.Sprintf("%s text %d", c.Op, text), "memoryAppend", a, func(_ *flow, reply *scripted.Reply) { w.appended(c, text, reply) })
	case "clear":
		return w.send(c, "clear", "memoryClear", args{}, func(_ *flow, reply *scripted.Reply) {
			w.register.Add(c, func(notes) []notes { return explore.Keep(notes{}, reply.Status == 200 || c.Lost) })
		})
	case "read":
		return w.send(c, "read", "memoryGet", args{}, func(_ *flow, reply *scripted.Reply) { w.sawContent(c, reply.Expect(200)) })
	case "edit", "forget":
		if !w.byID || w.ids == nil {
			return nil
		}
		number := len(w.ids) - c.Arg%min(len(w.ids), 3)
		a.Path["noteId"] = w.ids[number-1]
		operation, asked := "memoryForget", fmt.Sprint("forget note ", number)
		if c.Op == "edit" {
			a.Body = object{"content": noteText(text)}
			operation, asked = "memoryEdit", fmt.Sprintf("edit note %d to text %d", number, text)
		}
		return w.send(c, asked, operation, a, func(_ *flow, reply *scripted.Reply) { w.changed(c, uint8(number), text, reply) })
	}
	return nil
}

func (w *memory) appended(c *call, text int, reply *scripted.Reply) {
	if c.Op == "append-refused" {
		w.register.Add(c, func(held notes) []notes { return explore.Keep(held, reply.Status != 200) })
		return
	}
	number := uint8(unknownID)
	if id := reply.JSON.Get("id").Text(); reply.Status == 200 {
		if !slices.Contains(w.ids, id) {
			w.ids = append(w.ids, id)
		}
		number = uint8(slices.Index(w.ids, id) + 1)
		c.Text += fmt.Sprint(", note ", number)
	}
	w.register.Add(c, func(held notes) []notes {
		free := c.Lost || reply.Status == 200 && !slices.Contains(held[:], number)
		held[text] = number
		return explore.Keep(held, free)
	})
}

func (w *memory) changed(c *call, number uint8, text int, reply *scripted.Reply) {
	done := c.Lost || reply.Status == 200 && !reply.JSON.Get("ok").Is(false)
	w.register.Add(c, func(held notes) []notes {
		at := slices.Index(held[:], number)
		if !done {
			return explore.Keep(held, at < 0)
		}
		if at >= 0 {
			held[at] = 0
		}
		if c.Op == "edit" && (at >= 0 || w.upserts) {
			held[text] = number
		}
		return []notes{held}
	})
}

func (w *memory) sawContent(c *call, reply *scripted.Reply) {
	var seen [maxTexts]int
	var texts []string
	for _, match := range w.pattern.FindAllStringSubmatch(reply.JSON.Get("content").Text(), -1) {
		n, _ := strconv.Atoi(match[1]) // all digits
		seen[n%maxTexts]++
		texts = append(texts, match[1])
	}
	w.held = len(texts)
	c.Text += ", texts " + listed(texts)
	w.register.Add(c, func(held notes) []notes {
		for text, number := range held {
			if seen[text] != int(min(number, 1)) {
				return nil
			}
		}
		return []notes{held}
	})
}

func (w *memory) Observe(f *flow, hurry bool) {
	w.takeNotes(f)
	if !hurry {
		var reply *scripted.Reply
		look := w.h.Look(func() string {
			reply = f.Call("memoryGet", args{})
			return "read"
		})
		w.sawContent(look, reply)
	}
	w.register.Check(f, w.h)
}

func (w *memory) Audit(f *flow) { w.Observe(f, false) }

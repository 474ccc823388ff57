package a2a

import (
	"slices"
	"strings"
	"sync"

	"github.com/google/uuid"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/config"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/job"
	"github.com/conform/conform/internal/job/rules"
	"github.com/conform/conform/internal/text/expression"
)

// Driver binds the rules of any job API to an agent's tasks, in the flow's binding. A parent is a context, which its
// first task makes, and a key is a messageId.
type Driver struct{ deduplicates bool }

// NewDriver returns the Driver for what the config promises.
func NewDriver(c *config.Config) job.Driver {
	return Driver{deduplicates: c.Promises["deduplication"].Value == true}
}

// shared runs a case of those rules.
func shared(id string) func(caller) {
	steps := rules.Find(id).Run
	return func(c caller) { job.Run(c.Flow, lenient{NewDriver(c.T.Env.Config)}, steps) }
}

// lenient allows for what an agent need not do: take a second task in a context, or keep one that has ended.
type lenient struct{ job.Driver }

// Lacks no list of a context's own, since Submit skips the check where tasks do not keep to theirs.
func (d lenient) Lacks(feature job.Feature) string {
	if feature == job.OwnList {
		return ""
	}
	return d.Driver.Lacks(feature)
}

func (d lenient) Submit(f *scripted.Flow, s job.Submission) job.Receipt {
	c, own := caller{f}, conversationOf(s.Parent)
	own.mu.Lock()
	contextID, others := own.id, own.tasks
	own.mu.Unlock()
	receipt := d.Driver.Submit(f, s)
	if len(others) > 0 {
		isNew := receipt.Accepted() && !slices.Contains(others, receipt.ID)
		if !isNew || contextID == nil || contextOf(c.get(receipt.ID)) != contextID {
			c.Skipf(noSecondTask)
		}
	}
	if receipt.Accepted() {
		c.relyOn(receipt.ID)
	}
	return receipt
}

type conversation struct {
	turn   sync.Mutex // has submits that do not race take turns, so that each knows the context of the first
	mu     sync.Mutex
	id     any // nil until a task has been made
	tasks  []string
	params map[string]object // by key, so that a copy is the same message
}

func conversationOf(p *job.Parent) *conversation {
	c, _ := p.Value.(*conversation)
	return c
}

// Lacks what the specification does not have.
func (d Driver) Lacks(feature job.Feature) string {
	switch feature {
	case job.Resume, job.Deny, job.Token, job.Remove, job.KeyHeader, job.OneAtATime, job.Usage, job.OneAnswer, job.OwnerDriven:
		return "A2A does not have that"
	case job.OwnList:
		return "an agent may put other tasks in a context, or give a task none"
	case job.Key:
		if !d.deduplicates {
			return "needs promises.deduplication in conform.yaml"
		}
	}
	return ""
}

// Recipe has a task pause by asking for input.
func (Driver) Recipe(name string) string { return strings.Replace(name, job.Approval, "input", 1) }

// NewKey is a messageId.
func (Driver) NewKey() string { return "conform-" + uuid.NewString() }

// Given makes nothing. A stranger has to be one whom the agent serves.
func (Driver) Given(f *scripted.Flow) *job.Parent {
	if f.Identity() == stranger {
		caller{f}.require(strangerAdmitted)
	}
	return &job.Parent{Value: &conversation{params: map[string]object{}}}
}

func (a answer) reply() job.Reply {
	reply := job.Reply{Reply: a.Reply.Reply, Result: job.Refused}
	switch {
	case a.Status == 0:
		reply.Result = job.Lost
	case a.error() == "":
		reply.Result = job.Accepted
	case a.error() == notFound:
		reply.Result = job.NotFound
	}
	return reply
}

// Submit takes the prompt as its text, unless the recipe has parts.
func (d Driver) Submit(f *scripted.Flow, s job.Submission) job.Receipt {
	c, own := caller{f}.of(d.Recipe(s.Recipe)), conversationOf(s.Parent)
	if !s.Racing {
		own.turn.Lock()
		defer own.turn.Unlock()
	}
	var a answer
	if lasts := s.Recipe == job.Long || s.Recipe == job.Chatty; lasts && !d.deduplicates {
		a = c.sendGoing(func() object {
			s.Key = d.NewKey()
			return own.message(c, s)
		})
	} else {
		r := c.Method(sendArgs(immediate, own.message(c, s)))
		r.Racing, r.Drop = s.Racing, s.Drop
		a = c.open(c.Send(r))
	}
	receipt := job.Receipt{Reply: a.reply(), ID: idOf(a.task())}
	if receipt.Accepted() && receipt.ID == "" {
		c.Skipf("the agent answers this recipe with a Message; give it one for which it makes a Task")
	}
	if receipt.Accepted() {
		own.mu.Lock()
		defer own.mu.Unlock()
		own.id, own.tasks = a.task().Get("contextId").Value, append(own.tasks, receipt.ID)
	}
	return receipt
}

func (own *conversation) message(c caller, s job.Submission) object {
	own.mu.Lock()
	defer own.mu.Unlock()
	if own.params[s.Key] == nil {
		message := object{"messageId": s.Key}
		if own.id != nil {
			message["contextId"] = own.id
		}
		ofRecipe := paramsOf(node{Value: c.Method(sendArgs(immediate, object{})).Values.Body})
		if s.ExactPrompt || !ofRecipe.Get("message").Has("parts") {
			message["parts"] = []any{object{"text": s.Prompt}}
		}
		own.params[s.Key] = object{"message": message}
	}
	return own.params[s.Key]
}

func jobState(word string) job.State {
	switch word {
	case completed:
		return job.Succeeded
	case failed, rejected:
		return job.Failed
	case canceled:
		return job.Cancelled
	case inputRequired, authRequired:
		return job.Paused
	}
	return job.Active
}

// Get gives the parts of a task that are final, since its history may yet gain a last word. It ends the try if the
// owner's task has been purged.
func (Driver) Get(f *scripted.Flow, j job.Ref) (record job.Record) {
	c := caller{f}
	a := c.call("GetTask", object{"id": j.ID})
	if a.error() == notFound && f.Identity() == config.Owner {
		c.purged()
	}
	if a.error() == "" {
		record = recordOf(a.result)
	}
	record.Reply = a.reply()
	return record
}

// recordOf takes the status of a task that asks for input as its token, if that can tell two questions apart.
func recordOf(task node) job.Record {
	record := job.Record{Word: state(task), State: jobState(state(task))}
	record.Data = object{"contextId": task.Get("contextId").Value, "artifacts": task.Get("artifacts").Value}
	if status := task.Get("status"); state(task) == inputRequired && len(status.Names()) > 1 {
		record.Token = expression.Text(status.Value)
	}
	return record
}

// Answers reads the task once.
func (Driver) Answers(f *scripted.Flow, j job.Ref) bool {
	return job.Answers(f, f.Method("GetTask", scripted.Args{Body: object{"id": j.ID}}))
}

// Events subscribes to the task. One that has ended cannot be subscribed to, so its stream is the Task alone.
func (Driver) Events(f *scripted.Flow, j job.Ref, _ string) job.Stream {
	c := caller{f}
	c.require(streams)
	reply := c.Send(c.Method("SubscribeToTask", scripted.Args{Body: object{"id": j.ID}}))
	var refusal node
	stream := job.NewStream(job.Reply{Reply: reply.Reply}, func(e *job.Event) {
		var result node
		result, refusal = reply.Open(e.Data)
		*e = eventOf(result)
	})
	if reply.Stream == nil {
		_, refusal = reply.Open(reply.Body)
	} else if first, err := stream.Next(); err != nil {
		c.Must(err)
	} else if refusal.IsNil() {
		return stream.After(first)
	}
	reply.Close()
	a := c.call("GetTask", object{"id": j.ID})
	if !isTerminal(state(a.result)) {
		return job.Stream{Reply: answer{Reply: reply, refusal: refusal}.reply()}
	}
	return job.NewStream(a.reply(), nil).After(eventOf(node{Value: object{"task": a.result.Value}}))
}

func eventOf(result node) job.Event {
	e := job.Event{Data: result.Value}
	artifacts := append(result.Get("task", "artifacts").Items(), result.Get("artifactUpdate", "artifact"))
	for _, artifact := range artifacts {
		e.Text += strings.Join(artifact.Get("parts").Texts("text"), "")
	}
	if word := stateOf(result.Value); word != "" {
		e.State = jobState(word)
	}
	return e
}

// Cancel asks for the task to stop.
func (Driver) Cancel(f *scripted.Flow, j job.Ref) job.Reply {
	return caller{f}.call("CancelTask", object{"id": j.ID}).reply()
}

// Answer sends the task a message of recipes.quick.
func (Driver) Answer(f *scripted.Flow, j job.Ref, _ job.Decision) job.Reply {
	return caller{f}.of(check.DefaultRecipe).send(immediate, object{"message": object{"taskId": j.ID}}).reply()
}

// List reads the tasks of the parent's context.
func (Driver) List(f *scripted.Flow, p *job.Parent, cursor any, limit int) job.Page {
	c, own := caller{f}, conversationOf(p)
	c.require(lists)
	own.mu.Lock()
	params := object{"contextId": own.id, "pageSize": 100}
	own.mu.Unlock()
	if limit > 0 {
		params["pageSize"] = limit
	}
	if cursor != nil {
		params["pageToken"] = cursor
	}
	a := c.call("ListTasks", params)
	return job.Page{Reply: a.reply(), Rows: rowsOf(a.result), Next: a.result.Get("nextPageToken").Value}
}

func rowsOf(page node) (rows []job.Row) {
	for _, task := range page.Get("tasks").Items() {
		rows = append(rows, job.Row{ID: idOf(task), State: jobState(state(task)), Data: task.Value})
	}
	return rows
}

// Remove is never called, since the Driver lacks it.
func (d Driver) Remove(f *scripted.Flow, _ job.Ref) job.Reply {
	f.Skipf("%s", d.Lacks(job.Remove))
	return job.Reply{}
}

package agentworker

import (
	"maps"
	"strings"
	"sync"

	"github.com/google/uuid"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/config"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/job"
	"github.com/conform/conform/internal/job/rules"
	"github.com/conform/conform/suites/agentworker/fixture"
)

// Driver binds the rules of any job API to the worker's durable runs. A parent is a session, which its first run makes.
type Driver struct{}

// NewDriver returns the Driver, which is the same for every config.
func NewDriver(*config.Config) job.Driver { return Driver{} }

// shared is a check that runs cases of those rules. Its Driver may add what the contract says of the replies.
func shared(id, rule string, d job.Driver, cases ...rules.Case) scripted.Check {
	var needs rules.Needs
	for _, c := range cases {
		needs = needs.With(c.Needs)
	}
	return scripted.Check{ID: id, Rule: rule, Uses: starts(needs.RecipesOf(d)...), RunsAtOnce: needs.Jobs, Run: func(f *scripted.Flow) {
		for _, c := range cases {
			job.Run(f, d, c.Run)
		}
	}}
}

// asJob takes the shared steps on a run that a fixture made.
func asJob(f *scripted.Flow, d job.Driver, run fixture.Run, steps func(*job.Client, *job.Job)) {
	job.Run(f, d, func(c *job.Client) {
		j := &job.Job{ID: run.TaskID}
		c.Read(j)
		steps(c, j)
	})
}

type session struct {
	mu       sync.Mutex
	id       any // nil until a run has been accepted
	jobID    string
	requests map[string]check.Request // by key, so that a copy is the same request
}

func sessionOf(p *job.Parent) *session {
	s, _ := p.Value.(*session)
	return s
}

// Lacks removal, since the worker removes only a whole session, and any promise about a key with another body.
func (Driver) Lacks(feature job.Feature) string {
	return map[job.Feature]string{
		job.Remove:   "the worker removes no single run",
		job.KeyBound: "the worker answers a known key with its run, whatever the body",
	}[feature]
}

// Recipe has a run fail by going over its budget.
func (Driver) Recipe(name string) string { return strings.Replace(name, job.Failing, "over_budget", 1) }

// NewKey is a UUID.
func (Driver) NewKey() string { return uuid.NewString() }

// Given sends nothing.
func (Driver) Given(f *scripted.Flow) *job.Parent {
	fixture.Durable.Require(f)
	return &job.Parent{Value: &session{jobID: fixture.NewJobID(), requests: map[string]check.Request{}}}
}

// Submit takes the prompt as its objective, unless the recipe has one.
func (d Driver) Submit(f *scripted.Flow, s job.Submission) job.Receipt {
	if s.Recipe == job.Approval {
		fixture.RequireApprovals(f)
	}
	r := d.submitRequest(f, s)
	r.As, r.Racing, r.Drop = f.Identity(), s.Racing, s.Drop
	reply := f.Send(r)
	receipt := job.Receipt{Reply: job.Sort(f, reply.Reply), ID: reply.JSON.Get("taskId").Text()}
	if own := sessionOf(s.Parent); receipt.Accepted() {
		own.mu.Lock()
		defer own.mu.Unlock()
		own.id = reply.JSON.Get("sessionId").Value
		if s.Recipe == job.Long {
			reliesOn(f, fixture.RunOf(reply.JSON))
		}
	}
	return receipt
}

func (d Driver) submitRequest(f *scripted.Flow, s job.Submission) check.Request {
	own := sessionOf(s.Parent)
	own.mu.Lock()
	defer own.mu.Unlock()
	if r, known := own.requests[s.Key]; known {
		return r
	}
	body := object{"jobId": own.jobID}
	if own.id != nil {
		body["sessionId"] = own.id
	}
	r := f.Recipe(d.Recipe(s.Recipe)).Request("runsCreate", scripted.Args{Header: object{"Idempotency-Key": s.Key}, Body: body})
	r.Values.Body = merged(object{"objective": s.Prompt}, r.Values.Body.(object))
	if s.ExactPrompt {
		r.Values.Body = merged(r.Values.Body.(object), object{"objective": s.Prompt})
	}
	own.requests[s.Key] = r
	return r
}

func ofRef(j job.Ref) scripted.Args { return scripted.Args{Path: object{"taskId": j.ID}} }

func stateOf(status, errorCode node) job.State {
	switch {
	case errorCode.Is("cancelled"):
		return job.Cancelled
	case status.Is("failed"), status.Is("completed") && !errorCode.Is(nil, ""):
		return job.Failed
	case status.Is(terminalStatuses...):
		return job.Succeeded
	case status.Is("suspended"):
		return job.Paused
	}
	return job.Active
}

// Get counts a suspended run as paused once its approval is listed, and adds that row to its data.
func (Driver) Get(f *scripted.Flow, j job.Ref) job.Record {
	reply := send(f, "runsGet", ofRef(j))
	record, run := job.Record{Reply: job.Sort(f, reply.Reply)}, reply.JSON
	if !record.Accepted() {
		return record
	}
	record.Data, record.Word, record.State = run.Value, run.Get("status").Text(), stateOf(run.Get("status"), run.Get("errorCode"))
	if tokens := run.Get("result", "stats", "tokens"); !tokens.IsNil() {
		record.Usage = new(tokens.Int())
	}
	if record.State != job.Paused {
		return record
	}
	row := pendingRow(f, fixture.RunOf(run))
	if row.IsNil() {
		record.State = job.Active
	}
	record.Data = object{"sessionId": run.Get("sessionId").Value, "pending": row.Value}
	record.Token = f.T.Show([]any{row.Get("boundCallId").Value, row.Get("toolCallId").Value, row.Get("createdAt").Value})
	return record
}

// Answers reads the run once.
func (Driver) Answers(f *scripted.Flow, j job.Ref) bool {
	return job.Answers(f, f.Request("runsGet", ofRef(j)))
}

// Events gives no id to an event that a replay need not have.
func (Driver) Events(f *scripted.Flow, j job.Ref, after string) job.Stream {
	return job.NewStream(openEvents(f, j, after), describeEvent)
}

func openEvents(f *scripted.Flow, j job.Ref, after string) job.Reply {
	return job.Sort(f, send(f, "runsEvents", fixture.Run{TaskID: j.ID}.EventsAfter(after)).Reply)
}

func describeEvent(e *job.Event) {
	switch data := (node{Value: e.Data}); {
	case !fixture.IsStored(data):
		e.ID = ""
	case data.Get("type").Is("text"):
		e.Text = data.Get("text").Text()
	case data.Get("type").Is("done"):
		e.State = stateOf(data.Get("result", "status"), data.Get("result", "errorCode"))
	case data.Get("type").Is("failed"):
		e.Named = job.Failed
	}
}

// Cancel asks for the run to stop, and waits until the replica that has it can have heard.
func (Driver) Cancel(f *scripted.Flow, j job.Ref) job.Reply {
	reply := send(f, "runsCancel", ofRef(j))
	if f.T.Env.Config.Target.Replicas > 1 && reply.JSON.Get("status").Is("cancelling") {
		f.Within(heartbeat(f), func() bool { return hasEnded(f, fixture.Run{TaskID: j.ID}) })
	}
	return job.Sort(f, reply.Reply)
}

// Answer approves no tool but that of recipes.approval.
func (Driver) Answer(f *scripted.Flow, j job.Ref, d job.Decision) job.Reply {
	row, body := node{Value: d.Record}.Get("pending"), object{"decision": "deny"}
	if d.Approve {
		tool := f.T.Env.Config.Recipes[job.Approval].Tool
		skipUnless(f, tool != "" && !row.Get("toolName").IsNil(), "needs recipes.approval.tool in conform.yaml, and a worker that names the tool: no other is ever approved")
		retryUnless(f, strings.EqualFold(row.Get("toolName").Text(), tool), "the run of recipes.approval asked about another tool")
		body["decision"] = "approve"
	}
	for name, value := range fixture.Binding(row) {
		body[name] = value
		if d.Forged {
			body[name] = job.Altered(row.Get(name).Text())
		}
	}
	skipUnless(f, len(body) > 1 || !d.Forged && !d.Borrowed, "the approval's row has no binding")
	own := node{Value: j.Latest}.Get("pending")
	skipUnless(f, !d.Borrowed || !maps.Equal(fixture.Binding(row), fixture.Binding(own)), "both checkpoints have one binding")
	args := allowing(withBody(ofSession(fixture.RunOf(node{Value: j.Latest})), body), "4XX")
	return job.Sort(f, send(f, "approvalsDecide", args).Reply)
}

// List reads the task list under the parent's jobId.
func (Driver) List(f *scripted.Flow, p *job.Parent, cursor any, limit int) job.Page {
	query := object{"jobId": sessionOf(p).jobID, "cursor": cursor}
	if limit > 0 {
		query["limit"] = limit
	}
	reply := send(f, "traceList", scripted.Args{Query: query})
	page := job.Page{Reply: job.Sort(f, reply.Reply), Next: reply.JSON.Get("nextCursor").Value}
	for _, row := range list(reply.JSON.Get("tasks")) { // a row does not tell a cancelled run from a failed one
		page.Rows = append(page.Rows, job.Row{ID: row.Get("id").Text(), Data: row.Value})
	}
	return page
}

// Remove is never called, since the Driver lacks it.
func (Driver) Remove(f *scripted.Flow, _ job.Ref) job.Reply {
	f.Skipf("%s", Driver{}.Lacks(job.Remove))
	return job.Reply{}
}

// Package binding is the job.Driver that a config's job block describes.
package binding

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/conform/conform/internal/config"
	"github.com/conform/conform/internal/job"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/guess"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/openapi/sample"
	"github.com/conform/conform/internal/text/yamlfile"
)

// The promises that a job block reads.
const (
	LastEventID = "last_event_id"
	OneAtATime  = "one_at_a_time"
)

// Binding is a job block, held to its contract.
type Binding struct {
	block      *config.Job
	config     *config.Config
	graph      *resource.Graph
	data       *sample.Generator
	operations map[*config.Call]*contract.Operation
	lacks      map[job.Feature]string
	makesNew   sync.Map // the givens that are known to make another thing each time
}

var _ job.Driver = (*Binding)(nil)

// New checks the config's job block against the contract.
func New(c *config.Config, spec *contract.Contract, graph *resource.Graph) (*Binding, error) {
	b := &Binding{block: c.Job, config: c, graph: graph, data: sample.New(spec, 1), operations: map[*config.Call]*contract.Operation{}}
	for _, call := range c.Job.Calls() {
		op, found := spec.Operation(call.Operation.Name)
		if !found {
			var names []string
			for _, op := range spec.Operations {
				names = append(names, op.Name)
			}
			return nil, fmt.Errorf("%s: %s: the contract has no operation %q%s", call.Operation.At, call.Key, call.Operation.Name, yamlfile.Suggest(call.Operation.Name, names))
		}
		if err := checkPath(call, op); err != nil {
			return nil, fmt.Errorf("%s: %s: %w", call.Operation.At, call.Key, err)
		}
		b.operations[call] = op
	}
	if call := b.unaimed(); call != nil {
		return nil, fmt.Errorf("%s: %s reads neither {{ id }} nor anything that job.given made, so it could act on a job that is not conform's; pass it one of them",
			call.Operation.At, call.Key)
	}
	b.lacks = b.features()
	return b, nil
}

func checkPath(call *config.Call, op *contract.Operation) error {
	given := call.Path.Names()
	for _, name := range given {
		if op.Parameter("path", name) == nil {
			return fmt.Errorf("%s has no path parameter %q; its path is %s", op.Name, name, op.Path)
		}
	}
	for _, p := range op.Parameters {
		if p.In == "path" && !slices.Contains(given, p.Name) {
			return fmt.Errorf("%s needs a value for %q under path", op.Name, p.Name)
		}
	}
	return nil
}

// unaimed is a write to a job that does not say which, or nil.
func (b *Binding) unaimed() *config.Call {
	for _, call := range []*config.Call{b.block.Cancel, b.block.Answer, b.block.Remove} {
		if call != nil && !namesJob(call) && !b.namesParent(call) {
			return call
		}
	}
	return nil
}

func namesJob(call *config.Call) bool { return call.Reads("id") || call.Reads("job") }

// namesParent reports whether the call reads something that a given makes anew for each parent.
func (b *Binding) namesParent(call *config.Call) bool {
	return slices.ContainsFunc(b.block.Given, func(given *config.Call) bool { return !b.operations[given].Safe() && call.Reads(given.Name) })
}

// Essential names the operations that every check calls.
func (b *Binding) Essential() []string {
	return []string{b.operations[b.block.Submit].Name, b.operations[b.block.Get].Name}
}

// Lacks names the key that would turn a feature on.
func (b *Binding) Lacks(feature job.Feature) string { return b.lacks[feature] }

func (b *Binding) features() map[job.Feature]string {
	block, lacks := b.block, map[job.Feature]string{}
	need := func(feature job.Feature, has bool, what string, first ...job.Feature) {
		for _, other := range first {
			lacks[feature] = cmp.Or(lacks[feature], lacks[other])
		}
		if !has {
			lacks[feature] = cmp.Or(lacks[feature], "needs "+what+" in conform.yaml")
		}
	}
	need(job.Events, block.Events != nil, "job.events")
	need(job.Resume, b.resumes(), "promises."+LastEventID, job.Events)
	need(job.Replay, b.config.Promises[LastEventID].Value == true, "promises."+LastEventID, job.Events)
	need(job.OwnStream, namesJob(block.Events), "a job.events that reads {{ id }}", job.Events)
	lacks[job.Ends] = "a job block does not say whether streams end"
	need(job.Text, block.EventText != nil, "job.events.text", job.Events)
	need(job.Cancel, block.Cancel != nil, "job.cancel")
	need(job.Answer, block.Answer != nil, "job.answer")
	need(job.Deny, block.Answer.Reads("approve"), "a job.answer that reads {{ approve }}", job.Answer)
	need(job.Token, b.takesToken(), "a job.answer that names the job, and reads a token from {{ job }}", job.Answer)
	need(job.List, block.List != nil, "job.list")
	need(job.Paging, block.Next != nil, "job.list.next", job.List)
	need(job.OwnList, b.namesParent(block.List), "a job.list that reads what job.given made", job.List)
	need(job.Remove, block.Remove != nil, "job.remove")
	need(job.KeyHeader, block.KeyHeader != "" || config.Reads("key", block.Submit.Headers), "job.key")
	need(job.Key, block.KeyHeader != "" || block.Submit.Reads("key"), "job.key")
	chatty := b.config.Recipes[job.Chatty]
	varies := config.Reads("prompt", block.Submit.Body) || config.Reads("unique", block.Submit.Body) || chatty != nil && chatty.Body != nil
	need(job.KeyBound, varies, "a job.submit whose body reads {{ prompt }}", job.Key)
	if !b.bindsKeyToBody() {
		lacks[job.KeyBound] = cmp.Or(lacks[job.Key], `needs a sentence in the contract's description of the submit, such as "A key with another body is refused."`)
	}
	need(job.Parents, b.namesParent(block.Submit), "a job.submit that reads what job.given made")
	aimless := slices.ContainsFunc([]*config.Call{block.Get, block.Cancel, block.Remove}, func(call *config.Call) bool { return call != nil && !namesJob(call) })
	need(job.Siblings, !aimless, "a job.get, job.cancel and job.remove that read {{ id }}")
	need(job.OneAtATime, b.config.Promises[OneAtATime].Value == true, "promises."+OneAtATime)
	need(job.Concurrency, lacks[job.OneAtATime] != "" || lacks[job.Parents] == "", "job.given, to have two jobs active under promises."+OneAtATime+",")
	need(job.Usage, block.Tokens != nil, "job.tokens")
	return lacks
}

// bindsKeyToBody reports whether a sentence about the submit says that a key is refused with another body.
func (b *Binding) bindsKeyToBody() bool {
	op := b.operations[b.block.Submit]
	said := op.Summary + ". " + op.Description
	aboutKey := func(text string) { said += ". key: " + sentenceEnd.ReplaceAllString(text, ". key: ") }
	if header := op.Parameter("header", b.block.KeyHeader); header != nil {
		aboutKey(header.Description)
	}
	if media := op.Body.Preferred(); media != nil {
		for _, field := range resource.Fields(media.Schema) {
			if namesKey.MatchString(field.Name) {
				aboutKey(field.Schema.Description())
			}
		}
	}
	for _, status := range []int{http.StatusBadRequest, http.StatusConflict, http.StatusUnprocessableEntity} {
		if response := op.Response(status); response != nil {
			said += ". refused: " + response.Description
		}
	}
	return slices.ContainsFunc(sentenceEnd.Split(strings.ToLower(said), -1), func(sentence string) bool {
		return saysOtherBody.MatchString(sentence) && namesKey.MatchString(sentence) && saysRefusal.MatchString(sentence)
	})
}

var (
	sentenceEnd   = regexp.MustCompile(`\.\s+`)
	namesKey      = regexp.MustCompile(`(?i)key|idempoten|request[_ -]?id|client[_ -]?token`)
	saysOtherBody = regexp.MustCompile(guess.SaysKeyBoundToBody.String() + `|(different|other|changed)\s+(body|content|input|data|argument)`)
	saysRefusal   = regexp.MustCompile(`refus|reject|error|fail|conflict|must not|cannot|not allowed|\b4\d\d\b`)
)

// takesToken reports whether the answer has a token beside what names the job. An altered token that was all the
// address there is could be that of somebody else's job.
func (b *Binding) takesToken() bool {
	answer := b.block.Answer
	if !answer.Reads("job") {
		return false
	}
	inBoth := config.Reads("job", answer.Path) && config.Reads("job", answer.Query, answer.Headers, answer.Body)
	return inBoth || answer.Reads("id") || b.namesParent(answer)
}

// resumes follows the promise or, with none, what the call and the contract say.
func (b *Binding) resumes() bool {
	events := b.block.Events
	if promise, given := b.config.Promises[LastEventID]; given || events == nil {
		return promise.Value == true
	}
	return events.Reads("last_id") || b.operations[events].Parameter("header", lastEventIDHeader) != nil
}

// Recipe keeps the names as they are.
func (b *Binding) Recipe(name string) string { return name }

// NewKey fits the schema of the key's header, if it has one.
func (b *Binding) NewKey() string {
	return b.data.Key(b.operations[b.block.Submit].Parameter("header", b.block.KeyHeader))
}

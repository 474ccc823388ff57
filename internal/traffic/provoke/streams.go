package provoke

import (
	"bytes"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"github.com/conform/conform/internal/text/jsonvalue"
	"github.com/conform/conform/internal/traffic/clientrules"
	"github.com/conform/conform/internal/wire/exchange"
	"github.com/conform/conform/internal/wire/stream"
)

// logPlan is what becomes of one log of events, over all its connections.
type logPlan struct {
	cuts  []cut
	evict bool
	// novel is the same on every read, so that a replay still equals what came first.
	novel        bool
	cutAt        string // the id before the last cut
	retainedFrom int
}

type cut struct {
	kind  Kind
	after int // events
}

// opening is how many logs come before cuts become rare.
const opening = 10

func (p *Provoker) planLog(resumable bool) *logPlan {
	d := p.deck("log " + strconv.FormatBool(resumable))
	d.dealt++
	n := d.dealt - (d.dealt+1)/4 + int(p.seed%4) // counts those that are cut
	plan := &logPlan{novel: d.dealt <= 2 || d.random.IntN(3) == 0}
	owed := resumable && p.binding.Eviction != nil && p.made[Evict] < 2 && d.dealt <= 4*opening
	// The calm ones show what the client does without trouble.
	if calm := d.dealt%4 == 3; calm || d.dealt > opening && !owed && d.random.IntN(4) > 0 {
		return plan
	}
	kinds := []Kind{CutBetween, CutInside}
	switch kind := kinds[n%2]; {
	case !resumable:
		plan.cuts = []cut{{kind, 1 + d.random.IntN(2)}}
	case (n+n/2)%2 == 0 && p.binding.Eviction != nil, owed && d.dealt > opening:
		plan.cuts, plan.evict = []cut{{kind, 1}}, true
	default:
		plan.cuts = []cut{{kind, 2 + d.random.IntN(2)}, {kinds[(n+1)%2], 1 + d.random.IntN(3)}}
	}
	return plan
}

// Play is what becomes of one connection to an event stream. One goroutine uses it.
type Play struct {
	// Evicts says that the stream is to be refused, if its next events allow that.
	Evicts bool

	provoker  *Provoker
	call      *clientrules.Call
	header    http.Header
	plan      *logPlan
	cut       cut
	resumable bool
	events    int
	last      string
	over      bool
	kinds     []Kind
}

// Play plans a stream that the server has begun. It returns nil to leave it alone.
func (p *Provoker) Play(c *clientrules.Call, header http.Header) *Play {
	p.mu.Lock()
	defer p.mu.Unlock()
	name, log := c.Operation.Name, p.binding.Log(c)
	resumable, afresh := slices.Contains(p.binding.Resumable, name), slices.Contains(p.binding.Afresh, name)
	play := &Play{provoker: p, call: c, header: header, resumable: resumable, last: c.Request.Header.Get("Last-Event-ID")}
	if !resumable && !afresh { // a cut would end its work for good
		play.plan = &logPlan{novel: p.draw("live "+name, 3, inOrder(UnknownField, UnknownField)) != ""}
	} else if play.plan = p.logs.Get(log); play.plan == nil {
		play.plan = p.planLog(resumable)
		p.logs.Put(log, play.plan)
	} else if afresh && len(play.plan.cuts) == 0 { // every reader has this log; the connection after a cut is left whole
		p.logs.Take(log)
	}
	plan := play.plan
	switch {
	case plan.evict && plan.cutAt != "" && plan.cutAt == play.last:
		play.Evicts, plan.evict = true, false
	case len(plan.cuts) > 0:
		play.cut, plan.cuts = plan.cuts[0], plan.cuts[1:]
	case !plan.novel && p.binding.OpenFrames[name].Data == nil:
		return nil
	}
	return play
}

// Lookahead is how many events show that a stream will go on without its next two.
const Lookahead = 6

// Evict gives the refusal of a resume, given the events that would come next, or nil if the client could not do
// without the first two. The first is evicted, and a client may take "from the second" to mean after it.
func (p *Play) Evict(next []exchange.Frame) *Reply {
	b := p.provoker.binding
	settles := slices.IndexFunc(next, b.Settles)
	if settles < 2 && (settles >= 0 || len(next) < Lookahead) {
		return nil
	}
	from, err := strconv.Atoi(next[1].ID)
	if err != nil || !next[0].HasID {
		return nil
	}
	p.provoker.mu.Lock()
	defer p.provoker.mu.Unlock()
	p.plan.retainedFrom = from
	return refusal(Evict, b.Eviction.Status, map[string]any{"error": "that event is no longer kept", b.Eviction.Member: from})
}

// Step is what a client gets in place of one frame.
type Step struct {
	Text  []byte
	Cut   Kind            // if set, the connection is broken after Text, and the frame has not come
	Novel []Kind          // the first of their kind on this connection
	Added *exchange.Frame // an event of an unknown kind, with which Text ends
	Hold  bool            // the place is one for such an event, so the client is given time to hang up
}

// Frame takes a frame and its bytes.
func (p *Play) Frame(frame exchange.Frame, text []byte) Step {
	if !frame.HasData {
		return Step{Text: text}
	}
	b := p.provoker.binding
	// The cut comes when there is a next event to withhold, and before the client could take the stream for done.
	due := p.events >= p.cut.after || p.events > 0 && b.Settles(frame)
	if p.cut.kind != "" && due && !p.over && (p.last != "" || !p.resumable) {
		p.provoker.mu.Lock()
		defer p.provoker.mu.Unlock()
		p.plan.cutAt = p.last
		if p.cut.kind == CutBetween {
			return Step{Cut: CutBetween}
		}
		return Step{Cut: CutInside, Text: unfinished(text)}
	}
	p.events++
	p.over = p.over || b.Settles(frame)
	if frame.HasID {
		p.last = frame.ID
	}
	step := Step{Text: text}
	if p.plan.novel {
		step = p.novel(frame, text)
	}
	if extra, open := b.OpenFrames[p.call.Operation.Name]; open && p.events == clientrules.OpenFrameAfter && !p.over {
		p.addFrame(&step, extra)
	}
	return step
}

// addFrame leaves out one connection in three, which shows whether the client would have left there anyway.
func (p *Play) addFrame(step *Step, extra exchange.Frame) {
	p.provoker.mu.Lock()
	kind := p.provoker.draw("frame "+p.call.Operation.Name, 2, inOrder(UnknownMember, UnknownMember, ""))
	p.provoker.mu.Unlock()
	step.Hold = true
	if more := p.legalText(extra); more != nil && kind != "" {
		extra.HasData = true
		step.Text, step.Added, step.Novel = append(slices.Clip(step.Text), more...), &extra, append(step.Novel, kind)
	}
}

// unfinished gives the start of an event, which has its id: up to the middle of its data, or all but its blank line.
func unfinished(text []byte) []byte {
	data, end := max(bytes.Index(text, []byte("data")), 0), len(bytes.TrimRight(text, "\r\n"))
	if lastLine := text[bytes.LastIndexAny(text[:end], "\r\n")+1:]; bytes.HasPrefix(lastLine, []byte("id:")) {
		return text[:end+1]
	}
	return text[:(data+end)/2]
}

func (p *Play) novel(frame exchange.Frame, text []byte) Step {
	b, name := p.provoker.binding, p.call.Operation.Name
	step := Step{Text: text}
	note := func(kind Kind) {
		if !slices.Contains(p.kinds, kind) {
			p.kinds, step.Novel = append(p.kinds, kind), append(step.Novel, kind)
		}
	}
	if data, isObject := jsonvalue.Clone(frame.Data).(map[string]any); isObject {
		member := b.OpenEvent != nil && b.OpenEvent(name, jsonvalue.Node{Value: data})
		frame.Data = data
		if payload, wrapped := data[b.Payload].(map[string]any); wrapped {
			data = payload
		}
		data[unknownField] = true
		if changed := p.legalText(frame); changed != nil {
			step.Text = changed
			if note(UnknownField); member {
				note(UnknownMember)
			}
		}
	}
	return step
}

// legalText writes an event, or gives nil if the contract does not allow it.
func (p *Play) legalText(frame exchange.Frame) []byte {
	data, err := jsonvalue.Encode(frame.Data)
	judge, _ := p.provoker.validator.Head(p.call.Operation, http.StatusOK, p.header)
	event := stream.Event{Name: frame.Name, ID: frame.ID, HasID: frame.HasID, Data: data, HasData: true}
	if _, problems := judge.Event(event); err != nil || len(problems) > 0 {
		return nil
	}
	var text []byte
	if frame.HasID {
		text = fmt.Appendf(text, "id: %s\n", frame.ID)
	}
	if frame.Name != "" {
		text = fmt.Appendf(text, "event: %s\n", frame.Name)
	}
	return fmt.Appendf(text, "data: %s\n\n", data)
}

// Package provoke decides, by seed, what legal trouble a client meets, and when.
package provoke

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/validate"
	"github.com/conform/conform/internal/text/jsonvalue"
	"github.com/conform/conform/internal/traffic/clientrules"
	"github.com/conform/conform/internal/traffic/har"
	"github.com/conform/conform/internal/traffic/recent"
)

// Kind is one kind of trouble.
type Kind string

// The kinds. The zero Kind is no trouble.
const (
	CutBetween    Kind = "cut-between-frames"
	CutInside     Kind = "cut-inside-frame"
	DropReply     Kind = "drop-reply"
	RateLimit     Kind = "rate-limit"
	Unavailable   Kind = "unavailable"
	Evict         Kind = "evict"
	Mismatch      Kind = "binding-mismatch"
	Stale         Kind = "stale-approval"
	OddCursor     Kind = "odd-cursor"
	UnknownField  Kind = har.UnknownField
	UnknownMember Kind = har.UnknownMember
)

// Header names the kind on a reply that conform made up.
const Header = "Conform-Provoked"

// Provoker is safe for concurrent use. Each sort of call has a random source of its own, so that what one meets does
// not hang on how it interleaves with the others.
type Provoker struct {
	binding   *clientrules.Binding
	validator *validate.Validator
	seed      uint64

	mu      sync.Mutex
	made    map[Kind]int
	decks   map[string]*deck
	spared  recent.Map[string, bool] // digests and keys whose next request is a retry
	dropped recent.Map[string, int]  // by digest, how many more copies lose their reply
	logs    recent.Map[string, *logPlan]
	gates   recent.Map[string, *gatePlan]
}

// New returns a provoker. The validator makes sure that what it adds to a reply is legal.
func New(b *clientrules.Binding, v *validate.Validator, seed uint64) *Provoker {
	return &Provoker{binding: b, validator: v, seed: seed, made: map[Kind]int{}, decks: map[string]*deck{}}
}

// Summary says how often each kind was met.
func (p *Provoker) Summary() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	var parts []string
	for _, kind := range slices.Sorted(maps.Keys(p.made)) {
		parts = append(parts, fmt.Sprintf("%s %d", kind, p.made[kind]))
	}
	if parts == nil {
		return "nothing, as no call gave an opening"
	}
	return strings.Join(parts, ", ")
}

// Made counts trouble that a client has met.
func (p *Provoker) Made(kinds ...Kind) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, kind := range kinds {
		p.made[kind]++
	}
}

// deck deals its opening cards in order, and after them one of those at random, now and then.
type deck struct {
	random  *rand.Rand
	opening []Kind
	dealt   int
}

// draw deals from the named deck. After its opening, one draw in rarity gives a card. The caller holds the lock.
func (p *Provoker) draw(name string, rarity int, opening func(*rand.Rand) []Kind) Kind {
	d := p.deck(name)
	if d.opening == nil {
		d.opening = opening(d.random)
	}
	if d.dealt++; d.dealt <= len(d.opening) {
		return d.opening[d.dealt-1]
	}
	if rarity == 0 || d.random.IntN(rarity) > 0 {
		return ""
	}
	return d.opening[d.random.IntN(len(d.opening))]
}

func (p *Provoker) deck(name string) *deck {
	if p.decks[name] == nil {
		var stream uint64
		for _, r := range name {
			stream = 31*stream + uint64(r)
		}
		p.decks[name] = &deck{random: rand.New(rand.NewPCG(p.seed, stream))}
	}
	return p.decks[name]
}

func shuffled(random *rand.Rand, kinds ...Kind) []Kind {
	random.Shuffle(len(kinds), func(a, b int) { kinds[a], kinds[b] = kinds[b], kinds[a] })
	return kinds
}

func inOrder(kinds ...Kind) func(*rand.Rand) []Kind {
	return func(*rand.Rand) []Kind { return kinds }
}

// Reply is one that conform makes up, or has changed.
type Reply struct {
	Kinds  []Kind
	Status int
	Header http.Header // nil where the server's own stands
	Body   any
}

func refusal(kind Kind, status int, body any) *Reply {
	return &Reply{Kinds: []Kind{kind}, Status: status, Body: body, Header: http.Header{"Content-Type": {"application/json"}, Header: {string(kind)}}}
}

// Plan is what becomes of one call.
type Plan struct {
	// Refusal, if set, is sent, and the target is not asked.
	Refusal *Reply
	// Drop says that a reply which accepts the call never reaches the client, and DropRefusal that no other does.
	Drop, DropRefusal bool
	// Query is what the target is sent.
	Query string
}

// Plan decides what becomes of a call that has just arrived.
func (p *Provoker) Plan(c *clientrules.Call) Plan {
	p.mu.Lock()
	defer p.mu.Unlock()
	plan := Plan{Query: p.plainCursor(c), Refusal: p.refuseDecision(c)}
	op := c.Operation
	header, isSubmit := p.binding.Keys[op.Name]
	switch {
	case plan.Refusal != nil || c.Digest == "":
	case slices.Contains(p.binding.AtMostOnce, op.Name):
		plan.Drop, plan.DropRefusal = p.dropsSingle(c)
	case isSubmit || op.Safe() && (documents(op, RateLimit) || documents(op, Unavailable)):
		kind := p.setback(c, isSubmit, c.Request.Header.Get(header))
		plan.Drop = kind == DropReply
		if kind == RateLimit || kind == Unavailable {
			plan.Refusal = p.putOff(op, kind)
		}
	}
	return plan
}

// dropsSingle also drops the reply to a call that comes again. A client that makes a call twice on purpose stops
// there, and one that retries shows it by a third.
func (p *Provoker) dropsSingle(c *clientrules.Call) (drop, again bool) {
	if left := p.dropped.Take(c.Digest); left > 0 {
		p.dropped.Put(c.Digest, left-1)
		return left > 1, left > 1
	}
	if p.draw("single", 3, inOrder(DropReply, "", DropReply, "", DropReply, "")) == "" {
		return false, false
	}
	p.dropped.Put(c.Digest, 2)
	return true, false
}

// setback troubles no retry, so one is enough to get through, but for that of an operation's second submit with no key.
// Only a client that retries sends that a third time.
func (p *Provoker) setback(c *clientrules.Call, isSubmit bool, key string) Kind {
	if p.dropped.Take(c.Digest) > 0 {
		return DropReply
	}
	if retry := p.spared.Take(c.Digest); retry || key != "" && p.spared.Get(key) {
		return ""
	}
	var kind Kind
	switch deck := "submit " + c.Operation.Name; {
	case isSubmit && key == "" && p.deck(deck+" keyless").dealt < 2:
		if kind = p.draw(deck+" keyless", 0, inOrder("", DropReply)); kind != "" {
			p.dropped.Put(c.Digest, 1)
		}
	case isSubmit:
		// The calm ones show what the client does without trouble.
		kind = p.draw(deck, 8, func(r *rand.Rand) []Kind {
			return slices.Concat([]Kind{""}, shuffled(r, DropReply, RateLimit, Unavailable), []Kind{""},
				shuffled(r, DropReply, RateLimit, Unavailable), []Kind{"", DropReply, "", "", DropReply})
		})
	default:
		kind = p.draw("read", 50, inOrder("", RateLimit, Unavailable, "", Unavailable, RateLimit))
	}
	if kind == "" || kind != DropReply && !documents(c.Operation, kind) {
		return ""
	}
	p.spared.Put(c.Digest, true)
	p.spared.Put(key, true)
	return kind
}

func statusOf(kind Kind) int {
	if kind == RateLimit {
		return http.StatusTooManyRequests
	}
	return http.StatusServiceUnavailable
}

func documents(op *contract.Operation, kind Kind) bool {
	response := op.Response(statusOf(kind))
	return response != nil && response.Status != "default"
}

// putOff gives nil where no plain refusal fits the contract.
func (p *Provoker) putOff(op *contract.Operation, kind Kind) *Reply {
	const text = "try again shortly"
	status := statusOf(kind)
	bodies := []map[string]any{
		{"error": text}, {"message": text}, {"code": status, "message": text}, {"code": string(kind), "message": text},
		{"error": map[string]any{"code": string(kind), "message": text}}, {"type": "about:blank", "title": text, "status": status},
	}
	for _, body := range bodies {
		reply := refusal(kind, status, body)
		if media := (&contract.RequestBody{Content: op.Response(status).Content}).Preferred(); media != nil {
			reply.Header.Set("Content-Type", media.ContentType())
		}
		if kind == RateLimit {
			reply.Header.Set("Retry-After", "1")
		}
		if p.legal(op, status, reply.Header, body) {
			return reply
		}
	}
	return nil
}

func (p *Provoker) legal(op *contract.Operation, status int, header http.Header, body any) bool {
	judge, problems := p.validator.Head(op, status, header)
	data, err := jsonvalue.Encode(body)
	if _, more := judge.Body(data); err != nil || len(problems)+len(more) > 0 {
		return false
	}
	return judge.Response != nil && (judge.Kind == validate.JSON || judge.Media == nil)
}

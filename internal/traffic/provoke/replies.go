package provoke

import (
	"crypto/sha256"
	"encoding/hex"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/route"
	"github.com/conform/conform/internal/text/jsonvalue"
	"github.com/conform/conform/internal/traffic/clientrules"
	"github.com/conform/conform/internal/wire/exchange"
)

const (
	unknownField = "conformUnknownField"
	// oddPrefix is lost by a client that does not escape a cursor, or escapes, decodes or trims it once too often.
	oddPrefix = "Odd+/=&%41:"
)

// Alter changes a whole JSON reply that the server has sent. It returns nil to leave it as it is.
func (p *Provoker) Alter(c *clientrules.Call, reply *exchange.Reply) *Reply {
	body, isObject := jsonvalue.Clone(reply.Body).(map[string]any)
	if !isObject || reply.Status/100 != 2 {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if stale := p.staleDecision(c); stale != nil {
		return stale
	}
	op, changed := c.Operation, &Reply{Status: reply.Status, Body: body}
	try := func(kind Kind, change func(map[string]any) bool) {
		draft := jsonvalue.Clone(changed.Body).(map[string]any)
		if change(draft) && p.legal(op, reply.Status, reply.Header, draft) {
			changed.Body, changed.Kinds = draft, append(changed.Kinds, kind)
		}
	}
	try("", func(body map[string]any) bool { return p.outdateBindings(c, body) || p.showEviction(c, body) })
	try(OddCursor, func(body map[string]any) bool {
		member := p.binding.Cursors[op.Name].Member
		cursor, _ := body[member].(string)
		// A client that mangles it may be sent back to the first page, so the supply must end.
		if cursor == "" || p.draw("cursor "+op.Name, 0, inOrder(slices.Repeat([]Kind{OddCursor}, 4)...)) == "" {
			return false
		}
		body[member] = oddPrefix + cursor
		return true
	})
	try(UnknownMember, func(body map[string]any) bool {
		return p.binding.OpenReply != nil && p.binding.OpenReply(op.Name, jsonvalue.Node{Value: body}) &&
			p.draw("member "+op.Name, 8, inOrder("", UnknownMember, "", UnknownMember)) != ""
	})
	try(UnknownField, func(body map[string]any) bool {
		if payload, wrapped := body[p.binding.Payload].(map[string]any); wrapped {
			body = payload
		}
		body[unknownField] = true
		return namesItsFields(op, reply) && p.draw("field "+op.Name, 4, inOrder(UnknownField, "", UnknownField)) != ""
	})
	if changed.Kinds == nil {
		return nil
	}
	changed.Kinds = slices.DeleteFunc(changed.Kinds, func(kind Kind) bool { return kind == "" })
	return changed
}

// namesItsFields tells a record from a map, in which one more member would be one more entry.
func namesItsFields(op *contract.Operation, reply *exchange.Reply) bool {
	response := op.Response(reply.Status)
	if response == nil {
		return false
	}
	media := contract.Match(response.Content, reply.Header.Get("Content-Type"))
	return media != nil && slices.ContainsFunc(media.Schema.Any(), func(s *contract.Schema) bool { return len(s.Properties) > 0 })
}

// plainCursor gives the query with the server's own cursor in place of an odd one.
func (p *Provoker) plainCursor(c *clientrules.Call) string {
	name := p.binding.Cursors[c.Operation.Name].Parameter
	cursor, odd := strings.CutPrefix(c.Query.Get(name), oddPrefix)
	if !odd {
		return c.Request.URL.RawQuery
	}
	query := route.Query(c.Request.URL.RawQuery)
	query.Set(name, cursor)
	return query.Encode()
}

// gatePlan is what becomes of one pending approval.
type gatePlan struct {
	kind     Kind   // that is still to come
	outdated string // the hash that lists show until the mismatch
}

// outdateBindings makes a list show an approval as it might have been a moment ago. So the mismatch that follows is a
// true one, and the next list has the binding that works.
func (p *Provoker) outdateBindings(c *clientrules.Call, body map[string]any) (changed bool) {
	a := p.binding.Approvals
	if a == nil || c.Operation.Name != a.List {
		return false
	}
	for _, row := range (jsonvalue.Node{Value: body}).Get(a.Rows).Items() {
		subject, hash := row.Get(a.Subject).Text(), row.Get(a.Hash).Text()
		if hash == "" {
			continue
		}
		plan := p.gates.Get(subject)
		if plan == nil {
			sum := sha256.Sum256([]byte(hash))
			plan = &gatePlan{outdated: hex.EncodeToString(sum[:]), kind: p.draw("gate", 3, func(r *rand.Rand) []Kind {
				return slices.Repeat(shuffled(r, Mismatch, Stale), 3)
			})}
			p.gates.Put(subject, plan)
		}
		if plan.kind == Mismatch {
			row.Value.(map[string]any)[a.Hash] = plan.outdated
			changed = true
		}
	}
	return changed
}

func (p *Provoker) refuseDecision(c *clientrules.Call) *Reply {
	a := p.binding.Approvals
	if a == nil || c.Operation.Name != a.Decide {
		return nil
	}
	if c.Path[a.Subject] == clientrules.Unknown {
		return refusal(Stale, a.Stale.Status, a.Stale.Body)
	}
	plan := p.gates.Get(c.Path[a.Subject])
	if plan == nil || !c.Body.Get(a.Hash).Is(plan.outdated) {
		return nil
	}
	plan.kind = ""
	return refusal(Mismatch, a.Mismatch.Status, a.Mismatch.Body)
}

// staleDecision answers a decision that the server has taken as if someone else had been first with the same one.
func (p *Provoker) staleDecision(c *clientrules.Call) *Reply {
	a := p.binding.Approvals
	if a == nil || c.Operation.Name != a.Decide {
		return nil
	}
	plan := p.gates.Get(c.Path[a.Subject])
	if plan == nil || plan.kind != Stale {
		return nil
	}
	plan.kind = ""
	return refusal(Stale, a.Stale.Status, a.Stale.Body)
}

// showEviction makes the recovery agree with the refusal that sent the client there.
func (p *Provoker) showEviction(c *clientrules.Call, body map[string]any) bool {
	e := p.binding.Eviction
	if e == nil || c.Operation.Name != e.Recovery || body[e.Member] == nil {
		return false
	}
	plan := p.logs.Get(p.binding.Log(c))
	if plan == nil || plan.retainedFrom == 0 {
		return false
	}
	body[e.Member] = plan.retainedFrom
	return true
}

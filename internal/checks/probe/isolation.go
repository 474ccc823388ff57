package probe

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/wire/exchange"
)

// Isolation tries that another caller's thing looks like none at all.
type Isolation struct {
	// Request is the stranger's call on the thing with the given id.
	Request func(id string) (check.Request, error)
	ID      string
	Refused func(*exchange.Reply) bool
	Wanted  string // Refused, in words
	// Compare also asks for an id that never existed, and expects the same reply.
	Compare bool
}

// Run makes the stranger's call between two for made-up ids. What differs between those two, such as a time or a
// request id, says nothing about the thing.
func (p Isolation) Run(ctx context.Context, t *check.T) error {
	ids := []string{p.ID}
	if p.Compare {
		ids = []string{Lookalike(p.ID), p.ID, Lookalike(p.ID)}
	}
	views := make([]map[string]string, len(ids))
	var about *exchange.Exchange
	for i, id := range ids {
		request, err := p.Request(id)
		if err != nil {
			return err
		}
		reply, err := t.Send(ctx, request)
		if err != nil {
			return err
		}
		if reply.Stream != nil {
			reply.Stream.Close()
		}
		if id == p.ID {
			if about = reply.Exchange; !p.Refused(reply) {
				return t.Unexpected(reply, p.Wanted)
			}
		} else if inconclusive := t.Inconclusive(reply); inconclusive != nil {
			return inconclusive
		}
		views[i] = view(reply, id)
	}
	if !p.Compare {
		return nil
	}
	places := slices.Concat(slices.Collect(maps.Keys(views[0])), slices.Collect(maps.Keys(views[1])))
	for _, place := range slices.Sorted(slices.Values(places)) {
		if unknown, foreign := views[0][place], views[1][place]; unknown == views[2][place] && unknown != foreign {
			return check.Failf(about, "expected the same reply as for an id that never existed, but %s is %s here and %s there",
				place, shown(t, foreign), shown(t, unknown))
		}
	}
	return nil
}

func shown(t *check.T, text string) string {
	if text == "" {
		return "absent"
	}
	return t.Show(text)
}

// view flattens a reply to its leaves, with the id masked.
func view(reply *exchange.Reply, id string) map[string]string {
	leaves := map[string]string{"the status": fmt.Sprint(reply.Status), "Content-Type": reply.Header.Get("Content-Type")}
	var flatten func(place string, value any)
	flatten = func(place string, value any) {
		switch v := value.(type) {
		case map[string]any:
			for name, member := range v {
				flatten(place+"."+name, member)
			}
		case []any:
			for i, item := range v {
				flatten(fmt.Sprintf("%s[%d]", place, i), item)
			}
		default:
			leaves[place] = strings.ReplaceAll(expression.Text(v), id, "ID")
		}
	}
	if reply.Body == nil {
		flatten("body", string(reply.Raw))
	} else {
		flatten("body", reply.Body)
	}
	return leaves
}

// Lookalike makes an id of the same form, so that a server that checks the form first treats the two alike.
func Lookalike(id string) string {
	if parsed, err := uuid.Parse(id); err == nil && len(id) == len(parsed.String()) {
		_, _ = rand.Read(parsed[10:])
		return parsed.String()
	}
	const varied = 12
	made := []byte(id)
	if len(made) < varied && strings.ContainsAny(id, "0123456789") { // a counter: go far past it
		made = append(made, "000000"...)
	}
	noise := make([]byte, len(made))
	_, _ = rand.Read(noise)
	for i := max(0, len(made)-varied); i < len(made); i++ {
		switch c := made[i]; {
		case '0' <= c && c <= '9':
			made[i] = '1' + noise[i]%7
		case len(id) >= varied && 'a' <= c && c <= 'f':
			made[i] = 'a' + noise[i]%6
		}
	}
	if string(made) == id {
		return id + strings.ToLower(rand.Text()[:8])
	}
	return string(made)
}

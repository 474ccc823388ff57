package probe

import (
	"context"
	"slices"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/wire/exchange"
)

// maxPages bounds a walk through a list that holds more than the check made.
const maxPages = 300

// Paging tries that following a cursor visits each row once.
type Paging struct {
	// Request asks for a page. The cursor is nil for the first.
	Request func(cursor any, limit int) (check.Request, error)
	// Page reads a reply: its rows, their ids, and the cursor, which is nil or "" on the last page.
	Page func(*exchange.Reply) (rows []any, ids []string, next any, err error)
	Want []string // ids that the walk must meet
	// ExactEnd says that a page with room to spare has a cursor only if rows follow.
	ExactEnd bool
	// Meanwhile, if set, adds rows after the first page.
	Meanwhile func(context.Context) error
}

// Walk follows the cursor with one page size, and returns the rows in the order met and the number of pages.
func (p Paging) Walk(ctx context.Context, t *check.T, limit int) ([]any, int, error) {
	var all []any
	var cursor any
	var short bool
	var last *exchange.Exchange
	seen, cursors := map[string]bool{}, map[string]bool{}
	missing := func() int { return slices.IndexFunc(p.Want, func(id string) bool { return !seen[id] }) }
	for page := 1; page <= maxPages; page++ {
		request, err := p.Request(cursor, limit)
		if err != nil {
			return nil, 0, err
		}
		reply, err := t.Send(ctx, request)
		if err != nil {
			return nil, 0, err
		}
		last = reply.Exchange
		if reply.Status/100 != 2 {
			return nil, 0, t.Unexpected(reply, "a page")
		}
		rows, ids, next, err := p.Page(reply)
		if err != nil {
			return nil, 0, err
		}
		if len(rows) > limit {
			return nil, 0, check.Failf(last, "expected at most %d rows on page %d, got %d", limit, page, len(rows))
		}
		for _, id := range ids {
			if seen[id] && (len(p.Want) == 0 || slices.Contains(p.Want, id)) { // any other row may have moved as it changed
				return nil, 0, check.Failf(last, "expected each row once, got %s again on page %d of size %d", id, page, limit)
			}
			seen[id] = true
		}
		if p.ExactEnd && short && len(rows) == 0 {
			return nil, 0, check.Failf(last, "expected the last page to have no cursor, but page %d had one, with room to spare and no row after it", page-1)
		}
		all, cursor, short = append(all, rows...), next, len(rows) < limit
		text := expression.Text(cursor)
		if i := missing(); text == "" && i >= 0 {
			return nil, 0, check.Failf(last, "expected the row %s, but %d pages of size %d ended without it", p.Want[i], page, limit)
		} else if text == "" {
			return all, page, nil
		}
		if cursors[text] {
			return nil, 0, check.Failf(last, "expected the last page to have no cursor, but page %d repeats an earlier one", page)
		}
		cursors[text] = true
		if page == 1 && p.Meanwhile != nil {
			if err := p.Meanwhile(ctx); err != nil {
				return nil, 0, err
			}
		}
	}
	switch {
	case len(all) < maxPages/10:
		return nil, 0, check.Failf(last, "expected a last page with no cursor, got %d pages that hold only %d rows", maxPages, len(all))
	case missing() >= 0:
		return nil, 0, check.Undecidedf(last, "the list runs past %d pages of size %d; use a principal that owns less", maxPages, limit)
	}
	return all, maxPages, nil
}

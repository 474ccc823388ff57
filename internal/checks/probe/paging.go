package probe

import (
	"context"
	"slices"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/wire/exchange"
)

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
	w := &walk{Paging: p, t: t, limit: limit, seen: map[string]bool{}}
	var err error
	pages, end := FollowCursor(func(cursor any) (next any) {
		next, err = w.read(ctx, cursor)
		return next
	})
	missing := slices.IndexFunc(p.Want, func(id string) bool { return !w.seen[id] })
	switch {
	case err != nil:
		return nil, 0, err
	case end == RepeatedCursor:
		return nil, 0, check.Failf(w.last, "expected the last page to have no cursor, but page %d repeats an earlier one", pages)
	case end == TooManyPages && len(w.rows) < MaxPages/10:
		return nil, 0, check.Failf(w.last, "expected a last page with no cursor, got %d pages that hold only %d rows", pages, len(w.rows))
	case missing < 0:
		return w.rows, pages, nil
	case end == TooManyPages:
		return nil, 0, check.Undecidedf(w.last, "the list runs past %d pages of size %d; use a principal that owns less", pages, limit)
	}
	return nil, 0, check.Failf(w.last, "expected the row %s, but %d pages of size %d ended without it", p.Want[missing], pages, limit)
}

// walk is what the pages so far have shown.
type walk struct {
	Paging
	t            *check.T
	limit, pages int
	rows         []any
	seen         map[string]bool
	short        bool // the latest page was not full
	last         *exchange.Exchange
}

// read judges one page, and gives the cursor of the next.
func (w *walk) read(ctx context.Context, cursor any) (any, error) {
	w.pages++
	if w.pages == 2 && w.Meanwhile != nil {
		if err := w.Meanwhile(ctx); err != nil {
			return nil, err
		}
	}
	request, err := w.Request(cursor, w.limit)
	if err != nil {
		return nil, err
	}
	reply, err := w.t.Send(ctx, request)
	if err != nil {
		return nil, err
	}
	w.last = reply.Exchange
	if reply.Status/100 != 2 {
		return nil, w.t.Unexpected(reply, "a page")
	}
	rows, ids, next, err := w.Page(reply)
	if err != nil {
		return nil, err
	}
	if len(rows) > w.limit {
		return nil, check.Failf(w.last, "expected at most %d rows on page %d, got %d", w.limit, w.pages, len(rows))
	}
	for _, id := range ids {
		if w.seen[id] && (len(w.Want) == 0 || slices.Contains(w.Want, id)) { // any other row may have moved as it changed
			return nil, check.Failf(w.last, "expected each row once, got %s again on page %d of size %d", id, w.pages, w.limit)
		}
		w.seen[id] = true
	}
	if w.ExactEnd && w.short && len(rows) == 0 {
		return nil, check.Failf(w.last, "expected the last page to have no cursor, but page %d had one, with room to spare and no row after it", w.pages-1)
	}
	w.rows, w.short = append(w.rows, rows...), len(rows) < w.limit
	return next, nil
}

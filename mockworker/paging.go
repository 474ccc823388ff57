package mockworker

import (
	"encoding/base64"
	"encoding/binary"
	"net/http"
	"strconv"
)

const (
	defaultPageSize = 50
	maxPageSize     = 100
)

// pageSize reads ?limit=, clamped. It is not valid if this seed refuses what it had to clamp.
func (w *Worker) pageSize(c *call) (size int, valid bool) {
	if !c.req.URL.Query().Has("limit") {
		return defaultPageSize, true
	}
	asked, err := strconv.Atoi(c.query("limit"))
	size = min(max(asked, 1), maxPageSize)
	if err != nil {
		size = defaultPageSize
	}
	return size, size == asked || !w.varies(variantRefuseBadQuery) && !w.faults.BadLimitCrashes
}

func (w *Worker) badLimit() reply {
	if w.faults.BadLimitCrashes {
		return refuse(http.StatusInternalServerError, "", "slice bounds out of range")
	}
	return badRequest("limit must be an integer from 1 to 100")
}

// A listing describes one paged collection.
type listing[T any] struct {
	key    string
	rows   *orderedRows[T]
	keep   func(*T) bool
	serial func(*T) uint64
	render func(*T) object
}

// page answers with the rows after the cursor, newest first. A cursor is the serial number
// of the last row sent, so rows that arrive meanwhile move nothing.
func (l listing[T]) page(w *Worker, c *call) reply {
	size, valid := w.pageSize(c)
	if !valid {
		return w.badLimit()
	}
	if w.varies(variantShortPages) {
		size = min(size, 40)
	}
	if w.faults.PageExceedsLimit {
		size++
	}
	from, skip := uint64(fromNewest), 0
	if raw, err := base64.StdEncoding.DecodeString(c.query("cursor")); err == nil && len(raw) == 8 {
		from = binary.BigEndian.Uint64(raw)
		switch {
		case w.faults.CursorNeedsItsRow && !l.rows.holds(from):
			from = 0
		case w.faults.PageSkipsRow:
			skip = 1
		case w.faults.PageByOffset:
			from, skip = fromNewest, int(from)
		}
	}
	offset, rows, more := skip, []object{}, false
	var cursor uint64
	for row := range l.rows.before(from) {
		if l.keep != nil && !l.keep(row) {
			continue
		}
		if skip > 0 {
			skip--
			continue
		}
		if more = len(rows) == size; more {
			break
		}
		rows, cursor = append(rows, l.render(row)), l.serial(row)
	}
	switch {
	case w.faults.PageByOffset:
		cursor = uint64(offset + len(rows))
	case w.faults.PageRepeatsRow && len(rows) > 1:
		cursor++
	case w.faults.SessionPagesEndEarly && l.key == "sessions":
		more = false
	}
	body := object{l.key: rows}
	if more {
		body["nextCursor"] = base64.StdEncoding.EncodeToString(binary.BigEndian.AppendUint64(nil, cursor))
	}
	return ok(body)
}

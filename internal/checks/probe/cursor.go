package probe

import "github.com/conform/conform/internal/text/expression"

// MaxPages bounds a walk through a list that holds more than the check made.
const MaxPages = 300

// PagesEnd says why a walk through a list stopped.
type PagesEnd int

// The ends of a walk.
const (
	LastPage PagesEnd = iota
	RepeatedCursor
	TooManyPages
)

// FollowCursor reads page after page, the first with a nil cursor, until one gives no cursor for the next.
func FollowCursor(read func(cursor any) (next any)) (pages int, end PagesEnd) {
	var cursor any
	seen := map[string]bool{}
	for pages = 1; pages <= MaxPages; pages++ {
		cursor = read(cursor)
		switch text := expression.Text(cursor); {
		case text == "":
			return pages, LastPage
		case seen[text]:
			return pages, RepeatedCursor
		default:
			seen[text] = true
		}
	}
	return MaxPages, TooManyPages
}

package diff

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/conform/conform/internal/text/textfile"
)

var changeID = regexp.MustCompile(`^[a-z0-9-]+/[0-9a-f]{10}$`)

// ReadAccepted reads the ids of intended breaks: one on each line, with # before a comment.
func ReadAccepted(path string) ([]string, error) {
	data, err := textfile.Read(path)
	if err != nil {
		return nil, fmt.Errorf("read the accept file: %w", err)
	}
	var ids []string
	for n, line := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data)), "\n") {
		id, _, _ := strings.Cut(line, "#")
		// The line may have been pasted whole from the output.
		id = strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(id), "accept:"))
		if id == "" {
			continue
		}
		if !changeID.MatchString(id) {
			return nil, fmt.Errorf("%s:%d: %q is not the id of a change; copy what conform diff prints after \"accept:\", and put # before a comment", path, n+1, id)
		}
		ids = append(ids, id)
	}
	return ids, nil
}

// Accept lets the listed breaks through. An id that matches nothing is no error: once a break is merged, it is gone.
func (r *Report) Accept(ids []string) {
	for _, id := range ids {
		switch at := r.indexOf(id); {
		case at < 0:
			r.Unused = append(r.Unused, id)
		case r.Changes[at].Level == Breaking:
			r.Changes[at].Level = Accepted
		}
	}
	if len(r.Unused) > 0 && r.Breaking > 0 {
		r.Unused = r.acceptEarlier(ids)
	}
	r.settle()
}

// indexOf finds the one change that an id stands for. It is -1 if there is none, or more than one.
func (r *Report) indexOf(id string) int {
	if at := slices.IndexFunc(r.Changes, func(c Change) bool { return c.ID == id }); at >= 0 {
		return at
	}
	matches := func(c Change) bool { return c.shortID == id }
	at := slices.IndexFunc(r.Changes, matches)
	if slices.ContainsFunc(r.Changes[at+1:], matches) {
		return -1
	}
	return at
}

package setup

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/engine/guard"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/text/jsonvalue"
	"github.com/conform/conform/internal/wire/exchange"
)

// A create's reply does not say which of its members the path takes, nor that the thing is new. So before anything is
// changed or deleted, its very path is read back, and must show the text that the request made up.

// claim is an accepted create whose thing has yet to be found.
type claim struct {
	*Tracked
	sent  Row
	reply *exchange.Reply
}

// candidate is a path at which the thing may be.
type candidate struct {
	Keys   keys
	member string // of the thing, which holds the last key; "" for a Location
	source string // as a link's runtime expression
	from   Row    // where it was found
}

const (
	// maxCandidates bounds the paths that are read for one thing.
	maxCandidates = 8
	// tooLongToCollide is the length of an id that no thing has by chance, under whichever of its keys.
	tooLongToCollide = 16
)

// keyMembers lists the members of a thing that its path may take, the likeliest first.
func keyMembers(object Row, kind *resource.Kind) []string {
	members := []string{IDKey(object, kind)}
	for _, wanted := range []string{kind.ID.Name, "id", "uuid", "name", "slug", "key", "code", "number", "index", "login", "username", "tag", "sha"} {
		for _, name := range slices.Sorted(maps.Keys(object)) {
			if resource.Plain(name) == resource.Plain(wanted) {
				members = append(members, name)
			}
		}
	}
	var usable []string
	for _, name := range members {
		typeName := jsonvalue.Type(object[name])
		fits := typeName == "integer" || typeName == "string" && !IsEmpty(object[name]) && !IsType(kind.ID.Schema, "integer")
		if (fits || name == members[0] && name != "") && !slices.Contains(usable, name) {
			usable = append(usable, name)
		}
	}
	return usable
}

// candidatesIn lists the paths that a thing's members suggest. known holds the keys of its parents.
func candidatesIn(object Row, kind *resource.Kind, known keys, source string) []candidate {
	prefixes := []keys{known}
	if first := kind.Parent; first != nil && first.PartOf == kind && known[first] == nil {
		prefixes = nil
		member := MemberCalled(object, first.ID.Name)
		if inner, isObject := member.(Row); isObject {
			for _, name := range keyMembers(inner, first) {
				prefixes = append(prefixes, known.with(first, inner[name]))
			}
			slices.Reverse(prefixes) // such a path takes a name more often than an id
		} else if member != nil {
			prefixes = append(prefixes, known.with(first, member))
		}
	}
	var found []candidate
	for _, prefix := range prefixes {
		for _, name := range keyMembers(object, kind) {
			found = append(found, candidate{Keys: prefix.with(kind, object[name]), member: name, source: source + "/" + name, from: object})
		}
	}
	return found
}

func (c claim) candidates() []candidate {
	shown, envelope := RowIn(c.reply.Body, c.Kind)
	found := candidatesIn(shown, c.Kind, c.Keys, strings.TrimSuffix("$response.body#/"+envelope, "/"))
	if id := locatedID(c.reply.Header.Get("Location"), c.Kind); id != "" {
		found = slices.Insert(found, min(len(found), 1), candidate{Keys: c.Keys.with(c.Kind, id), from: shown})
	}
	return append(found, candidatesIn(c.sent, c.Kind, c.Keys, "$request.body#")...)
}

// prove finds the path of the thing that a create made, or gives nil.
func (run *Run) prove(ctx context.Context, c claim) (proved *candidate) {
	within := run.T.Env.Settle()
	if c.reply.Status == http.StatusAccepted {
		within = run.T.Env.RunTime()
	}
	if never, _ := run.Learnt.unreadable.Get(c.Kind); never || c.onlyByMarker {
		within = 0
	}
	var unread []candidate
	err := check.Await(ctx, within, func() (bool, error) {
		var mayCome bool
		proved, unread, mayCome = run.lookFor(ctx, c)
		return proved != nil || !mayCome, nil
	})
	if err != nil && !c.onlyByMarker {
		run.Learnt.unreadable.Set(c.Kind, true)
	}
	if proved == nil && c.reply.Status != http.StatusAccepted {
		proved, c.unread = run.proveUnread(ctx, c, unread), run.Callable(c.Kind.Read)
	}
	return proved
}

// lookFor reads the paths that the create suggests. Where its reply has no id, the thing may be made in the background,
// and is looked for in its list too.
func (run *Run) lookFor(ctx context.Context, c claim) (proved *candidate, unread []candidate, mayCome bool) {
	if c.reply.Status == http.StatusAccepted {
		proved, unread, _ = run.readCandidates(ctx, c, slices.Concat(run.candidatesFromJob(ctx, c), run.candidatesFromList(ctx, c.Tracked), c.candidates()))
		return proved, unread, true
	}
	proved, unread, mayCome = run.readCandidates(ctx, c, c.candidates())
	if id, _ := RepliedID(c.reply, c.Kind); proved != nil || id != nil {
		return proved, unread, mayCome
	}
	listed := run.candidatesFromList(ctx, c.Tracked)
	if len(listed) == 0 {
		return nil, unread, mayCome || len(c.Markers) > 0 && run.Callable(c.Kind.List)
	}
	proved, unreadListed, mayCome := run.readCandidates(ctx, c, listed)
	return proved, append(unreadListed, unread...), mayCome
}

// ProveRow finds the path of a listed row that has a thing's marker, or gives nil.
func (run *Run) ProveRow(ctx context.Context, t *Tracked, listed Row) *candidate {
	c := claim{Tracked: t, reply: &exchange.Reply{Body: listed, Raw: []byte(expression.Text(listed))}}
	proved, unread, _ := run.readCandidates(ctx, c, c.candidates())
	if proved == nil {
		return run.proveUnread(ctx, c, unread)
	}
	return proved
}

// readCandidates reads each path until one shows the thing. unread are those that showed no thing at all, and mayCome
// says that the likeliest of them may yet.
func (run *Run) readCandidates(ctx context.Context, c claim, candidates []candidate) (proved *candidate, unread []candidate, mayCome bool) {
	var tried []string
	for _, one := range candidates {
		address := expression.Text([]any{one.Keys[c.Kind.Parent], one.Keys[c.Kind]})
		if slices.Contains(tried, address) || len(tried) == maxCandidates {
			continue
		}
		tried = append(tried, address)
		reply := run.look(ctx, c.Kind.Read, c.As, one.Keys)
		shown, _ := RowIn(reply.Body, c.Kind)
		switch {
		case reply.Status == http.StatusBadRequest, reply.Status == http.StatusUnprocessableEntity: // the path takes no such key
		case !Accepted(reply) || len(shown) == 0 && !c.isMarked(string(reply.Raw)):
			unread = append(unread, one)
			mayCome = mayCome || reply.Status == http.StatusNotFound
		case hasSameID(c.before, one.from[IDKey(one.from, c.Kind)]):
		case c.isMarked(string(reply.Raw)):
			run.Learnt.makesNew.Set(c.Kind, true)
			return run.learnKey(c.Kind, one, shown), nil, false
		case isSameThing(shown, one, c.Kind) && run.isNew(ctx, c, one):
			return run.learnKey(c.Kind, one, shown), nil, false
		}
	}
	return nil, unread, mayCome
}

// learnKey has lists and replies of the kind be read by the member that the path was seen to take.
func (run *Run) learnKey(kind *resource.Kind, one candidate, shown Row) *candidate {
	if one.member != "" && SameID(shown[one.member], one.Keys[kind]) && !SameID(IDOf(shown, kind), one.Keys[kind]) {
		kind.SetIDField(one.member)
	}
	return &one
}

// learnKeyOfPath finds the member that shows the made-up key at which a request made a thing.
func (run *Run) learnKeyOfPath(ctx context.Context, r check.Request, reply *exchange.Reply) {
	kind, given := run.Graph.Subject(r.Operation), run.KeysOf(r)
	if kind.IDField() != "" {
		return
	}
	shown, _ := RowIn(reply.Body, kind)
	if len(shown) == 0 {
		shown, _ = RowIn(run.look(ctx, kind.Read, r.As, given).Body, kind)
	}
	members := keyMembers(shown, kind)
	if at := slices.IndexFunc(members, func(name string) bool { return showsID(shown[name], given[kind]) }); at >= 0 {
		kind.SetIDField(members[at])
	}
}

// isSameThing reports whether a path shows the thing that suggested it, and not one that has the same value under another key.
func isSameThing(shown Row, one candidate, kind *resource.Kind) bool {
	for _, name := range keyMembers(one.from, kind) {
		if resource.IsID(name) && shown[name] != nil && !SameID(shown[name], one.from[name]) {
			return false
		}
	}
	return SameID(shown[cmp.Or(one.member, IDKey(shown, kind))], one.Keys[kind])
}

// isNew is for a thing that shows no marker. A service may answer a create with a thing that it already had.
func (run *Run) isNew(ctx context.Context, c claim, one candidate) bool {
	id := one.Keys[c.Kind]
	// A thing that is made under a parent and has its own path elsewhere may only have been linked to it.
	mayBeLinked := strings.Count(c.Kind.Form, "{}") <= len(run.Graph.Parameters(c.By))
	makesNew, _ := run.Learnt.makesNew.Get(c.Kind)
	switch {
	case hasSameID(c.before, id):
		return false
	case run.Ledger.IsMadeUp(id):
		return true
	case c.onlyByMarker:
		return false
	case c.isMarked(string(c.reply.Raw)):
		return true
	case mayBeLinked && !makesNew:
		return false
	case c.reply.Status == http.StatusCreated, makesNew && len(expression.Text(id)) >= tooLongToCollide:
		return true
	}
	return c.before != nil && hasSameID(run.listed(ctx, c.Kind, c.As, c.Keys), id)
}

// proveUnread is for a thing that no path shows. Its id must be one that no other thing can have: made up by this
// command, long, text that both the path and the reply call an id, or the one number
// that a path which takes a number could mean.
func (run *Run) proveUnread(ctx context.Context, c claim, unread []candidate) *candidate {
	numbers := slices.DeleteFunc(slices.Clone(unread), func(one candidate) bool { return !digits(one.Keys[c.Kind]) })
	takesNumber := IsType(c.Kind.ID.Schema, "integer") || c.Kind.Read == nil && c.Kind.Remove == nil && len(c.Kind.Updates()) == 0
	for _, one := range unread {
		id := one.Keys[c.Kind]
		namedID := resource.IsID(c.Kind.ID.Name) && one.member == "id" && !digits(id) // text under that name is no other key's
		unmistakable := namedID || run.Ledger.IsMadeUp(id) || len(expression.Text(id)) >= tooLongToCollide || takesNumber && len(numbers) == 1 && digits(id)
		if unmistakable && run.isNew(ctx, c, one) {
			return &one
		}
	}
	return nil
}

func digits(id any) bool { return strings.Trim(expression.Text(id), "0123456789") == "" }

// candidatesFromJob follows the Location of a 202 to the job that makes the thing.
func (run *Run) candidatesFromJob(ctx context.Context, c claim) (found []candidate) {
	for _, kind := range run.Graph.Kinds {
		id := locatedID(c.reply.Header.Get("Location"), kind)
		if id == "" || kind == c.Kind {
			continue
		}
		job, _ := RowIn(run.look(ctx, kind.Read, c.As, c.Keys.with(kind, id)).Body, kind)
		for _, name := range slices.Sorted(maps.Keys(job)) {
			value := job[name]
			if inner, isObject := value.(Row); isObject {
				value = IDOf(inner, c.Kind)
			} else if text, _ := value.(string); locatedID(text, c.Kind) != "" {
				value = path.Base(text)
			} else if !resource.IsID(name) || name == IDKey(job, kind) {
				continue
			}
			if value != nil {
				found = append(found, candidate{Keys: c.Keys.with(c.Kind, value)})
			}
		}
	}
	return found
}

// candidatesFromList looks for a thing whose id no reply gave, by the text that it was sent.
func (run *Run) candidatesFromList(ctx context.Context, lost *Tracked) (found []candidate) {
	if len(lost.Markers) == 0 {
		return nil
	}
	for _, listed := range run.rows(ctx, lost.Kind, lost.As, lost.Keys, MaxPages).Rows {
		if lost.IsIn(listed) {
			found = append(found, candidatesIn(listed, lost.Kind, lost.Keys, "")...)
		}
	}
	return found
}

// isMarked reports whether a text has one of the thing's markers.
func (t *Tracked) isMarked(text string) bool {
	return slices.ContainsFunc(guard.Marker.FindAllString(text, -1), func(found string) bool {
		return slices.Contains(slices.Collect(maps.Values(t.Markers)), strings.ToLower(found))
	})
}

// IsIn reports whether a row has a marker in the very field that it was sent in. Elsewhere it may only refer to the thing.
func (t *Tracked) IsIn(listed Row) bool {
	for name, marker := range t.Markers {
		if strings.Contains(strings.ToLower(expression.Text(listed[name])), marker) {
			return true
		}
	}
	return false
}

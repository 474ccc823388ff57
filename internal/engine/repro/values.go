package repro

import (
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/conform/conform/internal/engine/guard"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/text/escape"
	"github.com/conform/conform/internal/text/expression"
)

// variable is a value that differs each time: one that the script makes up, or takes from a reply.
type variable struct {
	name, value string
	shape       string // of one that is made up, for the prelude's fresh function
	source      *step  // which gives it or, for one that is made up, first stores it
	path        string // in the source's reply, for jq
	inEvent     string // the part of that path that lies in one event
	doubt       string // what else it may name next time, if anything
	needed      bool
}

func (v *variable) knownBefore(s *step) bool {
	return v.shape != "" || v.source.Ended.Before(s.Started)
}

// values tells which parts of the requests are variables.
type values struct {
	all     []*variable
	byValue map[string]*variable
	sent    map[string]bool    // what a request had before any reply did
	given   map[string][]place // what replies had
	posts   []*step            // that were accepted
}

type place struct {
	*step
	leaf
}

var (
	uniqueText = regexp.MustCompile(`\bc[0-9a-f]{20}\b`)
	uuidText   = regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)
	// choosesOwnID names the members and headers in which a client makes up a UUID.
	choosesOwnID = regexp.MustCompile(`(?i)^id$|(message|request).?id$|key$`)
)

// isOpaque reports whether two calls would not have the text by chance, as they may a state or a media type.
func isOpaque(text string) bool {
	random := strings.ContainsAny(text, "0123456789") || guard.Marker.MatchString(text)
	return len(text) >= 8 && random && !strings.Contains(text, " ")
}

func valuesOf(steps []*step) *values {
	v := &values{byValue: map[string]*variable{}, sent: map[string]bool{}, given: map[string][]place{}}
	for _, s := range steps {
		v.notePath(s)
		for _, input := range s.inputs() {
			v.note(s, input)
		}
		if s.Request != nil && s.Request.Method == http.MethodPost && s.accepted() {
			v.posts = append(v.posts, s)
		}
		for _, l := range s.leaves {
			if l.value != nil && (l.path[0] != "headers" || slices.Contains([]string{"etag", "location"}, l.key())) {
				v.given[l.text()] = append(v.given[l.text()], place{s, l})
			}
		}
	}
	return v
}

// notePath finds the variables among the parameters of a path.
func (v *values) notePath(s *step) {
	if s.Request == nil {
		return
	}
	segments := strings.Split(s.Request.URL.EscapedPath(), "/")
	for i, segment := range segments {
		if s.Exchange != nil && strings.Contains(s.Exchange.Operation.Path+"/", "/"+segment+"/") {
			continue
		}
		text, _ := url.PathUnescape(segment) // it was escaped just now
		found := v.madeAt(strings.Join(segments[:i], "/"), text)
		if found == nil {
			found = v.carried(s, text, true)
		}
		if found == nil {
			v.note(s, leaf{[]any{"path", "id"}, text})
			continue
		}
		s.inPath[len(segments)-1-i], s.uses = found, append(s.uses, found)
	}
}

// madeAt is the variable for an id that a POST to the collection gave, or nil. The collection tells folder 1 from note 1,
// and the reply may have the id under any name, or only at the end of its Location.
func (v *values) madeAt(collection, id string) *variable {
	if id == "" || v.sent[id] && isOpaque(id) {
		return nil
	}
	for _, s := range slices.Backward(v.posts) {
		if strings.TrimSuffix(s.Request.URL.EscapedPath(), "/") != collection {
			continue
		}
		path, key := s.placeOfID(id)
		if path == "" {
			continue
		}
		if known := v.byValue[id]; known != nil && (isOpaque(id) || known.source == s) {
			return known
		}
		v.byValue[id] = v.add(&variable{value: id, source: s, path: path}, key)
		return v.byValue[id]
	}
	return nil
}

// placeOfID says, for jq, where a reply has the id of what it made.
func (s *step) placeOfID(id string) (path, key string) {
	same := slices.DeleteFunc(slices.Clone(s.leaves), func(l leaf) bool { return l.path[0] != "body" || l.inList() || l.text() != id })
	own := slices.IndexFunc(same, func(l leaf) bool { return strings.EqualFold(l.key(), "id") })
	if own < 0 {
		own = slices.IndexFunc(same, func(l leaf) bool { return resource.IsID(l.key()) })
	}
	switch located := strings.HasSuffix(strings.TrimSuffix(s.Header.Get("Location"), "/"), "/"+id); {
	case own < 0 && located:
		return `.headers.location | strings | rtrimstr("/") | split("/") | last`, "id"
	case len(same) == 0:
		return "", ""
	}
	found := same[max(own, 0)]
	return jqPath(found.path, false), found.key()
}

// inputs are the values of a request but for its path's, each under the part that has it.
func (s *step) inputs() []leaf {
	var inputs []leaf
	add := func(part, name, value string) { inputs = append(inputs, leaf{[]any{part, name}, value}) }
	for _, argument := range s.Command {
		for _, part := range pathToken.FindAllString(argument, -1) {
			add("command", "", part)
		}
	}
	if s.Request == nil {
		return inputs
	}
	for name, given := range s.Request.URL.Query() {
		add("query", name, given[0])
	}
	for name, given := range s.Request.Header {
		add("header", name, given[0])
	}
	slices.SortStableFunc(inputs, func(a, b leaf) int { return strings.Compare(fmt.Sprint(a.path), fmt.Sprint(b.path)) })
	return append(inputs, leavesOf(decoded(s.Sent), []any{"body"})...)
}

// note finds the variables in one value of a request.
func (v *values) note(s *step, input leaf) {
	text := input.text()
	if found := v.eventID(s, input); found != nil {
		s.resumesFrom, s.uses = found, append(s.uses, found)
		return
	}
	if found := v.carried(s, text, resource.IsID(input.key())); found != nil {
		s.uses = append(s.uses, found)
		return
	}
	v.sent[text] = true
	madeUp := slices.Concat(uniqueText.FindAllString(text, -1), guard.Marker.FindAllString(text, -1))
	ownID := choosesOwnID.MatchString(input.key()) && (input.path[0] != "path" || s.Request.Method == http.MethodPut)
	ownID = ownID || strings.Index(text, "-7") == 13 // a suite makes up its ids as version 7
	if uuidText.MatchString(text) && (v.byValue[text] != nil || ownID && !s.reads()) {
		madeUp = []string{text}
	}
	for _, text := range madeUp {
		if v.byValue[text] == nil {
			v.byValue[text] = v.add(&variable{value: text, shape: shapeOf(text)}, "made_up")
		}
		found := v.byValue[text]
		if found.source == nil && s.accepted() && !s.reads() {
			found.source = s
		}
		s.uses = append(s.uses, found)
	}
}

func shapeOf(madeUp string) string {
	switch {
	case uuidText.MatchString(madeUp):
		return "########-####-" + madeUp[14:15] + "###-8###-############" // of the same version
	case uniqueText.MatchString(madeUp):
		return "c" + strings.Repeat("#", 20)
	}
	return "conform????????"
}

// carried is the variable for a value that a reply gave before the step, or nil. A short one counts only between ids.
func (v *values) carried(s *step, text string, isID bool) *variable {
	known := v.byValue[text]
	if known != nil && known.path != "" && isOpaque(text) {
		return known
	}
	// A read that ran beside the step may show what the step itself wrote.
	places := slices.DeleteFunc(slices.Clone(v.given[text]), func(p place) bool { return !p.Streamed && p.Ended.After(s.Started) })
	if !isOpaque(text) {
		places = slices.DeleteFunc(places, func(p place) bool { return !isID || !resource.IsID(p.key()) || p.path[0] != "body" })
	}
	if createdBy(places) > 1 && !isOpaque(text) {
		return v.add(&variable{value: text, source: places[0].step, path: jqPath(places[0].path, false), doubt: "one of several things with the id " + escape.Line(text)}, places[0].key())
	}
	if known != nil && known.path != "" && isID {
		return known
	}
	if len(places) == 0 || v.sent[text] && isOpaque(text) || text == "" {
		return nil
	}
	// A write's own reply is the surest source, and a place outside a list the next.
	first := places[max(0, slices.IndexFunc(places, func(p place) bool { return !p.reads() && !p.inList() }))]
	found := &variable{value: text, source: first.step}
	found.path, found.doubt = v.pathTo(first)
	v.byValue[text] = v.add(found, first.key())
	return found
}

// createdBy counts the collections that gave a new thing of theirs that id.
func createdBy(places []place) int {
	collections := map[string]bool{}
	for _, p := range places {
		if p.Status == http.StatusCreated && len(p.path) == 2 && strings.EqualFold(p.key(), "id") {
			collections[p.Request.URL.Path] = true
		}
	}
	return len(collections)
}

// pathTo finds an item of a list by what it holds, since its place may differ next time.
func (v *values) pathTo(p place) (path, doubt string) {
	at := slices.IndexFunc(p.path, isIndex)
	switch {
	case at < 0:
		return jqPath(p.path, false), ""
	case p.Streamed:
		return fmt.Sprintf(".events[] | select(.event == %s) | %s | values", jqText(valueAt(p.reply, []any{"events", p.path[1], "event"})), jqPath(p.path[2:], false)), ""
	}
	row := expression.Text(valueAt(p.reply, p.path[:at+1]))
	for _, known := range slices.Backward(v.all) {
		if isOpaque(known.value) && known.knownBefore(p.step) && strings.Contains(row, known.value) {
			p.uses = append(p.uses, known)
			return fmt.Sprintf("%s | select(tojson | contains(env.%s))%s", jqPath(p.path[:at+1], true), known.name, jqPath(p.path[at+1:], false)), ""
		}
	}
	// A query may be ignored, so only a path shows that the list is of the script's own things.
	ownList := slices.ContainsFunc(p.uses, func(known *variable) bool {
		return known.doubt == "" && p.Request != nil && strings.Contains(p.Request.URL.Path, known.value)
	})
	if p.reads() && !ownList {
		doubt = "whichever row a list shows first"
	}
	return jqPath(p.path, false), doubt
}

var resumeInput = regexp.MustCompile(`(?i)^last.?event.?id$|after|since|cursor|^from`)

// eventID is the variable for the id from which a step resumes a stream that an earlier one read, or nil.
func (v *values) eventID(s *step, input leaf) *variable {
	if !resumeInput.MatchString(input.key()) {
		return nil
	}
	for _, p := range slices.Backward(v.given[input.text()]) {
		inFrame := len(p.path) == 3 && p.key() == "id"
		if !p.Streamed || p.path[0] != "events" || !inFrame && (input.path[0] == "header" || !p.samePath(s)) {
			continue
		}
		inEvent, before := jqPath(p.path[2:], false), 0
		for i := range p.path[1].(int) {
			if valueAt(p.reply, append([]any{"events", i}, p.path[2:]...)) != nil {
				before++
			}
		}
		path := fmt.Sprintf("[.events[] | %s | values] | .[%d] // last", inEvent, before)
		if p.Whole && p.path[1] == len(p.Events)-1 {
			path = fmt.Sprintf("[.events[] | %s | values] | last", inEvent)
		}
		if p.resumesFrom != nil { // a correct target may have nothing more to give that reading
			path += " // env." + p.resumesFrom.name
		}
		return v.add(&variable{value: input.text(), source: p.step, path: path, inEvent: inEvent}, "event_id")
	}
	return nil
}

// add names a variable. The number keeps it from being any that the shell or the prelude has.
func (v *values) add(found *variable, key string) *variable {
	if !plainName.MatchString(key) || len(key) > 30 {
		key = "value"
	}
	found.name = fmt.Sprintf("%s_%d", key, len(v.all)+1)
	v.all = append(v.all, found)
	return found
}

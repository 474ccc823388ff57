package mockrest

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
)

func trackerFaults() []Fault {
	return faultsOf(map[string][]string{
		"inferred.create":        {"drops-notes", "unlisted-tasks"},
		"inferred.update":        {"patch-wipes-tags", "patch-not-kept", "stale-list", "ignores-false", "patch-hits-siblings"},
		"inferred.refused-write": {"half-applied-patch"},
		"inferred.delete":        {"delete-keeps-task", "lists-deleted-tasks", "orphans-tasks"},
		"inferred.count":         {"counts-deleted-tasks"},
		"inferred.read-only":     {"settable-ownerId", "settable-createdAt", "settable-state"},
		"inferred.write-only":    {"lists-secret"},
		"inferred.past-bound":    {"unchecked-points", "unchecked-priority"},
		"inferred.states":        {"complete-not-kept"},
		"inferred.access":        {"open-GET /projects/{projectId}", "open-PATCH /projects/{projectId}", "open-DELETE /projects/{projectId}/tasks/{taskId}", "open-POST /projects/{projectId}/tasks", "open-GET /projects/{projectId}/tasks", "open-events", "lists-all-projects"},
		"inferred.wrong-parent":  {"any-parent"},
		"inferred.paging":        {"cursor-skips", "cursor-repeats", "ignores-limit"},
		"inferred.filter":        {"ignores-priority", "ignores-q"},
		"inferred.sort":          {"sorts-as-text"},
		"inferred.idempotency":   {"forgets-key", "key-race", "key-takes-any-body", "key-is-global"},
		"inferred.etag":          {"ignores-if-match", "if-match-race", "tag-never-changes"},
		"inferred.resume":        {"resume-repeats", "resume-from-now"},
		"inferred.unique":        {"name-race", "rename-to-taken"},
		"inferred.race":          {"lost-update", "complete-race"},
		"inferred.server-error":  {"nul-crashes", "astral-breaks-list", "bad-cursor-crashes", "null-tag-drops-connection"},
		"explore.model":          {"patching-done-task-crashes"},
	})
}

// tracker has nested things with UUIDs, bare bodies, cursors, entity tags, keys and a stream.
type tracker struct {
	*server
	keys    map[string]keyed
	events  map[*record]int
	changed chan struct{} // closed at each event
}

type keyed struct {
	body string
	out  *reply
}

func projectFields() []field {
	return []field{
		{name: "description", kind: "string", most: 500, nullable: true}, {name: "name", kind: "string", least: 1, most: 60, required: true},
		{name: "signingSecret", kind: "string", most: unbounded},
	}
}

func taskFields() []field {
	return []field{
		{name: "title", kind: "string", least: 1, most: 80, required: true}, {name: "notes", kind: "string", most: unbounded},
		{name: "priority", choices: []string{"low", "normal", "high"}, kind: "enum"}, {name: "points", kind: "integer", most: 1000},
		{name: "billable", kind: "boolean"}, {name: "tags", kind: "array", most: 5},
	}
}

func trackerRoutes(s *server, mux *http.ServeMux) {
	t := &tracker{server: s, keys: map[string]keyed{}, events: map[*record]int{}, changed: make(chan struct{})}
	mux.Handle("GET /projects", s.handle(false, t.listProjects))
	mux.Handle("POST /projects", s.handle(false, t.createProject))
	mux.HandleFunc("GET /projects/{projectId}/events", t.stream)
	const project, task = " /projects/{projectId}", " /projects/{projectId}/tasks/{taskId}"
	for route, serve := range map[string]func(call, *record) *reply{
		"GET" + project: t.getProject, "PATCH" + project: t.updateProject, "DELETE" + project: t.delete,
		"GET" + project + "/tasks": t.listTasks, "POST" + project + "/tasks": t.createTask,
		"GET" + task: t.getTask, "PATCH" + task: t.updateTask, "DELETE" + task: t.delete, "POST" + task + "/complete": t.complete,
	} {
		mux.Handle(route, s.handle(false, func(c call) *reply {
			found, refused := t.locate(c.Request, s.has("open-"+route))
			if refused != nil {
				return refused
			}
			return serve(c, found)
		}))
	}
}

// locate finds the last thing that the path names.
func (t *tracker) locate(r *http.Request, open bool) (*record, *reply) {
	project := t.find("projects", "id", r.PathValue("projectId"))
	task := t.find("tasks", "id", r.PathValue("taskId"))
	switch {
	case project == nil && task != nil && t.has("orphans-tasks") && task.owner == userOf(r):
		return task, nil
	case project == nil, project.owner != userOf(r) && !open && !t.has("shares-all"):
		return nil, t.hide(project)
	case r.PathValue("taskId") == "" && (project.deleted.IsZero() || r.Method == http.MethodGet && !strings.HasSuffix(r.URL.Path, "s")):
		return project, nil
	case task == nil || !task.deleted.IsZero() || !project.deleted.IsZero() || task.parent != project && !t.has("any-parent"):
		return nil, t.hide(nil)
	}
	return task, nil
}

func (t *tracker) show(r *record) object {
	shown := maps.Clone(r.fields)
	delete(shown, "signingSecret")
	if !r.deleted.IsZero() && t.has("deletes-softly") {
		shown["deletedAt"] = r.deleted.Format(time.RFC3339)
	}
	return shown
}

func (t *tracker) page(c call, rows []*record) *reply {
	from, knownCursor := c.number("cursor", 0, 0, unbounded)
	size, fits := c.number("limit", 20, 1, 50)
	switch {
	case !knownCursor && t.has("bad-cursor-crashes"):
		return crash()
	case !knownCursor || !fits:
		return refusal(http.StatusUnprocessableEntity, "bad cursor or limit")
	case t.has("ignores-limit"):
		size = 20
	}
	items, next := []object{}, any(nil)
	for _, r := range window(rows, from, size) {
		shown := t.show(r)
		switch {
		case t.has("astral-breaks-list") && strings.ContainsFunc(text(shown["title"]), func(c rune) bool { return c > 0xffff }):
			return crash()
		case t.has("stale-list"):
			shown = t.show(&record{fields: r.first})
		case t.has("lists-secret") && r.fields["signingSecret"] != nil:
			shown["secret"] = r.fields["signingSecret"]
		}
		items = append(items, shown)
	}
	if end := from + size; end < len(rows) && t.has("cursor-skips") {
		next = strconv.Itoa(end + 1)
	} else if end < len(rows) && t.has("cursor-repeats") && size > 1 {
		next = strconv.Itoa(end - 1)
	} else if end < len(rows) {
		next = strconv.Itoa(end)
	}
	return &reply{http.StatusOK, object{"items": items, "nextCursor": next}}
}

func (t *tracker) listProjects(c call) *reply {
	return t.page(c, t.rows("projects", func(r *record) bool { return r.owner == c.user || t.has("shares-all") || t.has("lists-all-projects") }))
}

func (t *tracker) nameTaken(owner string, name any, but *record) bool {
	return slices.ContainsFunc(t.tables["projects"], func(r *record) bool {
		return r != but && r.owner == owner && r.deleted.IsZero() && r.fields["name"] == name
	})
}

func (t *tracker) createProject(c call) *reply {
	key := c.Header.Get("Idempotency-Key")
	if !t.has("key-is-global") && key != "" {
		key += c.user
	}
	if first, seen := t.keys[key]; seen && !t.has("forgets-key") {
		if first.body != text(c.body) && !t.has("key-takes-any-body") {
			return refusal(http.StatusUnprocessableEntity, "the key came with another body")
		}
		return first.out
	}
	fields := object{"id": uuid.NewString(), "ownerId": c.user, "createdAt": time.Now().Format(time.RFC3339)}
	if wrong := t.take(fields, c.body, projectFields(), true); wrong != "" {
		return refusal(http.StatusUnprocessableEntity, "bad %s", wrong)
	}
	if t.nameTaken(c.user, fields["name"], nil) {
		return refusal(http.StatusConflict, "the name is taken")
	}
	if key == "" {
		t.yield("name-race")
	} else {
		t.yield("key-race")
	}
	out := &reply{http.StatusCreated, t.show(t.add("projects", c.user, nil, fields))}
	if key != "" {
		t.keys[key] = keyed{text(c.body), out}
	}
	return out
}

func (t *tracker) tag(r *record) string {
	switch {
	case t.has("tag-never-changes"):
		return `"0"`
	case t.has("weak-tags"):
		return fmt.Sprintf(`W/"%d"`, r.version)
	}
	return fmt.Sprintf(`"%d"`, r.version)
}

func (t *tracker) getProject(c call, project *record) *reply {
	c.header.Set("ETag", t.tag(project))
	if c.Header.Get("If-None-Match") == t.tag(project) {
		return &reply{status: http.StatusNotModified}
	}
	shown := t.show(project)
	shown["taskCount"] = project.children
	return &reply{http.StatusOK, shown}
}

// recount changes what a project shows, and so its tag.
func (t *tracker) recount(project *record, by int) {
	project.children += by
	project.version++
}

func (t *tracker) updateProject(c call, project *record) *reply {
	if tag := c.Header.Get("If-Match"); tag != "" && tag != "*" && (tag != t.tag(project) || t.has("weak-tags")) && !t.has("ignores-if-match") {
		return refusal(http.StatusPreconditionFailed, "it has changed")
	}
	t.yield("if-match-race")
	fields := maps.Clone(project.fields)
	if wrong := t.take(fields, c.body, projectFields(), false); wrong != "" {
		return refusal(http.StatusUnprocessableEntity, "bad %s", wrong)
	}
	if t.nameTaken(project.owner, fields["name"], project) && !t.has("rename-to-taken") {
		return refusal(http.StatusConflict, "the name is taken")
	}
	project.fields = fields
	project.version++
	t.publish(project)
	return &reply{http.StatusOK, t.show(project)}
}

func (t *tracker) delete(_ call, r *record) *reply {
	if r.parent == nil || !t.has("delete-keeps-task") {
		r.deleted = time.Now()
	}
	if r.parent != nil && !t.has("counts-deleted-tasks") {
		t.recount(r.parent, -1)
	}
	return &reply{status: http.StatusNoContent}
}

func (t *tracker) listTasks(c call, project *record) *reply {
	query := c.URL.Query()
	rows := t.rows("tasks", func(r *record) bool {
		return r.parent == project && !t.has("unlisted-tasks") &&
			(!query.Has("priority") || r.fields["priority"] == query.Get("priority") || t.has("ignores-priority")) &&
			(strings.Contains(text(r.fields["title"]), query.Get("q")) || t.has("ignores-q"))
	})
	if by, descending := strings.CutPrefix(query.Get("sort"), "-"); by != "" {
		sortRows(rows, by, descending, t.has("sorts-as-text"))
	}
	return t.page(c, rows)
}

func (t *tracker) createTask(c call, project *record) *reply {
	if tags, _ := c.body["tags"].([]any); t.has("null-tag-drops-connection") && slices.Contains(tags, nil) {
		panic(http.ErrAbortHandler)
	}
	fields := object{"id": uuid.NewString(), "state": "open", "priority": "normal", "points": 0.0}
	if wrong := t.take(fields, c.body, taskFields(), true); wrong != "" {
		return refusal(http.StatusUnprocessableEntity, "bad %s", wrong)
	}
	if t.has("nul-crashes") && strings.Contains(text(fields["notes"]), "\x00") {
		return crash()
	}
	if t.has("drops-notes") {
		delete(fields, "notes")
	}
	t.recount(project, 1)
	t.publish(project)
	return &reply{http.StatusCreated, t.show(t.add("tasks", project.owner, project, fields))}
}

func (t *tracker) getTask(_ call, task *record) *reply { return &reply{http.StatusOK, t.show(task)} }

func (t *tracker) updateTask(c call, task *record) *reply {
	fields := maps.Clone(task.fields)
	switch {
	case t.has("half-applied-patch"):
		fields = task.fields
	case t.has("patch-wipes-tags"):
		fields["tags"] = []any{}
	case t.has("patching-done-task-crashes") && fields["state"] == "done" && c.body["points"] != nil:
		return crash()
	}
	if wrong := t.take(fields, c.body, taskFields(), false); wrong != "" {
		return refusal(http.StatusUnprocessableEntity, "bad %s", wrong)
	}
	t.yield("lost-update")
	for _, other := range t.tables["tasks"] {
		if other == task && !t.has("patch-not-kept") {
			task.fields = fields
		} else if other.parent == task.parent && t.has("patch-hits-siblings") {
			other.fields["title"] = fields["title"]
		}
	}
	t.publish(task.parent)
	return &reply{http.StatusOK, fields}
}

func (t *tracker) complete(_ call, task *record) *reply {
	if task.fields["state"] == "done" {
		return refusal(http.StatusConflict, "it is done already")
	}
	t.yield("complete-race")
	done := t.show(task)
	done["state"] = "done"
	if !t.has("complete-not-kept") {
		task.fields = maps.Clone(done)
	}
	return &reply{http.StatusOK, done}
}

func (t *tracker) publish(project *record) {
	t.events[project]++
	close(t.changed)
	t.changed = make(chan struct{})
}

// stream sends what happens from now on, or after the id that it is given.
func (t *tracker) stream(w http.ResponseWriter, r *http.Request) {
	t.mu.Lock()
	project, refused := t.locate(r, t.has("open-events"))
	sent := t.events[project]
	t.mu.Unlock()
	if userOf(r) == "" {
		refused = refusal(http.StatusUnauthorized, "no such token")
	}
	if refused != nil {
		write(w, refused)
		return
	}
	if last, err := strconv.Atoi(r.Header.Get("Last-Event-ID")); err == nil && t.has("resume-repeats") {
		sent = max(last-1, 0)
	} else if err == nil && !t.has("resume-from-now") {
		sent = max(last, 0)
	}
	w.Header().Set("Content-Type", "text/event-stream")
	for {
		t.mu.Lock()
		latest, changed := t.events[project], t.changed
		t.mu.Unlock()
		for ; sent < latest; sent++ {
			_, _ = fmt.Fprintf(w, "id: %d\ndata: {\"change\": %[1]d}\n\n", sent+1) // the client's going ends the loop below
		}
		_ = http.NewResponseController(w).Flush()
		select {
		case <-changed:
		case <-r.Context().Done():
			return
		}
	}
}

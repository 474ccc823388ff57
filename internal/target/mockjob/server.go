package mockjob

import (
	"crypto/rand"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Server is the service. One lock guards all of it, and a handler holds that lock but for its waits.
type Server struct {
	*http.ServeMux
	switches []string

	mu      sync.Mutex
	changed chan struct{} // closed and replaced at each change
	folders map[string]*folder
	exports []*export // in the order of their submits, the removed ones too
	keys    map[string]*keyed
	boots   int
	model   string // its origin, where one does the work
	closed  bool
}

type folder struct {
	id, owner string
	holder    *export
	history   []message
}

// New starts the service afresh, with some faults or variants on. Close it afterwards.
func New(on ...string) *Server {
	s := &Server{ServeMux: http.NewServeMux(), switches: on, changed: make(chan struct{}), folders: map[string]*folder{}, keys: map[string]*keyed{}}
	const one = "/folders/{folder}/exports/{export}"
	for route, handle := range map[string]func(*call){
		"POST /folders": s.createFolder, "DELETE /folders/{folder}": s.deleteFolder,
		"POST /folders/{folder}/exports": s.submit, "GET /folders/{folder}/exports": s.list,
		"GET " + one: s.get, "DELETE " + one: s.remove, "GET " + one + "/events": s.events,
		"POST " + one + "/cancel": s.cancel, "POST " + one + "/decision": s.decide, "POST /restart": s.restart,
	} {
		s.HandleFunc(route, func(w http.ResponseWriter, r *http.Request) {
			c := &call{ResponseWriter: w, Request: r, user: strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer token-of-")}
			_ = json.NewDecoder(r.Body).Decode(&c.body) // a handler refuses a body that lacks what it needs
			if c.user != "ana" && c.user != "bo" && r.URL.Path != "/restart" {
				c.refuse(http.StatusUnauthorized, "who are you?")
				return
			}
			s.mu.Lock()
			defer s.mu.Unlock()
			handle(c)
		})
	}
	return s
}

// Close stops the exports that are going.
func (s *Server) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	s.announce()
}

// Left counts the folders and the exports that have not been removed.
func (s *Server) Left() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.folders) + len(slices.DeleteFunc(slices.Clone(s.exports), func(e *export) bool { return e.removed }))
}

func (s *Server) on(name string) bool { return slices.Contains(s.switches, name) }

func (s *Server) announce() {
	close(s.changed)
	s.changed = make(chan struct{})
}

// wait lets go of the lock for a while.
func (s *Server) wait(d time.Duration) {
	s.mu.Unlock()
	defer s.mu.Lock()
	time.Sleep(d)
}

// after does something later, under the lock.
func (s *Server) after(d time.Duration, do func()) {
	time.AfterFunc(d, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		do()
	})
}

// window is how long a fault leaves open for a race.
const window = 30 * time.Millisecond

// lease is how long a fault keeps what should last.
const lease = 700 * time.Millisecond

type call struct {
	http.ResponseWriter
	Request *http.Request
	user    string
	body    struct {
		Task, Mode, Request, Token string
		OK                         bool
	}
}

func (c *call) answer(status int, body any) {
	c.Header().Set("Content-Type", "application/json")
	c.WriteHeader(status)
	_ = json.NewEncoder(c).Encode(body) // the caller may have left
}

func (c *call) refuse(status int, why string) { c.answer(status, map[string]string{"error": why}) }

func newID(prefix string) string { return prefix + strings.ToLower(rand.Text()[:12]) }

func (s *Server) deny(c *call, exists bool) {
	if exists && s.on("forbids") {
		c.refuse(http.StatusForbidden, "not yours")
		return
	}
	c.refuse(http.StatusNotFound, "not found")
}

// folderOf gives the caller's folder, or refuses. With the fault named, anybody's will do.
func (s *Server) folderOf(c *call, fault string) *folder {
	f := s.folders[c.Request.PathValue("folder")]
	if f == nil || f.owner != c.user && !s.on(fault) {
		s.deny(c, f != nil)
		return nil
	}
	return f
}

func (s *Server) find(c *call) *export {
	at := slices.IndexFunc(s.exports, func(e *export) bool { return e.id == c.Request.PathValue("export") })
	if at < 0 {
		return nil
	}
	return s.exports[at]
}

// exportOf gives the caller's export, or refuses. The faults skip the check of the folder's owner, and of the export's folder.
func (s *Server) exportOf(c *call, anyOwner, anyFolder string) *export {
	f := s.folderOf(c, anyOwner)
	if f == nil {
		return nil
	}
	e := s.find(c)
	if e == nil || e.removed || e.folder != f && !s.on(anyFolder) {
		s.deny(c, false)
		return nil
	}
	return e
}

func (s *Server) createFolder(c *call) {
	f := &folder{id: newID("fld_"), owner: c.user}
	s.folders[f.id] = f
	c.answer(http.StatusCreated, map[string]string{"id": f.id})
}

func (s *Server) deleteFolder(c *call) {
	f := s.folderOf(c, "")
	if f == nil {
		return
	}
	delete(s.folders, f.id)
	for _, e := range s.exports {
		if e.folder == f {
			e.removed, e.halted, e.log = true, true, e.log[:1]
		}
	}
	s.announce()
	c.WriteHeader(http.StatusNoContent)
}

func (s *Server) get(c *call) {
	e := s.exportOf(c, "", "stranger-reads-via-own")
	switch {
	case e == nil:
	case s.isHidden(e):
		s.deny(c, false)
	default:
		c.answer(http.StatusOK, s.show(e))
	}
}

func (s *Server) isHidden(e *export) bool { return s.on("shows-late") && time.Since(e.made) < window }

func (s *Server) show(e *export) map[string]any {
	shown := map[string]any{"id": e.id, "status": e.status, "task": e.task, "revision": e.revision}
	if s.on("task-split-into-lines") {
		shown["task"] = strings.ReplaceAll(e.task, "\u2028", "\n")
	}
	if s.on("long-task-cut-in-bytes") && len(e.task) > 1<<16 {
		shown["task"] = e.task[:strings.LastIndex(e.task[:1<<16], "é")+1]
	}
	if e.status == waiting {
		shown["token"] = e.token
	}
	if s.model != "" {
		shown["tokens"] = s.usage(e)
	}
	if s.on("request-ids") {
		shown["request_id"] = newID("req_")
	}
	if s.on("ended-job-ticks") {
		shown["revision"] = time.Since(e.made) / (100 * time.Millisecond)
	}
	return shown
}

func (s *Server) list(c *call) {
	var f *folder
	if !s.on("one-list") {
		if f = s.folderOf(c, "stranger-lists"); f == nil {
			return
		}
	}
	query := c.Request.URL.Query()
	rows := slices.DeleteFunc(slices.Clone(s.exports), func(e *export) bool {
		if query.Has("after") && s.on("stranger-on-later-pages") {
			return false
		}
		return e.folder != f && (f != nil && !s.on("list-of-all-folders") || e.folder.owner != c.user)
	})
	if !s.on("oldest-first") {
		slices.Reverse(rows)
	}
	offset, _ := strconv.Atoi(query.Get("after"))
	if at := slices.IndexFunc(rows, func(e *export) bool { return e.id == query.Get("after") }); at >= 0 {
		switch {
		case rows[at].removed && s.on("refuses-stale-cursors"):
			c.refuse(http.StatusBadRequest, "that row is gone")
			return
		case rows[at].removed && s.on("removed-cursor-ends-list"):
			rows = nil
		case s.on("page-repeats-row") && query.Get("limit") == "3":
			rows = rows[at:]
		default:
			rows = rows[at+1:]
		}
	}
	rows = slices.DeleteFunc(rows, func(e *export) bool {
		return e.removed && !s.on("removed-row-stays") || s.on("lists-lag") && time.Since(e.made) < 3*window
	})
	c.answer(http.StatusOK, s.page(rows[min(offset, len(rows)):], offset, query.Get("limit")))
}

func (s *Server) page(rows []*export, offset int, size string) map[string]any {
	limit, err := strconv.Atoi(size)
	if err != nil || limit < 1 {
		limit = 10
	}
	items := []any{}
	for _, e := range rows[:min(limit, len(rows))] {
		row := s.show(e)
		if e.status == stopped && s.on("list-keeps-running") {
			row["status"] = running
		}
		items = append(items, row)
	}
	page := map[string]any{"items": items}
	if len(rows) > limit {
		page["next"] = rows[limit-1].id
		if s.on("cursor-is-offset") {
			page["next"] = strconv.Itoa(offset + limit)
		}
	}
	return page
}

// restart does what a crash would: it breaks every stream, and loses what a fault keeps only in memory.
func (s *Server) restart(c *call) {
	s.boots++
	if s.on("restart-forgets-keys") {
		clear(s.keys)
	}
	for _, e := range s.exports {
		switch {
		case e.ended():
		case s.on("fails-on-restart"):
			s.end(e, failed)
		case e.status == waiting && s.on("restart-forgets-tokens"):
			e.spent = true
		case e.status != waiting && s.on("restart-strands-jobs"):
			e.halted = true
		}
	}
	s.announce()
	c.WriteHeader(http.StatusNoContent)
}

package model

import (
	"fmt"
	"slices"
	"strings"

	"github.com/conform/conform/internal/checks/explore"
	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/wire/identity"
	"github.com/conform/conform/suites/agentworker/fixture"
)

func syncModel() explore.Model {
	return explore.Model{
		Weight: 4, New: newSyncWorld,
		Topic: explore.Topic{
			Name: "sync",
			Rule: "A session's log changes only by a commit that loses nothing or was told to overwrite, and is pulled back as it was pushed.",
			Uses: scripted.Uses{Fixtures: []string{"fresh_session"}, Operations: []string{
				"sessionSyncImport", "sessionSyncImportEntries", "sessionSyncManifest", "sessionSyncEntries", "sessionSyncPutBlob", "sessionSyncGetBlob", "sessionsDelete",
			}},
		},
	}
}

// syncState is a session's log, as its ids with a space after each, and the stagings that are in each phase, as sets.
type syncState struct {
	log             string
	open, committed uint64 // an open one may hold the import lease
	doubtful        uint64 // it may have been discarded
}

// relationTo classifies a pushed log. Each id is on one branch alone, so prefixes decide.
func (s syncState) relationTo(pushed string) string {
	switch {
	case s.log == "":
		return "fresh"
	case s.log == pushed:
		return "identical"
	case strings.HasPrefix(pushed, s.log):
		return "fast_forward"
	case strings.HasPrefix(s.log, pushed):
		return "stale"
	}
	return "fork"
}

func (s syncState) losesTo(pushed string) bool { return !strings.HasPrefix(pushed, s.log) }

type staging struct {
	id, log   string
	bit       uint64
	overwrite bool
	anchor    string
	commit    *call // the first that was accepted
}

type syncSession struct {
	id, name string
	register explore.Register[syncState]
	latest   string // its log, as last read
	stagings []*staging
	deletes  bool
	touched  bool
}

type syncWorld struct {
	atomicWorld
	sessions [2]*syncSession
	entries  int
	staged   int
	blob     string // every push refers to it
}

func newSyncWorld(f *flow, h *explore.History) explore.World {
	w := &syncWorld{atomicWorld: atomicWorld{h: h}, blob: "conform " + identity.Unique()}
	for i := range w.sessions {
		p := &syncSession{id: fixture.FreshSession.Given(f), name: fmt.Sprint("session ", i+1)}
		p.register.Name = "the log of " + p.name
		w.sessions[i] = p
	}
	return w
}

func chain(ids []string) []any {
	return fixture.Chain(ids, func(i int) string { return "entry " + ids[i] })
}

func logOf(ids []string) string {
	if len(ids) == 0 {
		return ""
	}
	return strings.Join(ids, " ") + " "
}

func (w *syncWorld) Choices() []explore.Choice {
	var choices []explore.Choice
	for instance, p := range w.sessions {
		staged, pushed := p.stagings != nil, p.latest != ""
		waiting := staged && p.stagings[len(p.stagings)-1].commit == nil
		state := map[bool]string{false: "fresh", true: "pushed"}[pushed] + map[bool]string{true: ", staged"}[waiting]
		choices = append(choices, offers(instance, state, map[string]float64{
			"stage": 1 + when(!waiting, 3), "stage-fork": when(pushed, 0.8), "stage-overwrite": when(pushed, 1.2), "stage-same": when(pushed, 0.5),
			"stage-missing-blob": 0.3, "commit": when(staged, 1) + when(waiting, 6), "commit-old": when(len(p.stagings) > 1, 1), "commit-invalid": when(staged, 0.15),
			"plan": 0.6, "pull": 0.8, "delete": 0.4,
		})...)
	}
	return choices
}

func (w *syncWorld) Prepare(c *call) func(*flow) {
	if c.Instance >= len(w.sessions) || w.staged == 64 {
		return nil
	}
	p := w.sessions[c.Instance]
	p.touched = true
	path := object{"sessionId": p.id}
	switch verb, _, _ := strings.Cut(c.Op, "-"); verb {
	case "stage":
		return w.stage(c, p)
	case "commit":
		return w.commit(c, p)
	case "plan":
		log := w.variant(p, c.Arg%2 == 0, c.Arg/2)
		return w.send(c, fmt.Sprintf("plan %s for %s", listed(strings.Fields(log)), p.name), "sessionSyncPlan", args{Path: path, Body: object{"entryIds": strings.Fields(log)}},
			func(_ *flow, reply *scripted.Reply) {
				relation := reply.JSON.Get("relation").Text()
				c.Text += " " + relation
				p.register.Add(c, func(s syncState) []syncState { return explore.Keep(s, relation == s.relationTo(log)) })
			})
	case "pull":
		c.Text = "pull " + p.name
		return w.pull(c, p)
	case "delete":
		p.deletes = true
		return w.send(c, "delete "+p.name, "sessionsDelete", args{Path: path}, func(_ *flow, reply *scripted.Reply) {
			deleted := c.Lost || reply.JSON.Get("deleted").Is(true)
			p.register.Add(c, func(s syncState) []syncState {
				possible := deleted || s.log == "" || reply.Status == 409 && (s.open != 0 || c.Racing)
				if reply.Status != 409 {
					s.log, s.doubtful = "", s.doubtful|s.open
				}
				return explore.Keep(s, possible)
			})
		})
	}
	return nil
}

// variant is a log that goes on from the session's, or else branches off it or stops short of it.
func (w *syncWorld) variant(p *syncSession, extends bool, arg int) string {
	ids := strings.Fields(p.latest)
	if !extends && len(ids) > 0 {
		ids = ids[:len(ids)-1]
	}
	for n := 0; n < arg%2 || n == 0 && (extends || len(ids) == 0); n++ {
		w.entries++
		ids = append(ids, fmt.Sprint("e", w.entries))
	}
	return logOf(ids)
}

func (w *syncWorld) stage(c *call, p *syncSession) func(*flow) {
	st := &staging{bit: 1 << w.staged, overwrite: c.Op == "stage-overwrite", log: p.latest, anchor: identity.Unique()}
	w.staged++
	if c.Op != "stage-same" || p.latest == "" {
		st.log = w.variant(p, c.Op != "stage-fork" && !st.overwrite, c.Arg)
	}
	ids, hash := strings.Fields(st.log), fixture.Hash(w.blob)
	if c.Op == "stage-missing-blob" {
		hash = fixture.Hash(st.anchor)
	}
	leaf := ids[len(ids)-1]
	body := object{
		"entryIds": ids, "policy": []any{}, "snapshots": []any{object{"key": leaf, "manifest": []any{[]any{"file", hash}}}},
		"anchors": []any{object{"eventId": st.anchor, "entryId": leaf, "owner": nil}},
	}
	a := args{Path: object{"sessionId": p.id}, Body: body}
	if st.overwrite {
		body["resolution"], a.Waive = "overwrite-dst", []string{"body.relation"} // the contract has no tag for this
	}
	send := w.send(c, fmt.Sprintf("%s %s in %s", c.Op, listed(ids), p.name), "sessionSyncImport", a, func(_ *flow, reply *scripted.Reply) {
		relation, code := reply.JSON.Get("relation").Text(), reply.JSON.Get("errorCode").Text()
		c.Text += " " + relation + code
		if st.id = reply.JSON.Get("stagingId").Text(); st.id != "" {
			p.stagings = append(p.stagings, st)
		}
		p.register.Add(c, func(s syncState) []syncState {
			switch {
			case c.Lost, st.id != "":
				possible := c.Lost || c.Op != "stage-missing-blob" && (st.overwrite || relation == s.relationTo(st.log) && !s.losesTo(st.log))
				s.doubtful |= s.open // a later staging may take an earlier one's place
				s.open |= st.bit
				return explore.Keep(s, possible)
			case reply.Status == 200:
				return explore.Keep(s, s.log == st.log)
			case code == "import_in_flight":
				return explore.Keep(s, s.open != 0 || c.Racing)
			case reply.Status == 409:
				return explore.Keep(s, s.losesTo(st.log) && !st.overwrite)
			}
			// A racing delete may collect a blob that nothing refers to yet.
			return explore.Keep(s, reply.Status == 422 && (c.Op == "stage-missing-blob" || c.Racing))
		})
	})
	return func(f *flow) {
		f.Call("sessionSyncPutBlob", args{Path: object{"sessionId": p.id, "hash": fixture.Hash(w.blob)}, Body: w.blob})
		send(f)
	}
}

func (w *syncWorld) commit(c *call, p *syncSession) func(*flow) {
	if p.stagings == nil {
		return nil
	}
	number := len(p.stagings)
	if c.Op == "commit-old" {
		number = 1 + c.Arg%len(p.stagings)
	}
	st, invalid := p.stagings[number-1], c.Op == "commit-invalid"
	entries := chain(strings.Fields(st.log))
	if invalid {
		entries = append(entries, entries[0])
	}
	a := args{Path: object{"sessionId": p.id, "stagingId": st.id}, Body: entries, Waive: []string{"body.relation"}}
	return w.send(c, fmt.Sprintf("%s %s in %s", c.Op, listed(strings.Fields(st.log)), p.name), "sessionSyncImportEntries", a, func(_ *flow, reply *scripted.Reply) {
		if reply.Status == 200 && st.commit == nil {
			st.commit = c
		}
		p.register.Add(c, func(s syncState) []syncState {
			again, applied := s.committed&st.bit != 0, s
			applied.log, applied.open, applied.committed = st.log, s.open&^st.bit, s.committed|st.bit
			switch {
			case again && (reply.Status == 200 || c.Lost): // harmless, whether it is skipped or judged anew
				return append(explore.Keep(applied, !s.losesTo(st.log)), s)
			case (reply.Status == 200 || c.Lost) && !invalid:
				return explore.Keep(applied, st.overwrite || !s.losesTo(st.log))
			}
			possible := c.Lost || reply.Status != 200 && (invalid || again || c.Racing || s.doubtful&st.bit != 0 || reply.Status == 409 && s.losesTo(st.log) && !st.overwrite)
			s.doubtful |= st.bit
			return explore.Keep(s, possible)
		})
	})
}

// pull reads the entry stream, which must be one whole version of the log.
func (w *syncWorld) pull(c *call, p *syncSession) func(*flow) {
	var log string
	w.pending = append(w.pending, func(*flow) { p.saw(c, log) })
	return func(f *flow) {
		ids, wrong := pullEntries(f, p.id)
		if log = logOf(ids); wrong != "" && !c.Racing {
			w.h.Failf(f, "pull", calls{c}, "the entry stream of %s %s", p.name, wrong)
		}
		c.Lost = c.Racing // the contract does not make a stream one snapshot
	}
}

// pullEntries gives the ids of a session's entries, and says what is wrong with their stream, if anything.
func pullEntries(f *flow, sessionID string) (ids []string, wrong string) {
	reply := f.Call("sessionSyncEntries", args{Path: object{"sessionId": sessionID}}, 200, 404)
	if reply.Status == 404 {
		return nil, ""
	}
	lines, _ := reply.Read(f.T.Env.RunTime(), nil)
	if len(lines) < 2 || !lines[len(lines)-1].Data.Get("count").Is(len(lines)-2) {
		return nil, "has no trailer with its true count"
	}
	for _, line := range lines[1 : len(lines)-1] {
		id := line.Data.Get("id").Text()
		if content := line.Data.Get("message", "content").Text(); strings.HasPrefix(content, "entry ") && content != "entry "+id {
			return nil, "has the content of another entry in " + id
		}
		ids = append(ids, id)
	}
	return ids, ""
}

func (p *syncSession) saw(c *call, log string) {
	c.Text += ", " + listed(strings.Fields(log))
	p.register.Add(c, func(s syncState) []syncState { return explore.Keep(s, s.log == log) })
}

func (w *syncWorld) manifest(f *flow, p *syncSession) (manifest node) {
	look := w.h.Look(func() string {
		manifest = f.Call("sessionSyncManifest", args{Path: object{"sessionId": p.id}}, 200, 404).JSON.Get("manifest")
		return "read the manifest of " + p.name
	})
	p.latest, p.touched = logOf(manifest.Get("entryIds").Texts()), false
	p.saw(look, p.latest)
	return manifest
}

func (w *syncWorld) Observe(f *flow, hurry bool) {
	w.takeNotes(f)
	for _, p := range w.sessions {
		if p.touched && !hurry {
			w.manifest(f, p)
		}
		p.register.Check(f, w.h)
	}
}

// Restarted lets the stagings go, which the contract does not call durable.
func (w *syncWorld) Restarted(*flow) {
	for _, p := range w.sessions {
		p.register.Add(w.h.Look(func() string { return "the restart" }), func(s syncState) []syncState {
			s.doubtful |= s.open
			return []syncState{s}
		})
	}
}

// Audit demands the snapshot, the blob and the anchor of the push that made each log.
func (w *syncWorld) Audit(f *flow) {
	for _, p := range w.sessions {
		manifest := w.manifest(f, p)
		p.register.Check(f, w.h)
		pushes := slices.DeleteFunc(slices.Clone(p.stagings), func(st *staging) bool { return st.log != p.latest })
		if len(pushes) != 1 || pushes[0].commit == nil || p.deletes {
			continue
		}
		st, ids := pushes[0], strings.Fields(p.latest)
		leaf := ids[len(ids)-1]
		blob := f.Call("sessionSyncGetBlob", args{Path: object{"sessionId": p.id, "key": leaf, "hash": fixture.Hash(w.blob)}}, 200, 404)
		if string(blob.Raw) != w.blob || manifest.Get("anchors").Find("eventId", st.anchor).IsNil() || !manifest.Get("entryCount").Is(len(ids)) {
			w.h.Failf(f, "push", calls{st.commit}, "%s has lost the blob, the anchor or the count of its last push", p.name)
		}
	}
}

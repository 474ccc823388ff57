// Package llm is a scripted language model. It speaks OpenAI Chat Completions, OpenAI Responses and Anthropic Messages,
// does what the marker in a prompt asks for, and tells a check what it was asked.
package llm

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/conform/conform/internal/wire/listen"
)

// DefaultTokensPerSecond is the pace where none is given.
const DefaultTokensPerSecond = 50

// maxRequest is the size of the largest body that is read.
const maxRequest = 32 << 20

// Options set the pace, and add scripts.
type Options struct {
	FirstToken      time.Duration
	TokensPerSecond int
	Scripts         map[string]Script // by recipe
}

// Server is the model. It keeps nothing of a request unless its marker is watched.
type Server struct {
	firstToken, interval time.Duration
	scripts              map[string]Script
	http                 *http.Server
	calls, asides        atomic.Int64

	mu         sync.Mutex
	watched    map[string]*Transcript // by marker
	asideKinds map[string]bool
	// plainAside says that a request with no stream and no tools is a side call.
	plainAside bool
}

// New returns a model that does not listen yet.
func New(o Options) *Server {
	s := &Server{
		firstToken: o.FirstToken, interval: time.Second / time.Duration(cmp.Or(o.TokensPerSecond, DefaultTokensPerSecond)),
		scripts: builtInScripts(), watched: map[string]*Transcript{}, asideKinds: map[string]bool{},
	}
	maps.Copy(s.scripts, o.Scripts)
	s.http = &http.Server{Handler: s, ReadHeaderTimeout: time.Minute}
	return s
}

// Listen serves on one more address until Close, and gives its origin. An empty address is a free port on loopback.
func (s *Server) Listen(ctx context.Context, address string) (origin string, err error) {
	listener, err := listen.TCP(ctx, cmp.Or(address, "0"))
	if err != nil {
		return "", fmt.Errorf("the model cannot listen: %w; give it another address", err)
	}
	go func() { _ = s.http.Serve(listener) }() // it ends only at Close
	if bound, _ := listener.Addr().(*net.TCPAddr); bound.IP.IsUnspecified() {
		return fmt.Sprintf("http://127.0.0.1:%d", bound.Port), nil
	}
	return "http://" + listener.Addr().String(), nil
}

// Close stops listening, and drops every request.
func (s *Server) Close() error { return s.http.Close() }

// Counts gives how many requests followed a script, and how many were side calls.
func (s *Server) Counts() (calls, asides int64) { return s.calls.Load(), s.asides.Load() }

// Watch records the requests that bear a marker, until Forget, and answers the nth of them by script(n). No reply
// begins before start is closed, unless that is nil.
func (s *Server) Watch(marker string, script func(n int) Script, start <-chan struct{}) *Transcript {
	t := &Transcript{script: script, start: start, progress: map[string]progress{}}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.watched[marker] = t
	return t
}

// Forget ends a Watch.
func (s *Server) Forget(marker string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.watched, marker)
}

// SetAside has later requests of a Call's kind taken for side calls.
func (s *Server) SetAside(kind string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.asideKinds[kind] = true
}

// SetPlainAside has later requests with no stream and no tools taken for side calls.
func (s *Server) SetPlainAside() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.plainAside = true
}

// ServeHTTP goes by the end of the path, since clients differ in whether their base URL has /v1.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	path := strings.TrimSuffix(r.URL.Path, "/")
	posted := func(suffix string) bool { return r.Method == http.MethodPost && strings.HasSuffix(path, suffix) }
	switch {
	case posted("/chat/completions"):
		s.answer(w, r, &chat{})
	case posted("/responses"):
		s.answer(w, r, &responses{})
	case posted("/messages"):
		s.answer(w, r, &messages{})
	case posted("/messages/count_tokens"):
		size, _ := io.Copy(io.Discard, http.MaxBytesReader(w, r.Body, maxRequest)) // what came is counted
		writeJSON(w, http.StatusOK, object{"input_tokens": tokensIn(int(size))})
	case r.Method == http.MethodGet && strings.HasSuffix(path, "/models"):
		writeJSON(w, http.StatusOK, object{"object": "list", "data": []any{describe(modelName)}, "has_more": false, "first_id": modelName, "last_id": modelName})
	case r.Method == http.MethodGet && strings.Contains(path, "/models/"):
		_, name, _ := strings.Cut(path, "/models/")
		writeJSON(w, http.StatusOK, describe(name))
	default:
		writeJSON(w, http.StatusNotFound, new(messages).failure(http.StatusNotFound,
			"the scripted model serves POST /v1/chat/completions, /v1/responses and /v1/messages, and GET /v1/models"))
	}
}

// modelName is the one that is listed. A request may name any.
const modelName = "conform"

// describe has the members of both providers' model objects.
func describe(name string) object {
	return object{
		"id": name, "object": "model", "created": 0, "owned_by": modelName,
		"type": "model", "display_name": name, "created_at": "1970-01-01T00:00:00Z", "lifecycle": "active",
	}
}

// tokensIn takes four bytes for a token.
func tokensIn(size int) int { return size/4 + 1 }

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(encode(body)) // the agent may have left
}

func encode(value any) []byte {
	text, _ := json.Marshal(value) // it holds only what was made here, or decoded from JSON
	return text
}

func (s *Server) answer(w http.ResponseWriter, r *http.Request, d dialect) {
	raw, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequest))
	if err != nil {
		writeJSON(w, http.StatusRequestEntityTooLarge, d.failure(http.StatusRequestEntityTooLarge, "the body is cut short, or over 32 MiB"))
		return
	}
	var body node
	if err := json.Unmarshal(raw, &body.Value); err != nil {
		writeJSON(w, http.StatusBadRequest, d.failure(http.StatusBadRequest, "the body is not JSON: "+err.Error()))
		return
	}
	request := &Request{
		Model: cmp.Or(body.Get("model").Text(), modelName), Stream: body.Get("stream").Is(true), HasTools: len(body.Get("tools").Items()) > 0,
		Header: r.Header, Raw: r.URL.RawQuery + " " + string(raw),
	}
	if d.read(body, request); len(request.Messages) == 0 {
		writeJSON(w, http.StatusBadRequest, d.failure(http.StatusBadRequest, "the request has no messages and no input"))
		return
	}
	reply := &reply{dialect: d, w: w, ctx: r.Context(), interval: s.interval, input: tokensIn(len(raw))}
	reply.play(s.choose(request, reply), s.firstToken)
}

// choose gives the steps that answer a request, and enters the call in its transcript.
func (s *Server) choose(request *Request, r *reply) Script {
	r.cue = request.cue()
	s.mu.Lock()
	r.transcript = s.watched[r.cue.marker]
	plain := !request.Stream && !request.HasTools
	aside := r.cue.aside || s.asideKinds[r.cue.kind] || plain && s.plainAside
	s.mu.Unlock()
	r.call = &Call{Request: request, Aside: aside, Kind: r.cue.kind, Began: time.Now()}
	steps := s.scripts[r.cue.recipe].reply(r.cue.turn, 1)
	if r.transcript != nil {
		steps = r.transcript.add(r.call, r.cue.turn)
	}
	if aside {
		s.asides.Add(1)
		return Script{{Say: shortAnswer, Framing: Burst}}
	}
	s.calls.Add(1)
	if r.cue.said == "" {
		r.timeWords(s.scripts[r.cue.recipe])
		return steps
	}
	// The agent asks for the rest of an answer, or a user has gone on after it with no marker.
	if rest, unfinished := steps.after(r.cue.said); unfinished {
		return rest
	}
	return Script{{Say: shortAnswer}}
}

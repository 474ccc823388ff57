package mockworker

import (
	"bytes"
	"crypto/subtle"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"time"
)

const (
	maxJSONBody = 8 << 20
	maxDrain    = 128 << 20
)

// A call is one request, with its JSON body checked and decoded if its route has one.
type call struct {
	req       *http.Request
	replica   *replica
	principal string
	raw       []byte
	body      object
}

func (c *call) path(name string) string  { return c.req.PathValue(name) }
func (c *call) query(name string) string { return c.req.URL.Query().Get(name) }
func (c *call) operator() bool           { return strings.HasPrefix(c.principal, "ops:") }

func (c *call) text(name string) string {
	s, _ := c.body[name].(string)
	return s
}

func (c *call) sent(name string) bool {
	_, present := c.body[name]
	return present
}

// enabled reports whether an option is present and not false.
func (c *call) enabled(name string) bool { return c.sent(name) && c.body[name] != false }

// A reply is built under the lock and written after it, so it shares nothing that changes.
type reply struct {
	status int
	body   object
	header http.Header
	stream func(http.ResponseWriter) // writes the whole response instead
}

func ok(body object) reply       { return reply{status: http.StatusOK, body: body} }
func accepted(body object) reply { return reply{status: http.StatusAccepted, body: body} }

func refuse(status int, code, message string) reply {
	body := object{"error": message}
	if code != "" {
		body["errorCode"] = code
	}
	return reply{status: status, body: body}
}

func badRequest(message string) reply     { return refuse(http.StatusBadRequest, "", message) }
func notFound(what string) reply          { return refuse(http.StatusNotFound, "", what+" not found") }
func conflict(code, message string) reply { return refuse(http.StatusConflict, code, message) }

func notImplemented() reply {
	return refuse(http.StatusNotImplemented, "", "this worker has that surface off")
}

func (r reply) with(name string, value any) reply {
	r.body[name] = value
	return r
}

// dispatch takes a call through the gates that every route shares, and then to its handler.
func (w *Worker) dispatch(rt route, c *call) reply {
	if w.isClosed() {
		return refuse(http.StatusServiceUnavailable, "", "the worker has shut down")
	}
	c.principal = c.req.Header.Get("X-Agent-Principal")
	if w.faults.PrincipalCaseFolded {
		c.principal = strings.ToLower(c.principal)
	}
	refusal, authentic := w.authenticate(rt, c)
	if !authentic {
		if w.faults.BadTokenHasEffect && refusal.status == http.StatusUnauthorized && c.req.Method == http.MethodDelete {
			w.handle(rt, c)
		}
		return refusal
	}
	if c.principal == "" && w.needsPrincipal(rt, c) {
		return refuse(http.StatusUnauthorized, "", "x-agent-principal is required")
	}
	return w.handle(rt, c)
}

func (w *Worker) handle(rt route, c *call) reply {
	if rt.traits&optional != 0 && w.minimal {
		return notImplemented()
	}
	if rt.body != nil {
		if w.faults.BodyCutAt100KiB {
			c.req.Body = http.MaxBytesReader(nil, c.req.Body, 100<<10)
		}
		if w.faults.SeparatorsBecomeSpaces {
			raw, _ := io.ReadAll(c.req.Body) // what is missing then fails to decode
			c.req.Body = io.NopCloser(strings.NewReader(strings.ReplaceAll(string(raw), "\u0085", " ")))
		}
		if err := c.decode(rt.body); err != nil {
			return badRequest(err.Error())
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.provocations[c.principal] != nil {
		return w.provoked(rt, c)
	}
	if bytes.Contains(c.raw, []byte(`\u0000`)) && (w.faults.NULRefusedAfterWrite || w.varies(variantRefusesNUL)) {
		if w.faults.NULRefusedAfterWrite {
			rt.handle(c)
		}
		return badRequest("text cannot hold NUL")
	}
	return rt.handle(c)
}

func (c *call) decode(want shape) (err error) {
	if c.raw, err = io.ReadAll(http.MaxBytesReader(nil, c.req.Body, maxJSONBody)); err != nil {
		return fmt.Errorf("cannot read the body: %w", err)
	}
	var value any
	if err := json.Unmarshal(c.raw, &value); err != nil {
		return fmt.Errorf("the body is not JSON: %w", err)
	}
	if err := want(value); err != nil {
		return fmt.Errorf("body: %w", err)
	}
	c.body, _ = value.(object)
	return nil
}

func (w *Worker) authenticate(rt route, c *call) (refusal reply, authentic bool) {
	want, missing := w.token, http.StatusServiceUnavailable
	if rt.traits&metrics != 0 {
		want, missing = w.metricsToken, http.StatusUnauthorized
	} else if w.varies(variantMissingToken401) {
		missing = http.StatusUnauthorized
	}
	scheme, token, _ := strings.Cut(c.req.Header.Get("Authorization"), " ")
	switch {
	case token == "":
		served := w.faults.NoTokenServed || w.faults.NoTokenServedOnModels && c.req.URL.Path == "/v1/models"
		return refuse(missing, "", "a bearer token is required"), served
	case !strings.EqualFold(scheme, "Bearer") || subtle.ConstantTimeCompare([]byte(token), []byte(want)) != 1:
		served := w.faults.BadTokenServed || w.faults.TokenComparedByPrefix && strings.HasPrefix(token, want) || w.faults.BadTokenServedOnEvents && strings.HasSuffix(rt.pattern, "/events")
		return refuse(http.StatusUnauthorized, "", "the bearer token is not valid"), served
	}
	return reply{}, true
}

func (w *Worker) needsPrincipal(rt route, c *call) bool {
	switch path := c.req.URL.Path; {
	case path == "/v1/policy":
		return w.varies(variantPolicyNeedsPrincipal)
	case path == "/v1/capabilities":
		return w.faults.CapabilitiesNeedPrincipal
	case strings.Contains(path, "/memory"):
		return !w.faults.MemoryWithoutPrincipal
	case rt.pattern == "GET /v1/runs/{taskId}":
		return !w.faults.RunServedWithoutPrincipal
	case strings.HasSuffix(rt.pattern, "/cancel"):
		return !w.faults.CancelWithoutPrincipal
	}
	return rt.traits&anonymous == 0
}

// send writes a reply. Write errors mean that the client left, which needs no answer.
func (w *Worker) send(rw http.ResponseWriter, req *http.Request, r reply) {
	time.Sleep(w.jitter())
	if r.stream != nil {
		r.stream(rw)
		return
	}
	if r.body == nil {
		rw.WriteHeader(r.status)
		return
	}
	if message, isError := r.body["error"].(string); isError && r.status >= 400 && w.varies(variantOtherWording) {
		r.body["error"] = "Request declined — " + message + "."
		r.body["errorMessage"] = message
	}
	data := encode(w.varyFields(r.body))
	if w.varies(variantIndentedJSON) {
		data, _ = json.MarshalIndent(r.body, "", "\t")
	}
	rw.Header().Set("Content-Type", w.mediaType("application/json"))
	rw.Header().Set("Content-Length", strconv.Itoa(len(data)))
	maps.Copy(rw.Header(), r.header)
	if r.status == http.StatusRequestEntityTooLarge {
		rw.Header().Set("Connection", "close")
		control := http.NewResponseController(rw)
		_ = control.EnableFullDuplex()
		defer drain(control, req.Body)
	}
	rw.WriteHeader(r.status)
	_, _ = rw.Write(data)
}

// drain discards the rest of a refused upload. Closing on unread bytes would reset the
// connection, and the client could lose the refusal.
func drain(control *http.ResponseController, body io.Reader) {
	_ = control.Flush()
	_ = control.SetReadDeadline(time.Now().Add(5 * time.Second))
	_, _ = io.CopyN(io.Discard, body, maxDrain)
}

func (w *Worker) mediaType(name string) string {
	if w.varies(variantCharset) {
		return name + "; charset=utf-8"
	}
	return name
}

// encode marshals a value that this package built, which cannot fail.
func encode(value any) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return data
}

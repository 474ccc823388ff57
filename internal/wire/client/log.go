package client

import (
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/validate"
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/text/secret"
)

// What one log keeps.
const (
	maxExchanges = 30
	maxProblems  = 50
	maxExcerpt   = 2048
)

// Exchange is a request and the start of its reply, not yet masked.
type Exchange struct {
	Operation *contract.Operation
	Identity  string
	Private   bool // its reply may hold other tenants' rows

	request     *http.Request
	sent, came  excerpt
	status      int
	replyHeader http.Header
	err         error
}

// Line is the method and the path, as a failure names them.
func (e *Exchange) Line() string { return e.request.Method + " " + e.request.URL.RequestURI() }

// Status is the reply's, or 0 if none came. Like Err, it is for after the exchange has ended.
func (e *Exchange) Status() int { return e.status }

// Err is why no whole reply came, or nil.
func (e *Exchange) Err() error { return e.err }

type excerpt struct {
	data []byte
	cut  bool
}

func (e *excerpt) add(data []byte) {
	room := min(len(data), maxExcerpt-len(e.data))
	e.data, e.cut = append(e.data, data[:room]...), e.cut || room < len(data)
}

// Problem is a departure from the contract that the client saw by itself.
type Problem struct {
	validate.Problem
	Exchange *Exchange
	Leak     bool // a token came back
	Warning  bool // legal, but likely a mistake
}

// Log gathers the exchanges of one check, and their problems. Its zero value is ready, and safe for concurrent use.
type Log struct {
	mu        sync.Mutex
	exchanges []*Exchange
	omitted   int
	problems  []Problem
}

func (l *Log) begin(call Call, req *http.Request, sent []byte, private bool) *Exchange {
	exchange := &Exchange{Operation: call.Operation, Identity: call.Caller.Name, Private: private, request: req}
	exchange.sent.add(sent)
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.exchanges) == maxExchanges {
		l.exchanges, l.omitted = slices.Delete(l.exchanges, 0, 1), l.omitted+1
	}
	l.exchanges = append(l.exchanges, exchange)
	return exchange
}

func (l *Log) head(e *Exchange, response *http.Response) {
	l.mu.Lock()
	defer l.mu.Unlock()
	e.status, e.replyHeader = response.StatusCode, response.Header
}

func (l *Log) add(e *Exchange, data []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	e.came.add(data)
}

func (l *Log) fail(e *Exchange, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	e.err = err
}

func (l *Log) report(e *Exchange, problems []validate.Problem) {
	for _, problem := range problems {
		l.note(Problem{Problem: problem, Exchange: e})
	}
}

// note keeps one problem of each kind for each place in the contract, so that a repeated one cannot crowd out another.
func (l *Log) note(problem Problem) {
	l.mu.Lock()
	defer l.mu.Unlock()
	repeated := slices.ContainsFunc(l.problems, func(known Problem) bool {
		return known.Exchange.Operation == problem.Exchange.Operation && known.Position == problem.Position &&
			known.Leak == problem.Leak && known.Warning == problem.Warning
	})
	if !repeated && len(l.problems) < maxProblems {
		l.problems = append(l.problems, problem)
	}
}

// forget drops the problems of an exchange that is being made again with a new token.
func (l *Log) forget(e *Exchange) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.problems = slices.DeleteFunc(l.problems, func(problem Problem) bool { return problem.Exchange == e })
}

// Supersede drops an exchange from the evidence, as when a poll is made again.
func (l *Log) Supersede(e *Exchange) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.exchanges = slices.DeleteFunc(l.exchanges, func(known *Exchange) bool { return known == e })
}

// HasProblems reports whether TakeProblems has any to give.
func (l *Log) HasProblems() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.problems) > 0
}

// TakeProblems returns the problems found since the last call.
func (l *Log) TakeProblems() []Problem {
	l.mu.Lock()
	defer l.mu.Unlock()
	problems := l.problems
	l.problems = nil
	return problems
}

// Evidence is the one way out for an exchange, and masks it. It gives the last `most` exchanges, always with
// `about` among them if that is set, and the number left out.
func (l *Log) Evidence(secrets *secret.Keeper, most int, about *Exchange) (evidence []results.Exchange, omitted int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	kept := l.exchanges[max(0, len(l.exchanges)-most):]
	if about != nil && !slices.Contains(kept, about) {
		kept = append([]*Exchange{about}, kept...)
	}
	for _, e := range kept {
		evidence = append(evidence, e.masked(secrets))
	}
	return evidence, max(0, l.omitted+len(l.exchanges)-len(kept))
}

func (e *Exchange) masked(secrets *secret.Keeper) results.Exchange {
	text := func(data []byte) string { return strings.ToValidUTF8(secrets.Mask(string(data)), "\uFFFD") }
	masked := results.Exchange{
		Operation: e.Operation.Name, Identity: e.Identity, Method: e.request.Method, URL: secrets.Mask(e.request.URL.String()),
		RequestHeaders: maskedHeaders(e.request.Header, secrets), RequestBody: text(e.sent.data), RequestCut: e.sent.cut,
		Status: e.status, ReplyHeaders: maskedHeaders(e.replyHeader, secrets), ReplyBody: text(e.came.data), ReplyCut: e.came.cut,
	}
	if e.Private && e.status/100 == 2 {
		masked.ReplyBody, masked.ReplyCut = "(left out: it may hold other tenants' rows)", false
	}
	if e.err != nil {
		masked.Error = secrets.Mask(e.err.Error())
	}
	return masked
}

func maskedHeaders(header http.Header, secrets *secret.Keeper) map[string]string {
	masked := make(map[string]string, len(header))
	for name, values := range header {
		value := strings.Join(values, ", ")
		masked[name] = secrets.MaskHeader(name, secrets.Mask(value))
		if secret.IsCredential(name) && (masked[name] == value || strings.HasSuffix(name, "Cookie")) {
			masked[name] = secret.Unnamed
		}
	}
	return masked
}

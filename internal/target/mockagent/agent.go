// Package mockagent is an A2A 1.0 agent in memory, written from the specification. It can break one rule at a time,
// and take other legal readings. It calls no address but a webhook on loopback.
package mockagent

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// Token is the bearer token of the default caller. With ":NAME" after it, it is that of another.
const Token = "mock-agent-token"

// The caps on open streams, which conform.yaml repeats as promises.
const streamsPerTask, streamsPerCaller = 16, 24

// blockingLimit is one more such promise.
const blockingLimit = 10 * time.Second

//go:embed conform.yaml
var config string

// Config says how conform brings about each situation on this agent.
func Config() []byte { return []byte(config) }

// Profiles are the kinds of agent: one with every capability, and one with none that requires an extension.
func Profiles() []string { return []string{"full", "minimal"} }

// Options choose how the agent behaves.
type Options struct {
	Profile string
	Faults  []string
	Seed    uint64 // 0 is the plain behaviour
	// TimeScale multiplies the time for which a blocking send waits. 0 means 1.
	TimeScale float64
}

// Agent serves the card and both bindings.
type Agent struct {
	minimal bool
	faults  map[fault]bool
	variety variety
	life    context.Context
	end     context.CancelFunc
	// patience is how long a blocking send waits for a task of mock:long.
	patience time.Duration
	process  atomic.Pointer[process]
	webhooks *http.Client

	mu      sync.Mutex
	tasks   map[string]*record
	callers map[string]*caller
	order   []*record // oldest first, for purging
	clock   int64     // counts status changes, to order them exactly
	made    int
	starts  int // messages that would start a task
}

// caller is what one principal has.
type caller struct {
	name    string
	tasks   []*record
	sent    map[string]*receipt // by messageId
	streams int
	blocked int // sends that are waiting
}

// New returns an agent with no task.
func New(o Options) (*Agent, error) {
	if o.Profile != "" && !slices.Contains(Profiles(), o.Profile) {
		return nil, fmt.Errorf("the mock agent has no profile %q; it has %s", o.Profile, strings.Join(Profiles(), " and "))
	}
	a := &Agent{
		minimal: o.Profile == "minimal", faults: map[fault]bool{}, variety: newVariety(o.Seed),
		tasks: map[string]*record{}, callers: map[string]*caller{},
	}
	for _, name := range o.Faults {
		if !slices.ContainsFunc(Faults(), func(f Fault) bool { return f.Name == name }) {
			return nil, fmt.Errorf("the mock agent has no fault %q; `conform mock --suite a2a --list-faults` shows them", name)
		}
		a.faults[fault(name)] = true
	}
	a.life, a.end = context.WithCancel(context.Background())
	a.patience, a.webhooks = time.Duration(float64(blockingLimit)*cmp.Or(o.TimeScale, 1)), newWebhookClient()
	a.process.Store(a.newProcess())
	return a, nil
}

// Close stops the tasks and ends the streams.
func (a *Agent) Close() {
	a.end()
	a.webhooks.CloseIdleConnections()
}

// Handler returns one more replica over the same tasks.
func (a *Agent) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /.well-known/agent-card.json", a.serveCard)
	if !a.variety.restOnly {
		path := a.variety.rpcPath
		if strings.HasSuffix(path, "/") {
			path += "{$}"
		}
		mux.HandleFunc("POST "+path, a.serveRPC)
	}
	if !a.variety.rpcOnly && !a.faults[deadInterface] {
		a.routeREST(mux)
	}
	mux.HandleFunc("POST /control/restart", a.serveRestart)
	return a.untilCrash(mux)
}

// call is a request in either binding.
type call struct {
	params
	method  string
	rest    bool
	request *http.Request
	caller  *caller
}

// serve gives a result, which for a stream is a *feed, or else a refusal.
func (a *Agent) serve(c *call) (any, *refusal) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if refused := a.admit(c); refused != nil {
		return nil, refused
	}
	if a.faults[refusesLargeHistory] && c.HistoryLength != nil && *c.HistoryLength > 10 {
		return nil, invalid("historyLength is over 10")
	}
	switch c.method {
	case "SendMessage":
		return a.sendMessage(c)
	case "SendStreamingMessage":
		return a.sendStreaming(c)
	case "GetTask":
		return a.getTask(c)
	case "ListTasks":
		return a.listTasks(c)
	case "CancelTask":
		return a.cancelTask(c)
	case "SubscribeToTask":
		return a.subscribe(c)
	case "CreateTaskPushNotificationConfig", "GetTaskPushNotificationConfig", "ListTaskPushNotificationConfigs", "DeleteTaskPushNotificationConfig":
		return a.pushConfigs(c)
	case "GetExtendedAgentCard":
		return a.extendedCard(c)
	}
	return nil, standard(-32601, "no such method")
}

// admit finds who is calling, and checks the service parameters.
func (a *Agent) admit(c *call) *refusal {
	header := c.request.Header
	token, name, _ := strings.Cut(strings.TrimPrefix(header.Get("Authorization"), "Bearer "), ":")
	open := a.faults[servesAnyone] || a.faults[extendedCardOpen] && c.method == "GetExtendedAgentCard" || a.faults[listsForAnyone] && c.method == "ListTasks"
	if token != Token && !open {
		return &refusal{code: -32040, status: http.StatusUnauthorized, message: "a bearer token is required"}
	}
	if a.callers[name] == nil {
		a.callers[name] = &caller{name: name, sent: map[string]*receipt{}}
	}
	c.caller = a.callers[name]
	version := header.Get("A2A-Version")
	supported := version == "1.0" || strings.HasPrefix(version, "1.0.") && !a.faults[refusesPatchVersion] || strings.HasPrefix(version, "1.") && a.faults[ignoresMinorVersion]
	if !supported && !a.faults[ignoresVersion] && (version != "" || !a.faults[assumesVersion]) {
		return specific(-32009, "VERSION_NOT_SUPPORTED")
	}
	if a.minimal && !strings.Contains(header.Get("A2A-Extensions"), extensionURI) && !a.faults[ignoresExtension] {
		return specific(-32008, "EXTENSION_SUPPORT_REQUIRED")
	}
	if !c.rest && c.Tenant != a.variety.tenant {
		return invalid("the tenant is not that of the interface")
	}
	return nil
}

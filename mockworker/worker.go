// Package mockworker is a stateful, in-memory agent worker that keeps the worker contract.
// It can be told to break one promise at a time, or to take unusual but legal choices.
package mockworker

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"math"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

// The bearer tokens that a worker accepts unless Options names others.
const (
	DefaultToken        = "mock-worker-token"
	DefaultMetricsToken = "mock-metrics-token"
)

//go:embed conform.yaml
var config string

// Config returns the conform.yaml that describes the mock's identities, recipes and hooks.
func Config() []byte { return []byte(config) }

// Options configures a Worker. The zero value is a correct worker with every surface on.
type Options struct {
	// Profile is "full" (the default) or "minimal", which has the optional stores off.
	Profile string
	// Faults names the promises to break; see Faults.
	Faults []string
	// Seed 0 is the plain behaviour. Any other seed takes other legal choices.
	Seed uint64
	// Token and MetricsToken default to DefaultToken and DefaultMetricsToken.
	Token, MetricsToken string
	// TimeScale multiplies the heartbeat and the other long clocks. 0 means 1.
	TimeScale float64
}

// Worker is one store of runs and sessions, served by any number of replicas.
type Worker struct {
	minimal             bool
	token, metricsToken string
	timeScale           float64
	faults              faults
	scripts             map[string][]step
	closed              chan struct{}
	variety
	process atomic.Pointer[process]
	servers sync.Map // each *http.Server that has passed on a request

	// One lock guards the store. Handlers hold it, and let go only to wait or to do I/O.
	mu sync.Mutex
	store
	provocations map[string][]provocation // by principal
}

// New returns a worker with an empty store.
func New(o Options) (*Worker, error) {
	if o.Profile != "" && o.Profile != profileFull && o.Profile != profileMinimal {
		return nil, fmt.Errorf("unknown profile %q: use %s or %s", o.Profile, profileFull, profileMinimal)
	}
	if o.TimeScale < 0 || o.TimeScale > 1000 || math.IsNaN(o.TimeScale) {
		return nil, fmt.Errorf("time scale %v is out of range: use 0 to 1000", o.TimeScale)
	}
	faults, err := parseFaults(o.Faults)
	if err != nil {
		return nil, err
	}
	w := &Worker{
		minimal:      o.Profile == profileMinimal,
		token:        cmp.Or(o.Token, DefaultToken),
		metricsToken: cmp.Or(o.MetricsToken, DefaultMetricsToken),
		timeScale:    cmp.Or(o.TimeScale, 1),
		faults:       faults,
		scripts:      scripts(),
		closed:       make(chan struct{}),
		variety:      variety{seed: o.Seed},
		store:        newStore(),
		provocations: map[string][]provocation{},
	}
	w.process.Store(newProcess(time.Time{}))
	return w, nil
}

const (
	profileFull    = "full"
	profileMinimal = "minimal"
)

// Handler returns one more replica over the same store, with its own idempotency cache.
func (w *Worker) Handler() http.Handler {
	rep := &replica{keys: recent[idempotencyKey, *run]{limit: maxRecords}}
	if w.faults.KeyCacheTooSmall {
		rep.keys.limit = 64
	}
	w.mu.Lock()
	w.replicas = append(w.replicas, rep)
	w.mu.Unlock()
	mux := http.NewServeMux()
	for _, rt := range w.routes() {
		mux.HandleFunc(rt.pattern, func(rw http.ResponseWriter, req *http.Request) {
			w.untilCrash(rw, req, rt.traits&outlivesCrash != 0, func(req *http.Request) {
				c := &call{req: req, replica: rep}
				w.send(rw, req, w.misanswer(c, w.dispatch(rt, c)))
			})
		})
	}
	return mux
}

// Close ends every run, stream and timer. Later requests get 503.
func (w *Worker) Close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.isClosed() {
		return
	}
	close(w.closed)
	for _, r := range w.active.all.oldestFirst() {
		w.fail(r, "shutdown")
	}
}

func (w *Worker) isClosed() bool {
	select {
	case <-w.closed:
		return true
	default:
		return false
	}
}

// scaled shortens one of the long clocks by the time scale.
func (w *Worker) scaled(d time.Duration) time.Duration {
	return max(time.Duration(float64(d)*w.timeScale), time.Millisecond)
}

// unlocked runs slow work for a caller that holds the lock. State may change meanwhile.
func (w *Worker) unlocked(work func()) {
	w.mu.Unlock()
	defer w.mu.Lock()
	work()
}

// await blocks a caller that holds the lock until the run stops running or the caller leaves.
func (w *Worker) await(ctx context.Context, r *run) {
	for r.status == statusRunning && ctx.Err() == nil {
		changed := r.changed.next()
		w.unlocked(func() {
			select {
			case <-changed:
			case <-ctx.Done():
			}
		})
	}
}

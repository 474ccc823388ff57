package mockworker

import (
	"context"
	"net/http"
	"time"
)

// downtime is how long a restarted worker drops every request.
const downtime = 50 * time.Millisecond

// A process is the worker from one start to the next crash.
type process struct {
	life    context.Context
	crash   context.CancelFunc
	readyAt time.Time
}

func newProcess(readyAt time.Time) *process {
	p := &process{readyAt: readyAt}
	p.life, p.crash = context.WithCancel(context.Background())
	return p
}

// untilCrash serves a request, but breaks its connection if the worker is down or goes down meanwhile.
func (w *Worker) untilCrash(rw http.ResponseWriter, req *http.Request, outlives bool, serve func(*http.Request)) {
	if server, served := req.Context().Value(http.ServerContextKey).(*http.Server); served {
		w.servers.LoadOrStore(server, true)
	}
	p := w.process.Load()
	if time.Now().Before(p.readyAt) {
		panic(http.ErrAbortHandler)
	}
	if outlives {
		serve(req)
		return
	}
	ctx, cancel := context.WithCancel(req.Context())
	defer cancel()
	broken := make(chan struct{})
	stop := context.AfterFunc(p.life, func() {
		// Deadlines in the past fail a read or a write that is under way. A writer with none ends by its context.
		control := http.NewResponseController(rw)
		_ = control.SetWriteDeadline(time.Unix(1, 0))
		_ = control.SetReadDeadline(time.Unix(1, 0))
		cancel()
		close(broken)
	})
	defer stop() // for a reply that is broken on purpose
	serve(req.WithContext(ctx))
	if !stop() {
		<-broken
		panic(http.ErrAbortHandler)
	}
}

// restart crashes every replica, and brings them back with the store but without what a process holds.
func (w *Worker) restart(*call) reply {
	w.process.Swap(newProcess(time.Now().Add(downtime))).crash()
	// Turning keep-alives off is the one way for a handler to close its server's idle connections.
	w.setKeepAlives(false)
	time.AfterFunc(downtime/2, func() { w.setKeepAlives(true) })

	w.loseDurableState()
	for _, r := range w.active.all.oldestFirst() {
		w.interrupt(r)
	}
	for _, rep := range w.replicas {
		rep.keys.clear()
	}
	w.stagings.clear()
	w.leases.clear()
	w.leaders.clear()
	clear(w.workflows)
	w.workflowsByOwner = index[workflow]{}
	return applied()
}

func (w *Worker) setKeepAlives(on bool) {
	for server := range w.servers.Range {
		server.(*http.Server).SetKeepAlivesEnabled(on)
	}
}

// interrupt decides the fate of a run at a crash. A suspended run waits in the store, and a stop that was
// acknowledged still lands.
func (w *Worker) interrupt(r *run) {
	recoverable := r.via == viaRun && r.ask == nil && r.workflow == nil
	switch {
	case r.status != statusRunning, r.stopping:
	case w.faults.RestartStrandsRuns:
		r.stopTimer()
		r.stranded = true
	case recoverable && w.varies(variantRunSurvivesRestart):
	default:
		w.fail(r, "interrupted")
		if w.faults.RestartKeepsDeadLock {
			r.session.active = r
		}
	}
}

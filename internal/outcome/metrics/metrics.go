// Package metrics shows a load test to Prometheus while it runs.
package metrics

import (
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// Load is the metrics of one command's load, which add up over the steps of a search. A nil Load records nothing.
type Load struct {
	URL string

	server                                     *http.Server
	iterations                                 *prometheus.CounterVec
	latency                                    prometheus.Histogram
	steps                                      *prometheus.HistogramVec
	events                                     prometheus.Counter
	rate, inFlight, runs, streams, connections prometheus.Gauge
}

// State is what is going on at one moment.
type State struct {
	Rate                                 float64
	InFlight, Runs, Streams, Connections int64
}

// Serve answers /metrics on the listener, which it closes. name is what the test repeats.
func Serve(listener net.Listener, name string) *Load {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	l := newLoad(prometheus.WrapRegistererWith(prometheus.Labels{"test": name}, prometheus.WrapRegistererWithPrefix("conform_load_", registry)))
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	l.URL, l.server = "http://"+listener.Addr().String()+"/metrics", &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = l.server.Serve(listener) }() // it ends with Close
	return l
}

func newLoad(registry prometheus.Registerer) *Load {
	add := promauto.With(registry)
	gauge := func(name, help string) prometheus.Gauge {
		return add.NewGauge(prometheus.GaugeOpts{Name: name, Help: help})
	}
	times := func(name, help string) prometheus.HistogramOpts {
		return prometheus.HistogramOpts{Name: name, Help: help, Buckets: prometheus.ExponentialBuckets(0.0005, 2, 21)} // up to 9 minutes
	}
	l := &Load{
		iterations:  add.NewCounterVec(prometheus.CounterOpts{Name: "iterations_total", Help: "Iterations that have ended, by how."}, []string{"outcome"}),
		latency:     add.NewHistogram(times("iteration_duration_seconds", "From when an iteration was due to its outcome.")),
		steps:       add.NewHistogramVec(times("step_duration_seconds", "Each call or named wait, from its own start."), []string{"step"}),
		events:      add.NewCounter(prometheus.CounterOpts{Name: "events_total", Help: "Events in the streams of an operation."}),
		rate:        gauge("scheduled_rate", "Iterations a second that this generator is to start now."),
		inFlight:    gauge("iterations_in_flight", "Iterations that have started and not ended."),
		runs:        gauge("runs_going", "Runs that have started and not ended."),
		streams:     gauge("streams_held", "Streams that are held open."),
		connections: gauge("connections_open", "Connections to the target."),
	}
	for _, outcome := range []string{"right", "violation", "shed", "error", "unverified"} {
		l.iterations.WithLabelValues(outcome) // rate() misses the first rise of a series that was not there at 0
	}
	return l
}

// Ended counts an iteration.
func (l *Load) Ended(outcome string) {
	if l != nil {
		l.iterations.WithLabelValues(outcome).Inc()
	}
}

// Latency records an iteration's.
func (l *Load) Latency(took time.Duration) {
	if l != nil {
		l.latency.Observe(took.Seconds())
	}
}

// Step records the time of a step.
func (l *Load) Step(name string, took time.Duration) {
	if l != nil {
		l.steps.WithLabelValues(name).Observe(took.Seconds())
	}
}

// Show sets the gauges, and counts the events since it was last called.
func (l *Load) Show(now State, events int64) {
	if l == nil {
		return
	}
	l.rate.Set(now.Rate)
	l.inFlight.Set(float64(now.InFlight))
	l.runs.Set(float64(now.Runs))
	l.streams.Set(float64(now.Streams))
	l.connections.Set(float64(now.Connections))
	l.events.Add(float64(events))
}

// Close stops serving.
func (l *Load) Close() {
	if l != nil {
		_ = l.server.Close() // nothing is lost with it
	}
}

package builtin

import (
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"sync"
	"time"
)

// maxReplicas bounds the listeners of one mock.
const maxReplicas = 16

// balancer is a proxy that gives each request to the next of a mock's replicas, each on a loopback port of its own.
type balancer struct {
	httputil.ReverseProxy
	transport *http.Transport

	mu       sync.Mutex
	replicas []replica
	turn     int
}

type replica struct {
	url    *url.URL
	server *http.Server
}

func newBalancer(ctx context.Context, mock Mock, count int) (*balancer, error) {
	if count < 1 || count > maxReplicas {
		return nil, fmt.Errorf("a mock has from 1 to %d replicas, not %d", maxReplicas, count)
	}
	b := &balancer{transport: &http.Transport{MaxIdleConnsPerHost: 256, DisableCompression: true}}
	b.ReverseProxy = httputil.ReverseProxy{
		Transport: b.transport, FlushInterval: -1,
		Rewrite:  func(r *httputil.ProxyRequest) { r.SetURL(b.next()) },
		ErrorLog: log.New(io.Discard, "", 0), // clients hang up on purpose
	}
	for range count {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
		if err != nil {
			b.close(0)
			return nil, fmt.Errorf("a replica of the mock cannot listen: %w", err)
		}
		server := &http.Server{Handler: mock.Handler(), ReadHeaderTimeout: time.Minute}
		b.replicas = append(b.replicas, replica{&url.URL{Scheme: "http", Host: listener.Addr().String()}, server})
		go func() { _ = server.Serve(listener) }() // ends with close
	}
	return b, nil
}

func (b *balancer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// Otherwise the first byte of a reply closes the request's body, and a transport that is still reading that drops the reply.
	_ = http.NewResponseController(w).EnableFullDuplex() // HTTP/2 always is
	b.ReverseProxy.ServeHTTP(w, r)
}

func (b *balancer) next() *url.URL {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.replicas) == 0 {
		return &url.URL{} // which the transport refuses
	}
	b.turn++
	return b.replicas[b.turn%len(b.replicas)].url
}

// close ends all replicas but the first few, with their connections.
func (b *balancer) close(keep int) {
	b.mu.Lock()
	closing := slices.Clone(b.replicas[keep:])
	b.replicas = b.replicas[:keep]
	b.mu.Unlock()
	for _, r := range closing {
		_ = r.server.Close()
	}
	b.transport.CloseIdleConnections()
}

package builtin

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"
)

// Served is a mock that listens.
type Served struct {
	URL      string
	mock     Mock
	server   *http.Server
	balancer *balancer // nil for a single replica
}

// Serve starts the suite's mock on a TCP address.
func (s Suite) Serve(ctx context.Context, address string, options MockOptions) (*Served, error) {
	mock, err := s.NewMock(options)
	if err != nil {
		return nil, err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		mock.Close()
		return nil, fmt.Errorf("the mock cannot listen: %w; choose another address with --listen", err)
	}
	served := &Served{
		URL: "http://" + listener.Addr().String(), mock: mock,
		server: &http.Server{Handler: mock.Handler(), ReadHeaderTimeout: time.Minute},
	}
	if options.Replicas != 0 && options.Replicas != 1 {
		if served.balancer, err = newBalancer(ctx, mock, options.Replicas); err != nil {
			mock.Close()
			return nil, errors.Join(err, listener.Close())
		}
		served.server.Handler = served.balancer
	}
	go func() { _ = served.server.Serve(listener) }() // ends with Close
	return served, nil
}

// Close ends the mock's runs and connections.
func (s *Served) Close() {
	s.mock.Close()
	_ = s.server.Close()
	if s.balancer != nil {
		s.balancer.close(0)
	}
}

package harness

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/target"
	"github.com/conform/conform/load"
)

const metricsPath = "/metrics"

// meter gives what reads the target's CPU and memory, or nil: the metrics that the user named, or else the target that
// conform started, or else the metrics that the contract has.
func (s *Session) meter(ctx context.Context) (load.Meter, error) {
	if address := s.Options.TargetMetrics; address != "" {
		scrape, err := s.scraper(ctx, address)
		if err != nil {
			return nil, fmt.Errorf("--target-metrics: %w; give the URL or the path of the target's Prometheus metrics", err)
		}
		return scrape, nil
	}
	if s.launched.Running != nil {
		return s.launched.Usage, nil
	}
	var found load.Meter
	if !s.Mocked() && slices.ContainsFunc(s.Contract.Operations, s.givesMetrics) {
		found, _ = s.scraper(ctx, metricsPath) // they need not be a process's
	}
	return found, nil
}

func (s *Session) givesMetrics(op *contract.Operation) bool {
	return op.Method == http.MethodGet && op.Path == metricsPath && check.Lacks(check.Needs{Operations: []string{op.Name}}, s.Config, s.Contract) == ""
}

// scraper asks a path of the target as the owner, and a whole URL with no credentials. It tries that once.
func (s *Session) scraper(ctx context.Context, address string) (load.Meter, error) {
	client, onTarget := s.HTTP, strings.HasPrefix(address, "/")
	if onTarget {
		address = s.Env.Target + address
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err == nil && onTarget {
		err = s.authorize(ctx, request)
	}
	if err != nil {
		return nil, err
	}
	scrape := func(ctx context.Context) (target.Usage, error) {
		ctx, cancel := context.WithTimeout(ctx, target.ProbeTimeout)
		defer cancel()
		return target.Scrape(client, request.Clone(ctx))
	}
	if _, err := scrape(ctx); err != nil {
		return nil, err
	}
	return scrape, nil
}

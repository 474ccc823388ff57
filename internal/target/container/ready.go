package container

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/moby/moby/api/pkg/stdcopy"
	"github.com/moby/moby/client"

	"github.com/conform/conform/internal/text/escape"
)

const (
	pollEvery    = 50 * time.Millisecond
	probeTimeout = 5 * time.Second
	// holdFor is how long a connection must stay open to count as taken.
	holdFor = 300 * time.Millisecond
)

// await returns the member's address once it is up.
// Its error is a predicate, to follow the member's name.
func (r *Running) await(ctx context.Context, id string, m member, startup time.Duration) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, startup)
	defer cancel()
	tick := time.NewTicker(pollEvery)
	defer tick.Stop()
	last := errors.New("it gave no answer")
	for {
		state, err := r.docker.ContainerInspect(ctx, id, client.ContainerInspectOptions{})
		if err == nil {
			c := state.Container
			switch {
			case !c.State.Running:
				return "", fmt.Errorf("exited with status %d before it was ready", c.State.ExitCode)
			case m.port.IsZero():
				return "", nil
			case len(c.NetworkSettings.Ports[m.port]) == 0:
				err = errors.New("the port was not published")
			default:
				address := net.JoinHostPort(r.host.name, c.NetworkSettings.Ports[m.port][0].HostPort)
				if err = m.probe(ctx, address); err == nil {
					return address, nil
				}
			}
		}
		if !errors.Is(err, context.DeadlineExceeded) {
			last = err
		}
		select {
		case <-tick.C:
		case <-ctx.Done():
			return "", fmt.Errorf("was not ready on port %d after %s (%w); check port: and ready:, and that it listens on 0.0.0.0", m.port.Num(), startup, last)
		}
	}
}

func (m member) probe(ctx context.Context, address string) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	if !m.isTarget() && m.Ready == "" {
		return probeTCP(ctx, address)
	}
	path := "/" + strings.TrimPrefix(m.Ready, "/")
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+path, nil)
	if err != nil {
		return err
	}
	maps.Copy(request.Header, m.header)
	// A bare transport takes no proxy and follows no redirect.
	reply, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return err
	}
	defer func() { _ = reply.Body.Close() }()
	if m.Ready != "" && reply.StatusCode >= http.StatusInternalServerError {
		return fmt.Errorf("GET %s answered %d", path, reply.StatusCode)
	}
	return nil
}

// probeTCP does more than connect: Docker's proxy accepts for a port where nothing listens yet, and then hangs up.
func probeTCP(ctx context.Context, address string) error {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	if err := conn.SetReadDeadline(time.Now().Add(holdFor)); err != nil {
		return err
	}
	if _, err := conn.Read(make([]byte, 1)); err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
		return errors.New("nothing listens there")
	}
	return nil
}

// logTail is the end of the container's log, to follow an error.
func (r *Running) logTail(ctx context.Context, id string, m member) string {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	stream, err := r.docker.ContainerLogs(ctx, id, client.ContainerLogsOptions{ShowStdout: true, ShowStderr: true, Tail: "40"})
	if err != nil {
		return fmt.Sprintf("; its log could not be read: %v", err)
	}
	defer func() { _ = stream.Close() }()
	var log bytes.Buffer
	_, _ = stdcopy.StdCopy(&log, &log, io.LimitReader(stream, 1<<20)) // a part is better than nothing
	if log.Len() == 0 {
		return "; its log is empty"
	}
	tail := "; its log ends:"
	for line := range strings.Lines(maskEnv(log.String(), m.Env)) {
		tail += "\n  | " + escape.Cut(escape.Line(strings.TrimRight(line, "\r\n")), 400)
	}
	return tail
}

// maskEnv hides credentials that a program printed from its environment, as many do when they fail to start.
func maskEnv(log string, env map[string]string) string {
	secret := regexp.MustCompile(`(?i)token|secret|pass|key|auth|credential|dsn|url|uri`)
	names := slices.SortedFunc(maps.Keys(env), func(a, b string) int {
		return cmp.Or(len(env[b])-len(env[a]), strings.Compare(a, b))
	})
	var pairs []string
	for _, name := range names {
		if secret.MatchString(name) && len(env[name]) >= 4 {
			pairs = append(pairs, env[name], "${"+name+"}")
		}
	}
	return strings.NewReplacer(pairs...).Replace(log)
}

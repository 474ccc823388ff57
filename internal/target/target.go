// Package target holds what is common to the targets that conform starts: programs and containers.
package target

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/text/escape"
)

const (
	// DefaultStartup is how long a target may take to be ready.
	DefaultStartup = time.Minute
	// PollEvery is the pause between two probes.
	PollEvery = 50 * time.Millisecond
	// ProbeTimeout is the deadline of one.
	ProbeTimeout = 5 * time.Second
	// LogLines is how much of a log is kept for a report.
	LogLines = 40
)

// Running is a target that conform started.
type Running interface {
	// Restart kills the target and starts it again at the same address. It returns before the target is ready.
	Restart(context.Context) error
	// Exited says how the target ended by itself, or is nil while it runs.
	Exited(context.Context) error
	Logs(context.Context) []results.Log
	Usage(context.Context) (Usage, error)
	// Stop ends it even if the context is cancelled, and may be called twice.
	Stop(context.Context) error
}

// StartError is a target that never became ready.
type StartError struct {
	Target, Reason string
	Log            results.Log
}

func (e *StartError) Error() string {
	if len(e.Log.Lines) == 0 {
		return e.Target + " " + e.Reason + "; its log is empty"
	}
	return e.Target + " " + e.Reason + "; its log ends:\n  | " + strings.Join(e.Log.Lines, "\n  | ")
}

// Probe asks once whether a target is up. With a path, any answer below 500 means so. With none, any answer on "/" does.
func Probe(ctx context.Context, address, path string, header http.Header) error {
	ctx, cancel := context.WithTimeout(ctx, ProbeTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+"/"+strings.TrimPrefix(path, "/"), nil)
	if err != nil {
		return err
	}
	maps.Copy(request.Header, header)
	// A bare transport takes no proxy and follows no redirect.
	reply, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return err
	}
	defer func() { _ = reply.Body.Close() }()
	if path != "" && reply.StatusCode >= http.StatusInternalServerError {
		return fmt.Errorf("GET %s answered %d", request.URL.Path, reply.StatusCode)
	}
	return nil
}

// FreePort is one that nothing on this machine listens on.
func FreePort(ctx context.Context) (string, error) {
	for {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
		if err != nil {
			return "", fmt.Errorf("find a free port: %w", err)
		}
		_, port, _ := net.SplitHostPort(listener.Addr().String()) // a listener's address has one
		// A child that another goroutine forks meanwhile keeps the listener open until it executes its program.
		if err := listener.Close(); err != nil || !Listens(ctx, port) {
			return port, err
		}
	}
}

// Listens tells whether a port of this machine takes a connection.
func Listens(ctx context.Context, port string) bool {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort("127.0.0.1", port))
	if err == nil {
		_ = conn.Close()
	}
	return err == nil
}

var (
	credentialName = regexp.MustCompile(`(?i)token|secret|pass|key|auth|credential|dsn|url|uri`)
	colorCode      = regexp.MustCompile("\x1b\\[[0-9;]*m")
)

// Tail gives the last lines of a log. It hides the credentials of env, which many programs print when they fail to
// start, and whatever mask hides.
func Tail(name, text string, env map[string]string, mask func(string) string) results.Log {
	names := slices.SortedFunc(maps.Keys(env), func(a, b string) int {
		return cmp.Or(len(env[b])-len(env[a]), strings.Compare(a, b))
	})
	var pairs []string
	for _, name := range names {
		if credentialName.MatchString(name) && len(env[name]) >= 4 {
			pairs = append(pairs, env[name], "${"+name+"}")
		}
	}
	text = mask(strings.NewReplacer(pairs...).Replace(colorCode.ReplaceAllString(text, "")))
	lines := slices.Collect(strings.Lines(text))
	log := results.Log{Of: name}
	for _, line := range lines[max(0, len(lines)-LogLines):] {
		log.Lines = append(log.Lines, escape.Cut(escape.Line(strings.TrimRight(line, "\r\n")), 400))
	}
	return log
}

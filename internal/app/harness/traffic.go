package harness

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/traffic/clientrules"
	"github.com/conform/conform/internal/traffic/har"
	"github.com/conform/conform/internal/traffic/judge"
	"github.com/conform/conform/internal/traffic/provoke"
	"github.com/conform/conform/internal/traffic/proxy"
	"github.com/conform/conform/internal/wire/client"
	"github.com/conform/conform/internal/wire/listen"
)

// ClientBinding ties the client's rules to the contract.
func (h *Harness) ClientBinding() *clientrules.Binding {
	b := clientrules.Derive(h.Contract)
	b.PrincipalHeader = h.Suite.PrincipalHeader
	if h.BuiltIn != nil && h.BuiltIn.BindClient != nil {
		h.BuiltIn.BindClient(&b)
	}
	return &b
}

// watch gives a session that sends nothing itself, and a judge of what others send to base.
func (s *Session) watch(base *url.URL) (*judge.Judge, error) {
	h, config := *s.Harness, *s.Config
	config.Identities, h.Config = nil, &config // the client brings its own
	s.Secrets.HideLogins()
	var err error
	if s.Env, err = h.NewEnv(base); err != nil {
		return nil, err
	}
	return judge.New(judge.Options{Env: s.Env, Settings: &s.Suite.Settings, Binding: s.ClientBinding(), Prefix: base.EscapedPath()}), nil
}

// judged describes a session whose traffic has ended.
func (s *Session) judged(command string, j *judge.Judge, failed bool) results.Run {
	run := s.Record(command)
	run.Promises = nil // they are those of the listed checks
	j.Conclude(&run, failed)
	for i := range run.Checks {
		run.Checks[i].Required = s.requires(run.Checks[i].ID)
	}
	run.Notices, run.Arms = s.drift(run), s.arms()
	return run
}

// Verify judges recorded traffic, and sends nothing.
func (h *Harness) Verify(ctx context.Context, files []string) (results.Run, error) {
	s := &Session{Harness: h, started: time.Now(), Label: h.Secrets.Mask(strings.Join(files, ", "))}
	base, only := &url.URL{}, (*url.URL)(nil)
	if h.target != nil {
		base = h.target
	}
	if h.Options.Target != "" { // the config's target may be another deployment than the one that was recorded
		only = h.target
	}
	j, err := s.watch(base)
	if err != nil {
		return results.Run{}, err
	}
	for _, file := range files {
		entries, err := har.Open(file)
		if err == nil {
			err = errors.Join(j.Verify(ctx, entries, only), entries.Close())
		}
		if err != nil {
			return results.Run{}, h.masked(err)
		}
	}
	return s.judged("verify", j, false), nil
}

// ProxyOptions say how a target is stood before.
type ProxyOptions struct {
	Listen  string
	Provoke bool
	// Record, if set, is the HAR file to write, and Version that of conform.
	Record, Version string
}

// Proxied is a target with a proxy before it.
type Proxied struct {
	*Session
	proxy *proxy.Proxy
}

// StartProxy starts the target, if it is conform's to start, and the proxy. Finish it afterwards.
func (h *Harness) StartProxy(ctx context.Context, o ProxyOptions) (*Proxied, error) {
	listener, err := listen.TCP(ctx, o.Listen)
	if err != nil {
		return nil, fmt.Errorf("the proxy cannot listen: %w; choose another address with --listen", err)
	}
	s := &Session{Harness: h, started: time.Now(), closeMock: func() {}}
	options, err := s.proxyOptions(ctx, o, listener.Addr())
	if err != nil {
		return nil, h.masked(errors.Join(err, listener.Close(), s.stop(ctx)))
	}
	s.warnOfEmptyTarget()
	return &Proxied{s, proxy.Serve(listener, options)}, nil
}

func (s *Session) proxyOptions(ctx context.Context, o ProxyOptions, own net.Addr) (options proxy.Options, err error) {
	options.Target, options.Transport = s.target, s.HTTP.Transport.(*http.Transport)
	if s.target != nil { // it may be down now, and up when it is needed
		s.Label = s.Secrets.Mask(s.target.String())
		if isOwn(s.target, own.(*net.TCPAddr)) {
			return options, errors.New("the target is the proxy's own address; choose another with --listen")
		}
	} else if options.Target, err = s.bringUp(ctx); err != nil {
		return options, err
	}
	j, err := s.watch(options.Target)
	if err != nil {
		return options, err
	}
	if options.Judge = j; o.Provoke {
		options.Provoker = provoke.New(j.Binding, j.Validator(), s.Options.Seed)
	}
	if o.Record != "" {
		if options.Recorder, err = har.Create(o.Record, o.Version, har.Masks{Text: s.Secrets.Mask, Header: j.MaskHeader, URL: j.MaskURL}); err != nil {
			return options, fmt.Errorf("--record: %w", err)
		}
	}
	return options, nil
}

func isOwn(target *url.URL, own *net.TCPAddr) bool {
	host, port, _ := net.SplitHostPort(client.Address(target))
	local := slices.Contains([]string{"localhost", "127.0.0.1", "::1"}, host) && (own.IP.IsLoopback() || own.IP.IsUnspecified())
	return port == fmt.Sprint(own.Port) && (local || host == own.IP.String())
}

// URL is the base URL for a client.
func (p *Proxied) URL() string { return p.proxy.URL }

// Finish stops the proxy and the target, and describes the session. failure is why the client's own tests failed, or nil.
func (p *Proxied) Finish(ctx context.Context, failure error) results.Run {
	p.proxy.Close()
	run := p.judged("proxy", p.proxy.Judge, failure != nil)
	if failure != nil {
		run.Doubts = append(run.Doubts, p.Secrets.Mask(failure.Error()))
	}
	if provoker := p.proxy.Provoker; provoker != nil {
		run.Provoked = provoker.Summary()
	}
	if recorder := p.proxy.Recorder; recorder != nil {
		if err := recorder.Close(); err != nil {
			run.Doubts = append(run.Doubts, "the recording could not be saved: "+err.Error())
		}
	}
	p.Session.Finish(ctx, &run)
	return run
}

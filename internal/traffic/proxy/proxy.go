// Package proxy stands between a client and one target, and shows a judge all that passes.
package proxy

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/conform/conform/internal/traffic/har"
	"github.com/conform/conform/internal/traffic/judge"
	"github.com/conform/conform/internal/traffic/provoke"
)

// Options configure a Proxy.
type Options struct {
	Target    *url.URL
	Transport *http.Transport
	Judge     *judge.Judge
	Provoker  *provoke.Provoker // nil changes nothing
	Recorder  *har.Writer       // nil records nothing
}

// Proxy is a reverse proxy that listens.
type Proxy struct {
	Options
	URL string

	server *http.Server
	up     atomic.Bool // the target has answered
	mu     sync.Mutex
	closed bool
	calls  sync.WaitGroup
}

// Serve starts a proxy on the listener, which it closes.
func Serve(listener net.Listener, o Options) *Proxy {
	o.Transport = o.Transport.Clone()
	o.Transport.DisableCompression = true // or it would ask for gzip in the client's name
	p := &Proxy{Options: o, URL: "http://" + listener.Addr().String()}
	if at, ok := listener.Addr().(*net.TCPAddr); ok && at.IP.IsUnspecified() {
		p.URL = fmt.Sprintf("http://127.0.0.1:%d", at.Port)
	}
	p.server = &http.Server{Handler: p, ReadHeaderTimeout: time.Minute, DisableGeneralOptionsHandler: true}
	go func() { _ = p.server.Serve(listener) }() // ends with Close
	return p
}

// Close ends every connection, and returns once the judge has seen the end of each call.
func (p *Proxy) Close() {
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	_ = p.server.Close()
	p.calls.Wait()
	p.Transport.CloseIdleConnections()
}

func (p *Proxy) admit() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.closed {
		p.calls.Add(1)
	}
	return !p.closed
}

func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !p.admit() {
		panic(http.ErrAbortHandler)
	}
	defer p.calls.Done()
	// A client that takes this for its HTTP_PROXY may have meant its credentials for another host.
	if r.Method == http.MethodConnect || r.URL.Host != "" && r.URL.Host != p.Target.Host && "http://"+r.URL.Host != p.URL {
		http.Error(w, "conform forwards only to its target; use its URL as the base URL, not as an HTTP proxy", http.StatusMisdirectedRequest)
		return
	}
	ctx, abort := context.WithCancelCause(r.Context())
	defer abort(nil)
	pass := &passage{Proxy: p, w: w, control: http.NewResponseController(w), abort: abort}
	err := pass.run(ctx, r)
	pass.record()
	if errors.Is(err, errBreak) {
		panic(http.ErrAbortHandler) // the one way to end a reply without its last chunk
	}
}

// locate gives the URL at the target. A client may have the target's base path in its own, or not.
func (p *Proxy) locate(from *url.URL) *url.URL {
	to := &url.URL{Scheme: p.Target.Scheme, Host: p.Target.Host, Path: from.Path, RawPath: from.RawPath, RawQuery: from.RawQuery, ForceQuery: from.ForceQuery}
	if base := p.Target.Path; !strings.HasPrefix(from.Path+"/", base+"/") {
		to.Path, to.RawPath = base+from.Path, p.Target.EscapedPath()+from.EscapedPath()
	}
	return to
}

// endToEnd copies the headers that are not about one connection (RFC 9110, section 7.6.1).
func endToEnd(to, from http.Header) {
	for name, values := range from {
		switch name {
		case "Connection", "Proxy-Connection", "Keep-Alive", "Proxy-Authenticate", "Proxy-Authorization", "Te", "Transfer-Encoding", "Upgrade":
		default:
			to[name] = values
		}
	}
	for _, line := range from["Connection"] {
		for name := range strings.SplitSeq(line, ",") {
			to.Del(strings.TrimSpace(name))
		}
	}
}

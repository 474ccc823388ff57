package client

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/conform/conform/internal/config"
	"github.com/conform/conform/internal/wire/exchange"
)

const (
	dialTimeout = 5 * time.Second
	pingAfter   = time.Second
	pingTimeout = 3 * time.Second
)

// Dial opens every connection that conform makes to a target.
func Dial(ctx context.Context, address string) (net.Conn, error) {
	return (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, "tcp", address)
}

// Address is the host and port of an http or https URL.
func Address(u *url.URL) string {
	return net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme]))
}

var errHostThroughProxy = errors.New("a Host header would make HTTP_PROXY send the request and its credentials to that host; " +
	"add the target to NO_PROXY, use https, or drop the header")

func proxyFor(req *http.Request) (*url.URL, error) {
	proxy, err := http.ProxyFromEnvironment(req)
	tunnelled := proxy == nil || req.URL.Scheme == "https" || strings.HasPrefix(proxy.Scheme, "socks")
	if !tunnelled && req.Host != "" && !strings.EqualFold(req.Host, req.URL.Host) {
		return nil, errHostThroughProxy
	}
	return proxy, err
}

// lostConnection is an error that the next try may well not meet.
type lostConnection struct{ error }

func (e lostConnection) Unwrap() error { return e.error }

// ConnectionLost reports whether a request failed because its connection was refused, reset or closed.
func ConnectionLost(err error) bool {
	_, lost := errors.AsType[lostConnection](err)
	return lost
}

// NeverSent reports whether a request failed before any of it had left.
func NeverSent(err error) bool {
	failure, isNetwork := errors.AsType[*net.OpError](err)
	return isNetwork && failure.Op == "dial" || errors.Is(err, errHostThroughProxy)
}

// isOversized reports whether the target did answer, with more than is read. net/http's error for a head has no type.
func isOversized(err error) bool {
	if err == nil {
		return false
	}
	return errors.Is(err, exchange.ErrTooLarge) || errors.Is(err, errLongHead) || strings.Contains(err.Error(), "response headers exceeded")
}

// connectionError tells a lost connection from the errors that every try would meet. HTTP/2's have no exported types.
func connectionError(err error) error {
	if inner, ok := errors.AsType[*url.Error](err); ok {
		err = inner.Err
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	if untrusted || isOversized(err) || errors.Is(err, errHostThroughProxy) || errors.Is(err, http.ErrSchemeMismatch) {
		return err
	}
	return lostConnection{err}
}

// NewHTTP returns the HTTP client for all traffic. It follows no redirect, so credentials reach only the target.
func NewHTTP(files config.TLS) (*http.Client, error) {
	settings := &tls.Config{MinVersion: tls.VersionTLS12, InsecureSkipVerify: files.Insecure}
	if files.CA != "" {
		pem, err := os.ReadFile(files.CA)
		if err != nil {
			return nil, fmt.Errorf("target.tls.ca: %w", err)
		}
		if settings.RootCAs, err = x509.SystemCertPool(); err != nil {
			return nil, fmt.Errorf("read the system's certificates: %w", err)
		}
		if !settings.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("target.tls.ca: %s holds no PEM certificate", files.CA)
		}
	}
	if files.Cert != "" {
		pair, err := tls.LoadX509KeyPair(files.Cert, files.Key)
		if err != nil {
			return nil, fmt.Errorf("target.tls.cert and key: %w", err)
		}
		settings.Certificates = []tls.Certificate{pair}
	}
	return &http.Client{
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			Proxy: proxyFor,
			DialContext: func(ctx context.Context, _, address string) (net.Conn, error) {
				c, err := dialWatched(ctx, address)
				if err != nil {
					return nil, err
				}
				return c, nil
			},
			// Every request shares one HTTP/2 connection, and only a ping shows that it is dead.
			HTTP2:               &http.HTTP2Config{SendPingTimeout: pingAfter, PingTimeout: pingTimeout},
			TLSClientConfig:     settings,
			ForceAttemptHTTP2:   true,
			MaxIdleConnsPerHost: 1024,
			// Shorter than the 5 s after which common servers close an idle connection under a request.
			IdleConnTimeout:        4 * time.Second,
			MaxResponseHeaderBytes: 1 << 20,
		},
	}, nil
}

// conn counts what is written, and holds back a write error until the reply has been read. A server may refuse an upload early and
// close, and net/http would otherwise report the broken pipe in place of the 413 that is waiting.
type conn struct {
	net.Conn
	closed  chan struct{}
	once    sync.Once
	written atomic.Int64
	retired atomic.Bool // it takes no new request
	onClose func()
}

func dialWatched(ctx context.Context, address string) (*conn, error) {
	raw, err := Dial(ctx, address)
	if err != nil {
		return nil, err
	}
	return &conn{Conn: raw, closed: make(chan struct{}), onClose: func() {}}, nil
}

// errRetired has a request sent on another connection, by net/http or else by Do.
var errRetired = errors.New("the connection was given up after a server error")

// mayClose reports whether a server may close the connection after a reply without saying so, as uvicorn does after
// a 500. The next request on it would be lost, and blamed on another operation.
func mayClose(response *http.Response) bool {
	return response.StatusCode >= http.StatusInternalServerError && response.ProtoMajor == 1
}

func (c *conn) Write(data []byte) (int, error) {
	if c.retired.Load() {
		return 0, errRetired
	}
	n, err := c.Conn.Write(data)
	c.written.Add(int64(n))
	if err != nil {
		select {
		case <-c.closed:
		case <-time.After(time.Second):
		}
	}
	return n, err
}

func (c *conn) Close() error {
	c.once.Do(func() {
		close(c.closed)
		c.onClose()
	})
	return c.Conn.Close()
}

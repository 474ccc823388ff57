package client

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/conform/conform/internal/config"
)

const dialTimeout = 5 * time.Second

// NewHTTP returns the HTTP client for all traffic. It follows no redirect, so credentials reach only the target.
func NewHTTP(files config.TLS) (*http.Client, error) {
	settings := &tls.Config{MinVersion: tls.VersionTLS12}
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
	dialer := &net.Dialer{Timeout: dialTimeout}
	return &http.Client{
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			Proxy: http.ProxyFromEnvironment,
			DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
				conn, err := dialer.DialContext(ctx, network, address)
				if err != nil {
					return nil, err
				}
				return &patientConn{Conn: conn, closed: make(chan struct{})}, nil
			},
			TLSClientConfig:     settings,
			ForceAttemptHTTP2:   true,
			MaxIdleConnsPerHost: 1024,
			// Shorter than the 5 s after which common servers close an idle connection under a request.
			IdleConnTimeout:        4 * time.Second,
			MaxResponseHeaderBytes: 1 << 20,
		},
	}, nil
}

// patientConn holds back a write error until the reply has been read. A server may refuse an upload early and
// close, and net/http would otherwise report the broken pipe in place of the 413 that is waiting.
type patientConn struct {
	net.Conn
	closed chan struct{}
	once   sync.Once
}

func (c *patientConn) Write(data []byte) (int, error) {
	n, err := c.Conn.Write(data)
	if err != nil {
		select {
		case <-c.closed:
		case <-time.After(time.Second):
		}
	}
	return n, err
}

func (c *patientConn) Close() error {
	c.once.Do(func() { close(c.closed) })
	return c.Conn.Close()
}

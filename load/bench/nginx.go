package main

import (
	"context"
	"crypto/x509"
	_ "embed"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/conform/conform/internal/engine/check"
)

//go:embed orders.yaml
var ordersContract string

//go:embed steps.yaml
var ordersSuite string

//go:embed shop.js
var shopScript string

// order differs in every reply, by nginx's random id of the request and by its clock.
const order = `{"id":"$request_id","customer":"0190abcd-09af-7000-8000-0123456789ef","state":"shipped","placed":"$time_iso8601",` +
	`"currency":"EUR","total":129.5,"gift":false,"note":"Leave it at the side door.","lines":[{"item":"green tea","count":2},{"item":"teapot","count":1}]}`

const nginxConfig = `daemon off; master_process off; pid nginx.pid;
events { worker_connections 8192; }
http {
	access_log off; default_type application/json; keepalive_requests 100000000;
	client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp; uwsgi_temp_path tmp; scgi_temp_path tmp;
	map "" $order { default '%s'; }
	map "" $ten { default '%s'; }
	server {
		listen %s; listen %s ssl; listen %s ssl http2;
		ssl_certificate pair.pem; ssl_certificate_key pair.pem; ssl_protocols TLSv1.3;
		location = /order { return 200 $order; }
		location = /orders { return 201 $order; }
		location /orders/ { return 200 $order; }
		location = /page { return 200 '{"orders":[$ten,$ten]}'; }
		location = /all { return 200 '{"orders":[%s]}'; }
		%s
	}
}
`

// nginx serves the orders contract: 300 B at /order, 6 KB at /page and 640 KB at /all.
type nginx struct {
	plain, secure, secureHTTP2 string
	flags                      []string // for conform
	stop                       func()
}

func repeated(text string, times int) string { return strings.Repeat(text+",", times-1) + text }

// answering is a location with a body of its own, in pieces, since nginx takes no word over 4 KB.
func answering(path, body string) string {
	var sets, pieces string
	for i, piece := range strings.SplitAfter(body, "},") {
		sets += fmt.Sprintf(" set $piece%d '%s';", i, strings.NewReplacer(`\`, `\\`, "'", `\'`).Replace(piece))
		pieces += fmt.Sprintf("$piece%d", i)
	}
	return fmt.Sprintf("\nlocation = %s {%s return 200 %s; }", path, sets, pieces)
}

func startNginx(ctx context.Context, dir, locations string) (*nginx, error) {
	var addresses [3]string
	for i := range addresses {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		addresses[i] = listener.Addr().String()
		_ = listener.Close() // it only found a free port
	}
	pair, err := keyPair()
	if err != nil {
		return nil, err
	}
	in := func(name string) string { return filepath.Join(dir, name) }
	for name, content := range map[string]string{
		"nginx.conf":  fmt.Sprintf(nginxConfig, order, repeated("$order", 10), addresses[0], addresses[1], addresses[2], repeated("$ten", 215), locations),
		"pair.pem":    pair,
		"orders.yaml": ordersContract,
		"tls.yaml":    "target: {tls: {insecure: true}}\n",
		"steps.yaml":  ordersSuite,
		"shop.js":     shopScript,
	} {
		if err := os.WriteFile(in(name), []byte(content), 0o600); err != nil {
			return nil, err
		}
	}
	cmd := exec.CommandContext(ctx, "nginx", "-p", dir, "-c", in("nginx.conf"), "-e", in("error.log"))
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("%w; install nginx, and put it on the PATH", err)
	}
	n := &nginx{
		plain: "http://" + addresses[0], secure: "https://" + addresses[1], secureHTTP2: "https://" + addresses[2],
		flags: []string{"--spec", in("orders.yaml"), "--config", in("tls.yaml"), "--suite", in("steps.yaml")},
		stop: func() {
			_ = cmd.Process.Signal(syscall.SIGTERM)
			_ = cmd.Wait()
		},
	}
	if err := check.Await(ctx, 10*time.Second, func() (bool, error) { return listens(ctx, addresses[2]), nil }); err != nil {
		n.stop()
		log, _ := os.ReadFile(in("error.log"))
		return nil, errors.Join(err, fmt.Errorf("nginx did not start: %s", log))
	}
	return n, nil
}

func listens(ctx context.Context, address string) bool {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	return err == nil && conn.Close() == nil
}

// keyPair is the certificate of package httptest with its key, as PEM.
func keyPair() (string, error) {
	server := httptest.NewTLSServer(nil)
	defer server.Close()
	pair := server.TLS.Certificates[0]
	key, err := x509.MarshalPKCS8PrivateKey(pair.PrivateKey)
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pair.Certificate[0]})) +
		string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})), err
}

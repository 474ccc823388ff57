package integration

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"maps"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// seeds is how many mocks each gateway is put before: one, unless CONFORM_SEEDS says more.
func seeds() int {
	n, _ := strconv.Atoi(os.Getenv("CONFORM_SEEDS"))
	return max(n, 1)
}

// A gateway puts itself before an upstream URL, and gives its own URL and what the config must add for it.
type gateway func(w *workspace, upstream string, seed uint64) (url, config string)

const nginxConfig = `daemon off;
pid nginx.pid;
error_log stderr crit;
events { worker_connections 1024; }
http {
    access_log off;
    client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp; uwsgi_temp_path temp; scgi_temp_path temp;
    limit_req_zone $server_port zone=all:1m rate=500r/s;
    server { listen %s; location / { proxy_pass %s; %s } }
    server { listen %s; return 200; }
}`

// streaming is what any worker's nginx needs.
const streaming = "proxy_buffering off; proxy_http_version 1.1; client_max_body_size 0;"

func (w *workspace) nginx(listen, upstream, location string) string {
	address, ready := freeAddress(w.t), freeAddress(w.t)
	w.write("nginx.conf", fmt.Sprintf(nginxConfig, address+listen, upstream, location, ready))
	w.serve("http://"+ready, tool(w.t, "nginx"), "-p", w.dir, "-e", "stderr", "-g", "master_process off;", "-c", w.path("nginx.conf"))
	return address
}

func limitedNginx(w *workspace, upstream string, _ uint64) (string, string) {
	return "http://" + w.nginx("", upstream, streaming+" limit_req zone=all burst=30 nodelay;"), ""
}

func secureNginx(w *workspace, upstream string, _ uint64) (string, string) {
	lender := httptest.NewTLSServer(nil) // for its certificate, which names 127.0.0.1
	lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	require.NoError(w.t, err)
	w.write("cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw})))
	w.write("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	address := w.nginx(" ssl http2; ssl_certificate cert.pem; ssl_certificate_key key.pem", upstream, streaming)
	return "https://" + address, "target: {tls: {ca: cert.pem}}"
}

// lossyProxy spoils 6 requests in 1,000, with a page or a reset, before or after the worker has acted on them.
func lossyProxy(w *workspace, upstream string, seed uint64) (string, string) {
	target, err := url.Parse(upstream)
	require.NoError(w.t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.FlushInterval, proxy.ErrorLog = -1, log.New(io.Discard, "", 0)
	proxy.Transport = &http.Transport{MaxIdleConnsPerHost: 64, DisableCompression: true}
	var mu sync.Mutex
	random := rand.New(rand.NewPCG(seed, 0))
	server := httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, r *http.Request) {
		mu.Lock()
		mishap := random.IntN(1000)
		mu.Unlock()
		if mishap >= 6 {
			proxy.ServeHTTP(reply, r)
			return
		}
		if mishap%2 == 0 {
			lost := *proxy
			lost.ModifyResponse = func(*http.Response) error { return io.EOF }
			lost.ErrorHandler = func(http.ResponseWriter, *http.Request, error) {}
			lost.ServeHTTP(httptest.NewRecorder(), r)
		}
		if mishap < 4 {
			reply.Header().Set("Content-Type", "text/html")
			reply.WriteHeader([]int{502, 503, 504, 429}[mishap])
			_, _ = io.WriteString(reply, "<html><body>Try again later</body></html>")
		} else if conn, _, err := http.NewResponseController(reply).Hijack(); err == nil {
			_ = conn.(*net.TCPConn).SetLinger(0)
			_ = conn.Close()
		}
	}))
	w.t.Cleanup(server.Close)
	return server.URL, ""
}

// behind starts a mock with a gateway before it, and gives the command that checks it.
func (w *workspace) behind(gate gateway, seed int, mock ...string) []string {
	upstream, _ := w.mock(append(mock, "--seed", strconv.Itoa(seed))...)
	url, config := gate(w, upstream, uint64(seed))
	w.write("conform.yaml", source(w.t, "mockworker/conform.yaml")+config+"\n")
	return []string{"run", "--target", url, "--seed", strconv.Itoa(seed)}
}

func TestAGatewayNeitherFailsARightWorkerNorHidesAFault(t *testing.T) {
	for name, gate := range map[string]gateway{"limit_req": limitedNginx, "TLS and HTTP2": secureNginx, "lossy": lossyProxy} {
		for seed := 1; seed <= seeds(); seed++ {
			t.Run(fmt.Sprint(name, "/", seed), func(t *testing.T) {
				w := newWorkspace(t)
				run := w.check(0, w.behind(gate, seed)...)
				assert.Greater(t, len(run.having("pass")), 700)
				assert.NotContains(t, w.read("conform-report/summary.md"), "Left behind")
			})
		}
		t.Run(name+"/faults", func(t *testing.T) {
			w := newWorkspace(t)
			var faults, only []string
			sample := map[string]string{"key-race": "idempotency.race", "decision-race": "approval.once", "page-skips-row": "paging", "fleet-delta-leaks": "owner.lists"}
			for fault, rule := range sample {
				faults, only = append(faults, "--fault", fault), append(only, "--only", rule+"*")
			}
			failed := slices.Collect(maps.Keys(w.check(1, append(w.behind(gate, 1, faults...), only...)...).having("fail")))
			for _, rule := range sample {
				assert.True(t, slices.ContainsFunc(failed, func(id string) bool { return strings.HasPrefix(id, rule) }), rule)
			}
		})
	}
}

func TestStockNginxFailsOnlyForItsBuffering(t *testing.T) {
	stock := func(w *workspace, upstream string, _ uint64) (string, string) {
		return "http://" + w.nginx("", upstream, ""), "parallel: 48\ntimeouts: {request: 2s, settle: 2s, run: 2s}"
	}
	for seed := 1; seed <= seeds(); seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			w := newWorkspace(t)
			run := w.check(1, w.behind(stock, seed)...)
			assert.Contains(t, run.having("error")["sync.blob/over-the-cap"], "client_max_body_size")
			failures := run.having("fail")
			require.NotEmpty(t, failures)
			for id, reason := range failures {
				assert.Contains(t, reason, "buffer", id)
			}
		})
	}
}

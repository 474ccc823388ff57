package config

import (
	"net"
	"net/url"

	"github.com/conform/conform/internal/text/yamlfile"
)

// Webhook is where conform listens for the target's calls, and how the target reaches that.
type Webhook struct{ Listen, URL string }

func (r *reader) webhook(fields *yamlfile.Fields) (w Webhook) {
	if !fields.Present() {
		return w
	}
	listen, address := fields.Need("listen"), fields.Get("url")
	w = Webhook{Listen: r.text(listen), URL: r.text(address)}
	fields.Done()
	host, _, err := net.SplitHostPort(w.Listen)
	if err != nil && !r.Lenient {
		listen.Errorf("expected HOST:PORT, such as 0.0.0.0:9099, got %q", w.Listen)
	} else if w.URL == "" && (host == "" || net.ParseIP(host).IsUnspecified()) && !r.Lenient {
		listen.Errorf("the agent cannot call %q; give webhook.url too", w.Listen)
	}
	if u, err := url.Parse(w.URL); w.URL != "" && (err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" || u.RawQuery != "" || u.User != nil) {
		address.Errorf("expected an http or https URL with no query and no password, such as http://ci-runner:9099")
	}
	return w
}

package client

import (
	"context"
	"encoding/base64"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/conform/conform/internal/openapi/request"
	"github.com/conform/conform/internal/text/secret"
)

// Credentials says what a call presents in the places that the contract's security schemes name.
type Credentials string

// The kinds of credentials.
const (
	Valid   Credentials = ""
	Missing Credentials = "missing"
	Wrong   Credentials = "wrong"
)

// Bulk is a body too large to hold: Head, then Size bytes of "a", then Tail.
type Bulk struct {
	Head, Tail string
	Size       int64
}

// Reader streams the body.
func (b Bulk) Reader() io.Reader {
	return io.MultiReader(strings.NewReader(b.Head), io.LimitReader(filler{}, b.Size), strings.NewReader(b.Tail))
}

type filler struct{}

func (filler) Read(data []byte) (int, error) {
	for n := copy(data, "a"); n < len(data); n *= 2 {
		copy(data[n:], data[:n])
	}
	return len(data), nil
}

func (c *Client) build(ctx context.Context, call Call, token string) (*http.Request, []byte, error) {
	if call.prepared != nil {
		return call.prepared.with(ctx, call.Caller, token)
	}
	if err := c.Guard.Allow(call.Operation, call.Values, call.Ledger); err != nil {
		return nil, nil, err
	}
	values := call.Values
	bulk, isBulk := values.Body.(Bulk)
	if isBulk {
		values.Body = []byte(bulk.Head + "aaaa…")
	}
	req, sent, err := c.locate(ctx, call, values)
	if err != nil {
		return nil, nil, err
	}
	if isBulk {
		req.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bulk.Reader()), nil }
		req.Body, req.ContentLength = io.NopCloser(bulk.Reader()), int64(len(bulk.Head)+len(bulk.Tail))+bulk.Size
	}
	if !setsHeader(values, "User-Agent") {
		req.Header["User-Agent"] = []string{"conform"}
	}
	for name, value := range call.Caller.Header {
		if name == "Cookie" && req.Header.Get(name) != "" {
			value = []string{value[0] + "; " + req.Header.Get(name)}
		}
		if !setsHeader(values, name) {
			req.Header[name] = value
		}
	}
	if host := req.Header.Get("Host"); host != "" {
		req.Host = host
	}
	call.Caller.SetToken(req.Header, token)
	if call.Credentials != Missing {
		for _, name := range slices.Sorted(maps.Keys(call.Caller.Query)) {
			value := call.Caller.Query[name]
			if call.Credentials == Wrong {
				value = c.wrong
			}
			SetQuery(req.URL, name, value)
		}
	}
	if call.Credentials != Valid {
		c.replaceCredentials(req, call)
	}
	forbidReplay(req.Header)
	askForGzip(req)
	return req, sent, nil
}

// SetQuery sets one parameter, and leaves the others byte for byte as they are.
func SetQuery(u *url.URL, name, value string) {
	pairs := slices.DeleteFunc(strings.Split(u.RawQuery, "&"), func(pair string) bool {
		key, _, _ := strings.Cut(pair, "=")
		plain, _ := url.QueryUnescape(key)
		return pair == "" || plain == name
	})
	u.RawQuery = strings.Join(append(pairs, url.QueryEscape(name)+"="+url.QueryEscape(value)), "&")
}

// forbidReplay writes an idempotency key's name in lower case. net/http looks for the canonical form, and on finding
// it silently sends the request again when a connection dies.
func forbidReplay(header http.Header) {
	for _, name := range [...]string{"Idempotency-Key", "X-Idempotency-Key"} {
		if values, has := header[name]; has {
			delete(header, name)
			header[strings.ToLower(name)] = values
		}
	}
}

// AsConfigured reports whether the call presents its caller's credentials and headers, with none changed or left out.
func (call Call) AsConfigured() bool {
	for name := range call.Values.Header {
		if name = http.CanonicalHeaderKey(name); call.Caller.Header[name] != nil || name == "Authorization" {
			return false
		}
	}
	return call.Credentials == Valid
}

// keepsSession reports whether the reply's cookies are the caller's. A generated sign-up or login would make a caller
// that has a session into somebody else.
func (call Call) keepsSession() bool {
	if !call.Caller.KeepsCookies() || !call.AsConfigured() {
		return false
	}
	hasSession := call.Caller.FetchesToken() || call.Caller.Header["Cookie"] != nil
	mayLogIn := call.Ledger != nil && !call.Operation.Safe() && !needsCredentials(call.Operation)
	return !hasSession || !mayLogIn
}

func setsHeader(values request.Values, name string) bool {
	for own := range values.Header {
		if strings.EqualFold(own, name) {
			return true
		}
	}
	return false
}

// replaceCredentials removes every credential, since the operation may accept any of them, and then presents wrong ones.
func (c *Client) replaceCredentials(req *http.Request, call Call) {
	for name := range call.Caller.Header {
		if secret.IsCredential(name) {
			req.Header.Del(name)
		}
	}
	req.Header.Del("Authorization")
	for _, scheme := range c.Contract.Schemes {
		if scheme.In == "header" {
			req.Header.Del(scheme.Name)
		}
	}
	if call.Credentials != Wrong {
		return
	}
	for _, alternative := range call.Operation.Security {
		for _, name := range alternative {
			switch scheme := c.Contract.Schemes[name]; {
			case scheme.In == "header":
				req.Header.Set(scheme.Name, c.wrong)
			case scheme.In == "cookie":
				req.AddCookie(&http.Cookie{Name: scheme.Name, Value: c.wrong})
			case scheme.In == "query":
				SetQuery(req.URL, scheme.Name, c.wrong)
			case scheme.Scheme == "basic":
				req.Header.Set("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte("conform:"+c.wrong)))
			default:
				req.Header.Set("Authorization", "Bearer "+c.wrong)
			}
		}
	}
}

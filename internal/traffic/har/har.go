// Package har reads and writes HTTP Archives (HAR 1.2), an entry at a time.
package har

import (
	"net/http"
	"slices"
	"time"
)

// Exchange is one entry, with the writers' differences evened out.
type Exchange struct {
	Request *http.Request // with no Body
	Sent    []byte
	// SentUnread is 0 where Sent is the whole body. Otherwise it is the length of that, or -1.
	SentUnread int64

	Status   int // 0 where no reply came
	Header   http.Header
	Received []byte // with any Content-Encoding undone
	// Unseen says that the reply had a body, and that Received is not all of it.
	Unseen bool

	Started, Answered, Ended time.Time

	// Own says that conform recorded it, and so knows the rest.
	Own bool
	// Provoked names the provocations that changed the reply, or took its place.
	Provoked []string
	// Ending says how a reply ended, if it was not in order: "broken" or "hung up".
	Ending string
}

// The provocations that add something unknown to a reply.
const (
	UnknownField  = "unknown-field"
	UnknownMember = "unknown-member"
)

// Novel reports whether the reply was given something unknown.
func (e *Exchange) Novel() bool {
	return slices.Contains(e.Provoked, UnknownField) || slices.Contains(e.Provoked, UnknownMember)
}

// entry is an Exchange as the format has it. A member that starts with "_" is one writer's own.
type entry struct {
	StartedDateTime string   `json:"startedDateTime"`
	Time            float64  `json:"time"`
	Request         request  `json:"request"`
	Response        response `json:"response"`
	Cache           struct{} `json:"cache"`
	Timings         timings  `json:"timings"`

	Messages []message `json:"_eventSourceMessages,omitzero"` // Chrome
	Conform  *own      `json:"_conform,omitzero"`
}

type own struct {
	Provoked []string `json:"provoked,omitzero"`
	Ending   string   `json:"ending,omitzero"`
}

type request struct {
	Method      string     `json:"method"`
	URL         string     `json:"url"`
	HTTPVersion string     `json:"httpVersion"`
	Cookies     []struct{} `json:"cookies"`
	Headers     []pair     `json:"headers"`
	QueryString []pair     `json:"queryString"`
	PostData    *content   `json:"postData,omitzero"`
	HeadersSize float64    `json:"headersSize"`
	BodySize    float64    `json:"bodySize"`
}

type response struct {
	Status      int        `json:"status"`
	StatusText  string     `json:"statusText"`
	HTTPVersion string     `json:"httpVersion"`
	Cookies     []struct{} `json:"cookies"`
	Headers     []pair     `json:"headers"`
	Content     content    `json:"content"`
	RedirectURL string     `json:"redirectURL"`
	HeadersSize float64    `json:"headersSize"`
	BodySize    float64    `json:"bodySize"`

	Error       string `json:"_error,omitzero"`       // Chrome
	FailureText string `json:"_failureText,omitzero"` // Playwright
}

type pair struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

type content struct {
	Size     float64 `json:"size"`
	MimeType string  `json:"mimeType"`
	Text     *string `json:"text,omitzero"`
	Encoding string  `json:"encoding,omitzero"`
	File     string  `json:"_file,omitzero"` // Playwright, beside the HAR
}

// timings are in milliseconds, and -1 where they do not apply.
type timings struct {
	Blocked float64 `json:"blocked,omitzero"`
	DNS     float64 `json:"dns,omitzero"`
	Connect float64 `json:"connect,omitzero"`
	Send    float64 `json:"send"`
	Wait    float64 `json:"wait"`
	Receive float64 `json:"receive"`
}

type message struct {
	EventName string `json:"eventName"`
	EventID   string `json:"eventId"`
	Data      string `json:"data"`
}

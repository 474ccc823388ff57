package exchange

import "net/http"

// StandIn makes the evidence show a reply that conform gave a client in the target's place. It is not judged or counted.
func (e *Exchange) StandIn(status int, header http.Header, body []byte) {
	e.end(nil)
	e.mu.Lock()
	defer e.mu.Unlock()
	e.status, e.replyHeader, e.received = status, header, excerpt{}
	e.received.add(body)
}

// Interrupt makes the evidence show that a client did not get the whole reply, although the target may have sent it.
func (e *Exchange) Interrupt(why error) {
	e.end(why)
	e.mu.Lock()
	defer e.mu.Unlock()
	e.err = why
}

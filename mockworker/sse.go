package mockworker

import (
	"net/http"
	"strconv"
	"time"
)

const heartbeatEvery = 30 * time.Second

// A frame is one server-sent event. An id of 0 is not sent.
type frame struct {
	name string
	id   int
	data object
}

// A feed is called with the lock held. It returns the frames that are due, and a channel that
// closes when there may be more; a nil channel ends the stream.
type feed func() ([]frame, <-chan struct{})

// streamFrames serves a feed until it ends, the client leaves or the worker closes.
func (w *Worker) streamFrames(rw http.ResponseWriter, req *http.Request, next feed) {
	rw.Header().Set("Content-Type", w.mediaType("text/event-stream"))
	rw.Header().Set("Cache-Control", "no-cache")
	heartbeat := time.NewTicker(w.heartbeatInterval())
	defer heartbeat.Stop()
	var cut <-chan time.Time
	if w.faults.IdleStreamCut {
		cut = time.After(w.scaled(shortTimeout))
	}
	spoiled, _ := rw.(*spoiledStream)
	var out []byte
	if w.varies(variantByteOrderMark) {
		out = append(out, "\uFEFF"...)
	}
	if w.varies(variantComments) {
		out = w.appendLine(w.appendLine(w.appendLine(out, ": connected"), "retry: 1000"), "")
	}
	for {
		w.mu.Lock()
		frames, more := next()
		w.mu.Unlock()
		for _, f := range frames {
			if spoiled != nil {
				out = spoiled.appendFrame(w, out, f)
			} else {
				out = w.appendFrame(out, f)
			}
		}
		if w.writeChunks(rw, out) != nil || more == nil || spoiled != nil && spoiled.cut {
			return
		}
		out = nil // an idle stream holds no buffer
		select {
		case <-more:
		case <-heartbeat.C:
			if !w.faults.NoHeartbeat {
				out = w.appendLine(w.appendLine(out, ": hb"), "")
			}
		case <-req.Context().Done():
			return
		case <-cut:
			return
		case <-w.closed:
			return
		}
	}
}

func (w *Worker) heartbeatInterval() time.Duration {
	switch {
	case w.faults.HeartbeatTooSlow:
		return w.scaled(4 * heartbeatEvery)
	case w.varies(variantEagerHeartbeat):
		return w.scaled(heartbeatEvery / 2)
	}
	return w.scaled(heartbeatEvery)
}

func (w *Worker) appendFrame(out []byte, f frame) []byte {
	colon := ": "
	if w.varies(variantTightFields) {
		colon = ":"
	}
	idLast := w.varies(variantIDLast)
	if f.id != 0 && !idLast {
		out = w.appendLine(out, "id", colon, strconv.Itoa(f.id))
	}
	if f.name != "" {
		out = w.appendLine(out, "event", colon, f.name)
	}
	if w.varies(variantComments) && w.roll(3) == 0 {
		out = w.appendLine(out, ":data: only a comment")
	}
	out = w.appendLine(out, "data", colon, string(encode(f.data)))
	if f.id != 0 && idLast {
		out = w.appendLine(out, "id", colon, strconv.Itoa(f.id))
	}
	return w.appendLine(out)
}

func (w *Worker) appendLine(out []byte, parts ...string) []byte {
	for _, part := range parts {
		out = append(out, part...)
	}
	switch {
	case !w.varies(variantCRLF):
		return append(out, '\n')
	case w.varies(variantBareCR):
		return append(out, '\r')
	}
	return append(out, '\r', '\n')
}

// writeChunks writes and flushes, under some seeds in pieces cut at any byte.
func (w *Worker) writeChunks(rw http.ResponseWriter, out []byte) error {
	control := http.NewResponseController(rw)
	for {
		n := len(out)
		if w.varies(variantCutFrames) {
			n = min(n, 1+w.roll(200+n/8))
		}
		if _, err := rw.Write(out[:n]); err != nil {
			return err
		}
		if err := control.Flush(); err != nil {
			return err
		}
		if out = out[n:]; len(out) == 0 {
			return nil
		}
	}
}

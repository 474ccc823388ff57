package process

import (
	"bytes"
	"sync"
)

// tailSize is the least of a log that is kept.
const tailSize = 64 << 10

// tail keeps the end of what is written to it.
type tail struct {
	mu   sync.Mutex
	data []byte
	cut  bool
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.data = append(t.data, p...)
	if len(t.data) > 2*tailSize {
		t.data, t.cut = append(t.data[:0], t.data[len(t.data)-tailSize:]...), true
	}
	return len(p), nil
}

// String leaves out a first line that was cut, since half of a secret could not be masked.
func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.cut {
		return string(t.data)
	}
	_, whole, _ := bytes.Cut(t.data, []byte("\n"))
	return string(whole)
}

package load

import (
	"bufio"
	"net/http"
	"time"

	vegeta "github.com/tsenart/vegeta/v12/lib"

	"github.com/conform/conform/internal/engine/workload"
)

// rawWriter writes iterations as Vegeta's results. A nil one writes nothing.
type rawWriter struct {
	name   string
	began  time.Time
	out    *bufio.Writer
	encode vegeta.Encoder
}

func newRawWriter(t Test, began time.Time) *rawWriter {
	if t.Raw == nil {
		return nil
	}
	out := bufio.NewWriterSize(t.Raw, 64<<10)
	return &rawWriter{name: t.Plan.Name, began: began, out: out, encode: vegeta.NewEncoder(out)}
}

// write takes this shard's nth iteration: vegeta plot needs Seq to count from 0, with no gaps.
func (w *rawWriter) write(n uint64, due, latency time.Duration, r *workload.Result) {
	if w == nil {
		return
	}
	// Vegeta takes any code from 200 to 399 for a success, so a wrong answer must not keep one.
	code := 0
	if r.Kind == workload.Right {
		code = http.StatusOK
	} else if r.Status >= http.StatusBadRequest {
		code = r.Status
	}
	// Vegeta's report lists each distinct error.
	reason := particulars.ReplaceAllString(r.Reason, "#")
	// The buffer keeps the first error for flush.
	_ = w.encode(&vegeta.Result{Attack: w.name, Seq: n, Code: uint16(code), Timestamp: w.began.Add(due), Latency: latency, Error: reason})
}

func (w *rawWriter) flush() error {
	if w == nil {
		return nil
	}
	return w.out.Flush()
}

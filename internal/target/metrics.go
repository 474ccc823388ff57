package target

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// Usage is what a target has used.
type Usage struct {
	CPUSeconds  float64 // since it started
	MemoryBytes uint64  // resident now
}

// The metrics that Prometheus's client libraries give for their own process.
const (
	cpuMetric    = "process_cpu_seconds_total"
	memoryMetric = "process_resident_memory_bytes"
)

// maxMetrics is the most of a page of metrics that is read.
const maxMetrics = 32 << 20

// Scrape reads a target's usage from its Prometheus metrics. Several series of one metric are added up.
func Scrape(client *http.Client, request *http.Request) (Usage, error) {
	reply, err := client.Do(request)
	if err != nil {
		return Usage{}, err
	}
	defer func() { _ = reply.Body.Close() }()
	if reply.StatusCode != http.StatusOK {
		return Usage{}, fmt.Errorf("it answered %d", reply.StatusCode)
	}
	var wanted strings.Builder // the other metrics may be many, or malformed
	lines := bufio.NewScanner(io.LimitReader(reply.Body, maxMetrics))
	for lines.Scan() {
		if line := lines.Text(); strings.HasPrefix(line, cpuMetric) || strings.HasPrefix(line, memoryMetric) {
			wanted.WriteString(line + "\n")
		}
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(wanted.String()))
	if err = errors.Join(lines.Err(), err); err != nil {
		return Usage{}, err
	}
	sum := func(name string) (total float64) {
		for _, series := range families[name].GetMetric() {
			total += series.GetUntyped().GetValue()
		}
		return total
	}
	cpu, memory := sum(cpuMetric), sum(memoryMetric)
	const absurd = 1 << 60
	if families[cpuMetric] != nil && cpu >= 0 && cpu < absurd && memory > 0 && memory < absurd {
		return Usage{CPUSeconds: cpu, MemoryBytes: uint64(memory)}, nil
	}
	return Usage{}, fmt.Errorf("it does not give %s and %s", cpuMetric, memoryMetric)
}

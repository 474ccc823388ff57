// Bench measures what the load generator costs, beside plain Vegeta, k6 and wrk, on one server in one run.
//
//	go build ./cmd/conform && go run ./load/bench -conform ./conform
//
// The servers are nginx and, in this process, the mock. Each generator is a child process, so that its CPU time and
// memory are its own.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"time"
)

type bench struct {
	conform  string
	earlier  string
	duration time.Duration
	rounds   int
	streams  int
	dir      string
	server   *server
}

type part struct {
	name string
	run  func(context.Context) error
}

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run() (err error) {
	b := &bench{}
	flag.StringVar(&b.conform, "conform", "./conform", "the binary to measure")
	flag.StringVar(&b.earlier, "earlier", "", "another build of conform, to compare the scenarios with")
	flag.DurationVar(&b.duration, "duration", 5*time.Second, "of each measurement")
	flag.IntVar(&b.rounds, "rounds", 3, "of each comparison; the median is shown")
	flag.IntVar(&b.streams, "streams", 10_000, "to hold open")
	only := flag.String("only", "requests,steps,worker,overload,frames,streams,memory,scenarios", "the parts to run")
	asVegeta := flag.Bool("as-vegeta", false, "be the plain Vegeta child")
	flag.Parse()
	if *asVegeta {
		return plainVegeta(flag.Args(), b.duration)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if b.dir, err = os.MkdirTemp("", "conform-bench"); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(b.dir) }()
	if b.server, err = serve(ctx); err != nil {
		return err
	}
	defer b.server.close()
	for _, p := range []part{
		{"requests", b.requests}, {"steps", b.steps}, {"worker", b.worker}, {"overload", b.overload}, {"frames", b.frames},
		{"streams", b.openStreams}, {"memory", b.memory}, {"scenarios", b.scenarios},
	} {
		if slices.Contains(strings.Split(*only, ","), p.name) {
			if err := p.run(ctx); err != nil {
				return fmt.Errorf("%s: %w", p.name, err)
			}
		}
	}
	return nil
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

func (b *bench) frames(ctx context.Context) error {
	var rates []float64
	for range max(b.rounds, 1) {
		m, err := b.load(ctx, longLog, "runsEvents", "--rate", "max", "--max-in-flight", "4", "--duration", b.duration.String())
		if err != nil {
			return err
		}
		rates = append(rates, m.perCPUSecond()*float64(b.server.frames))
	}
	fmt.Printf("\nFrames of %d B read and validated, per CPU-second: %.0f\n", len(b.server.log)/b.server.frames, median(rates))
	return nil
}

func (b *bench) openStreams(ctx context.Context) error {
	const rate = 2000
	var peaks [2]float64
	for i, n := range []int{1, b.streams} {
		duration := time.Duration(n/rate)*time.Second + b.duration
		m, err := b.load(ctx, "", "open-streams", "--rate", fmt.Sprint(rate), "--max-in-flight", fmt.Sprint(n), "--duration", duration.String())
		if err != nil {
			return err
		}
		if peaks[i] = m.peakBytes; m.load.PeakStreams != int64(n) {
			return fmt.Errorf("%d of %d streams were held at once", m.load.PeakStreams, n)
		}
	}
	fmt.Printf("\nPeak resident memory with %d open streams: %.0f MiB, and %.0f MiB with one; %.1f KiB a stream\n",
		b.streams, peaks[1]/(1<<20), peaks[0]/(1<<20), (peaks[1]-peaks[0])/float64(b.streams)/(1<<10))
	return nil
}

func (b *bench) memory(ctx context.Context) error {
	fmt.Printf("\n| test | peak memory in %s | in %s | ratio |\n| --- | --: | --: | --: |\n", b.duration, 10*b.duration)
	for _, c := range [][2]string{{"runsGet", "5000"}, {"idempotent-submit", "100"}} {
		var peaks [2]float64
		for i, duration := range []time.Duration{b.duration, 10 * b.duration} {
			m, err := b.load(ctx, b.server.idFor(c[0]), c[0], "--rate", c[1], "--duration", duration.String())
			if err != nil {
				return err
			}
			peaks[i] = m.peakBytes / (1 << 20)
		}
		fmt.Printf("| %s at %s/s | %.1f MiB | %.1f MiB | %.2f |\n", c[0], c[1], peaks[0], peaks[1], peaks[1]/peaks[0])
	}
	return nil
}

func (b *bench) scenarios(ctx context.Context) error {
	fmt.Println("\n| scenario at 100/s | iterations per CPU-second | over -earlier | runs an iteration | peak memory |\n| --- | --: | --: | --: | --: |")
	for _, name := range []string{"runsCreate", "sse-resume", "idempotent-submit", "races", "mixed"} {
		args := []string{name, "--rate", "100", "--duration", (2 * b.duration).String()}
		m, err := b.load(ctx, "", args...)
		if err != nil {
			return err
		}
		ratio := ""
		if b.earlier != "" {
			other := *b
			other.conform = b.earlier
			before, err := other.load(ctx, "", args...)
			if err != nil {
				return err
			}
			ratio = fmt.Sprintf("%.2f, which took %.0f MiB", m.perCPUSecond()/before.perCPUSecond(), before.peakBytes/(1<<20))
		}
		fmt.Printf("| %s | %.0f | %s | %.1f | %.0f MiB |\n", name, m.perCPUSecond(), ratio, float64(m.load.RunsStarted)/float64(m.done), m.peakBytes/(1<<20))
	}
	return nil
}

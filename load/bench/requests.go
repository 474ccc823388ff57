package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// contender is one generator's measurement.
type contender func() (measure, error)

// compare has the generators take turns, so that whatever else the machine does falls on all. It gives each one's
// median per CPU-second.
func (b *bench) compare(contenders ...contender) ([]float64, error) {
	rates := make([][]float64, len(contenders))
	for range max(b.rounds, 1) {
		for i, run := range contenders {
			m, err := run()
			if err != nil {
				return nil, err
			}
			rates[i] = append(rates[i], m.perCPUSecond())
		}
	}
	medians := make([]float64, len(rates))
	for i := range rates {
		medians[i] = median(rates[i])
	}
	return medians, nil
}

func (b *bench) onNginx(ctx context.Context, n *nginx, url, name, rate string) (measure, error) {
	return b.run(ctx, slices.Concat([]string{name, "--target", url, "--rate", rate, "--duration", b.duration.String()}, n.flags)...)
}

func (b *bench) requests(ctx context.Context) error {
	n, err := startNginx(ctx, b.dir, "")
	if err != nil {
		return err
	}
	defer n.stop()
	fmt.Println("\n| replies | over | rate | conform | Vegeta | wrk | over Vegeta | over wrk |\n| --- | --- | --: | --: | --: | --: | --: | --: |")
	for _, c := range []struct{ replies, operation, wire, url, rate string }{
		{"300 B", "order", "HTTP", n.plain, "max"},
		{"300 B", "order", "HTTPS", n.secure, "max"},
		{"6 KB", "page", "HTTP", n.plain, "max"},
		{"6 KB", "page", "HTTPS", n.secure, "max"},
		{"300 B", "order", "HTTPS, HTTP/2", n.secureHTTP2, "max"},
		{"6 KB", "page", "HTTPS, HTTP/2", n.secureHTTP2, "max"},
		{"300 B", "order", "HTTPS", n.secure, "5000"},
	} {
		url := c.url + "/" + c.operation
		contenders := []contender{
			func() (measure, error) { return b.onNginx(ctx, n, c.url, c.operation, c.rate) },
			func() (measure, error) { return b.vegeta(ctx, url, c.rate) },
		}
		if c.rate == "max" && c.url != n.secureHTTP2 { // wrk has no set rate, and no HTTP/2
			contenders = append(contenders, func() (measure, error) { return b.wrk(ctx, url) })
		}
		rates, err := b.compare(contenders...)
		if err != nil {
			return err
		}
		wrk, overWrk := "", ""
		if len(rates) > 2 {
			wrk, overWrk = fmt.Sprintf("%.0f", rates[2]), fmt.Sprintf("%.2f", rates[0]/rates[2])
		}
		fmt.Printf("| %s | %s | %s | %.0f | %.0f | %s | %.2f | %s |\n", c.replies, c.wire, c.rate, rates[0], rates[1], wrk, rates[0]/rates[1], overWrk)
	}
	return nil
}

// steps compares a user's scenario of three calls with the same in k6, which parses each reply and validates none.
func (b *bench) steps(ctx context.Context) error {
	n, err := startNginx(ctx, b.dir, "")
	if err != nil {
		return err
	}
	defer n.stop()
	rates, err := b.compare(
		func() (measure, error) { return b.onNginx(ctx, n, n.plain, "shop", "max") },
		func() (measure, error) { return b.k6(ctx, n.plain) },
	)
	if err == nil {
		fmt.Printf("\n| scenario | conform | k6 | over k6 |\n| --- | --: | --: | --: |\n| make, read, list 6 KB | %.0f | %.0f | %.2f |\n", rates[0], rates[1], rates[0]/rates[1])
	}
	return err
}

// worker compares on replies of the mock, which the suite's invariants read too. nginx serves them, with a new source in each.
func (b *bench) worker(ctx context.Context) error {
	operations := []struct {
		name, path string
		size       int
	}{{name: "runsGet", path: "/v1/runs/" + b.server.taskID}, {name: "traceList", path: "/v1/tasks"}}
	locations := fmt.Sprintf("location / { proxy_pass %s; }", b.server.url)
	for i, op := range operations {
		reply, err := b.server.call(ctx, "GET", op.path, "")
		if err != nil {
			return err
		}
		operations[i].size = len(reply)
		locations += answering(op.path, strings.Replace(string(reply), `"source":"mock"`, `"source":"$request_id"`, 1))
	}
	n, err := startNginx(ctx, b.dir, locations)
	if err != nil {
		return err
	}
	defer n.stop()
	fmt.Println("\n| operation | replies | conform | Vegeta | over Vegeta |\n| --- | --: | --: | --: | --: |")
	for _, op := range operations {
		rates, err := b.compare(
			func() (measure, error) {
				return b.load(ctx, b.server.taskID, op.name, "--target", n.plain, "--rate", "max", "--duration", b.duration.String())
			},
			func() (measure, error) { return b.vegeta(ctx, n.plain+op.path, "max") },
		)
		if err != nil {
			return err
		}
		fmt.Printf("| %s | %d B | %.0f | %.0f | %.2f |\n", op.name, op.size, rates[0], rates[1], rates[0]/rates[1])
	}
	return nil
}

// overload asks for more replies of 640 KB than can be checked: of an operation, and of a scenario, which decodes them.
func (b *bench) overload(ctx context.Context) error {
	n, err := startNginx(ctx, b.dir, "")
	if err != nil {
		return err
	}
	defer n.stop()
	fmt.Println("\n| test | over | rate | passed | held back | peak memory | the generator's limit |\n| --- | --- | --: | --: | --: | --: | --- |")
	for _, c := range []struct{ name, wire, url, rate string }{
		{"all", "HTTP", n.plain, "100"}, {"all", "HTTP", n.plain, "2000"},
		{"read-all", "HTTP", n.plain, "100"}, {"read-all", "HTTP", n.plain, "2000"}, {"read-all", "HTTPS, HTTP/2", n.secureHTTP2, "2000"},
	} {
		m, err := b.onNginx(ctx, n, c.url, c.name, c.rate)
		if m.load == nil { // nginx may be overloaded too, which leaves no verdict
			return err
		}
		fmt.Printf("| %s | %s | %s | %d | %d | %.0f MiB | %.40s |\n", c.name, c.wire, c.rate, m.done, m.load.HeldBack, m.peakBytes/(1<<20), m.load.Generator.Limit)
	}
	return nil
}

package main

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	vegeta "github.com/tsenart/vegeta/v12/lib"
)

// inFlight is conform's default at the highest rate.
const inFlight = 64

func (b *bench) vegeta(ctx context.Context, url, rate string) (measure, error) {
	self, err := os.Executable()
	if err != nil {
		return measure{}, err
	}
	m, out, err := child(ctx, self, "-as-vegeta", "-duration", b.duration.String(), url, strings.Replace(rate, "max", "0", 1))
	if err != nil {
		return m, err
	}
	return m, json.Unmarshal(out, &m.done)
}

// plainVegeta is `vegeta attack -insecure -max-body=0 -max-workers=64`, but that it counts its results and does not
// encode them.
func plainVegeta(args []string, duration time.Duration) error {
	if len(args) != 2 {
		return fmt.Errorf("-as-vegeta takes a URL and a rate, not %q", args)
	}
	rate, err := strconv.Atoi(args[1])
	if err != nil {
		return err
	}
	target := vegeta.NewStaticTargeter(vegeta.Target{Method: http.MethodGet, URL: args[0], Header: headers()})
	attacker := vegeta.NewAttacker(vegeta.MaxBody(0), vegeta.MaxWorkers(inFlight), vegeta.TLSConfig(&tls.Config{InsecureSkipVerify: true}), vegeta.HTTP2(true))
	served := 0
	for result := range attacker.Attack(target, vegeta.Rate{Freq: rate, Per: time.Second}, duration, "") {
		if result.Code == http.StatusOK {
			served++
		}
	}
	fmt.Println(served)
	return nil
}

var wrkTotal = regexp.MustCompile(`(\d+) requests in`)

func (b *bench) wrk(ctx context.Context, url string) (measure, error) {
	m, out, err := child(ctx, "wrk", "-t1", fmt.Sprint("-c", inFlight), fmt.Sprintf("-d%.0fs", max(1, b.duration.Seconds())), url)
	if err != nil {
		return m, err
	}
	total := wrkTotal.FindSubmatch(out)
	if total == nil || strings.Contains(string(out), "Non-2xx") {
		return m, fmt.Errorf("wrk was not served:\n%s", out)
	}
	m.done, err = strconv.ParseInt(string(total[1]), 10, 64)
	return m, err
}

// k6 runs shop.js, which prints its number of iterations, or 0 if any check failed.
func (b *bench) k6(ctx context.Context, url string) (measure, error) {
	m, out, err := child(ctx, "k6", "run", "--quiet", "--no-usage-report", "--address=", "--insecure-skip-tls-verify", "--env", "TARGET="+url,
		"--vus", fmt.Sprint(inFlight), "--duration", b.duration.String(), filepath.Join(b.dir, "shop.js"))
	if err != nil {
		return m, err
	}
	if err := json.Unmarshal(out, &m.done); err != nil || m.done == 0 {
		return m, fmt.Errorf("k6 was not served:\n%s", out)
	}
	return m, nil
}

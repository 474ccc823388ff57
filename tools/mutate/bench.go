package main

import (
	"bufio"
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

var (
	//go:embed switch.go.txt
	switchSource []byte
	//go:embed server.go.txt
	serverSource []byte
)

var moduleLine = regexp.MustCompile(`(?m)^module .*`)

const timeouts = "\ntimeouts: {request: 3s, settle: 1s, run: 2s, idle: 300ms}\n"

// What became of a mutant.
const (
	killedByRun     = "killed by run"
	killedByExplore = "killed by explore"
	crashed         = "crashed or hung"
	noVerdict       = "no verdict"
	outOfTime       = "out of time"
	survived        = "survived"
	unreached       = "survived, not reached"
)

// A bench is a folder with conform, a server that can be any mutant, and what each command printed.
type bench struct {
	subject subject
	root    string
	dir     string
	limit   time.Duration // for one command
}

func (b bench) path(name string) string { return filepath.Join(b.dir, name) }

func (b bench) buildServer(ctx context.Context, src *source) error {
	files := map[string][]byte{
		"src/main.go":        serverSource,
		"src/mock/mutant.go": bytes.Replace(switchSource, []byte("package mock"), []byte("package "+filepath.Base(b.subject.dir)), 1),
		"conform.yaml":       []byte(string(src.files["conform.yaml"]) + timeouts + "suite: " + b.subject.suite + "\n"),
	}
	for _, name := range []string{"go.mod", "go.sum"} { // for what the mock imports
		text, err := os.ReadFile(filepath.Join(b.root, name))
		if err != nil {
			return err
		}
		files["src/"+name] = moduleLine.ReplaceAll(text, []byte("module mutant"))
	}
	for name := range src.files {
		files["src/mock/"+name] = src.guarded(name)
	}
	if err := os.MkdirAll(b.path("src/mock"), 0o755); err != nil {
		return err
	}
	for name, text := range files {
		if err := os.WriteFile(b.path(name), text, 0o644); err != nil {
			return err
		}
	}
	return build(ctx, b.path("src"), b.path("server"))
}

func build(ctx context.Context, dir, binary string) error {
	out, err := exec.CommandContext(ctx, "go", "-C", dir, "build", "-buildvcs=false", "-o", binary).CombinedOutput()
	if err != nil {
		return fmt.Errorf("building %s: %w\n%s", dir, err, out)
	}
	return nil
}

// try gives a mutant to run, and to explore unless that settles it. The id of no mutant tries the mock as it is.
func (b bench) try(ctx context.Context, id string) (string, error) {
	fate := unreached
	for _, stage := range []struct {
		args   []string
		killed string
	}{{[]string{"run"}, killedByRun}, {[]string{"explore", "--duration", "5s"}, killedByExplore}} {
		a, err := b.attempt(ctx, id, stage.args...)
		switch {
		case err != nil:
			return "", err
		case a.crashed:
			return crashed, nil
		case a.exit == 1:
			return stage.killed, nil
		case a.exit < 0:
			return outOfTime, nil
		case a.exit != 0:
			return noVerdict, nil
		case a.reached:
			fate = survived
		}
	}
	return fate, nil
}

type attempt struct {
	exit             int // negative if conform was stopped
	crashed, reached bool
}

// attempt runs one command of conform on a fresh server.
func (b bench) attempt(ctx context.Context, id string, args ...string) (attempt, error) {
	s, err := b.start(ctx, id)
	if err != nil {
		return attempt{}, err
	}
	limited, cancel := context.WithTimeout(ctx, b.limit)
	defer cancel()
	conform := exec.CommandContext(limited, b.path("conform"), append(args, "--target", s.url, "--out", id+"."+args[0])...)
	conform.Dir = b.dir
	out, err := conform.CombinedOutput()
	answers := s.answers(ctx, b.subject)
	reached := s.stop()
	if conform.ProcessState == nil {
		return attempt{}, err
	}
	panicked := strings.Contains(s.log.String(), "http: panic serving")
	a := attempt{exit: conform.ProcessState.ExitCode(), crashed: panicked || !answers, reached: reached}
	return a, errors.Join(ctx.Err(), os.WriteFile(b.path(id+"."+args[0]+".txt"), append(out, s.log.Bytes()...), 0o644))
}

type server struct {
	url     string
	process *exec.Cmd
	out     *bufio.Reader
	log     bytes.Buffer
}

func (b bench) start(ctx context.Context, id string) (*server, error) {
	s := &server{process: exec.CommandContext(ctx, b.path("server"))}
	s.process.Env = append(os.Environ(), "MUTANT="+id)
	s.process.Stderr = &s.log
	if _, err := s.process.StdinPipe(); err != nil {
		return nil, err
	}
	out, err := s.process.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := s.process.Start(); err != nil {
		return nil, err
	}
	s.out = bufio.NewReader(out)
	line, err := s.out.ReadString('\n')
	if err != nil {
		s.stop()
		return nil, fmt.Errorf("the server printed no address: %w\n%s", err, &s.log)
	}
	s.url = strings.TrimSpace(line)
	return s, nil
}

// answers reports whether the server still replies to a call that takes the mock's lock.
func (s *server) answers(ctx context.Context, mock subject) bool {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, s.url+mock.alive, nil)
	if err != nil {
		return false
	}
	req.Header.Set("Authorization", "Bearer "+mock.token)
	reply, err := http.DefaultClient.Do(req)
	return err == nil && reply.Body.Close() == nil
}

// stop ends the server, and reports whether the changed code ever ran.
func (s *server) stop() bool {
	_ = s.process.Process.Kill() // fails only if it has crashed
	rest, _ := io.ReadAll(s.out)
	_ = s.process.Wait()
	return bytes.Contains(rest, []byte("reached"))
}

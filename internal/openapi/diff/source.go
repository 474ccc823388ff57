package diff

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/conform/conform/internal/openapi/contract"
)

// gitOrigin stands for a commit's tree, so that relative references resolve inside it. It is never dialled.
const gitOrigin = "http://git.invalid/"

// Between loads two contracts, as Load does from the working folder, compares them, and accepts the listed breaks.
func Between(ctx context.Context, before, after string, accepted ...string) (*Report, error) {
	type answer struct {
		report *Report
		err    error
	}
	// Neither the parser nor oasdiff can be interrupted, so they are left behind.
	done := make(chan answer, 1)
	go func() {
		report, err := loadAndCompare(ctx, before, after, accepted)
		done <- answer{report, err}
	}()
	select {
	case a := <-done:
		return a.report, a.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func loadAndCompare(ctx context.Context, before, after string, accepted []string) (*Report, error) {
	old, err := Load(ctx, "", before)
	if err != nil {
		return nil, err
	}
	current, err := Load(ctx, "", after)
	if err != nil {
		return nil, err
	}
	report, err := Compare(old, current)
	if err == nil {
		report.Accept(accepted)
	}
	return report, err
}

// Load reads a contract from a file, an http or https URL, or "git-ref:path" in the repository that holds dir.
// No reference is followed to another origin.
func Load(ctx context.Context, dir, source string) (*contract.Contract, error) {
	ref, file, isGit := strings.Cut(source, ":")
	if _, err := os.Stat(source); err == nil || strings.HasPrefix(file, "//") || filepath.VolumeName(source) != "" {
		isGit = false
	}
	var c *contract.Contract
	var err error
	if isGit {
		c, err = loadGit(ctx, dir, ref, file)
	} else {
		c, err = contract.Load(ctx, source, contract.Options{Fetch: fetch})
	}
	if err != nil {
		return nil, errors.New(explain(err.Error(), ref))
	}
	return c, nil
}

// explain puts the loader's message in this command's terms.
func explain(message, ref string) string {
	return strings.NewReplacer(gitOrigin, ref+":", "pass --allow-remote-refs to fetch it", "keep a copy beside the contract").Replace(message)
}

func fetch(ctx context.Context, u *url.URL) ([]byte, error) {
	client := &http.Client{Timeout: 30 * time.Second, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		if next.URL.Scheme != u.Scheme || next.URL.Host != u.Host || len(via) > 10 {
			return fmt.Errorf("it redirects to %s://%s; give the final URL", next.URL.Scheme, next.URL.Host)
		}
		return nil
	}}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return nil, err
	}
	reply, err := client.Do(request)
	if err != nil {
		return nil, errors.Unwrap(err) // without the URL, whose query may hold a token
	}
	defer func() { _ = reply.Body.Close() }()
	if reply.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the server answered %d; check the URL, or save the contract to a file", reply.StatusCode)
	}
	return io.ReadAll(io.LimitReader(reply.Body, contract.MaxSize+1))
}

// loadGit takes file as git does: from the repository's root, or from dir if it starts with a dot.
func loadGit(ctx context.Context, dir, ref, file string) (*contract.Contract, error) {
	if ref == "" || file == "" {
		return nil, fmt.Errorf("%s:%s is neither a file nor git-ref:path, such as main:openapi.yaml", ref, file)
	}
	prefix, err := git(ctx, dir, "", "rev-parse", "--show-prefix")
	if err != nil {
		return nil, fmt.Errorf("%s:%s is not a file, and cannot be read as git-ref:path: %w", ref, file, err)
	}
	file = filepath.ToSlash(file)
	if strings.HasPrefix(file, "./") || strings.HasPrefix(file, "../") {
		file = path.Join(strings.TrimSpace(string(prefix)), file)
	}
	if _, err := object(ctx, dir, ref+"^{tree}", "tree"); err != nil {
		return nil, fmt.Errorf("git does not know the ref %q; check its spelling, or fetch it (a CI checkout is often shallow)", ref)
	}
	location := gitOrigin + (&url.URL{Path: file}).EscapedPath()
	c, err := contract.Load(ctx, location, contract.Options{Fetch: func(ctx context.Context, u *url.URL) ([]byte, error) {
		return object(ctx, dir, ref+":"+strings.TrimPrefix(u.Path, "/"), "blob")
	}})
	if err != nil {
		return nil, err
	}
	c.Source = ref + ":" + file
	for _, op := range c.Operations {
		op.Position.File = explain(op.Position.File, ref)
	}
	if relativeServer(c) {
		// The loader resolved it against the stand-in URL, which a file on disk does not have.
		for _, op := range c.Operations {
			op.BasePath = strings.TrimPrefix(op.BasePath, strings.TrimSuffix(path.Dir("/"+file), "/"))
		}
	}
	return c, nil
}

func relativeServer(c *contract.Contract) bool {
	servers, _ := c.Document()["servers"].([]any)
	if len(servers) == 0 {
		return false
	}
	address, _ := member(servers[0], "url").(string)
	return address != "" && !strings.HasPrefix(address, "/") && !strings.ContainsAny(address, ":{")
}

// object reads one object. Its name goes in on standard input, where it cannot be taken for an option.
func object(ctx context.Context, dir, name, kind string) ([]byte, error) {
	missing := errors.New("git has no such file at that ref; the path counts from the repository's root, unless it starts with ./")
	if strings.ContainsAny(name, "\r\n\x00") {
		return nil, missing
	}
	out, err := git(ctx, dir, name+"\n", "cat-file", "--batch=%(objecttype)", "--follow-symlinks")
	if err != nil {
		return nil, err
	}
	rest := bufio.NewReader(bytes.NewReader(out))
	if header, _ := rest.ReadString('\n'); header != kind+"\n" {
		return nil, missing
	}
	content, err := io.ReadAll(rest)
	return bytes.TrimSuffix(content, []byte("\n")), err
}

func git(ctx context.Context, dir, input string, args ...string) ([]byte, error) {
	command := exec.CommandContext(ctx, "git", args...)
	command.Dir, command.Stdin = dir, strings.NewReader(input)
	out, err := command.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return nil, fmt.Errorf("git: %s", bytes.TrimSpace(exit.Stderr))
	}
	return out, err
}

// member walks down a JSON value, and is nil where the path ends.
func member(value any, keys ...string) any {
	for _, key := range keys {
		object, _ := value.(map[string]any)
		value = object[key]
	}
	return value
}

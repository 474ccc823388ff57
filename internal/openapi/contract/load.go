package contract

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Limits on a contract, with all the files that it refers to.
const (
	MaxSize  = 64 << 20
	MaxFiles = 10_000
)

// Options says how documents are reached.
type Options struct {
	// Fetch gets an http or https URL. It decides which credentials go with it.
	Fetch func(ctx context.Context, u *url.URL) ([]byte, error)
	// AllowRemoteRefs lets a $ref leave the contract's own origin.
	AllowRemoteRefs bool
	// Ephemeral is an address that differs with each start of the target. The digest leaves it out.
	Ephemeral string
}

type version int

const (
	swagger2 version = iota
	openAPI30
	openAPI31 // and later
)

// loader holds the state of one load.
type loader struct {
	ctx      context.Context
	options  Options
	version  version
	main     *document
	docs     map[string]*document
	external map[string][]byte // the files of examples
	missing  map[string]error
	named    map[string]*node // by the URL that an $id or an anchor gives
	dynamic  dynamicScopes
	schemas  map[*node]*Schema
	order    []*Schema
	defects  map[Defect]bool
	tagsSeen map[string]bool
	digest   hash.Hash
	size     int
	err      error // the first thing that makes the contract unusable
}

// Load reads a contract from a file, or from an http or https URL.
func Load(ctx context.Context, location string, o Options) (*Contract, error) {
	u, err := locate(location)
	if err != nil {
		return nil, err
	}
	data, err := read(ctx, u, o)
	if err != nil {
		return nil, fmt.Errorf("cannot read the contract %s: %w", displayName(location, u), err)
	}
	return Parse(ctx, location, data, o)
}

// Parse reads a contract from data. References to other files are resolved against name, a path or a URL.
func Parse(ctx context.Context, name string, data []byte, o Options) (*Contract, error) {
	u, err := locate(name)
	if err != nil {
		return nil, err
	}
	l := &loader{
		ctx: ctx, options: o, digest: sha256.New(), external: map[string][]byte{},
		docs: map[string]*document{}, missing: map[string]error{}, named: map[string]*node{}, dynamic: newDynamicScopes(),
		schemas: map[*node]*Schema{}, defects: map[Defect]bool{}, tagsSeen: map[string]bool{},
	}
	if l.main, err = l.addDocument(displayName(name, u), u, data); err != nil {
		return nil, err
	}
	if l.version, err = versionOf(l.main); err != nil {
		return nil, err
	}
	l.indexNames(l.main.root)
	c := l.contract()
	if l.err != nil {
		return nil, l.err
	}
	l.untangle()
	for _, op := range c.Operations {
		alignExamples(op)
	}
	c.Digest = fmt.Sprintf("sha256:%x", l.digest.Sum(nil))
	c.Defects = slices.SortedFunc(maps.Keys(l.defects), CompareDefects)
	return c, nil
}

// CompareDefects orders defects by file, line and message.
func CompareDefects(a, b Defect) int {
	return cmp.Or(cmp.Compare(a.Position.File, b.Position.File), cmp.Compare(a.Position.Line, b.Position.Line),
		cmp.Compare(a.Message, b.Message))
}

func isWeb(u *url.URL) bool { return u.Scheme == "http" || u.Scheme == "https" }

func locate(location string) (*url.URL, error) {
	if scheme, _, ok := strings.Cut(strings.ToLower(location), "://"); ok && slices.Contains([]string{"http", "https", "file"}, scheme) {
		u, err := url.Parse(location)
		if err != nil {
			return nil, fmt.Errorf("the contract's URL is not valid: %w", errors.Unwrap(err))
		}
		u.Fragment = ""
		return u, nil
	}
	path, err := filepath.Abs(location)
	if err != nil {
		return nil, fmt.Errorf("cannot locate the contract %s: %w", location, err)
	}
	return &url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}, nil
}

// displayName leaves out the parts of a URL that may hold a secret.
func displayName(location string, u *url.URL) string {
	if !isWeb(u) {
		return location
	}
	return u.Scheme + "://" + u.Host + u.EscapedPath()
}

func filePath(u *url.URL) string {
	if path := strings.TrimPrefix(u.Path, "/"); filepath.VolumeName(path) != "" {
		return filepath.FromSlash(path)
	}
	return filepath.FromSlash(u.Path)
}

func read(ctx context.Context, u *url.URL, o Options) ([]byte, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if isWeb(u) {
		if o.Fetch == nil {
			return nil, errors.New("URLs are not fetched here; save it to a file")
		}
		return o.Fetch(ctx, u)
	}
	data, err := readFile(filePath(u))
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return data, err
}

func readFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	return io.ReadAll(io.LimitReader(f, MaxSize+1))
}

func (l *loader) addDocument(name string, u *url.URL, data []byte) (*document, error) {
	l.size += len(data)
	if l.size > MaxSize || len(l.docs) >= MaxFiles {
		return nil, fmt.Errorf("%s: the contract is past the limit of %d MiB in %d files; split it by API", name, MaxSize>>20, MaxFiles)
	}
	doc := &document{name: name, url: u}
	text, err := cleanText(data)
	if err == nil {
		doc.root, err = l.parseText(doc, text)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if l.options.Ephemeral != "" {
		text = bytes.ReplaceAll(text, []byte(l.options.Ephemeral), nil)
	}
	l.digest.Write(text)
	l.docs[u.String()] = doc
	return doc, nil
}

func versionOf(doc *document) (version, error) {
	declared := cmp.Or(doc.root.get("openapi"), doc.root.get("swagger"))
	if declared == nil {
		return 0, fmt.Errorf("%s: it has no `openapi` or `swagger` key at the top, so it is not an OpenAPI document", doc.name)
	}
	switch number := declared.str() + "."; {
	case strings.HasPrefix(number, "2.") && declared.key == "swagger":
		return swagger2, nil
	case strings.HasPrefix(number, "3.0."):
		return openAPI30, nil
	case strings.HasPrefix(number, "3.1."), strings.HasPrefix(number, "3.2."):
		return openAPI31, nil
	}
	return 0, fmt.Errorf("%s: %s %q is not supported; use Swagger 2.0, or OpenAPI 3.0, 3.1 or 3.2",
		declared.position(), declared.key, declared.str())
}

func (l *loader) defect(n *node, format string, args ...any) {
	l.defects[Defect{n.position(), fmt.Sprintf(format, args...)}] = true
}

func (l *loader) fail(n *node, err error) {
	if l.err == nil {
		l.err = fmt.Errorf("%s: %w", n.position(), err)
	}
}

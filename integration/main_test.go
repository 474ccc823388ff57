// Package integration tests the built command against real servers and a real browser.
// It is a module of its own, so that what only these tests need stays out of the one that users install.
package integration

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// root is the repository, from this package's folder.
const root = ".."

func TestMain(m *testing.M) {
	status, err := withCommand(m.Run)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
	os.Exit(status)
}

// withCommand builds conform once, and puts it first on the PATH of every test.
func withCommand(tests func() int) (int, error) {
	bin, err := os.MkdirTemp("", "conform-integration-")
	if err != nil {
		return 1, err
	}
	defer func() { _ = os.RemoveAll(bin) }()
	build := exec.CommandContext(context.Background(), "go", "build", "-C", root, "-o", bin+string(filepath.Separator), "./cmd/conform")
	if output, err := build.CombinedOutput(); err != nil {
		return 1, fmt.Errorf("build conform: %w\n%s", err, output)
	}
	if err := os.Setenv("PATH", bin+string(filepath.ListSeparator)+os.Getenv("PATH")); err != nil {
		return 1, err
	}
	return tests(), nil
}

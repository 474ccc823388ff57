package container

import (
	"archive/tar"
	"bytes"
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/client"

	"github.com/conform/conform/internal/config"
)

const (
	// linuxBinaryVar names a Linux build of this program, for systems whose own cannot run in a container.
	linuxBinaryVar = "CONFORM_LINUX_BINARY"
	entrypoint     = "/conform"
	libraryDir     = "/libraries"
)

// StartSelf runs this very program with args in a container, from an image that is built for it and removed by Stop.
func StartSelf(ctx context.Context, args []string, port int, restartable bool) (*Running, error) {
	binary, err := linuxSelf(runtime.GOOS)
	if err != nil {
		return nil, err
	}
	image, err := BuildImage(ctx, binary, port)
	if err != nil {
		return nil, err
	}
	return start(ctx, config.Container{Image: image, Port: port, Command: args, Restartable: restartable}, image)
}

func linuxSelf(system string) (string, error) {
	if binary := os.Getenv(linuxBinaryVar); binary != "" {
		return binary, nil
	}
	if system != "linux" {
		return "", fmt.Errorf("a %s build of conform cannot run in a Linux container; in its source folder, with GOOS=linux and "+
			"CGO_ENABLED=0 set, run `go build -o conform-linux ./cmd/conform`, then set %s to that file", system, linuxBinaryVar)
	}
	return os.Executable()
}

// BuildImage makes an image from scratch whose entry point is the Linux binary, and returns its name.
// The caller removes it with RemoveImage.
func BuildImage(ctx context.Context, binary string, expose ...int) (string, error) {
	docker, err := connect(ctx)
	if err != nil {
		return "", err
	}
	defer func() { _ = docker.Close() }()
	files, err := imageFiles(ctx, binary)
	if err != nil {
		return "", err
	}
	var root bytes.Buffer
	if err := archive(&root, files); err != nil {
		return "", fmt.Errorf("pack %s: %w", binary, err)
	}

	name := uniqueName()
	changes := []string{
		fmt.Sprintf("ENTRYPOINT [%q]", entrypoint),
		"ENV LD_LIBRARY_PATH=" + libraryDir,
		"USER 65534:65534",
		"LABEL " + Label + "=" + name,
	}
	for _, port := range expose {
		changes = append(changes, "EXPOSE "+strconv.Itoa(port))
	}
	if err := ctx.Err(); err != nil {
		return "", err
	}
	ctx, cancel := uninterrupted(ctx)
	defer cancel()
	// An import needs no builder, and leaves no intermediate image or cache behind.
	progress, err := docker.ImageImport(ctx, client.ImageImportSource{Source: &root, SourceName: "-"}, name, client.ImageImportOptions{Changes: changes})
	if err != nil {
		return "", fmt.Errorf("build an image around %s: %w", binary, err)
	}
	said, err := io.ReadAll(progress)
	_, missing := docker.ImageInspect(ctx, name)
	if err := errors.Join(err, progress.Close(), missing); err != nil {
		err = fmt.Errorf("build an image around %s: %w: %s", binary, err, bytes.TrimSpace(said))
		return "", errors.Join(err, removeImage(ctx, docker, name))
	}
	return name, nil
}

// RemoveImage removes an image that BuildImage made, even if ctx is already cancelled.
func RemoveImage(ctx context.Context, image string) error {
	ctx, cancel := uninterrupted(ctx)
	defer cancel()
	docker, err := connect(ctx)
	if err != nil {
		return err
	}
	return errors.Join(removeImage(ctx, docker, image), docker.Close())
}

func removeImage(ctx context.Context, docker *client.Client, image string) error {
	_, err := docker.ImageRemove(ctx, image, client.ImageRemoveOptions{Force: true, PruneChildren: true})
	if errdefs.IsNotFound(err) {
		return nil
	}
	return err
}

// imageFiles maps paths in the image to files here: the binary, and what it needs if it is linked dynamically.
func imageFiles(ctx context.Context, binary string) (map[string]string, error) {
	files := map[string]string{entrypoint: binary}
	loader, err := interpreter(binary)
	if err != nil {
		return nil, fmt.Errorf("%s is not a Linux program: %w; build it with GOOS=linux CGO_ENABLED=0", binary, err)
	}
	if loader == "" {
		return files, nil
	}
	files[loader] = loader
	// Only the loader knows where this system keeps its libraries. Both glibc's and musl's answer --list.
	list, err := exec.CommandContext(ctx, loader, "--list", binary).Output()
	if err != nil {
		return nil, fmt.Errorf("find the libraries of %s: %w; build it with CGO_ENABLED=0, so that it needs none", binary, err)
	}
	for _, match := range regexp.MustCompile(`(?m)^\s*([^/\s]+) => (/.*) \(0x`).FindAllStringSubmatch(string(list), -1) {
		files[libraryDir+"/"+match[1]] = match[2]
	}
	return files, nil
}

// interpreter is the dynamic loader that the binary names, or "" for a static one.
func interpreter(binary string) (string, error) {
	file, err := elf.Open(binary)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	for _, program := range file.Progs {
		if program.Type == elf.PT_INTERP {
			name, err := io.ReadAll(program.Open())
			return strings.TrimRight(string(name), "\x00"), err
		}
	}
	return "", nil
}

func archive(w io.Writer, files map[string]string) error {
	out := tar.NewWriter(w)
	if err := out.WriteHeader(&tar.Header{Name: "tmp/", Typeflag: tar.TypeDir, Mode: 0o1777}); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		content, err := os.ReadFile(files[name])
		if err != nil {
			return err
		}
		if err := out.WriteHeader(&tar.Header{Name: strings.TrimPrefix(name, "/"), Mode: 0o755, Size: int64(len(content))}); err != nil {
			return err
		}
		if _, err := out.Write(content); err != nil {
			return err
		}
	}
	return out.Close()
}

package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/target"
	"github.com/conform/conform/internal/target/container"
	"github.com/conform/conform/internal/target/process"
	"github.com/conform/conform/internal/text/escape"
	"github.com/conform/conform/internal/text/expression"
)

// launched is a program or a container that conform started.
type launched struct {
	target.Running
	url    *url.URL
	label  string
	image  string // the id of a container's
	folder string // the one that {{ tmp }} names
}

// launch starts the config's program or image, unless that was done already to fetch the contract.
func (h *Harness) launch(ctx context.Context) error {
	if h.launched.Running != nil {
		return nil
	}
	if err := h.serveModel(ctx); err != nil {
		return err
	}
	// A worker may answer 503 to a call with no token, so the owner asks whether it is ready.
	probe := &http.Request{URL: &url.URL{}, Header: http.Header{}}
	if err := h.authorize(ctx, probe); err != nil {
		return err
	}
	if h.Config.Target.Start != nil {
		return h.launchProgram(ctx, probe.Header)
	}
	spec := h.Config.Target.Container
	spec.ReadyHeader, spec.Restartable, spec.Mask = probe.Header, h.Options.Chaos, h.Secrets.Mask
	if h.Model.Server != nil {
		spec.EnvFor = func(gateway string) map[string]string { return h.containerEnv(ctx, gateway) }
	}
	running, err := container.Start(ctx, spec)
	if err != nil {
		return err
	}
	h.launched.image = running.ImageID
	return h.adopt(running, running.URL, spec.Image)
}

func (h *Harness) launchProgram(ctx context.Context, header http.Header) (err error) {
	program, settings := h.Config.Target.Start, h.Config.Target.Container
	spec := process.Spec{
		Dir: program.Dir, Port: strconv.Itoa(settings.Port), Ready: settings.Ready, ReadyHeader: header, Startup: settings.Startup, Mask: h.Secrets.Mask,
	}
	if settings.Port == 0 {
		if spec.Port, err = target.FreePort(ctx); err != nil {
			return err
		}
	}
	if h.launched.folder, err = os.MkdirTemp("", "conform-target-"); err != nil {
		return err
	}
	scope := withModel(expression.Scope{"port": spec.Port, "tmp": h.launched.folder}, h.Model.URL)
	if spec.Argv, err = program.Render(scope); err != nil {
		return fmt.Errorf("target.start: %w", err)
	}
	spec.Env = h.Config.Target.RenderEnv(scope)
	// The name is the same in every run, so that results can be compared.
	spec.Name = strings.NewReplacer(cmp.Or(h.Model.URL, "MODEL"), "MODEL", spec.Port, "PORT", h.launched.folder, "TMP").Replace(strings.Join(spec.Argv, " "))
	spec.Name = escape.Cut(h.Secrets.Mask(spec.Name), maxVersion)
	running, err := process.Start(ctx, spec)
	if err != nil {
		return err
	}
	return h.adopt(running, running.URL, spec.Name)
}

func (h *Harness) adopt(running target.Running, address, label string) (err error) {
	h.launched.Running, h.launched.label = running, label
	h.launched.url, err = url.Parse(address)
	return err
}

// restart is the hook that --chaos gives.
func (h *Harness) restart(ctx context.Context) error {
	if h.launched.Running == nil {
		return fmt.Errorf("conform did not start the target; give hooks.%s", check.RestartHook)
	}
	return h.launched.Restart(ctx)
}

// Stop ends a program or a container that conform started, and the model. It may be called twice.
func (h *Harness) Stop(ctx context.Context) error {
	var err error
	if h.launched.Running != nil {
		err = h.launched.Stop(ctx)
	}
	folder := h.launched.folder
	h.launched = launched{}
	return errors.Join(err, os.RemoveAll(folder), h.closeModel())
}

// address is the target's, or nil if it has yet to start.
func (h *Harness) address() *url.URL {
	if h.target != nil {
		return h.target
	}
	return h.launched.url
}

package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/engine/journal"
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/target/container"
	"github.com/conform/conform/internal/wire/client"
)

// Session is a target that is up, and the environment for checks on it.
type Session struct {
	*Harness
	Env *check.Env
	// Label names the target in results. For one that conform started it leaves out the port, which changes.
	Label string
	// Warnings are those of the suite's preflight.
	Warnings []results.Note

	started   time.Time
	closeMock func() // stops one in this process
}

// Start starts the target, or finds it, and runs the suite's preflight. Close the session afterwards.
func (h *Harness) Start(ctx context.Context) (*Session, error) {
	s := &Session{Harness: h, started: time.Now(), closeMock: func() {}}
	if err := h.serveModel(ctx); err != nil {
		return nil, err
	}
	base, err := s.bringUp(ctx)
	if err == nil {
		s.Env, err = h.NewEnv(base)
	}
	if err == nil {
		if h.Mocked() {
			s.Env.Clock = h.Options.MockOptions.TimeScale
		}
		s.Env.Containers, _ = h.launched.Running.(check.Containers)
		s.Warnings, err = h.Preflight(ctx, s.Env)
	}
	if err != nil {
		return nil, h.masked(errors.Join(err, s.stop(ctx)))
	}
	if h.target != nil && h.Options.Out != "" {
		earlier, _ := journal.Find(h.Options.Out)
		if earlier = slices.DeleteFunc(earlier, journal.InUse); len(earlier) > 0 && h.Options.Terminal != nil {
			h.Options.Terminal(earlier[0] + " lists what an earlier command left behind; `conform cleanup` removes it")
		}
		s.Env.Journal = journal.New(h.Options.Out, s.Label, h.Secrets)
	}
	s.warnOfEmptyTarget()
	return s, nil
}

func (s *Session) warnOfEmptyTarget() {
	if at := s.Config.Target.EmptyURL; at != "" && s.Mocked() {
		s.Warnings = append(s.Warnings, results.Note{ID: "config/target", Reason: at + ": target.url is empty, so this is the built-in mock; --no-mock forbids that"})
	}
}

// Close removes what the shared fixtures made, and a target that conform started.
func (s *Session) Close(ctx context.Context) error {
	s.Env.Close(ctx)
	s.HTTP.CloseIdleConnections()
	return errors.Join(s.Env.Journal.Close(), s.stop(ctx))
}

func (s *Session) stop(ctx context.Context) error {
	s.closeMock()
	return s.Stop(ctx)
}

// Finish closes the session, and adds to its record what only the end can tell: the server errors that no check
// reported, whether the target is still there, and its logs.
func (s *Session) Finish(ctx context.Context, run *results.Run) {
	ctx = context.WithoutCancel(ctx)
	s.Env.Close(ctx)
	run.Warnings = append(run.Warnings, s.unreportedErrors(run)...)
	if s.launched.Running != nil {
		died := s.launched.Exited(ctx)
		run.Logs = s.launched.Logs(ctx)
		if died != nil {
			run.Gone = died.Error()
			run.Logs[len(run.Logs)-1].Died = true
		}
	}
	if run.Gone == "" && !s.answers(ctx) {
		run.Gone = "the target was gone at the end; look at its log"
	}
	if err := s.Close(ctx); err != nil {
		run.Left = append(run.Left, err.Error())
	}
}

// answers reports whether the target is still there. One that --chaos has just restarted gets the time to come back.
func (s *Session) answers(ctx context.Context) bool {
	var patience time.Duration
	if s.Options.Chaos {
		patience = s.Env.RunTime()
	}
	return check.Await(ctx, patience, func() (bool, error) {
		return reach(ctx, s.Env.Client.Base) == nil && (s.Env.Client.DownFor() == 0 || s.Env.Recovered(ctx)), nil
	}) == nil
}

func (s *Session) bringUp(ctx context.Context) (*url.URL, error) {
	if s.target != nil {
		s.Label = s.Secrets.Mask(s.target.String())
		return s.target, reach(ctx, s.target)
	}
	var err error
	switch {
	case s.launches():
		err = s.launch(ctx)
	case s.Options.Mock == "container":
		err = s.launchMock(ctx)
	default:
		s.Label = s.mockLabel()
		served, err := s.BuiltIn.Serve(ctx, "127.0.0.1:0", s.Options.MockOptions)
		if err != nil {
			return nil, err
		}
		s.closeMock = served.Close
		return url.Parse(served.URL)
	}
	s.Label = s.launched.label
	return s.launched.url, err
}

func (h *Harness) mockLabel() string {
	return fmt.Sprintf("%s mock (%s)", h.BuiltIn.Name, cmp.Or(h.Options.MockOptions.Profile, h.BuiltIn.Profiles[0]))
}

func (h *Harness) launchMock(ctx context.Context) error {
	mock := h.Options.MockOptions
	args := []string{"mock", "--listen", "0.0.0.0:8080", "--suite", h.BuiltIn.Name, "--profile", mock.Profile, "--seed", strconv.FormatUint(mock.Seed, 10)}
	args = append(args, "--replicas", strconv.Itoa(mock.Replicas))
	args = append(args, "--time-scale", strconv.FormatFloat(cmp.Or(mock.TimeScale, 1), 'g', -1, 64))
	for _, fault := range mock.Faults {
		args = append(args, "--fault", fault)
	}
	running, err := container.StartSelf(ctx, args, 8080, h.Options.Chaos)
	if err != nil {
		return err
	}
	return h.adopt(running, running.URL, h.mockLabel()+" in a container")
}

func parseTarget(text string) (*url.URL, error) {
	target, err := url.Parse(strings.TrimSpace(text))
	switch {
	case err != nil || target.Hostname() == "" || target.Scheme != "http" && target.Scheme != "https":
		return nil, errors.New("the target is not an http or https URL; write it as http://127.0.0.1:8080") // it may hold a password
	case target.User != nil || target.RawQuery != "":
		return nil, errors.New("the target's URL holds credentials or a query; give them under identities in conform.yaml, or with -H")
	}
	target.Path, target.RawPath, target.Fragment = strings.TrimRight(target.Path, "/"), strings.TrimRight(target.RawPath, "/"), ""
	return target, nil
}

// reach makes one message of a target that is not there. Behind a proxy only a request can tell.
func reach(ctx context.Context, target *url.URL) error {
	if proxy, err := http.ProxyFromEnvironment(&http.Request{URL: target}); err != nil || proxy != nil {
		return err
	}
	conn, err := client.Dial(ctx, client.Address(target))
	if err != nil {
		return fmt.Errorf("cannot reach the target %s: %w; check that it is running, and the URL", target, err)
	}
	return conn.Close()
}

// Preflight runs the suite's first fixture, and gives its result to every expression.
func (h *Harness) Preflight(ctx context.Context, env *check.Env) ([]results.Note, error) {
	preflight := h.Suite.Preflight
	if preflight == nil {
		return nil, nil
	}
	var learnt any
	out := env.Decide(ctx, &check.Check{ID: preflight.Name, Needs: preflight.Needs, Run: func(ctx context.Context, t *check.T) (err error) {
		learnt, err = preflight.Run(ctx, t)
		return err
	}}, check.Anywhere)
	if answered, _ := env.Client.Answers(); answered == 0 && env.Client.Unanswered() > 0 && ctx.Err() == nil {
		return nil, noAnswer(h.Secrets.Mask(env.Target), env.Client.LastFailure())
	}
	if out.Check.Outcome != results.Pass {
		return nil, errors.New(strings.TrimPrefix(out.Check.Request+": "+out.Check.Reason, ": "))
	}
	env.Globals[preflight.Name] = learnt
	return out.Warnings, nil
}

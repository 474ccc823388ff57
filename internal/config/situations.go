package config

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/text/yamlfile"
)

func (r *reader) templates(expand func(yamlfile.Value, string) string, use func(yamlfile.Value, string)) expression.Reader {
	return expression.Reader{Compiler: r.compiler, Expand: expand, Use: use}
}

func mapping(v yamlfile.Value) yamlfile.Value {
	v.Entries()
	return v
}

func (r *reader) recipe(fields *yamlfile.Fields) *Recipe {
	defer fields.Done()
	return &Recipe{
		Body: r.templates(r.expand, onlyUnique).Template(mapping(fields.Get("body"))),
		Tool: r.text(fields.Get("tool")),
		Name: r.text(fields.Get("name")),
		Args: r.args(fields.Get("args")), Script: r.script(fields.Get("script")),
	}
}

func (r *reader) hook(fields *yamlfile.Fields) *Hook {
	hook := &Hook{At: mention(fields.Value, "").At}
	use := func(at yamlfile.Value, name string) { hook.Variables = append(hook.Variables, mention(at, name)) }
	templates := r.templates(r.expandPrivate, use)
	if post := fields.Get("post"); post.Present() {
		hook.Post = templates.Text(post)
	}
	hook.Body = templates.Template(fields.Get("body"))
	hook.Headers = r.templates(r.expandSecret, use).Template(mapping(fields.Get("headers")))
	hook.Run = r.command(fields.Get("run"), templates)
	hook.In = r.text(fields.Get("in"))
	fields.Done()
	if hook.In != "" && hook.Run == nil {
		fields.Errorf("in says where a command runs, so give the hook a run")
	}
	if (hook.Post == nil) == (hook.Run == nil) {
		fields.Errorf("a hook takes either post (a URL) or run (a command)")
	}
	return hook
}

func (r *reader) command(v yamlfile.Value, templates expression.Reader) *Command {
	if !v.Present() {
		return nil
	}
	if !v.IsList() || len(v.List()) == 0 {
		v.Errorf("a command runs with no shell, so write it as a list: [program, argument, ...]")
	}
	command := &Command{Dir: r.dir, stderr: r.Terminal}
	for _, item := range v.List() {
		command.Argv = append(command.Argv, templates.Text(item))
	}
	return command
}

// Render gives the program and its arguments.
func (c *Command) Render(scope expression.Scope) (argv []string, err error) {
	argv = make([]string, len(c.Argv))
	for i, argument := range c.Argv {
		if argv[i], err = argument.RenderText(scope); err != nil {
			return nil, err
		}
	}
	return argv, nil
}

// Output runs the command and returns what it printed.
func (c *Command) Output(ctx context.Context, scope expression.Scope) (string, error) {
	argv, err := c.Render(scope)
	if err != nil {
		return "", err
	}
	command := exec.CommandContext(ctx, argv[0], argv[1:]...)
	command.Dir, command.WaitDelay = c.Dir, time.Second
	output, err := command.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && ctx.Err() == nil {
		if said := bytes.TrimSpace(exit.Stderr); c.stderr != nil && len(said) > 0 {
			c.stderr(fmt.Sprintf("%s said: %.300s", argv[0], said))
		}
		return "", fmt.Errorf("%s: %w", argv[0], err)
	} else if err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return "", fmt.Errorf("%s: %w", argv[0], errors.Join(ctx.Err(), err))
	}
	return strings.TrimSpace(string(output)), nil
}

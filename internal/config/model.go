package config

import (
	"encoding/json"
	"net/http"
	"regexp"
	"time"

	"github.com/conform/conform/internal/llm"
	"github.com/conform/conform/internal/text/yamlfile"
)

// Model turns the scripted model on.
type Model struct {
	Listen          string // "" is a free port on loopback
	FirstToken      time.Duration
	TokensPerSecond int
	File            string
	Line            int
}

// modelVariable is the placeholder for the model's origin.
const modelVariable = "model.url"

// noTime is a duration of zero, which a pace may be though a deadline may not.
var noTime = regexp.MustCompile(`^0[a-z]*$`)

func (r *reader) model(root *yamlfile.Fields) *Model {
	v := root.Get("model")
	if !v.Present() {
		for _, entry := range root.Entries() {
			if entry.Name == "model" {
				entry.Key.Errorf("model is empty; write `model: {}` to turn the scripted model on, or drop the key")
			}
		}
		return nil
	}
	fields := v.Fields()
	defer fields.Done()
	model := &Model{Listen: r.text(fields.Get("listen")), File: v.File(), Line: v.Line()}
	model.TokensPerSecond = r.expanded(fields.Get("tokens_per_second")).Count(llm.DefaultTokensPerSecond)
	if first := r.expanded(fields.Get("first_token")); !noTime.MatchString(first.Text()) {
		model.FirstToken = first.Duration(0)
	}
	return model
}

// needModel refuses a target that asks for the model's address, in a config with no model.
func needModel(target yamlfile.Value) {
	fields := target.Fields()
	values := fields.Get("start").List()
	for _, entry := range fields.Get("env").Entries() {
		values = append(values, entry.Value)
	}
	for _, value := range values {
		for _, match := range placeholder.FindAllStringSubmatch(value.Text(), -1) {
			if match[1] == modelVariable {
				value.Errorf("{{ %s }} needs the scripted model; add `model: {}`", modelVariable)
			}
		}
	}
}

// args reads a tool's arguments, as JSON.
func (r *reader) args(v yamlfile.Value) string {
	if !v.Present() {
		return "{}"
	}
	value, _ := r.templates(r.expand, only()).Template(mapping(v)).Render(nil) // a mistake has been reported at its place
	text, err := json.Marshal(value)
	if err != nil {
		v.Errorf("args cannot be written as JSON: %v", err)
	}
	return string(text)
}

func (r *reader) script(v yamlfile.Value) (script llm.Script) {
	for _, item := range v.List() {
		fields := item.Fields()
		fail, args := fields.Get("fail"), fields.Get("args")
		step := llm.Step{
			Say: r.text(fields.Get("say")), Call: r.text(fields.Get("call")), Args: r.args(args),
			Wait: r.expanded(fields.Get("wait")).Duration(0), Fail: r.expanded(fail).Count(0),
		}
		fields.Done()
		keys := 1
		if args.Present() && step.Call != "" {
			keys++
		}
		if len(fields.Entries()) != keys || args.Present() && step.Call == "" {
			item.Errorf("a step of a script has one of say, call (with args), wait and fail")
		}
		if step.Say == "" && step.Call == "" && step.Wait == 0 && !fail.Present() {
			item.Errorf("this step of a script is empty; give its say or its call a text")
		}
		if fail.Present() && (step.Fail < http.StatusBadRequest || step.Fail > 599) {
			fail.Errorf("fail is an HTTP status from 400 to 599, not %d", step.Fail)
		}
		script = append(script, step)
	}
	return script
}

// ModelOptions are the pace and the scripts that the config gives the scripted model.
func (c *Config) ModelOptions() llm.Options {
	options := llm.Options{Scripts: map[string]llm.Script{}}
	if c.Model != nil {
		options.FirstToken, options.TokensPerSecond = c.Model.FirstToken, c.Model.TokensPerSecond
	}
	for name, recipe := range c.Recipes {
		if recipe.Script != nil {
			options.Scripts[name] = recipe.Script
		} else if recipe.Tool != "" {
			options.Scripts[name] = llm.Calling(recipe.Tool, recipe.Args)
		}
	}
	return options
}

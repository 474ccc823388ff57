package guard

import (
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/guess"
	"github.com/conform/conform/internal/openapi/resource"
)

// Permit says whether generated requests may call an operation at all, and why.
type Permit struct {
	Allowed bool
	Why     string
}

// Permit is the operation's.
func (g *Guard) Permit(op *contract.Operation) Permit { return g.permits[op] }

func allowed(format string, args ...any) Permit { return Permit{true, fmt.Sprintf(format, args...)} }

func refused(op *contract.Operation, why string) Permit {
	remedy := "; to allow it, name it under values.operations"
	if op.Changes != "" || op.Method == http.MethodPost && op.Response(http.StatusOK) != nil {
		remedy += " or, if it only reads, under reads"
	}
	return Permit{Why: "it " + why + remedy}
}

func (g *Guard) decide(op *contract.Operation) Permit {
	made, last := g.graph.Made(op), g.graph.Last(op)
	hazard := guess.Hazard(op)
	switch {
	case op.Safe():
		return allowed("it only reads")
	case g.known[op.Name]:
		return allowed("the built-in suite aims it at what it made, and removes that")
	case g.Pins(op) != nil:
		return allowed("values.operations names it")
	case hazard != "":
		return refused(op, "says that it "+hazard)
	case g.widening(op) != "":
		return refusedForSelector(op, g.widening(op))
	case made != nil:
		return g.decideCreate(op, "it creates one of "+made.Name)
	case g.graph.StoreOf(op) != nil:
		return allowed("it is aimed only at a %s that this run made up", g.graph.StoreOf(op).Key)
	case last == nil && g.addsToList(op):
		return g.decideCreate(op, "it adds to a list")
	case last == nil && saysItAdds(op):
		return g.decideCreate(op, "it is named for adding one thing to the collection in its path")
	case last == nil:
		return refused(op, "names no thing of this run's own, and creates no known resource, so it may change what is there")
	case g.CreatesChild(op):
		return g.decideCreate(op, "it requires what a create does, under one of "+last.Name+" that this run made")
	case op.Method == http.MethodPost || op.Changes != "":
		return g.decideAction(op, last)
	}
	return allowed("it is aimed only at one of %s that this run made, or at an id that it made up", last.Name)
}

// decideCreate keeps back a create whose thing may be a job that works on what is there.
func (g *Guard) decideCreate(op *contract.Operation, why string) Permit {
	named := slices.ContainsFunc(g.graph.Input(op).Fields, func(field resource.Field) bool { return resource.Plain(field.Name) == "name" })
	switch word, selector := guess.Sweeps(op), g.optionalSelector(op); {
	case word != "":
		return refused(op, fmt.Sprintf("may work on things that are there (%q)", word))
	case selector != "" && (!named || op.Lists("202")):
		return refusedForSelector(op, selector)
	}
	return Permit{true, why}
}

func (g *Guard) optionalSelector(op *contract.Operation) string {
	for _, field := range g.graph.Input(op).Fields {
		if !field.Required && guess.IsSelector(field.Name) {
			return field.Name
		}
	}
	return ""
}

// widening names an optional value without which, the contract says, the write is for all things.
func (g *Guard) widening(op *contract.Operation) string {
	optional := slices.DeleteFunc(slices.Clone(g.graph.Input(op).Fields), func(field resource.Field) bool { return field.Required })
	for _, p := range op.Parameters {
		if p.In == "query" && !p.Required {
			optional = append(optional, resource.Field{Name: p.Name, Schema: p.Schema})
		}
	}
	for _, field := range optional {
		said := field.Schema.Description()
		if p := op.Parameter("query", field.Name); p != nil {
			said += ". " + p.Description
		}
		chooses := g.graph.MayName(field.Name) || guess.IsSelector(field.Name) || g.graph.Referent(op, field.Name, field.Schema).Kind != nil
		if resource.Items(field.Schema) != nil || guess.IsSelector(field.Name) { // a lone id is seldom what the operation's own text is about
			said += ". " + op.Summary + ". " + op.Description
		}
		if chooses && guess.SaysOtherwiseAll.MatchString(said) {
			return field.Name
		}
	}
	return ""
}

func refusedForSelector(op *contract.Operation, selector string) Permit {
	return refused(op, fmt.Sprintf("takes an optional selector (%s), and may change all that is there", selector))
}

// addsToList reports whether a POST adds one thing that has no path of its own: it answers 201, and a list or a link shows the thing.
func (g *Guard) addsToList(op *contract.Operation) bool {
	if op.Method != http.MethodPost || !op.Lists("201") {
		return false
	}
	return resource.Rows(g.graph.Route(http.MethodGet, resource.Form(op.Path))) != nil || len(op.Response(http.StatusCreated).Links) > 0
}

// saysItAdds reports whether a POST with a body is named as addBoat is on /boats.
func saysItAdds(op *contract.Operation) bool {
	if op.Method != http.MethodPost || op.Body == nil || !op.Body.Required {
		return false
	}
	words, collection := resource.Words(op.Name), path.Base(op.Path)
	if len(words) < 2 || !slices.Contains([]string{"add", "create", "upload"}, words[0]) {
		return false
	}
	thing := strings.Join(words[1:], "")
	return thing != resource.Plain(collection) && resource.Stem(thing) == resource.Stem(collection)
}

// CreatesChild reports whether a POST is another way to create, as /threads/{id}/runs/wait is below /threads/{id}/runs, and
// sendAsync beside send. What it makes goes with the parent.
func (g *Guard) CreatesChild(op *contract.Operation) bool {
	parent, required := g.graph.Last(op), g.requiredFields(op)
	if op.Method != http.MethodPost || parent == nil || parent.Remove == nil || len(required) == 0 {
		return false
	}
	above := path.Dir(resource.Form(op.Path))
	if create := g.graph.Route(http.MethodPost, above); g.graph.Made(create) != nil {
		return slices.Equal(required, g.requiredFields(create))
	}
	return g.graph.Made(op) == nil && slices.ContainsFunc(parent.Children, func(child *resource.Kind) bool {
		create := child.Create
		return create != nil && path.Dir(resource.Form(create.Path)) == above && slices.Equal(required, g.requiredFields(create)) && guess.IsModeOf(op, create)
	})
}

func (g *Guard) requiredFields(op *contract.Operation) (names []string) {
	for _, field := range g.graph.Input(op).Fields {
		if field.Required {
			names = append(names, field.Name)
		}
	}
	return slices.Sorted(slices.Values(names))
}

// decideAction wants a sign that an action reaches no further than the thing in its path. Its name alone could mean anything.
func (g *Guard) decideAction(op *contract.Operation, kind *resource.Kind) Permit {
	if selector := g.optionalSelector(op); selector != "" {
		return refusedForSelector(op, selector)
	}
	if guess.AppliesCopy(op, kind) {
		return refused(op, "may put a copy in the place of what is there")
	}
	readable := g.graph.Route(http.MethodGet, resource.Form(op.Path)) != nil && op.Method == http.MethodPost
	if op.Lists("201") || readable || g.graph.Returned(op) != nil || guess.MovesState(op, kind) || guess.Subscribes(op) {
		return allowed("it acts on one of %s that this run made", kind.Name)
	}
	return refused(op, "is an action, and nothing shows that it reaches no further than the thing in its path")
}

package validate

import (
	"errors"
	"fmt"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/conform/conform/internal/openapi/contract"
)

// rule is a compiled schema: the library's, and beside it what the fast path and the observer need.
type rule struct {
	source *contract.Schema
	lib    *jsonschema.Schema
	open   bool

	all                        []*rule // allOf and $ref
	oneOf, anyOf               *union
	not, when, then, otherwise *rule
	named                      []namedRule
	properties                 map[string]*rule
	additional, items, content *rule
	prefix                     []*rule

	fast    fastRule
	scanner scanRule
}

type namedRule struct {
	name string
	rule *rule
}

func (r *rule) library() *jsonschema.Schema {
	if r == nil {
		return nil
	}
	return r.lib
}

// holds gives the exact verdict, with no explanation.
func (r *rule) holds(v any) bool {
	if quick := r.judge(v); quick != unsure {
		return quick == yes
	}
	return r.lib.Validate(v) == nil
}

// union is a oneOf or an anyOf.
type union struct {
	arms     []*rule
	tag      string
	known    []string
	byTag    map[string][]*rule
	untagged []*rule
}

// candidates leaves out the arms that the value's tag certainly fails.
func (u *union) candidates(v any) []*rule {
	value, ok := u.tagOf(v)
	if !ok {
		return u.arms
	}
	if arms, ok := u.byTag[value]; ok {
		return arms
	}
	return u.untagged
}

func (u *union) tagOf(v any) (string, bool) {
	object, _ := v.(map[string]any)
	value, ok := object[u.tag].(string)
	return value, ok && u.byTag != nil
}

// checker is a rule at the root of a value. A nil checker passes everything.
type checker struct {
	compiler *compiler
	rule     *rule
	fault    *contract.Defect // of any schema that the rule reaches
}

// check returns every problem. Only the library refuses a value: the fast path can only pass it.
func (k *checker) check(name string, v any) (problems []Problem) {
	if k == nil {
		return nil
	}
	if k.fault != nil {
		return []Problem{{Message: name + " cannot be judged, as its schema is broken: " + k.fault.Message, Place: Place{Part: name}, Position: k.fault.Position, Undecided: true}}
	}
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case slowPattern:
			message := fmt.Sprintf("%s cannot be judged: the pattern %s backtracks too much on it; simplify the pattern", name, string(cause))
			problems = []Problem{{Message: message, Place: Place{Part: name}, Position: k.rule.source.Position, Undecided: true}}
		default:
			panic(cause)
		}
	}()
	if k.rule.judge(v) == yes {
		return nil
	}
	if remaining(v, largeValue) <= 0 {
		parts := sampler{compiler: k.compiler}
		if found := parts.findings(k.rule, nil, v); parts.full && len(found) > 0 {
			return explain(found, name)
		}
	}
	refusal, refused := errors.AsType[*jsonschema.ValidationError](k.rule.lib.Validate(v))
	if !refused {
		return nil
	}
	return explain(k.compiler.findings(refusal, scope{value: v}), name)
}

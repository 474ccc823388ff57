// Package validate holds replies to a contract: media type, headers, body, and each frame of a stream.
package validate

import (
	"maps"
	"slices"
	"sync"

	"github.com/conform/conform/internal/openapi/contract"
)

// Framing says what the schema of a text/event-stream describes. An itemSchema always describes the whole event.
type Framing string

// The framings. Detect takes an array of {event, data, id} as Envelope, and anything else as Data.
const (
	Detect    Framing = ""
	Data      Framing = "data"
	TypedData Framing = "typed-data" // the data, with the event's name as its discriminator where it has none
	Envelope  Framing = "envelope"   // {event, data, id}, with the data parsed
)

// Options holds what a contract cannot say about itself.
type Options struct {
	Frames map[string]Framing // by operation name
	// Open points at enums and tagged unions whose unknown string values pass, and are recorded as drift.
	Open []string
	// Observe records arms and drift, which costs a second walk over each value.
	Observe bool
	// Requests makes Value judge what is sent to a service: a readOnly property, not a writeOnly one, may be left out.
	Requests bool
}

// Problem is one way in which a reply departs from the contract.
type Problem struct {
	Message   string
	Place     Place
	Kind      string // the keyword that was broken, such as type or required, or one of the kinds below
	Position  contract.Position
	Undecided bool // the harness cannot judge, so this is not the target's failure
}

// The kinds of problem that no schema keyword names.
const (
	KindStatus    = "status"
	KindMediaType = "media-type"
	KindSyntax    = "syntax"
)

// Place is where in a reply a problem lies.
type Place struct {
	Part string   // status, body, data, line, frame, or a header, as in "header ETag"
	Path []string // the members and indexes inside that part
}

// String writes the place as in body.items[2].id.
func (p Place) String() string { return spell(p.Part, p.Path) }

// Validator checks replies. It is safe for concurrent use.
type Validator struct {
	contract *contract.Contract
	options  Options
	compiler *compiler
	observer observer
	plans    sync.Map // planKey to *plan
	headers  sync.Map // *contract.Parameter to *checker
}

// New returns a validator that compiles each schema on first use.
func New(c *contract.Contract, o Options) *Validator {
	return &Validator{contract: c, options: o, compiler: newCompiler(c.OpenSets(o.Open), o.Requests)}
}

// Value checks a decoded value against a schema. name is what the message calls the value.
func (v *Validator) Value(s *contract.Schema, name string, value any) []Problem {
	return v.compiler.checker(s, plain).check(name, value)
}

// Defects compiles every schema that an operation uses, and returns the flaw of each one that cannot be compiled.
// Those that the loader found, such as a reference to nothing, are also among the contract's own Defects.
func (v *Validator) Defects() []contract.Defect {
	for _, op := range v.contract.Operations {
		schemas := replySchemas(op)
		for _, p := range op.Parameters {
			schemas = append(schemas, p.Schema)
		}
		if op.Body != nil {
			for _, m := range op.Body.Content {
				schemas = append(schemas, m.Schema, m.ItemSchema)
			}
		}
		v.compiler.compileAll(schemas)
	}
	v.compiler.mu.Lock()
	defer v.compiler.mu.Unlock()
	found := map[contract.Defect]bool{}
	for _, fault := range v.compiler.faults {
		found[fault] = true
	}
	return slices.SortedFunc(maps.Keys(found), contract.CompareDefects)
}

func replySchemas(op *contract.Operation) []*contract.Schema {
	var schemas []*contract.Schema
	for _, r := range op.Responses {
		for _, h := range r.Headers {
			schemas = append(schemas, h.Schema)
		}
		for _, m := range r.Content {
			schemas = append(schemas, m.Schema, m.ItemSchema)
		}
	}
	return schemas
}

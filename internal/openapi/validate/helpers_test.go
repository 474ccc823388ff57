package validate_test

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/validate"
	"github.com/conform/conform/internal/wire/stream"
)

type reply struct {
	Status  int
	Headers map[string]string
	Body    string
}

// judge reads a whole reply as a client would. It panics if a lazy reading gives another verdict.
func judge(v *validate.Validator, op *contract.Operation, in reply) []validate.Problem {
	problems := judgeAs(v, op, in, func(r validate.Reply) validate.Reply { return r })
	if lazily := judgeAs(v.Unobserved(), op, in, validate.Reply.Lazily); len(lazily) != len(problems) {
		panic(fmt.Sprintf("%q has the problems %v, and read lazily %v", in.Body, problems, lazily))
	}
	return problems
}

func judgeAs(v *validate.Validator, op *contract.Operation, in reply, manner func(validate.Reply) validate.Reply) []validate.Problem {
	h := http.Header{}
	for name, value := range in.Headers {
		h[http.CanonicalHeaderKey(name)] = strings.Split(value, "\n")
	}
	r, problems := v.Head(op, cmp.Or(in.Status, http.StatusOK), h)
	if r.Response == nil {
		return []validate.Problem{{Message: "undocumented status"}}
	}
	r = manner(r)
	events, lines := stream.NewSSE(strings.NewReader(in.Body), 1<<20), stream.NewRecords(strings.NewReader(in.Body), r.MediaType, 1<<20)
	for {
		var found []validate.Problem
		var err error
		switch r.Kind {
		case validate.SSE:
			var e stream.Event
			e, err = events.Next()
			_, found = r.Event(e)
		case validate.NDJSON:
			var line []byte
			if line, err = lines.Next(); err == nil {
				_, found = r.Line(line)
			}
		default:
			_, found = r.Body([]byte(in.Body))
			err = io.EOF
		}
		problems = append(problems, found...)
		if errors.Is(err, io.EOF) {
			return problems
		} else if err != nil {
			return append(problems, validate.Problem{Message: err.Error()})
		}
	}
}

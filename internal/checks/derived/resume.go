package derived

import (
	"context"
	"strings"

	"github.com/conform/conform/internal/checks/probe"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/resource"
)

func resumes(op *contract.Operation) bool {
	media := resource.Success(op)
	return op.Safe() && media != nil && contract.IsEvents(media.Type) && (op.Parameter("header", "Last-Event-ID") != nil || strings.Contains(prose(op, 200), "last-event-id"))
}

func (x *tester) tryResume(op *contract.Operation) {
	sc := newScene("")
	p := probe.Resume{Request: lenient(x.request(op, sc)), Meanwhile: func(ctx context.Context) error {
		x.stir(ctx, sc)
		x.stir(ctx, sc)
		return nil
	}}
	x.f.Must(p.Discover(x.f.Context(), x.t))
}

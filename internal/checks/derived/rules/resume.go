package rules

import (
	"context"
	"strings"

	"github.com/conform/conform/internal/checks/derived/setup"
	"github.com/conform/conform/internal/checks/probe"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/resource"
)

func resumes(op *contract.Operation) bool {
	media := resource.Success(op)
	return op.Safe() && media != nil && contract.IsEvents(media.Type) && (op.Parameter("header", "Last-Event-ID") != nil || strings.Contains(setup.Prose(op, 200), "last-event-id"))
}

func (x *tester) tryResume(op *contract.Operation) {
	x.Resumable = true
	fixtures := setup.NewFixtures("")
	p := probe.Resume{Request: setup.Lenient(x.request(op, fixtures)), Meanwhile: func(ctx context.Context) error {
		x.causeEvents(ctx, fixtures)
		x.causeEvents(ctx, fixtures)
		return nil
	}}
	x.f.Must(p.Discover(x.f.Context(), x.T))
}

package derived

import (
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"slices"

	"github.com/conform/conform/internal/config"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/request"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/text/jsonvalue"
	"github.com/conform/conform/internal/wire/client"
	"github.com/conform/conform/internal/wire/identity"
)

// valid makes a request that fits the contract. One that may change something never names a thing by an example's id.
func (m *maker) valid(t *check.T, op *contract.Operation) (check.Request, error) {
	values, err := m.data.Valid(op)
	values = values.Clone()
	if !op.Safe() || m.Known[op.Name] {
		m.makeUpIDs(op, values)
	}
	m.pin(&values, op)
	settings := m.Suite.Operations[op.Name]
	if settings.Run != nil && m.pinnedBody(op) == nil {
		values.HasBody = true
		if values.Body, err = t.RunBody(op, check.DefaultRecipe); err != nil {
			return check.Request{}, err
		}
	}
	if err != nil && m.pins(op) == nil {
		return check.Request{}, check.Skipf("no valid request could be made (%v); give values.operations.%s in conform.yaml", err, op.Name)
	}
	caller, err := t.Caller(check.IdentityFor("", settings))
	if err != nil {
		return check.Request{}, err
	}
	maps.DeleteFunc(values.Header, func(name string, _ any) bool { return caller.Header[http.CanonicalHeaderKey(name)] != nil })
	return check.Request{Operation: op, Values: values}, nil
}

func (m *maker) makeUpIDs(op *contract.Operation, values request.Values) {
	for _, p := range op.Parameters {
		if p.In == "path" {
			values.Path[p.Name] = m.data.UnknownID(p, identity.Unique())
		}
	}
}

// pins are the config's values for one operation, or nil.
func (m *maker) pins(op *contract.Operation) *config.Pinned {
	all := m.Config.Values.Operations
	if i := slices.IndexFunc(all, func(own config.Pinned) bool { return own.Operation.Name == op.Name }); i >= 0 {
		return &all[i]
	}
	return nil
}

// pinnedValue is the config's value for a parameter. An id pinned for every operation is not one that the run made,
// so only an operation's own pin may aim a change at it.
func (m *maker) pinnedValue(op *contract.Operation, p *contract.Parameter) (value any, pinned bool) {
	if own := m.pins(op); own != nil {
		if value, pinned = map[string]map[string]any{"path": own.Path, "query": own.Query, "header": own.Header}[p.In][p.Name]; pinned {
			return value, true
		}
	}
	value, pinned = m.Config.Values.Parameters[p.Name]
	return value, pinned && !m.changes(op, p)
}

func (m *maker) pinned(op *contract.Operation, p *contract.Parameter) bool {
	if own := op.Parameter(p.In, p.Name); own != nil {
		p = own
	}
	_, pinned := m.pinnedValue(op, p)
	return pinned
}

func (m *maker) pinnedBody(op *contract.Operation) any {
	if own := m.pins(op); own != nil {
		return own.Body
	}
	return nil
}

// pin lays the config's values over generated ones.
func (m *maker) pin(values *request.Values, op *contract.Operation) {
	places := map[string]map[string]any{"path": values.Path, "query": values.Query, "header": values.Header, "cookie": values.Cookie}
	for _, p := range op.Parameters {
		if value, pinned := m.pinnedValue(op, p); pinned && places[p.In] != nil {
			places[p.In][p.Name] = value
		}
	}
	if own := m.pins(op); own != nil {
		maps.Copy(values.Query, own.Query)
		maps.Copy(values.Header, own.Header)
		if own.Body != nil {
			values.Body, values.HasBody = jsonvalue.Clone(expression.Merge(values.Body, own.Body)), true
		}
	}
}

// glance sends a request for the sake of its status, and reads no stream.
func (v *visit) glance(ctx context.Context, r check.Request) (*client.Reply, error) {
	reply, _, err := v.send(ctx, r)
	if err == nil && reply.Stream != nil {
		reply.Stream.Close()
	}
	return reply, err
}

// drain validates a stream to its end, or for the configured time, and returns the number of frames with data.
func drain(t *check.T, stream *client.Stream) (frames int, err error) {
	defer stream.Close()
	stream.SetTimeout(t.Env.Config.Timeouts.Stream)
	for {
		frame, err := stream.Next()
		if errors.Is(err, io.EOF) || errors.Is(err, client.ErrTimeout) {
			return frames, t.Audit()
		} else if err != nil {
			return frames, err
		}
		if frame.HasData {
			frames++
		}
		if err := t.Audit(); err != nil {
			return frames, err
		}
	}
}

package generated

import (
	"context"
	"errors"
	"io"
	"maps"
	"net/http"

	"github.com/conform/conform/internal/check"
	"github.com/conform/conform/internal/client"
	"github.com/conform/conform/internal/config"
	"github.com/conform/conform/internal/contract"
	"github.com/conform/conform/internal/expression"
	"github.com/conform/conform/internal/identity"
	"github.com/conform/conform/internal/request"
)

// valid makes a request that fits the contract. One that may change something never names a thing by an example's id.
func (m *maker) valid(t *check.Trial, op *contract.Operation) (check.Request, error) {
	values, err := m.data.Valid(op)
	values = values.Clone()
	if !op.Safe() || m.Vouched[op.Name] {
		m.makeUpIDs(op, values)
	}
	pinnedBody := pin(&values, op, m.Config.Values)
	habits := m.Suite.Habits[op.Name]
	if habits.Run != nil && !pinnedBody {
		values.HasBody = true
		if values.Body, err = t.RunBody(op, check.DefaultRecipe); err != nil {
			return check.Request{}, err
		}
	}
	if err != nil && !pinnedBody {
		return check.Request{}, check.Skipf("no valid request could be made (%v); give values.operations.%s in conform.yaml", err, op.Name)
	}
	caller, err := t.Caller(check.IdentityFor("", habits))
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

// pin lays the config's values over generated ones, and reports whether they include the body.
func pin(values *request.Values, op *contract.Operation, pins config.Values) (body bool) {
	places := map[string]map[string]any{"path": values.Path, "query": values.Query, "header": values.Header, "cookie": values.Cookie}
	for _, p := range op.Parameters {
		// An id pinned for reading is not one that the run made, so only an operation's own pin may aim a write at it.
		if value, pinned := pins.Parameters[p.Name]; pinned && places[p.In] != nil && (op.Safe() || op.Method == http.MethodPost || p.In != "path") {
			places[p.In][p.Name] = value
		}
	}
	for _, own := range pins.Operations {
		if own.Operation.Name != op.Name {
			continue
		}
		maps.Copy(values.Path, own.Path)
		maps.Copy(values.Query, own.Query)
		maps.Copy(values.Header, own.Header)
		if own.Body != nil {
			values.Body, values.HasBody, body = expression.Merge(values.Body, own.Body), true, true
		}
	}
	return body
}

// glance sends a request for the sake of its status, and reads a stream no further unless a run depends on it.
func (m *maker) glance(ctx context.Context, t *check.Trial, r check.Request) (*client.Reply, error) {
	reply, err := t.Send(ctx, r)
	if err == nil && reply.Stream != nil {
		reply.Stream.Close()
	}
	return reply, err
}

// drain validates a stream to its end, or for the configured time, and returns the number of frames with data.
func drain(t *check.Trial, stream *client.Stream) (frames int, err error) {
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

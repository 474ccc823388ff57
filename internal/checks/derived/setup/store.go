package setup

import (
	"context"
	"fmt"
	"maps"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/text/jsonvalue"
	"github.com/conform/conform/internal/wire/exchange"
)

// makeUpKey aims a write to a store at a key that names nothing.
func (run *Run) makeUpKey(r check.Request) (err error) {
	op, store := r.Operation, run.Graph.StoreOf(r.Operation)
	if store == nil || run.PinsKey(op, store) {
		return nil
	}
	if values := r.Values.Beside(op, store.Key); values != nil {
		values[store.Key], err = run.makeUpID(op, store.Key, store.Schema, "")
	}
	return err
}

// expectStored has what a PUT may store under a made-up key deleted when the check ends. record is to be told of its reply.
func (run *Run) expectStored(put check.Request, store *resource.Store) (record func(*exchange.Reply) *Creation, err error) {
	sent := maps.Clone(put.Values.Query)
	maps.Copy(sent, put.Values.Beside(put.Operation, ""))
	deletion, err := run.Valid(store.Remove)
	if err != nil {
		return nil, err
	}
	deletion.As, deletion.Varied = put.As, put.Varied
	for name, value := range put.Values.Header { // one may say where the thing is kept
		if store.Remove.Parameter("header", name) != nil {
			deletion.Values.Header[name] = value
		}
	}
	for name, value := range sent {
		declared := store.Remove.Parameter("query", name) != nil || resource.Property(run.Graph.Input(store.Remove).Schema, name) != nil
		if values := deletion.Values.Beside(store.Remove, name); declared && values != nil {
			values[name] = jsonvalue.Clone(value)
		}
	}
	answer := &exchange.Reply{}
	what := fmt.Sprintf("%s made by %s", run.T.Show(sent[store.Key]), put.Operation.Name)
	_, err = run.T.DeferRemoval(check.Deletion(what, deletion), func(ctx context.Context) error {
		if Refused(answer) {
			return nil
		}
		return run.remove(ctx, deletion)
	})
	return func(reply *exchange.Reply) *Creation {
		if reply != nil {
			answer = reply
		}
		return nil
	}, err
}

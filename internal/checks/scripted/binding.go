package scripted

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/text/yamlfile"
)

// eachBinding, as a check's `via`, makes one check for every binding.
const eachBinding = "each"

// binding is one way to carry an API's methods over HTTP. The contract has the method M as the operation M-NAME.
type binding struct {
	name                                       string
	offered                                    *expression.Expr
	because, url, headers, mediaType, envelope *expression.Template
	instead                                    map[string]standIn // by method
}

// standIn is another operation for a method, where targets differ in which one they serve.
type standIn struct {
	when      *expression.Expr
	operation *contract.Operation
}

func (s *Suite) readBindings(d *document) {
	for _, entry := range d.fields.Get("bindings").Entries() {
		r, fields := s.newReader(d.source), entry.Value.Fields()
		if s.binding(entry.Name) != nil || entry.Name == eachBinding {
			entry.Key.Errorf("the name %q is taken; choose another for this binding", entry.Name)
		}
		b := &binding{
			name: entry.Name, offered: r.expr(fields.Get("if")), because: r.template(fields.Get("because")),
			url: r.template(fields.Get("url")), headers: r.mapping(fields.Get("headers")), mediaType: r.template(fields.Get("media_type")),
			envelope: r.with("method", "params").template(fields.Get("envelope")),
		}
		b.instead = map[string]standIn{}
		for _, method := range fields.Get("instead").Entries() {
			own := method.Value.Fields()
			b.instead[method.Name] = standIn{r.expr(own.Need("if")), r.operation(own.Need("call"))}
			own.Done()
		}
		aboutReply := s.plain("status", "body")
		opening := &check.Envelope{Result: aboutReply.Expr(fields.Need("result")), Error: aboutReply.Expr(fields.Need("error")), Busy: d.source.Native.Busy}
		fields.Done()
		s.bindings = append(s.bindings, b)
		for _, op := range s.contract.Operations {
			if strings.HasSuffix(op.Name, "-"+b.name) {
				settings := s.Operations[op.Name]
				settings.Envelope = opening
				s.Operations[op.Name] = settings
			}
		}
	}
}

func (s *Suite) binding(name string) *binding {
	if i := slices.IndexFunc(s.bindings, func(b *binding) bool { return b.name == name }); i >= 0 {
		return s.bindings[i]
	}
	return nil
}

// via reads the name of a binding. It is nil where there is none.
func (s *Suite) via(v yamlfile.Value) *binding {
	b := s.binding(v.Text())
	if b == nil && v.Present() {
		var names []string
		for _, known := range s.bindings {
			names = append(names, known.name)
		}
		v.Errorf("unknown binding %q%s", v.Text(), yamlfile.Suggest(v.Text(), names))
	}
	return b
}

// overBindings gives a check once for each binding, if it asks for that.
func (s *Suite) overBindings(variants []variant) []variant {
	var all []variant
	for _, v := range variants {
		via := v.value.Fields().Get("via")
		if via.Text() != eachBinding || len(s.bindings) == 0 {
			v.via = s.via(via)
			all = append(all, v)
			continue
		}
		for _, b := range s.bindings {
			all = append(all, variant{names: append(slices.Clip(v.names), b.name), value: v.value, via: b})
		}
	}
	return all
}

// lacking is the skip for a binding that the target does not offer.
func (b *binding) lacking(s *state) error {
	if b == nil {
		return nil
	}
	if offered, err := b.offered.Decide(s.vars); err != nil || offered {
		return err
	}
	if because, _ := b.because.RenderText(s.vars); because != "" {
		return check.Skipf("%s", because)
	}
	return check.Skipf("the target does not offer the binding %s", b.name)
}

// firstOffered is the binding of a call that names none.
func (s *Suite) firstOffered(now *state) *binding {
	for _, b := range s.bindings {
		if b.lacking(now) == nil {
			return b
		}
	}
	return nil
}

func (s *state) travel(b *binding) {
	if s.via = b; b != nil {
		s.vars["via"] = b.name
	}
}

// methodOperations finds what each binding has for a method.
func (s *Suite) methodOperations(method string) map[*binding]*contract.Operation {
	operations := map[*binding]*contract.Operation{}
	for _, b := range s.bindings {
		if op, found := s.contract.Operation(method + "-" + b.name); found {
			operations[b] = op
		}
	}
	return operations
}

// boundRequest reads a call to a method, which the binding in force turns into a call to an operation.
func (r *reader) boundRequest(method string, operations map[*binding]*contract.Operation, fields *yamlfile.Fields) request {
	suite, base, omit := r.suite, plainRequest(fields), fields.Get("omit").Texts()
	params, headers, body := r.template(fields.Get("params")), r.mapping(fields.Get("headers")), r.template(fields.Get("body"))
	for _, op := range operations {
		suite.Known[op.Name] = suite.Known[op.Name] || r.builtIn
		if suite.Operations[op.Name].Run != nil {
			r.startsRun()
		}
	}
	return func(s *state) (check.Request, error) {
		given, err := params.Render(s.vars)
		if err != nil {
			return base, err
		}
		own, err := headers.RenderMap(s.vars)
		if err != nil {
			return base, err
		}
		made, err := suite.bind(s, base, method, given, own, omit)
		if err == nil && body != nil { // a body of its own goes as it is
			made.Values.HasBody = true
			made.Values.Body, err = body.Render(s.vars)
		}
		return made, err
	}
}

// bind makes a call to a method into a request, in the binding in force.
func (s *Suite) bind(now *state, made check.Request, method string, params any, headers map[string]any, omit []string) (check.Request, error) {
	b := now.via
	if b == nil {
		b = s.firstOffered(now)
	}
	if err := b.lacking(now); err != nil {
		return made, err
	}
	made.As = now.as
	if b != nil {
		made.Operation, _ = s.contract.Operation(method + "-" + b.name)
	}
	if made.Operation == nil {
		return made, check.Skipf("no binding in use has the method %s", method)
	}
	if other := b.instead[method]; other.operation != nil && other.when.Holds(now.vars) {
		made.Operation = other.operation
	}
	params, err := now.compose(made.Operation, params, omit)
	if err == nil {
		err = b.address(now, &made, headers)
	}
	if err == nil {
		err = b.pack(now, &made, method, params)
	}
	return made, err
}

// address gives a request the binding's place and headers, and then the call's own headers.
func (b *binding) address(s *state, made *check.Request, own map[string]any) (err error) {
	if made.Values.MediaType == "" {
		if made.Values.MediaType, err = b.mediaType.RenderText(s.vars); err != nil {
			return err
		}
	}
	usual, err := b.headers.RenderMap(s.vars)
	if err != nil {
		return err
	}
	for _, headers := range []map[string]any{usual, own} {
		for name, value := range headers {
			*made = made.WithHeader(name, value)
		}
	}
	if b.url == nil {
		return nil
	}
	text, err := b.url.RenderText(s.vars)
	if err != nil {
		return err
	}
	if made.Under, err = url.Parse(text); err != nil || made.Under.Opaque != "" {
		return fmt.Errorf("the binding %s is said to be at %s, which is no URL with a path", b.name, s.t.Show(text))
	}
	return nil
}

// pack puts the params in the envelope. With none, each goes to its path parameter, or else to the body or the query.
func (b *binding) pack(s *state, made *check.Request, method string, given any) (err error) {
	params, isObject := given.(map[string]any)
	if given == nil {
		params = map[string]any{}
	} else if !isObject {
		return errors.New("params must be a mapping")
	}
	op, values := made.Operation, &made.Values
	if values.HasBody = op.Body != nil; b.envelope != nil {
		scope := s.with("method", method).vars
		scope["params"] = params
		values.Body, err = b.envelope.Render(scope)
		return err
	}
	params, values.Path = maps.Clone(params), map[string]any{}
	for _, p := range op.Parameters {
		if p.In == "path" {
			values.Path[p.Name] = params[p.Name]
			delete(params, p.Name)
		}
	}
	if values.HasBody {
		values.Body = params
	} else {
		values.Query = params
	}
	return nil
}

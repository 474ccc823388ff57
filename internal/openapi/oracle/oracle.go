// Package oracle gets a second opinion on requests and replies from libopenapi-validator.
//
// It is the only package that imports libopenapi, and keeps its types behind an interface and a constructor that is
// never inlined, because any package that sees them takes many seconds to compile.
package oracle

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/pb33f/libopenapi"
	"github.com/pb33f/libopenapi-validator/config"
	liberrors "github.com/pb33f/libopenapi-validator/errors"
	"github.com/pb33f/libopenapi-validator/parameters"
	"github.com/pb33f/libopenapi-validator/requests"
	"github.com/pb33f/libopenapi-validator/responses"
	"github.com/pb33f/libopenapi-validator/schema_validation"
	"github.com/pb33f/libopenapi/datamodel"
	v3 "github.com/pb33f/libopenapi/datamodel/high/v3"

	"github.com/conform/conform/internal/openapi/contract"
)

// Judge says whether a message fits the contract. An error means that it cannot tell. It is safe for concurrent use.
type Judge interface {
	// Request judges the path, the query and the body, but not credentials, headers or cookies. It leaves req unread,
	// and returns when its context ends.
	Request(op *contract.Operation, req *http.Request) (valid bool, reason string, err error)
	// Response judges a reply that is no stream.
	Response(op *contract.Operation, status int, h http.Header, body []byte) (valid bool, reason string, err error)
	// Document judges the contract itself against the OpenAPI schema.
	Document() (valid bool, reason string, err error)
}

type judge struct {
	contract *contract.Contract

	// turn serialises the library, which builds parts of its model on first use.
	turn      chan struct{}
	built     bool
	err       error
	model     *v3.Document
	params    parameters.ParameterValidator
	requests  requests.RequestBodyValidator
	responses responses.ResponseBodyValidator
}

// New returns a judge that reads the contract on first use, and never fetches anything.
//
//go:noinline
func New(c *contract.Contract) Judge { return &judge{contract: c, turn: make(chan struct{}, 1)} }

func parse(document map[string]any) (libopenapi.Document, error) {
	text, err := screened(document)
	if err != nil {
		return nil, err
	}
	return libopenapi.NewDocumentWithConfiguration(text, &datamodel.DocumentConfiguration{
		SkipCircularReferenceCheck: true, Logger: slog.New(slog.DiscardHandler),
	})
}

func (j *judge) build() error {
	document, err := parse(withoutServers(j.contract.Document()))
	if err != nil {
		return err
	}
	built, err := document.BuildV3Model()
	if err != nil {
		return err
	}
	j.model = &built.Model
	// The separate validators compile a schema when it is first needed; the combined one compiles them all at once.
	options := config.WithExistingOpts(config.NewValidationOptions(config.WithLogger(slog.New(slog.DiscardHandler))))
	j.params = parameters.NewParameterValidator(j.model, options)
	j.requests = requests.NewRequestBodyValidator(j.model, options)
	j.responses = responses.NewResponseBodyValidator(j.model, options)
	return nil
}

type findings = []*liberrors.ValidationError

// ask runs one question at a time. The library cannot be cancelled, so when ctx ends it is left to finish alone.
func (j *judge) ask(ctx context.Context, question func() (findings, error)) (bool, string, error) {
	if ctx.Err() != nil {
		return false, "", context.Cause(ctx)
	}
	select {
	case j.turn <- struct{}{}:
	case <-ctx.Done():
		return false, "", context.Cause(ctx)
	}
	var (
		valid  bool
		reason string
		err    error
	)
	done := make(chan struct{})
	go func() {
		valid, reason, err = answer(question)
		<-j.turn
		close(done)
	}()
	select {
	case <-done:
		return valid, reason, err
	case <-ctx.Done():
		return false, "", context.Cause(ctx)
	}
}

// answer takes a panic in the library as one more way of not knowing.
func answer(question func() (findings, error)) (valid bool, reason string, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("it failed: %v", cause)
		}
		if err != nil {
			valid, reason, err = false, "", fmt.Errorf("libopenapi-validator cannot judge: %w", err)
		}
	}()
	found, err := question()
	if err != nil || len(found) == 0 {
		return true, "", err
	}
	for _, f := range found {
		if strings.Contains(f.Message+f.Reason, "compil") || strings.Contains(f.Message, "cannot be rendered") {
			return false, "", errors.New(oneLine(f))
		}
	}
	return false, oneLine(found[0]), nil
}

func oneLine(f *liberrors.ValidationError) string {
	text := f.Message + ": " + f.Reason
	if len(f.SchemaValidationErrors) > 0 {
		first := f.SchemaValidationErrors[0]
		text = f.Message + ": " + first.FieldPath + " " + first.Reason
	}
	return strings.Join(strings.Fields(text), " ")
}

func (j *judge) pathItem(op *contract.Operation) (*v3.PathItem, error) {
	if !j.built {
		j.built, j.err = true, errors.New("it failed while reading the contract")
		j.err = j.build()
	}
	if j.err != nil {
		return nil, j.err
	}
	if j.model.Paths != nil {
		if item := j.model.Paths.PathItems.GetOrZero(op.Path); item != nil {
			return item, nil
		}
	}
	return nil, fmt.Errorf("it does not find the path %s", op.Path)
}

func (j *judge) Request(op *contract.Operation, req *http.Request) (bool, string, error) {
	return j.ask(req.Context(), func() (findings, error) {
		if err := affordable(requestSchemas(op)); err != nil {
			return nil, err
		}
		item, err := j.pathItem(op)
		if err != nil {
			return nil, err
		}
		if req, err = rebased(op, req); err != nil {
			return nil, err
		}
		_, found := j.params.ValidatePathParamsWithPathItem(req, item, op.Path)
		_, inQuery := j.params.ValidateQueryParamsWithPathItem(req, item, op.Path)
		found = append(found, inQuery...)
		mediaType := contract.MediaType(req.Header.Get("Content-Type"))
		switch {
		case !canRead(op, mediaType) && len(found) == 0:
			return nil, fmt.Errorf("it does not read a body of %s", req.Header.Get("Content-Type"))
		case !canRead(op, mediaType),
			mediaType != "" && !contract.IsJSON(mediaType) && op.Body != nil && contract.Match(op.Body.Content, mediaType) != nil:
			return found, nil
		}
		_, inBody := j.requests.ValidateRequestBodyWithPathItem(req, item, op.Path)
		return append(found, inBody...), nil
	})
}

// canRead is false for a body that is not JSON and yet has a structure or bounds, which the library would pass unread,
// and where media types have parameters, by which the library does not choose.
func canRead(op *contract.Operation, mediaType string) bool {
	if mediaType == "" || op.Body == nil {
		return true
	}
	if slices.ContainsFunc(op.Body.Content, func(m *contract.Media) bool { return len(m.Parameters) > 0 }) {
		return false
	}
	m := contract.Match(op.Body.Content, mediaType)
	if m == nil || contract.IsJSON(mediaType) {
		return true
	}
	for _, part := range m.Schema.Any() {
		if len(part.Keywords)+len(part.Properties)+len(part.Required) > 0 || part.Items != nil {
			return false
		}
	}
	return m.ItemSchema == nil
}

// rebased returns a copy of the request with a body of its own and no base path, which the library cannot strip.
func rebased(op *contract.Operation, req *http.Request) (*http.Request, error) {
	req = req.Clone(req.Context())
	template, _, _ := strings.Cut(op.Path, "#")
	segments := strings.Split(req.URL.EscapedPath(), "/")
	req.URL.RawPath = "/" + strings.Join(segments[max(1, len(segments)-strings.Count(template, "/")):], "/")
	var err error
	if req.URL.Path, err = url.PathUnescape(req.URL.RawPath); err != nil {
		return nil, err
	}
	switch {
	case req.GetBody != nil:
		req.Body, err = req.GetBody()
	case req.Body != nil && req.Body != http.NoBody:
		err = errors.New("the request's body can be read only once")
	}
	return req, err
}

func (j *judge) Response(op *contract.Operation, status int, h http.Header, body []byte) (bool, string, error) {
	return j.ask(context.Background(), func() (findings, error) {
		if mediaType := contract.MediaType(h.Get("Content-Type")); contract.IsEvents(mediaType) || contract.IsLines(mediaType) {
			return nil, fmt.Errorf("it does not read a stream of %s", mediaType)
		}
		if err := affordable(responseSchemas(op.Response(status))); err != nil {
			return nil, err
		}
		item, err := j.pathItem(op)
		if err != nil {
			return nil, err
		}
		req := (&http.Request{Method: op.Method, URL: &url.URL{Path: op.Path}, Header: http.Header{}}).WithContext(context.Background())
		reply := &http.Response{StatusCode: status, Header: h.Clone(), Body: io.NopCloser(bytes.NewReader(body))}
		_, found := j.responses.ValidateResponseBodyWithPathItem(req, reply, item, op.Path)
		return found, nil
	})
}

func (j *judge) Document() (bool, string, error) {
	return j.ask(context.Background(), func() (findings, error) {
		document, err := parse(j.contract.Document())
		if err != nil {
			return nil, err
		}
		_, found := schema_validation.ValidateOpenAPIDocument(document)
		return found, nil
	})
}

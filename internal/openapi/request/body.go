package request

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"mime"
	"mime/multipart"
	"net/textproto"
	"slices"
	"strings"

	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/text/jsonvalue"
)

func encodeBody(op *contract.Operation, v Values) (body []byte, contentType string, err error) {
	media, contentType := op.Body.Preferred(), v.MediaType
	if contentType == "" {
		contentType = concreteType(media, v.Body)
	} else if op.Body != nil {
		media = contract.Match(op.Body.Content, contentType)
	}
	if raw, ok := v.Body.([]byte); ok {
		return raw, contentType, nil
	}
	mediaType := contract.MediaType(contentType)
	object, isObject := v.Body.(map[string]any)
	_, isText := v.Body.(string)
	switch {
	case contract.IsJSON(mediaType):
		body, err = jsonvalue.Encode(v.Body)
	case contract.IsLines(mediaType) && !isText:
		body, err = encodeLines(v.Body, contract.IsSequence(mediaType))
	case mediaType == "application/x-www-form-urlencoded" && isObject:
		body = []byte(strings.Join(formPairs(media, object), "&"))
	case strings.HasPrefix(mediaType, "multipart/") && isObject:
		return encodeMultipart(contentType, media, object)
	case isObject && strings.HasSuffix(mediaType, "xml"):
		err = fmt.Errorf("an object cannot be written as %s; give the body as a string", mediaType)
	default:
		body, err = encodeText(text(v.Body), contentType)
	}
	return body, contentType, err
}

func encodeText(body, contentType string) ([]byte, error) {
	charset, err := contract.Charset(contentType)
	if err != nil || charset == nil {
		return []byte(body), err
	}
	return charset.NewEncoder().Bytes([]byte(body))
}

// concreteType picks a type that can be sent, where the contract gives a range or nothing.
func concreteType(media *contract.Media, body any) string {
	_, isText := body.(string)
	_, isBytes := body.([]byte)
	switch {
	case media == nil && !isBytes:
		return "application/json"
	case media == nil:
	case !strings.Contains(media.Type, "*"):
		return media.ContentType()
	case media.Type == "text/*":
		return "text/plain"
	case media.Type == "image/*":
		return "image/png"
	case media.Type == "multipart/*":
		return "multipart/form-data"
	case !isText && !isBytes || strings.HasSuffix(media.Type, "+json"):
		return "application/json"
	}
	return "application/octet-stream"
}

func encodeLines(v any, withSeparator bool) ([]byte, error) {
	items, isList := v.([]any)
	if !isList {
		items = []any{v}
	}
	var body []byte
	for _, item := range items {
		line, err := jsonvalue.Encode(item)
		if err != nil {
			return nil, err
		}
		if withSeparator {
			body = append(body, 0x1e)
		}
		body = append(append(body, line...), '\n')
	}
	return body, nil
}

func encodingOf(media *contract.Media, name string) contract.Encoding {
	if media == nil {
		return contract.Encoding{}
	}
	return media.Encoding[name]
}

func formPairs(media *contract.Media, object map[string]any) []string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(object)) {
		e := encodingOf(media, name)
		p := &contract.Parameter{Name: name, In: "query", Style: e.Style, Explode: e.Explode || e.Style == ""}
		if _, nested := object[name].(map[string]any); e.Style == "" && (nested || contract.IsJSON(e.ContentType)) {
			p.MediaType = "application/json"
		}
		pairs = appendPairs(pairs, p, object[name])
	}
	return pairs
}

func encodeMultipart(contentType string, media *contract.Media, object map[string]any) ([]byte, string, error) {
	var body bytes.Buffer
	w := multipart.NewWriter(&body)
	// A boundary taken from the content keeps the request repeatable, and cannot occur in it.
	sum := sha256.Sum256([]byte(jsonText(object)))
	if err := w.SetBoundary(fmt.Sprintf("%x", sum[:16])); err != nil {
		return nil, "", err
	}
	for _, name := range slices.Sorted(maps.Keys(object)) {
		e := encodingOf(media, name)
		values, isList := object[name].([]any)
		switch {
		case isList && e.Style != "" && !e.Explode:
			values = []any{simple(&contract.Parameter{Style: e.Style}, values, verbatim)}
		case !isList || contract.IsJSON(e.ContentType):
			values = []any{object[name]}
		}
		for _, value := range values {
			if err := writePart(w, name, e, isFile(media, name), value); err != nil {
				return nil, "", err
			}
		}
	}
	if err := w.Close(); err != nil {
		return nil, "", err
	}
	parameters := map[string]string{}
	_, given, _ := mime.ParseMediaType(contentType)
	maps.Copy(parameters, given)
	parameters["boundary"] = w.Boundary()
	return body.Bytes(), mime.FormatMediaType(contract.MediaType(contentType), parameters), nil
}

func isFile(media *contract.Media, name string) bool {
	if media == nil {
		return false
	}
	binary := func(s *contract.Schema) bool {
		return slices.ContainsFunc(s.Any(), func(part *contract.Schema) bool {
			return part.Format == "binary" || part.ContentMediaType != "" && part.ContentEncoding == "" && !contract.IsJSON(part.ContentMediaType)
		})
	}
	return slices.ContainsFunc(contract.Properties(media.Schema.Any(), name), func(s *contract.Schema) bool {
		return binary(s) || slices.ContainsFunc(s.Any(), func(part *contract.Schema) bool { return binary(part.Items) })
	})
}

// partHeader is the value that the contract gives a part's header, or a plain one where it only demands it, or nil.
func partHeader(p *contract.Parameter) any {
	offered, _ := p.Schema.Values()
	offered = append(offered, p.Examples...)
	for _, part := range p.Schema.All() {
		offered = append(offered, part.Examples...)
	}
	switch {
	case len(offered) > 0:
		return offered[0]
	case !p.Required || strings.EqualFold(p.Name, "Content-Disposition"):
		return nil
	case p.Schema.Admits("string"):
		return "conform"
	case p.Schema.Is("boolean"):
		return false
	}
	return 1
}

func writePart(w *multipart.Writer, name string, e contract.Encoding, file bool, value any) error {
	if value == nil {
		return nil
	}
	contentType, _, _ := strings.Cut(e.ContentType, ",")
	if strings.Contains(contentType, "*") {
		contentType = concreteType(&contract.Media{Type: contentType}, value)
	}
	header := textproto.MIMEHeader{}
	quoted := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\r", "%0D", "\n", "%0A").Replace(name)
	header.Set("Content-Disposition", `form-data; name="`+quoted+`"`)
	switch _, isBytes := value.([]byte); {
	case file || isBytes:
		header.Set("Content-Disposition", multipart.FileContentDisposition(name, name))
		contentType = cmp.Or(contentType, "application/octet-stream")
	case jsonvalue.Type(value) == "object" || jsonvalue.Type(value) == "array":
		contentType = cmp.Or(contentType, "application/json")
	}
	if contentType != "" {
		header.Set("Content-Type", contentType)
	}
	for _, declared := range e.Headers {
		if given := partHeader(declared); given != nil {
			header.Set(declared.Name, strings.NewReplacer("\r", " ", "\n", " ").Replace(simple(declared, given, verbatim)))
		}
	}
	part, err := w.CreatePart(header)
	if err != nil {
		return err
	}
	_, err = part.Write([]byte(text(value)))
	return err
}

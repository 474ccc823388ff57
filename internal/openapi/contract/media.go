package contract

import (
	"cmp"
	"fmt"
	"mime"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/ianaindex"
)

// newMedia reads a media type as the document writes it.
func newMedia(written string, at Position) *Media {
	m := &Media{Type: MediaType(written), Position: at}
	if strings.Contains(written, ";") {
		_, m.Parameters, _ = mime.ParseMediaType(written)
	}
	return m
}

// ContentType returns the type with its parameters, as a header carries it.
func (m *Media) ContentType() string {
	if len(m.Parameters) == 0 {
		return m.Type
	}
	return mime.FormatMediaType(m.Type, m.Parameters)
}

// Charset returns the encoding that a Content-Type names. It is nil for none, for UTF-8 and for ASCII.
func Charset(contentType string) (encoding.Encoding, error) {
	if !strings.Contains(contentType, ";") {
		return nil, nil
	}
	_, parameters, _ := mime.ParseMediaType(contentType)
	name := strings.ToLower(parameters["charset"])
	if name == "" || hasWord("utf-8 utf8 us-ascii ascii", name) {
		return nil, nil
	}
	found, err := ianaindex.IANA.Encoding(name)
	if err != nil || found == nil {
		return nil, fmt.Errorf("the charset %q is not supported", name)
	}
	return found, nil
}

// IsSequence reports whether a media type holds JSON values that each start with 0x1E (RFC 7464).
func IsSequence(mediaType string) bool {
	return mediaType == "application/json-seq" || strings.HasSuffix(mediaType, "+json-seq")
}

// The media types of a form.
const (
	URLEncoded = "application/x-www-form-urlencoded"
	Multipart  = "multipart/form-data"
)

// IsXML reports whether a media type is XML, or is built on it.
func IsXML(mediaType string) bool {
	return mediaType == "application/xml" || mediaType == "text/xml" || strings.HasSuffix(mediaType, "+xml")
}

// IsDocument reports whether a body of the media type is read whole, as one value for its schema.
func IsDocument(mediaType string) bool {
	return IsJSON(mediaType) || IsXML(mediaType) || mediaType == URLEncoded || mediaType == Multipart
}

// XML says how a value is written in XML.
type XML struct {
	Name, Namespace          string
	Attribute, Wrapped, Text bool
}

// XML gathers the XML Objects of the schema and of those in All, the nearest first.
func (s *Schema) XML() (x XML) {
	for _, part := range s.All() {
		n := part.source.get("xml")
		kind := n.get("nodeType").str()
		x.Name, x.Namespace = cmp.Or(x.Name, n.get("name").str()), cmp.Or(x.Namespace, n.get("namespace").str())
		x.Attribute = x.Attribute || n.get("attribute").isTrue() || kind == "attribute"
		x.Wrapped = x.Wrapped || n.get("wrapped").isTrue() || kind == "element"
		x.Text = x.Text || n.get("x-text").isTrue() || kind == "text" || kind == "cdata"
	}
	return x
}

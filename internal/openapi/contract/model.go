// Package contract reads an OpenAPI or Swagger document into one model, with the line of everything in it.
package contract

import (
	"cmp"
	"fmt"
)

// Position is a place in a contract's source.
type Position struct {
	File string
	Line int
	// Pointer, as in #/paths/~1pets, is set in a document that has only one line.
	Pointer string
}

func (p Position) String() string { return p.File + cmp.Or(p.Pointer, fmt.Sprintf(":%d", p.Line)) }

// Defect is a flaw in the document that does not stop it from being used.
type Defect struct {
	Position Position
	Message  string
}

// Lifecycle is an operation's x-status.
type Lifecycle string

// An operation with no x-status is Live.
const (
	Live    Lifecycle = "live"
	Gated   Lifecycle = "gated"
	Draft   Lifecycle = "draft"
	Planned Lifecycle = "planned"
)

// Contract is a loaded document. It does not change once a command has started.
type Contract struct {
	Source      string // the file or URL, for messages
	Title       string
	Description string
	Version     string // info.version
	Digest      string // "sha256:<hex>"; a BOM or CRLF does not change it
	BasePath    string // the path of the first server, with no trailing slash
	Operations  []*Operation
	Schemes     map[string]SecurityScheme
	Defects     []Defect

	byName map[string]*Operation
	root   *node
	// schemas holds every schema that was read, by the node that it was read from.
	schemas map[*node]*Schema
}

// SecurityScheme says where a credential travels.
type SecurityScheme struct {
	Type   string // http, apiKey, oauth2, openIdConnect or mutualTLS
	Scheme string // for http, in lower case: bearer, basic
	In     string // for apiKey: header, query or cookie
	Name   string // for apiKey
}

// Operation is one method on one path.
type Operation struct {
	Name        string // the operationId, or "GET /path" where there is none
	Method      string
	Path        string
	Summary     string
	Description string
	Tags        []string
	BasePath    string // the contract's, unless the operation or its path names a server of its own
	Lifecycle   Lifecycle
	Parameters  []*Parameter // the path item's and the operation's together
	Body        *RequestBody // nil where there is none
	Responses   []*Response
	Security    [][]string // alternatives, each a set of scheme names; none, or an empty set, means open
	Scopes      [][]string // what each of those alternatives asks of a token
	Position    Position

	// What its method and media type do not say. These are set before the first request.
	Reads   bool   // it changes nothing, whatever its method
	Changes string // the word by which a GET says that it changes something
	Streams bool   // a success is a stream of JSON values, though its media type is that of one
}

// Parameter is a path, query, header or cookie parameter, or a reply's header.
type Parameter struct {
	Name          string
	In            string
	Description   string
	Required      bool
	Style         string // the default for In, where the document gives none
	Explode       bool
	MediaType     string // set where the parameter is described by content, not by a style
	AllowReserved bool
	Schema        *Schema
	Examples      []any
	Position      Position

	exampleNames []string
}

// RequestBody is what an operation accepts.
type RequestBody struct {
	Required bool
	Content  []*Media
}

// Response is one documented status.
type Response struct {
	Status      string // "200", "2XX" or "default"
	Description string
	Headers     []*Parameter
	Content     []*Media
	Links       []Link
	Position    Position
}

// Media is one media type of a body.
type Media struct {
	Type       string            // in lower case, with no parameters
	Parameters map[string]string // those that the document writes after the type, such as a version
	Schema     *Schema
	ItemSchema *Schema
	Encoding   map[string]Encoding // by property, for a form
	Examples   []any
	Position   Position

	exampleNames []string
}

// Link says how a reply supplies another operation's parameters.
type Link struct {
	Operation  string         // the other operation's Name
	Parameters map[string]any // constants and runtime expressions, as written
}

// Encoding says how one property of a form is written.
type Encoding struct {
	ContentType string
	Style       string // "" where the document gives neither a style nor explode
	Explode     bool
	Headers     []*Parameter // of a multipart part
}

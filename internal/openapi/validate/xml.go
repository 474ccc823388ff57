package validate

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/text/jsonvalue"
)

// maxXML bounds the tree of elements, which takes many times the text.
const maxXML = 16 << 20

type element struct {
	XMLName    xml.Name
	Attributes []xml.Attr `xml:",any,attr"`
	Children   []*element `xml:",any"`
	Text       string     `xml:",chardata"`
}

func (e *element) isNil() bool {
	return slices.ContainsFunc(e.Attributes, func(a xml.Attr) bool {
		return a.Name == xml.Name{Space: "http://www.w3.org/2001/XMLSchema-instance", Local: "nil"} && (a.Value == "true" || a.Value == "1")
	})
}

// parseXML takes the encoding from a byte order mark, else the Content-Type, else the declaration (RFC 7303).
func parseXML(contentType string, data []byte) (*element, error) {
	named, err := contract.Charset(contentType)
	if err != nil || len(data) > maxXML || bytes.Contains(data, []byte("<!ENTITY")) {
		return nil, fmt.Errorf("%w: XML is read up to %d MiB, in a known charset, and with no entities of its own", jsonvalue.ErrLimit, maxXML>>20)
	}
	decoder := xml.NewDecoder(transform.NewReader(bytes.NewReader(data), unicode.BOMOverride(cmp.Or(named, encoding.Nop).NewDecoder())))
	decoder.CharsetReader = func(label string, input io.Reader) (io.Reader, error) {
		if named != nil || strings.HasPrefix(strings.ToLower(label), "utf-16") { // it has been decoded
			return input, nil
		}
		return charset.NewReaderLabel(label, input)
	}
	var root, second element
	if err := decoder.Decode(&root); errors.Is(err, io.EOF) {
		return nil, errors.New("it has no element")
	} else if err != nil {
		return nil, err
	}
	if err := decoder.Decode(&second); !errors.Is(err, io.EOF) {
		return nil, errors.New("more follows its root element")
	}
	return &root, nil
}

func (d *document) xml(contentType string, data []byte) (any, error) {
	root, err := parseXML(contentType, data)
	if err != nil {
		return nil, err
	}
	s := d.media.Schema
	d.checkName(s.XML(), root)
	return d.xmlValue(&contract.Schema{AnyOf: []*contract.Schema{s}}, root), nil
}

// checkName holds an element to the name and the namespace that its schema gives, if it does.
func (d *document) checkName(want contract.XML, e *element) {
	if want.Name != "" && localName(want.Name) != e.XMLName.Local {
		d.report("xml", "body: expected the element %s, got %s", want.Name, jsonvalue.Brief(e.XMLName.Local))
	} else if want.Namespace != "" && want.Namespace != e.XMLName.Space {
		d.report("xml", "body: expected %s in the namespace %s, got %s", e.XMLName.Local, want.Namespace, jsonvalue.Brief(e.XMLName.Space))
	}
}

// localName drops a prefix that an author wrote into a name.
func localName(name string) string { return name[strings.IndexByte(name, ':')+1:] }

// xmlOf is that of the first arm, for the schemas that field and itemOf make.
func xmlOf(s *contract.Schema) contract.XML {
	if len(s.AnyOf) == 0 {
		return contract.XML{}
	}
	return s.AnyOf[0].XML()
}

func (d *document) xmlValue(s *contract.Schema, e *element) any {
	hasText := strings.TrimSpace(e.Text) != ""
	switch {
	case e.isNil():
		return nil
	case mayBe(s, "array") && !hasText:
		return d.xmlList(itemOf(s), e.Children)
	case len(e.Children) > 0, len(fieldNames(s)) > 0 && (!hasText || !mayBe(s, "string")), mayBe(s, "object") && !hasText:
		return d.xmlObject(s, e)
	}
	return d.typed(s, e.Text)
}

func (d *document) xmlList(item *contract.Schema, elements []*element) []any {
	items, want := make([]any, len(elements)), xmlOf(item)
	for i, e := range elements {
		d.checkName(want, e)
		items[i] = d.xmlValue(item, e)
	}
	return items
}

func (d *document) xmlObject(s *contract.Schema, e *element) map[string]any {
	object, children := map[string]any{}, map[string][]*element{}
	for _, child := range e.Children {
		children[child.XMLName.Local] = append(children[child.XMLName.Local], child)
	}
	for _, name := range fieldNames(s) {
		member := field(s, name)
		x := xmlOf(member)
		tag, unwrapped := localName(cmp.Or(x.Name, name)), mayBe(member, "array") && !x.Wrapped
		if unwrapped {
			tag = localName(cmp.Or(xmlOf(itemOf(member)).Name, name))
		}
		_, done := object[name]
		switch found := children[tag]; {
		case done:
		case x.Text:
			object[name] = d.typed(member, e.Text)
		case x.Attribute:
			if i := slices.IndexFunc(e.Attributes, func(a xml.Attr) bool { return a.Name.Local == tag }); i >= 0 {
				object[name] = d.typed(member, e.Attributes[i].Value)
			}
		case unwrapped && (len(found) > 0 || requires(s, name)): // with no element, it is empty
			object[name] = d.xmlList(itemOf(member), found)
			delete(children, tag)
		case len(found) > 0:
			d.checkName(x, found[0])
			object[name] = d.xmlMember(member, found)
			delete(children, tag)
		}
	}
	for tag, found := range children {
		if !namesField(s, tag) { // or else the property has another name in XML
			object[tag] = d.xmlMember(memberOf(s, tag), found)
		}
	}
	return object
}

// xmlMember gives a list for an element that is repeated.
func (d *document) xmlMember(s *contract.Schema, elements []*element) any {
	if len(elements) > 1 {
		return d.xmlList(s, elements)
	}
	return d.xmlValue(s, elements[0])
}

func requires(s *contract.Schema, name string) bool {
	return slices.ContainsFunc(s.AnyOf, func(arm *contract.Schema) bool {
		return slices.ContainsFunc(arm.All(), func(part *contract.Schema) bool { return slices.Contains(part.Required, name) })
	})
}

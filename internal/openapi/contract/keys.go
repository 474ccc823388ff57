package contract

import (
	"fmt"
	"strings"
)

// The keys that each kind of object has in any supported version.
const (
	methods  = "get put post delete options head patch trace query"
	rootKeys = "openapi swagger $self $schema info jsonSchemaDialect servers paths webhooks components security tags externalDocs " +
		"host basePath schemes consumes produces definitions parameters responses securityDefinitions"
	pathKeys      = methods + " $ref summary description servers parameters additionalOperations"
	operationKeys = "tags summary description externalDocs operationId parameters requestBody responses callbacks deprecated " +
		"security servers consumes produces schemes"
	parameterKeys = "name in description required deprecated allowEmptyValue style explode allowReserved schema example examples content"
	bodyKeys      = "description content required"
	responseKeys  = "summary description headers content links schema examples"
	mediaKeys     = "description schema itemSchema example examples encoding prefixEncoding itemEncoding"
	schemaKeys    = "$ref type format enum const required properties patternProperties additionalProperties propertyNames items prefixItems " +
		"contains allOf anyOf oneOf not if then else discriminator nullable readOnly writeOnly pattern minLength maxLength minimum maximum " +
		"exclusiveMinimum exclusiveMaximum multipleOf minItems maxItems uniqueItems minContains maxContains minProperties maxProperties " +
		"dependentRequired dependentSchemas unevaluatedProperties unevaluatedItems contentSchema contentMediaType contentEncoding"
	// proseKeys bear on no verdict.
	proseKeys = "title summary description externalDocs info tags example examples deprecated xml"
	// annotationKeys are the schema keywords that say nothing about a value, or that are read along with another.
	annotationKeys = "title description deprecated externalDocs xml $schema $id id $anchor $dynamicAnchor $comment $vocabulary " +
		"$defs definitions nullable additionalItems collectionFormat"
)

func hasWord(words, word string) bool {
	for candidate := range strings.SplitSeq(words, " ") {
		if candidate == word {
			return true
		}
	}
	return false
}

func (l *loader) checkKeys(n *node, what, known string) {
	for _, member := range n.members() {
		if !hasWord(known, member.key) {
			l.strayKey(member, what, known)
		}
	}
}

func (l *loader) strayKey(member *node, what, known string) {
	meant := ""
	for key := range strings.SplitSeq(known, " ") {
		if strings.EqualFold(key, member.key) && !hasWord(proseKeys, key) {
			meant = key
		}
	}
	switch {
	case strings.HasPrefix(member.key, "x-"):
	case meant != "": // to ignore it would leave replies unjudged
		l.fail(member, fmt.Errorf("the key %q in %s has the wrong letter case; write %q", member.key, what, meant))
	case member.isNull() && member.text == "":
		l.defect(member, "stray key %q in %s; if it is the rest of a text that a comma cut, quote that text", member.key, what)
	default:
		l.defect(member, "unknown key %q in %s; it is ignored", member.key, what)
	}
}

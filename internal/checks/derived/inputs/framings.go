package inputs

import (
	"bytes"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/conform/conform/internal/checks/derived/setup"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/engine/guard"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/sample"
	"github.com/conform/conform/internal/text/expression"
)

const noBoundary = "multipart/form-data"

// framings are the ways to send a valid body otherwise than plainly, and to ask for each kind of reply.
func (plan *Source) framings(op *contract.Operation) (inputs []Input) {
	add := func(place, description string, change func(check.Request) check.Request) {
		inputs = append(inputs, Input{Description: description, Apply: func(r check.Request) check.Request {
			r.Values, r.Varied = r.Values.Clone(), place
			return change(r)
		}})
	}
	if op.Response(http.StatusOK) != nil && len(op.Response(http.StatusOK).Content) > 1 && !setup.Streams(op) {
		for _, media := range op.Response(http.StatusOK).Content {
			if !contract.IsEvents(media.Type) {
				add("header.Accept", "Accept: "+media.ContentType(), func(r check.Request) check.Request { return r.WithHeader("Accept", media.ContentType()) })
			}
		}
	}
	contentType := func(value string) {
		add("header.Content-Type", "Content-Type: "+value, func(r check.Request) check.Request { return r.WithHeader("Content-Type", value) })
	}
	if !setup.Streams(op) {
		inputs = append(inputs, plan.unreadableHeaders(op)...)
	}
	namesItsThing := op.Safe() || plan.Graph.Subject(op).Form != "" // otherwise a body that is not read would select nothing, and so all
	if op.Body == nil && namesItsThing && !setup.Streams(op) {      // a framework may parse a body that is not there
		contentType(noBoundary)
	}
	if op.Body.Preferred() == nil || setup.Streams(op) {
		return inputs
	}
	for _, media := range op.Body.Content {
		if media != op.Body.Preferred() && media.Schema.Target() == op.Body.Preferred().Schema.Target() && isWritable(media.Type) {
			add("header.Content-Type", "a body as "+media.Type, func(r check.Request) check.Request {
				r.Values.MediaType = media.ContentType()
				return r
			})
		}
	}
	if !namesItsThing {
		return inputs
	}
	for _, value := range []string{noBoundary, "application/json; charset=conform", "conform"} {
		contentType(value)
	}
	if contract.IsJSON(op.Body.Preferred().Type) {
		for description, mangle := range map[string]string{"bytes that are not UTF-8": "\xff", "half of a surrogate pair": `\ud83d`} {
			add("body.encoding", description+" in the body", func(r check.Request) check.Request { return mangled(r, plan.markerToMangle(r), mangle) })
		}
		for description, body := range plan.unparsable(op) {
			add("body.syntax", description+" as the body", func(r check.Request) check.Request {
				r.Values.Body, r.Values.HasBody = []byte(body), true
				return r
			})
		}
	}
	slices.SortStableFunc(inputs, func(a, b Input) int { return strings.Compare(a.Description, b.Description) })
	return inputs
}

// unparsable gives the bodies, by their descriptions, that a JSON parser or the wording of its refusal may fail on.
// A write gets none that it might store, and then fail to show.
func (plan *Source) unparsable(op *contract.Operation) map[string]string {
	bodies := map[string]string{"bytes that are no text": "\xc8\xff"}
	if op.Safe() || !op.Body.Preferred().Schema.MayBe("number") && !plan.isCreate(op) {
		bodies[sample.Infinity] = "1e999"
	}
	return bodies
}

// unreadableHeaders puts a byte that is not UTF-8 in the headers that frameworks and logs read, whatever the contract lists.
func (plan *Source) unreadableHeaders(op *contract.Operation) (inputs []Input) {
	for _, name := range []string{"Accept-Language", "Referer", "User-Agent", "X-Correlation-Id", "X-Request-Id"} {
		if op.Parameter("header", name) != nil || plan.ownerSends(name) {
			continue
		}
		inputs = append(inputs, Input{Description: "a byte that is not UTF-8 in " + name, group: "headers", place: name, Apply: func(r check.Request) check.Request {
			r.Varied = "header." + name
			return r.WithHeader(name, setup.NewMarker()+"\xff")
		}})
	}
	return inputs
}

func isWritable(mediaType string) bool {
	return contract.IsJSON(mediaType) || mediaType == "application/x-www-form-urlencoded" || mediaType == "multipart/form-data"
}

// markerToMangle chooses made-up text of a body, or "". A create's must be a field by itself: a service may store what
// lies deeper as it came, and then be unable to show the thing, or its list, to anyone.
func (plan *Source) markerToMangle(r check.Request) string {
	if !plan.isCreate(r.Operation) {
		return guard.Marker.FindString(expression.Text(r.Values.Body))
	}
	fields := plan.FieldsOf(r)
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if text, _ := fields[name].(string); guard.Marker.MatchString(text) {
			return guard.Marker.FindString(text)
		}
	}
	return ""
}

// mangled has what no JSON encoder writes after a marker of the body. Other text may name somebody else's thing.
func mangled(r check.Request, marker, text string) check.Request {
	if marker != "" {
		r.Values.Rewrite = func(body []byte) []byte { return bytes.Replace(body, []byte(marker), []byte(marker+text), 1) }
	}
	return r
}

package job

import (
	"net/url"
	"regexp"
	"strings"

	"github.com/google/uuid"
)

var (
	// aboutASignature finds the name of a parameter or a member that goes with a link's signature.
	aboutASignature = regexp.MustCompile(`(?i)sig(nature|ned|$)|(^|[^a-z])(access)?token$|expir|valid_?until`)
	unixTime        = regexp.MustCompile(`^\d{10}(\d{3})?$`)
)

// The lengths from which a value is taken for a signature or a time, where no name says so.
const signatureInQuery, signatureInPath = 8, 20

// signedAnew reports whether two values are links to one thing that differ in their signatures.
func signedAnew(was, now any) bool {
	before, after := asLink(was), asLink(now)
	if before == nil || after == nil || was == now || before.Host != after.Host {
		return false
	}
	if before.Path != after.Path {
		return pathSignedAnew(strings.Split(before.Path, "/"), strings.Split(after.Path, "/"))
	}
	for parameter := range strings.SplitSeq(before.RawQuery, "&") {
		name, value, _ := strings.Cut(parameter, "=")
		opaque := len(value) >= signatureInQuery && uuid.Validate(value) != nil || len(name) >= signatureInPath
		changed := after.RawQuery != "" && !strings.Contains("&"+after.RawQuery+"&", "&"+parameter+"&")
		if changed && (opaque || aboutASignature.MatchString(name)) {
			return true
		}
	}
	return false
}

// pathSignedAnew is for a link with its signature in its path. The last segment names the thing, and so does a UUID.
func pathSignedAnew(before, after []string) bool {
	last := len(before) - 1
	if len(after) != len(before) || before[last] != after[last] {
		return false
	}
	for i, segment := range before {
		opaque := len(segment) >= signatureInPath && uuid.Validate(segment) != nil || unixTime.MatchString(segment)
		if segment != after[i] && !opaque {
			return false
		}
	}
	return true
}

// asLink gives a URL, or a path from the root, or else nil.
func asLink(value any) *url.URL {
	text, _ := value.(string)
	link, err := url.Parse(text)
	if err != nil || strings.Contains(text, " ") || link.Host == "" && !strings.HasPrefix(text, "/") {
		return nil
	}
	return link
}

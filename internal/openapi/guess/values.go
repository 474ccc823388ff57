package guess

import (
	"regexp"
	"slices"
	"strings"

	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/resource"
)

// Risk is what a service may do with a text that it is sent.
type Risk int

// The risks, the least first.
const (
	Harmless Risk = iota
	Email
	Host
	Link
	Command
)

// RiskOf goes by a value's format, or else by the last word of its name.
func RiskOf(name, format string) Risk {
	words := resource.Words(name)
	last := ""
	if len(words) > 0 {
		last = strings.TrimSuffix(words[len(words)-1], "s")
	}
	for _, word := range []string{format, last} {
		switch word {
		case "command", "cmd", "script", "shell", "exec", "executable", "entrypoint", "argv":
			return Command
		case "url", "uri", "iri", "uri-reference", "href", "endpoint", "webhook", "callback", "link":
			return Link
		case "host", "hostname", "idn-hostname", "domain":
			return Host
		case "email", "idn-email":
			return Email
		}
	}
	return Harmless
}

var (
	sweeping = verbsOf(`force overwrite replace upsert cascade recursive all default primary notify send dry prune purge delete deleted remove reset`)
	waiting  = verbsOf(`wait timeout delay sleep block blocking poll follow watch hold linger`)
	// saysItCallsOrWaits finds a description of a value that makes the service call another, or keep its reply back.
	saysItCallsOrWaits = regexp.MustCompile(`(?i)\b(to|will|should|server|service) (wait|sleep|pause|block|hold)s?\b|\blong.poll|` +
		`\b(url|address|endpoint|host|server)\b.{0,40}\b(call(ed|s)?|post(ed|s)?|notif(y|ied)|fetch(ed)?|download(ed)?|contact(ed)?|sent)\b|` +
		`\b(calls?|posts?|sends?|notif(y|ies)|fetch(es)?|downloads?|imports?)\b.{0,40}\b(url|address|endpoint|webhook)\b`)
)

var (
	namesDelay      = regexp.MustCompile(`\b(after|delay)\b`)
	saysBeforeStart = regexp.MustCompile(`(?i)\bbefore\b.{0,30}\b(start|run|begin)`)
)

// PutsOff reports whether a field is how long it is until a thing starts, which does not hold the reply back.
func PutsOff(name, description string) bool {
	return namesDelay.MatchString(strings.Join(resource.Words(name), " ")) && saysBeforeStart.MatchString(description) && !Sweeping(name)
}

// Sweeping reports whether an optional field, by its name, may make a write reach beyond the thing that it is for, or
// not happen at all.
func Sweeping(name string) bool {
	return slices.ContainsFunc(resource.Words(name), func(word string) bool { return slices.Contains(sweeping, word) })
}

// CallsOutOrWaits reports whether giving an optional value may make the service call another, run something, or hold
// its reply back. An email address is left to the caller, since a service most often only stores it.
func CallsOutOrWaits(name string, s *contract.Schema, description string) bool {
	if resource.IsID(name) {
		return false
	}
	parts := slices.Concat(s.Any(), resource.Items(s).Any())
	leads := RiskOf(name, "") > Email || slices.ContainsFunc(parts, func(part *contract.Schema) bool { return RiskOf("", part.Format) > Email })
	words := resource.Words(name)
	waits := slices.ContainsFunc(words, func(word string) bool { return word != "block" && slices.Contains(waiting, word) }) || slices.Equal(words, []string{"block"})
	return leads || waits || saysItCallsOrWaits.MatchString(description+" "+s.Description())
}

var selector = regexp.MustCompile(`^(filters?|where|query|selectors?|criteria|match|matchers?|conditions?)$|filter$`)

// IsSelector reports whether a field, by its name, chooses the rows that a write is for.
func IsSelector(name string) bool { return selector.MatchString(resource.Plain(name)) }

// Example is a value for text whose form a schema seldom states, or "".
func Example(name string, s *contract.Schema) string {
	plain, said := resource.Plain(name), strings.ToLower(s.Description())
	switch {
	case plain == "cron" || strings.HasSuffix(plain, "schedule") && strings.Contains(said, "cron"):
		return "0 0 29 2 *" // seldom due
	case plain == "timezone" || plain == "tz":
		return "UTC"
	case plain == "color" || plain == "colour":
		return "#336699"
	}
	return ""
}

var projection = regexp.MustCompile(`^(fields|select|only|projection|columns|exclude(fields)?|omit)$`)

// IsProjection reports whether a parameter chooses the members of a reply, which may then lack required ones.
func IsProjection(name string) bool { return projection.MatchString(resource.Plain(name)) }

// IsMetadata reports whether a field is one in which a service keeps whatever it is given.
func IsMetadata(name string) bool {
	return slices.Contains([]string{"metadata", "meta", "labels", "annotations", "attributes", "properties", "data"}, resource.Plain(name))
}

// ChoosesAnEffect reports whether an enum, such as one of reject, interrupt and rollback, says what a write does to other things.
func ChoosesAnEffect(s *contract.Schema) bool {
	return slices.ContainsFunc(resource.Choices(s), func(value any) bool {
		text, _ := value.(string)
		return slices.Contains([]string{"delete", "rollback", "interrupt", "overwrite", "replace", "cancel", "purge"}, resource.Plain(text))
	})
}

var rateOfChange = regexp.MustCompile(`decay|refill|replenish|drain|accru|per(second|minute|hour)`)

// MovesWithTime reports whether another field is the rate at which this one changes, as slot_decay is for active_slots.
func MovesWithTime(name string, others []string) bool {
	return slices.ContainsFunc(others, func(other string) bool {
		return other != name && rateOfChange.MatchString(resource.Plain(other)) && slices.ContainsFunc(resource.Words(name), func(word string) bool {
			return slices.ContainsFunc(resource.Words(other), func(own string) bool { return resource.Stem(own) == resource.Stem(word) })
		})
	})
}

// IsFolder reports whether a parameter, by its name, may take the path of one.
func IsFolder(name string) bool {
	return slices.Contains([]string{"path", "dir", "directory", "folder"}, resource.Plain(name))
}

// GrantsAccess reports whether a collection, by its name, says who may reach its parent.
func GrantsAccess(collection string) bool {
	grants := verbsOf(`member membership user owner admin collaborator participant team group role permission policy acl grant key token
		maintainer manager access share editor viewer moderator operator principal binding account`)
	return grants.first(resource.Words(collection)) != ""
}

// OtherEnd is the plain name of the parameter that would close the range which one such as start_date opens, or "".
func OtherEnd(name string) string {
	words := resource.Words(name)
	ends := map[string]string{"from": "to", "min": "max", "start": "end", "after": "before", "since": "until", "gte": "lte", "gt": "lt"}
	for i, word := range slices.Backward(words) {
		if ends[word] != "" {
			words[i] = ends[word]
			return strings.Join(words, "")
		}
	}
	return ""
}

var aggregate = regexp.MustCompile(`^(summary|stats|statistics|totals?|overview)$`)

// Aggregates reports whether a read's path is named for figures that are worked out from other things.
func Aggregates(op *contract.Operation) bool {
	return slices.ContainsFunc(lastSegment(op), aggregate.MatchString)
}

package guess

import "regexp"

// These find, in a description, the words that make a behaviour legal or that promise one.
var (
	// SaysOtherwiseAll finds that a write which names no things is for all of them.
	SaysOtherwiseAll = regexp.MustCompile(`(?i)\b(or|otherwise|else|omit\w*|absent|empty|missing|defaults?|none|without|unless|left out|not (given|set|provided|specified))\b[^.]{0,50}\b(all|every\w*|whole|entire)\b|` +
		`\b(all|every\w*)\b[^.]{0,50}\b(omit\w*|absent|empty|default|none|without|unless|left out|not (given|set|provided|specified)|or only)\b`)
	SaysPublic = regexp.MustCompile(`\b(public(ly)?|anyone|everyone|any (authenticated |signed-in )?(user|caller))\b`)
	// SaysSoftDelete finds that what is deleted stays.
	SaysSoftDelete = regexp.MustCompile(`soft|archiv|deactivat|disabl|mark|trash|expir|cancel|retain|kept|schedul|queue`)
	SaysCascade    = regexp.MustCompile(`cascad|(and|with) (all )?(of )?its`)
	// SaysGoesWithIt finds the part of a sentence that names what is deleted along with a thing.
	SaysGoesWithIt = regexp.MustCompile(`\b(?:deletes?|removes?) (?:a |an |the |this )?\w+(?: \w+)?,? (?:together with|along with|and|with) (?:all )?(?:of )?its ([\w ,]+?)(?:,? but\b|[.;]|\s*$)`)
	SaysTaken      = regexp.MustCompile(`exist|taken|duplicate|in use|already|unique`)
	SaysMissing    = regexp.MustCompile(`(?i)(not|n't|must) exist`)
	SaysAnyCase    = regexp.MustCompile(`(?i)case[ -]insensitive|(ignor\w+|regardless of|irrespective of|whatever the|in any) (letter )?case`)
	SaysOnlyOne    = regexp.MustCompile(`(?i)\b(only|at most) (one|once)\b|\b(one|once) (\w+ ){0,2}(per|for each)\b`)
	SaysUnique     = regexp.MustCompile(`(?i)\bunique\b`)
	SaysNotUnique  = regexp.MustCompile(`(?i)(not|non|n't)[ -](\w+ ){0,3}unique|unique (among|within|per) (\w+ )?(active|open|published)`)
	// SaysUniqueName finds "a unique identifier for the task", which says what a value stands for, not that no two things share it.
	SaysUniqueName = regexp.MustCompile(`(?i)\bunique (\w+ )?(identifier|id|key|name|reference)\b`)
	// SaysMayBeIgnored finds that a field may not be kept as it is given.
	SaysMayBeIgnored  = regexp.MustCompile(`(?i)ignor|immutable|cannot|can't|\bonly\b|deprecated|overrid|overwrit|comput|derived|unless|no effect`)
	SaysKeepsOldValue = regexp.MustCompile(`keep|kept|unchanged|retain|preserv|left as|append|merge`)
	// SaysMembersStay finds, in the description of an object, that an update keeps those of its members which it leaves out.
	SaysMembersStay = regexp.MustCompile(`(?i)\b(members|fields|keys|properties)\b[^.]{0,30}\b(omitted|left out|not (given|sent))\b[^.]{0,20}\b(keep|kept|unchanged)\b|` +
		`\bomitted (members|fields|keys|properties) (keep|are kept|(are|stay|remain) unchanged)\b`)
	// SaysOnlyInStates finds a sentence that names all the states in which an action is allowed.
	SaysOnlyInStates   = regexp.MustCompile(`\bonly\b.*\b(can|may)\b|\b(can|may|allowed|possible|valid) only\b|\bonly (allowed|possible|valid|from|when|while|if)\b|\bmust be\b|\bis not\b`)
	SaysReplay         = regexp.MustCompile(`(same|original|first|stored|earlier) (\w+ )?(response|reply|result|answer)|replay|returns the`)
	SaysKeyBoundToBody = regexp.MustCompile(`(different|another|other) (request|body|payload|param)|mismatch`)
	// SaysPartialList finds that a list leaves some things out.
	SaysPartialList = regexp.MustCompile(`(?i)\b(only|except|exclud\w*|unless)\b.*\b(published|active|approved|verified|confirmed|paid|featured|popular|stock)|` +
		`\b(published|active|approved|verified|confirmed|featured|popular)\b`)
	// SaysLooseFilter finds that a filter takes in more than the rows that equal it.
	SaysLooseFilter = regexp.MustCompile(`(?i)include|including|\balso\b|at least|at most|minimum|maximum|or (higher|lower|more|less|above|below|later|earlier)|exclud|\bnot\b|descendant|sub-?categor|ignor|boost|\bshow\b`)
	SaysInclusive   = regexp.MustCompile(`(?i)inclusive|at least|at most|or equal|at or|on or|>=|<=|or (more|less|above|below|higher|lower)|(gte|lte)\b`)
	SaysMatching    = regexp.MustCompile(`(?i)\bmatch|\b(after|with) (the )?filter`)
	SaysWallClock   = regexp.MustCompile(`(?i)local|wall.clock|ignor|naive|offset|time.?zone|(must be|always|only|taken as|treated as) (in )?UTC`)
	// SaysTotalMatches finds that said of all lists, in the description of the whole API.
	SaysTotalMatches = regexp.MustCompile(`(?i)\b(count|total\w*)\W* is\b[^.;]{0,40}\bmatch`)
	SaysExclusive    = regexp.MustCompile(`(?i)(not|non)[ -]?inclusive|exclusive`)
	SaysWhichTime    = regexp.MustCompile(`(?i)^(\w+) (?:(?:on|at) or )?(?:before|after) (?:this|the given)\b`)
	SaysRanked       = regexp.MustCompile(`(?i)semantic|similar|rank|relevan|nearest|vector|fuzzy`)
	SaysEstimate     = regexp.MustCompile(`(?i)estimat|approx|cached|roughly|regardless|whether or not|(before|without|ignoring) (any |the )?filter|unfiltered|this page|sum of`)
	// SaysEver finds that a count takes in things that are gone.
	SaysEver        = regexp.MustCompile(`(?i)\b(ever|never|times|to date|lifetime|all.time|cumulative|so far|historical|been|was|were|made|sent|(creat|plac|receiv|delet|remov|archiv|add|issu)ed)\b`)
	SaysHowMany     = regexp.MustCompile(`(?i)^(the )?(number of|count of|how many)\b|\bcurrent`)
	SaysMinusSorts  = regexp.MustCompile("[`'\"^ (]-")
	SaysPinnedFirst = regexp.MustCompile(`pinned|sticky|featured|grouped|\bfirst\b.*\bthen\b`)
)

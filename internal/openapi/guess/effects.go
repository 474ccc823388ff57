// Package guess holds every guess that conform makes from a contract's names and English descriptions. A guess may
// keep a request from being sent, or a doubtful finding from being a failure; replies decide wherever they can.
package guess

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/resource"
)

// verbs is a set of words that also holds their forms in -s, -es and -ies.
type verbs []string

func verbsOf(text string) verbs { return strings.Fields(text) }

func (v verbs) has(word string) bool {
	return slices.ContainsFunc(v, func(verb string) bool {
		return word == verb || word == verb+"s" || word == verb+"es" || word == strings.TrimSuffix(verb, "y")+"ies"
	})
}

// first is the first of the words that is in the set, or "".
func (v verbs) first(words []string) string {
	if at := slices.IndexFunc(words, v.has); at >= 0 {
		return words[at]
	}
	return ""
}

var (
	// reading verbs say that a call only looks. The list is closed: a sentence that begins with any other verb may change something.
	reading = verbsOf(`get list read fetch return retrieve show find search query filter count check download export view describe look
		lookup stream subscribe watch render display preview validate compare calculate compute estimate provide give obtain load browse
		inspect print report resolve test ping poll wait join follow serve convert format determine enumerate parse tell answer paginate
		diff say output explain summarize summarise expose access verify receive listen tail iterate select redirect see gather collect`)
	// changing verbs say that a call changes something, wherever they lead a name or a sentence.
	changing = verbsOf(`delete remove purge erase wipe truncate prune terminate revoke reset stop destroy clear clean cleanup flush kill halt
		quit restart reboot shutdown teardown cancel abort disable enable activate deactivate suspend pause unpause drain expire invalidate
		restore rollback logout signout create add insert update edit modify toggle increment decrement rotate regenerate approve reject
		retry consume pop dequeue discard dismiss unsubscribe upgrade dispose publish unpublish execute trigger send apply acknowledge
		redeem unlock move rename assign mark set drop reload install uninstall`)
	// searching words end the path of a POST that only reads.
	searching = verbsOf(`search filter query count list find lookup paginate`)
	// stateVerbs move a thing from one state to another, and reach no further.
	stateVerbs = verbsOf(`cancel abort stop interrupt pause resume suspend complete finish close reopen archive unarchive restore lock unlock
		activate deactivate enable disable approve reject accept decline confirm submit assign unassign star unstar pin unpin rename
		resolve mark set update add remove delete clear reset renew extend copy clone duplicate fork move reserve release checkout return`)

	// determiners follow the verb of a sentence such as "Shreds the parcel".
	determiners = []string{"a", "an", "the", "this", "all", "every", "your", "its"}
	// connectives may stand before a determiner, and are no verbs.
	connectives = verbsOf(`for if given whether is are was does do has have all with without in on of from to by as at about when while
		what which where how only also not and or but like use allow let within under into per after before since once`)

	// alsoChanges finds the second half of "Returns the next job and removes it".
	alsoChanges = regexp.MustCompile(`(?i)\b(?:and|then)(?: then| also)? ([a-z]+) (?:it|them|the|a|an|its|all)\b`)
	// usesUp finds that what a call gives cannot be had again.
	usesUp = regexp.MustCompile(`(?i)\b(only once|once only|at most once|single.use|one.time|used up|burn(s|ed|t)? after|(never|not|n't|cannot) (be )?(\w+ ){1,2}(again|twice))\b`)
	// describesDelivery finds a text about a list or a stream, in which "only once" promises no repeats.
	describesDelivery = regexp.MustCompile(`(?i)\b(pages?|paging|paginat\w+|cursors?|events?|streams?|list(s|ed)?|appears?|secrets?|count(s|ed))\b`)
	// takesFromQueue finds "Retrieve the next request from the queue", after which nobody else gets that request.
	takesFromQueue = regexp.MustCompile(`(?i)\b(?:next|oldest|first)\b.{0,40}\b(?:from|off) (?:the|a|its) (?:\w+ )?(queue)\b`)
)

// leads gives the first word of each thing that a contract says of an operation.
func leads(op *contract.Operation) []string {
	var words []string
	for _, text := range []string{op.Summary, op.Description, operationID(op)} {
		if said := resource.Words(text); len(said) > 0 {
			words = append(words, said[0])
		}
	}
	return words
}

// operationID leaves out a prefix such as "session." or "KV_", and is "" where the contract gives none.
func operationID(op *contract.Operation) string {
	if strings.Contains(op.Name, " /") {
		return ""
	}
	return op.Name[strings.LastIndex(op.Name, ".")+1:]
}

// lastSegment is the words of what follows the last slash or colon, or the last parameter, of the path.
func lastSegment(op *contract.Operation) []string {
	form := resource.Form(op.Path)
	return resource.Words(form[strings.LastIndexAny(form, "/:}")+1:])
}

func firstSentence(text string) string {
	sentence, _, _ := strings.Cut(strings.ReplaceAll(text, "\n", ". "), ". ")
	return sentence
}

// imperative is the verb of a text such as "Shred the parcel", or "".
func imperative(text string) string {
	words := resource.Words(firstSentence(text))
	if len(words) < 2 || connectives.has(words[0]) || strings.HasSuffix(words[0], "ly") {
		return ""
	}
	if slices.Contains(determiners, words[1]) || changing.has(words[0]) && !strings.HasSuffix(words[0], "s") {
		return words[0]
	}
	return ""
}

// verbOfRead is imperative, but for the plural that ends the path, as in "Projects the caller may see" of /projects.
func verbOfRead(op *contract.Operation, text string) string {
	verb := imperative(text)
	if strings.HasSuffix(verb, "s") && !changing.has(verb) && slices.Contains(lastSegment(op), verb) {
		return ""
	}
	return verb
}

// Changes gives the word by which a GET says that it changes something, or "".
func Changes(op *contract.Operation) string {
	for _, text := range []string{op.Summary, op.Description} {
		if also := alsoChanges.FindStringSubmatch(firstSentence(text)); also != nil && changing.has(strings.ToLower(also[1])) {
			return also[1]
		}
		if once := usesUp.FindString(text); once != "" && !describesDelivery.MatchString(text) {
			return once
		}
		if takes := takesFromQueue.FindStringSubmatch(firstSentence(text)); takes != nil {
			return "from the " + takes[1]
		}
	}
	if describesItsStream(op) {
		return ""
	}
	// A description is often written more loosely than a summary, so there only the known verbs count.
	if verb := verbOfRead(op, op.Summary); verb != "" && !reading.has(verb) {
		return verb
	}
	verb := verbOfRead(op, op.Description)
	builds := verbsOf("create").has(verb) && op.Summary != "" && reading.has(leads(op)[0]) // as in "Creates a report of"
	if changing.has(verb) && !builds || verb != "" && !reading.has(verb) && op.Summary == "" {
		return verb
	}
	if said := resource.Words(op.Summary + " " + op.Description); len(said) > 0 && reading.has(said[0]) {
		return ""
	}
	named := lastSegment(op)
	if id := resource.Words(operationID(op)); len(id) > 0 && id[0] != "get" {
		if reading.has(id[0]) {
			return ""
		}
		named = append(named[:min(len(named), 1)], id[0])
	}
	if at := slices.IndexFunc(named, func(word string) bool { return slices.Contains(changing, word) }); at >= 0 {
		return named[at]
	}
	return ""
}

// describesItsStream reports whether the operation answers with events, and its first verb says how it sends them.
func describesItsStream(op *contract.Operation) bool {
	ok := op.Response(http.StatusOK)
	streams := ok != nil && slices.ContainsFunc(ok.Content, func(m *contract.Media) bool { return contract.IsEvents(m.Type) })
	return streams && verbsOf("replay send emit push deliver tail follow").has(imperative(cmp.Or(op.Summary, op.Description)))
}

// Subscribes reports whether a POST ends in "events", and answers with them.
func Subscribes(op *contract.Operation) bool {
	media := resource.Success(op)
	return media != nil && contract.IsEvents(media.Type) && slices.Equal(lastSegment(op), []string{"events"})
}

// OnlyReads reports whether a POST says that it searches, filters or counts, and says nothing else.
func OnlyReads(op *contract.Operation) bool {
	if op.Method != http.MethodPost || op.Lists("201", "202") || Hazard(op) != "" {
		return false
	}
	last := lastSegment(op)
	said := resource.Words(strings.Join([]string{op.Summary, firstSentence(op.Description), operationID(op)}, " "))
	if changing.first(slices.Concat(last, said)) != "" || verbsOf("save store replace write sql mutation claim lease take").first(slices.Concat(last, said)) != "" {
		return false
	}
	if verb := imperative(op.Summary); verb != "" && !reading.has(verb) && verb != "run" && verb != "perform" {
		return false
	}
	if verbsOf("validate").first(leads(op)) != "" {
		return !slices.Contains(said, "and") // as in "Validate and replay"
	}
	saysSo := slices.Concat(searching, verbsOf("get read fetch retrieve")).first(leads(op)) != ""
	endsSo := len(last) > 0 && (slices.Contains(searching, last[0]) || slices.Contains(searching, last[len(last)-1]))
	return resource.Success(op) != nil && (saysSo || endsSo)
}

// hazards are what a write may do beyond the thing that it names, each with the words that say so.
var hazards = []struct {
	does  string
	words *regexp.Regexp
}{
	{runsCommand, regexp.MustCompile(`\b(shell|terminals?|pty|tty|consoles?|repl|exec|commands?|bash|scripts?|subprocess|spawns?|eval(uates?)?|` +
		`(runs?|executes?) (a |an |the |some |arbitrary )?(\w+ )?(code|program|binary|snippet|process))\b`)},
	{"publishes", regexp.MustCompile(`\b(publish(es)?|shares?|broadcasts?|announces?|tweets?|deploys?|go live|makes? (\w+ ){0,3}public(ly)?|` +
		`(on|to) the (internet|web|world|public)|for anyone|to everyone)\b`)},
	{"calls out", regexp.MustCompile(`\b(oauth|mirrors?|migrates?|invites?|notify|notifies|(sends?|resends?) (\w+ ){0,3}(e?mail|sms|notification|invitation|webhook))\b`)},
	{"acts on the server itself", regexp.MustCompile(`\b(upgrades?|reboots?|shut ?down|disposes?|installs?|uninstalls?|` +
		`(restarts?|stops?|reloads?|updates?) (\w+ ){0,2}(server|host|machine|daemon|cluster))\b`)},
}

const runsCommand = "runs a command"

// Hazard says what a write may do beyond the thing that it names, as in `runs a command ("shell")`, or is "".
func Hazard(op *contract.Operation) string {
	if op.Method == http.MethodDelete {
		return ""
	}
	said := strings.Join(resource.Words(strings.Join([]string{strings.Join(lastSegment(op), " "), operationID(op), op.Summary, firstSentence(op.Description)}, " ")), " ")
	for _, hazard := range hazards {
		stopsOne := hazard.does == runsCommand && CancelAction.MatchString(op.Path)
		if word := hazard.words.FindString(said); word != "" && !stopsOne {
			return hazard.does + ` ("` + word + `")`
		}
	}
	if media := op.Body.Preferred(); media != nil {
		if name := requiredCommand(media.Schema, commandDepth); name != "" {
			return runsCommand + ` ("` + name + `")`
		}
	}
	return ""
}

// commandDepth is how far into a body a command is looked for. Schemas may refer to themselves.
const commandDepth = 3

// requiredCommand names a field that holds a command, and that the schema or an arm of it requires.
func requiredCommand(s *contract.Schema, depth int) string {
	if depth == 0 {
		return ""
	}
	for _, arm := range s.Any() {
		for _, field := range resource.Fields(arm) {
			if !field.Required {
				continue
			}
			if RiskOf(field.Name, "") == Command {
				return field.Name
			}
			if name := requiredCommand(field.Schema, depth-1); name != "" {
				return name
			}
		}
	}
	return ""
}

var (
	destroys = regexp.MustCompile(`^(bulk|batch|force|hard|soft)?((delet|purg|remov|eras|wip|truncat|prun|terminat|revok|revoc|restor|cancel)(e|es|ed|ing|ions?|ations?|als?|lations?)?|` +
		`(reset|stop|drop|destroy|clear|clean|flush|kill|halt|quit|restart|reboot|rollback|drain)(s|es|ed|ped|ing|ping|ting)?|cleanups?|teardown)(all)?$`)
	inBulk = verbsOf(`bulk batch mass all every matching`)
)

// Sweeps gives the word by which a create says that what it makes is a job that works on other things, or "".
func Sweeps(op *contract.Operation) string {
	said := resource.Words(op.Path[strings.LastIndex(op.Path, "}")+1:] + " " + operationID(op) + " " + op.Summary)
	if at := slices.IndexFunc(said, destroys.MatchString); at >= 0 {
		return said[at]
	}
	return inBulk.first(said)
}

// AppliesCopy reports whether an action puts a backup or the like in the place of what it is a copy of.
func AppliesCopy(op *contract.Operation, kind *resource.Kind) bool {
	isCopy := verbsOf(`backup snapshot checkpoint savepoint dump export image`).first(resource.Words(kind.Collection())) != ""
	return isCopy && verbsOf(`restore revert rollback recover reset activate apply load import`).first(lastSegment(op)) != ""
}

// MovesState reports whether an action's name is that of a change of state, or of a field that such things have.
func MovesState(op *contract.Operation, kind *resource.Kind) bool {
	words := lastSegment(op)
	if len(words) > 0 && stateVerbs.has(words[0]) {
		return true
	}
	var states []string
	for _, field := range resource.Fields(kind.Schema) {
		states = append(states, resource.Words(field.Name)...)
		values, _ := resource.NotNull(field.Schema).Values()
		for _, value := range values {
			text, _ := value.(string)
			states = append(states, resource.Words(text)...)
		}
	}
	return slices.ContainsFunc(words, func(word string) bool {
		stem := strings.TrimRight(word, "ey")
		return len(stem) >= 3 && slices.ContainsFunc(states, func(state string) bool { return strings.HasPrefix(state, stem) })
	})
}

// IsModeOf reports whether an operation has another's name, and a last word that says only how the reply comes.
func IsModeOf(op, plain *contract.Operation) bool {
	words := resource.Words(operationID(op))
	last := len(words) - 1
	return last > 0 && verbsOf(`async sync stream wait`).has(words[last]) && slices.Equal(words[:last], resource.Words(operationID(plain)))
}

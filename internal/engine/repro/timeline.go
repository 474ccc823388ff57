package repro

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

// writer makes the lines of one script.
type writer struct {
	Failure
	*values
	culprit *step
	steps   []*step // those that the script makes

	notes, needs, lines []string
	secrets             map[string]string // the variable for each credential that came from none
	open                []*step           // the calls that are under way
	awaited             map[*step]int     // how many of a stream's events the script has waited for
	taken               map[*variable]bool
}

func (w *writer) add(format string, args ...any) {
	w.lines = append(w.lines, fmt.Sprintf(format, args...))
}

// The pauses that a script keeps are those between these lengths.
const shortestPause, longestPause = 250 * time.Millisecond, 20 * time.Second

// timeline writes the steps as they went: in turn, or beside each other.
func (w *writer) timeline(steps []*step, wrong answer) {
	w.steps, w.awaited, w.taken = steps, map[*step]int{}, map[*variable]bool{}
	for _, v := range w.all {
		if v.needed && v.shape != "" {
			w.add("%s=$(fresh '%s') && export %[1]s", v.name, v.shape)
		}
	}
	var last time.Time
	for i, s := range steps {
		racing := wrong.race && slices.Contains(wrong.steps, s)
		if racing && s != wrong.steps[0] {
			continue
		}
		w.catchUp(s.Started, wrong)
		since := s.since
		if s == w.culprit { // it was read until the check gave up
			since = s.Started
		}
		if gap := since.Sub(last); i > 0 && gap > shortestPause {
			w.add("pause %.1f", min(gap, longestPause).Seconds())
		}
		if racing {
			w.race(wrong.steps)
			continue
		}
		w.take(s.uses)
		overlapped := i+1 < len(steps) && steps[i+1].Started.Before(s.Ended)
		w.begin(s, overlapped || s.Streamed, wrong)
		if last = s.Started; !overlapped {
			last = s.Ended
		}
	}
	w.catchUp(time.Now().Add(time.Hour), wrong)
	w.take(wrong.variables)
	var judged []string
	for _, s := range wrong.steps {
		judged = append(judged, fmt.Sprint(s.number))
	}
	if wrong.whole != nil {
		w.add("\n# The whole stream, to compare with.\ncall %d --max-time 5 %s", len(steps)+1, w.curl(wrong.whole))
		judged = append(judged, fmt.Sprint(len(steps)+1))
	}
	w.add("\nverdict %s %s", quote(w.Secrets.Mask(wrong.test)), strings.Join(judged, " "))
}

// race has one curl send all the requests, which brings them closer together than a process for each.
func (w *writer) race(racers []*step) {
	w.notes = append(w.notes, "# This is a race, so it may need several tries.")
	var numbers, calls []string
	for _, s := range racers {
		w.take(s.uses)
		numbers = append(numbers, fmt.Sprint(s.number))
		calls = append(calls, fmt.Sprintf(`-g --max-time 60 -D "$dir/%d.head" -o "$dir/%[1]d.body" %s`, s.number, w.curl(s)))
	}
	w.add("\n%s", comment(fmt.Sprintf("%s. %s, at once", strings.Join(numbers, ", "), w.culprit.Exchange.Operation.Name)))
	w.add("echo 'This is a race, so it may need several tries.' >&2\nblank %s", strings.Join(numbers, " "))
	w.add("curl -s --no-progress-meter --parallel --parallel-immediate %s", strings.Join(calls, " \\\n  --next "))
	w.add("answered %d", w.culprit.number)
}

func (w *writer) begin(s *step, inBackground bool, wrong answer) {
	if s.Exchange == nil {
		w.hook(s)
		return
	}
	w.add("\n%s", comment(fmt.Sprintf("%d. %s, as %s", s.number, s.Exchange.Operation.Name, s.Exchange.Identity)))
	switch judged := slices.Contains(wrong.steps, s); {
	case s.Status == 0 && !judged:
		w.add("call %d --max-time %.2f %s", s.number, max(s.Ended.Sub(s.Started).Seconds(), 0.05), w.curl(s))
		return
	case inBackground:
		w.add("start %d %s", s.number, w.curl(s))
		w.open = append(w.open, s)
		return
	case s.reads() && !judged:
		seconds := 5 + int(3*min(s.Started.Sub(s.since), time.Minute).Seconds())
		w.add("poll %d %s %d %s", seconds, quote(w.Secrets.Mask(w.settled(s))), s.number, w.curl(s))
	default:
		w.add("call %d %s", s.number, w.curl(s))
	}
	w.served(s)
}

func (w *writer) served(s *step) {
	if s == w.culprit && strings.Contains(w.Reason, "401") { // which is then no sign of a wrong secret
		w.add("answered %d", s.number)
	} else {
		w.add("served %d %d", s.number, s.Status)
	}
}

// settled tests that a read shows what the check went on from.
func (w *writer) settled(s *step) string {
	tests := []string{fmt.Sprintf(".status == %d", s.Status)}
	for _, l := range s.states() {
		test := fmt.Sprintf("(%s) == %s", jqPath(l.path, false), jqText(l.value))
		if end := w.endOf(s, l.path); end != "" && end != l.value { // a state that was passing may be over already
			test = fmt.Sprintf("(%s or (%s) == %s)", test, jqPath(l.path, false), jqText(end))
		}
		tests = append(tests, test)
	}
	for _, v := range w.all {
		if v.needed && v.source == s && v.path != "" {
			tests = append(tests, fmt.Sprintf("any(%s; . != null)", v.path))
		}
	}
	return strings.Join(tests, " and ")
}

var finalState = regexp.MustCompile(`(?i)complete|succe|done|fail|cancel`)

// endOf is the final state in which a later read found the same thing, or "".
func (w *writer) endOf(s *step, path []any) string {
	for _, later := range w.steps[s.number:] {
		if state, _ := valueAt(later.reply, path).(string); later.reads() && later.samePath(s) && finalState.MatchString(state) {
			return state
		}
	}
	return ""
}

// catchUp brings the calls that are under way as far as they were at that time.
func (w *writer) catchUp(until time.Time, wrong answer) {
	w.open = slices.DeleteFunc(w.open, func(s *step) bool {
		ended := s.Ended.Before(until)
		switch {
		case ended && !s.Streamed:
			w.add("finish %d", s.number)
		case ended && s.Whole:
			w.add("await %d false; hangup %[1]d", s.number)
		case s.Streamed:
			w.awaitEvents(s, until)
			if ended && slices.Contains(wrong.steps, s) && wrong.whole == nil {
				w.add("pause 1") // for what should follow
			}
			if ended {
				w.add("hangup %d", s.number)
			}
		}
		if ended {
			w.served(s)
		}
		return ended
	})
}

// awaitEvents waits for as many events, of the name of the last that the check had read, as it had.
func (w *writer) awaitEvents(s *step, until time.Time) {
	read := 0
	for read < len(s.Events) && s.Events[read].At.Before(until) {
		read++
	}
	if before, waited := w.awaited[s]; waited && before == read {
		return
	}
	w.awaited[s] = read
	if read == 0 {
		w.add("await %d '.status > 0'", s.number)
		return
	}
	name, count := s.Events[read-1].Name, 0
	for _, event := range s.Events[:read] {
		if event.Name == name {
			count++
		}
	}
	w.add("await %d %s", s.number, quote(fmt.Sprintf(`[.events[]? | select((.event // "") == %s)] | length >= %d`, w.Secrets.Mask(jqText(name)), count)))
}

// take reads from the replies the variables that have not been read yet.
func (w *writer) take(variables []*variable) {
	for _, v := range variables {
		if v.path != "" && !w.taken[v] {
			w.taken[v] = true
			w.add("take %s %d %s", v.name, v.source.number, quote(w.Secrets.Mask(v.path)))
		}
	}
}

func (w *writer) hook(s *step) {
	w.add("\n%s", comment(fmt.Sprintf("%d. The hook %s", s.number, s.Hook)))
	failed := quote("The hook " + s.Hook + " failed.")
	switch {
	case s.Request != nil:
		w.add("call %d %s", s.number, w.curl(s))
		if s.accepted() {
			w.add("holds '.status >= 200 and .status < 300' %d || stop %s", s.number, failed)
		}
	case s.Container != "":
		variable := Variable(s.Container, "container")
		w.need(variable, "the name of the Docker container of "+s.Container)
		w.add(`docker exec "$%s" %s >&2 || stop %s`, variable, w.command(s), failed)
	case s.Command != nil:
		w.add("%s >&2 || stop %s", w.command(s), failed)
		w.notes = slices.Compact(append(w.notes, "# A hook runs a command, so start this in the folder of the config."))
	default:
		w.need("CONFORM_RESTART", "a command that kills the target and starts it again")
		w.add(`sh -c "$CONFORM_RESTART" >&2 || stop %s`, failed)
	}
}

func (w *writer) need(variable, what string) {
	if !slices.ContainsFunc(w.needs, func(line string) bool { return strings.HasPrefix(line, "need "+variable+" ") }) {
		w.needs = append(w.needs, "need "+variable+" "+quote(what))
	}
}

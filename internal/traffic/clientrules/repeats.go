package clientrules

import (
	"fmt"
	"math"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/conform/conform/internal/text/jsonvalue"
	"github.com/conform/conform/internal/traffic/recent"
	"github.com/conform/conform/internal/wire/exchange"
)

const (
	// retryWindow is how long after a request its twin may be a retry of it.
	retryWindow = time.Minute
	// timerSlack allows for coarse timers, and for a recording's clock.
	timerSlack = 50 * time.Millisecond
)

// The innocent readings of a request that comes again.
const (
	unlessNewSubmit = "that is legal if the client gave up, and sent the same body on purpose"
	unlessReplay    = "that is legal if it is meant as the same submit, and a fault if it is a new one"
	unlessNewCall   = "that is legal if it is a new call, and no retry"
	unlessOtherRead = "that is legal if it is another reader, and no retry"
	unlessRefused   = "the first had no effect, but the contract says never to retry it"
)

// fate is what became of an attempt.
type fate int

const (
	pending  fate = iota
	served        // 2xx
	lost          // the client cannot know whether it took effect
	putOff        // 429 or 503
	rejected      // any other refusal
)

func fateOf(status int) fate {
	switch {
	case status/100 == 2:
		return served
	case status == http.StatusTooManyRequests, status == http.StatusServiceUnavailable:
		return putOff
	case status == 0, status >= 500 && status != http.StatusNotImplemented:
		return lost
	}
	return rejected
}

// attempt is what is remembered of a request, in case it comes again.
type attempt struct {
	exchange    *exchange.Exchange
	digest, key string
	status      int
	fate        fate
	answered    time.Time
	wait        time.Duration // its Retry-After
	writes      int           // how many had succeeded when it was answered

	followed, adjacent bool // its twin came; as the caller's very next submit
	afterTrouble       bool // it may itself be a retry, so it says nothing of the client's habits
	doubt, early       *finding
	route              habits // of its operation, if it is a submit with no key
}

func (a *attempt) troubled() bool { return a.fate == lost || a.fate == putOff }

func (a *attempt) story() string {
	if a.status == 0 {
		return "its reply was lost"
	}
	return "it got " + strconv.Itoa(a.status)
}

// tally counts attempts, and those that were followed by their twin: at all, and at once.
type tally struct{ all, followed, adjacent int }

func (t *tally) count(a *attempt, by int) {
	t.followed += by
	if a.adjacent {
		t.adjacent += by
	}
}

// habits compares how often a request comes again after trouble with how often it does after a success. One repeat
// may be on purpose. Repeats that follow trouble, and only trouble, are retries.
type habits map[fate]*tally

func (h habits) of(f fate) *tally {
	if h[f] == nil {
		h[f] = &tally{}
	}
	return h[f]
}

// retries reports whether at least that share of the troubled attempts came again, with under a 1% chance of that
// at the rate at which successes do.
func (h habits) retries(share float64, fates ...fate) bool {
	var troubled tally
	for _, f := range fates {
		t := h.of(f)
		troubled = tally{troubled.all + t.all, troubled.followed + t.followed, troubled.adjacent + t.adjacent}
	}
	calm := h.of(served)
	unlikely := func(repeats, habitual int) bool {
		n := float64(troubled.all)
		q, p := float64(repeats)/n, float64(habitual)/float64(max(calm.all, 1))
		if repeats < 2 || q < share || p > 1.0/3 {
			return false
		}
		chernoff := math.Pow(p/q, q*n) * math.Pow((1-p)/(1-q), (1-q)*n)
		return chernoff < 0.01
	}
	return unlikely(troubled.followed, calm.followed) || unlikely(troubled.adjacent, calm.adjacent)
}

type callerKey struct{ caller, key string }

// repeats judges the requests that come again: client.idempotency and client.retry.
type repeats struct {
	*Binding
	sameKey, newKey, waits, once, unchanged findings

	byDigest   recent.Map[string, *attempt]
	byKey      recent.Map[callerKey, *attempt]
	lastSubmit recent.Map[string, *attempt] // by caller
	writes     int

	submits, singles habits
	keyless          map[string]habits // by operation, since a client may retry on one route alone
	firstKeyed       string            // the digest of the first submit with a key
	keyed            bool              // a doubted retry followed a submit that had a key
	proper, patient  int               // retries with the same key; those that waited
	paused, prompt   int               // doubted retries that waited out Retry-After; those that had none, and came within a second
}

func (r *repeats) request(c *Call) {
	if c.Digest == "" {
		return
	}
	if r.submits == nil {
		r.submits, r.singles, r.keyless = habits{}, habits{}, map[string]habits{}
	}
	header, isSubmit := r.Keys[c.Operation.Name]
	now := &attempt{exchange: c.Exchange, digest: c.Digest, key: c.Request.Header.Get(header)}
	c.attempt = now
	twin := r.byDigest.Take(c.Digest)
	if twin != nil && twin.fate != pending && c.Started.Sub(twin.answered) > retryWindow+twin.wait {
		twin = nil
	}
	if !c.Operation.Safe() {
		r.byDigest.Put(c.Digest, now)
	}
	if isSubmit && now.key == "" {
		if r.keyless[c.Operation.Name] == nil {
			r.keyless[c.Operation.Name] = habits{}
		}
		now.route = r.keyless[c.Operation.Name]
	}
	if isSubmit {
		defer r.lastSubmit.Put(c.Caller, now)
	}
	if now.key != "" && r.reusesKey(c, now) || twin == nil {
		return
	}
	r.judgeWait(c, twin, false)
	r.judgeUnchanged(c, twin)
	switch {
	case isSubmit:
		r.submitAgain(c, twin)
	case slices.Contains(r.AtMostOnce, c.Operation.Name):
		r.singleAgain(c, twin)
	}
}

// reusesKey judges a submit by the last one with its key, and reports whether it is that one again.
func (r *repeats) reusesKey(c *Call, now *attempt) bool {
	id := callerKey{c.Caller, now.key}
	before := r.byKey.Get(id)
	r.byKey.Put(id, now)
	if r.firstKeyed == "" {
		r.firstKeyed = c.Digest
	} else if r.firstKeyed != c.Digest {
		r.newKey.tested++
	}
	switch {
	case before == nil:
		return false
	case before.digest != c.Digest:
		if before.fate != rejected { // a request that was mended is still the same submit
			r.newKey.fail(fmt.Sprintf("the key %s of one submit came again on a different one", jsonvalue.Brief(now.key)), before.exchange, c.Exchange)
		}
		return false
	case before.fate == served:
		r.newKey.suspect(unlessReplay, "a submit came again with its key, after it had been answered", before.exchange, c.Exchange)
	case before.troubled():
		r.proper++
		before.early.clear()
		if before.doubt.clear() {
			r.submits.of(before.fate).count(before, -1)
		}
	}
	r.judgeWait(c, before, true)
	r.judgeUnchanged(c, before)
	return true
}

func (r *repeats) submitAgain(c *Call, twin *attempt) {
	twin.followed, twin.adjacent = true, r.lastSubmit.Get(c.Caller) == twin
	if twin.fate == served && !twin.afterTrouble {
		r.submits.of(served).count(twin, 1)
	}
	if twin.route != nil && (twin.fate == lost || twin.fate == served && !twin.afterTrouble) {
		t := twin.route.of(twin.fate)
		if t.count(twin, 1); twin.afterTrouble {
			t.all++
		}
	}
	if !twin.troubled() {
		return
	}
	c.attempt.afterTrouble = true
	r.submits.of(twin.fate).count(twin, 1)
	how := "with a new key"
	if twin.key == "" {
		how = "although it had no key"
	} else if r.keyed = true; c.attempt.key == "" {
		how = "without its key"
	}
	twin.doubt = r.sameKey.suspect(unlessNewSubmit, fmt.Sprintf("a submit was sent again %s, after %s", how, twin.story()), twin.exchange, c.Exchange)
	switch gap := c.Started.Sub(twin.answered); {
	case twin.wait > 0 && gap >= twin.wait-timerSlack && twin.adjacent:
		r.paused++
	case twin.wait == 0 && gap < time.Second-2*timerSlack:
		r.prompt++
	}
}

func (r *repeats) singleAgain(c *Call, twin *attempt) {
	twin.followed = true
	reason := fmt.Sprintf("%s was sent again after %s", c.Operation.Name, twin.story())
	switch {
	case twin.troubled():
		c.attempt.afterTrouble = true
		r.singles.of(twin.fate).count(twin, 1)
		r.once.suspect(unlessNewCall, reason, twin.exchange, c.Exchange)
	case twin.fate == rejected:
		r.once.suspect(unlessRefused, reason, twin.exchange, c.Exchange)
	case twin.fate == served && !twin.afterTrouble:
		r.singles.of(served).count(twin, 1)
	}
}

// judgeWait holds a request to the Retry-After of its twin. certain says that it is a retry.
func (r *repeats) judgeWait(c *Call, twin *attempt, certain bool) {
	if twin.wait == 0 {
		return
	}
	gap := c.Started.Sub(twin.answered)
	reason := fmt.Sprintf("the request came again after %s, and Retry-After was %s", gap.Round(time.Millisecond), twin.wait)
	switch {
	case gap >= twin.wait-timerSlack:
		r.patient++
	case certain:
		r.waits.fail(reason, twin.exchange, c.Exchange)
	case c.Operation.Safe():
		r.waits.suspect(unlessOtherRead, reason, twin.exchange, c.Exchange)
	default:
		twin.early = r.waits.suspect(unlessNewCall, reason, twin.exchange, c.Exchange)
	}
}

// judgeUnchanged lets a request come again after 422 where a write in between may have mended its cause.
func (r *repeats) judgeUnchanged(c *Call, twin *attempt) {
	if twin.status == http.StatusRequestEntityTooLarge && twin.wait == 0 || twin.status == http.StatusUnprocessableEntity && twin.writes == r.writes {
		r.unchanged.fail("the request came again unchanged after "+twin.story(), twin.exchange, c.Exchange)
	}
}

func (r *repeats) answer(c *Call, a Answer) {
	if a.succeeded() && !c.Operation.Safe() {
		r.writes++
	}
	now := c.attempt
	if now == nil {
		return
	}
	now.status, now.fate, now.answered, now.writes = a.Status, fateOf(a.Status), a.At, r.writes
	if a.Status >= 400 {
		now.wait = retryAfter(a)
	}
	final := a.Status == http.StatusRequestEntityTooLarge || a.Status == http.StatusUnprocessableEntity
	if final {
		r.unchanged.tested++
	}
	if now.wait > 0 {
		r.waits.tested++
	}
	if c.Operation.Safe() && (final || now.wait > 0) {
		r.byDigest.Put(c.Digest, now)
	}
	habits, rule := r.singles, &r.once
	if _, isSubmit := r.Keys[c.Operation.Name]; isSubmit {
		habits, rule = r.submits, &r.sameKey
	} else if !slices.Contains(r.AtMostOnce, c.Operation.Name) {
		return
	}
	// A retry that is not followed says nothing against the habit, since the client may retry only once.
	if now.route != nil && !now.afterTrouble {
		t := now.route.of(now.fate)
		if t.all++; now.followed {
			t.count(now, 1)
		}
	}
	switch t := habits.of(now.fate); {
	case now.troubled():
		rule.tested++
		t.all++
	case now.fate == served && !now.afterTrouble:
		if t.all++; now.followed { // its twin overlapped it
			t.count(now, 1)
		}
	}
}

func retryAfter(a Answer) time.Duration {
	text := a.Header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(text, 10, 31); err == nil {
		return time.Duration(seconds) * time.Second
	}
	until, err := http.ParseTime(text)
	sent, dateErr := http.ParseTime(a.Header.Get("Date"))
	if err != nil || dateErr != nil {
		return 0
	}
	return max(until.Sub(sent)-time.Second, 0) // both are rounded to seconds
}

func (r *repeats) conclude() {
	if r.submits == nil {
		return
	}
	const most = 0.75
	// A submit with no key that was put off has started nothing, so sending that again stays a warning.
	byHabit := r.submits.of(served).all > 0 &&
		(r.submits.retries(most, lost) || r.keyed && (r.submits.retries(most, putOff) || r.submits.retries(most, lost, putOff)))
	for _, route := range r.keyless {
		byHabit = byHabit || route.of(served).all > 0 && route.retries(most, lost)
	}
	// Where every body is the same, the clock still tells: a client that has given up does not wait out Retry-After.
	byClock := r.proper == 0 && r.paused >= 2 && r.prompt > 0 && (r.keyed || r.submits.of(lost).followed >= 2)
	if byHabit || byClock {
		r.sameKey.prove(r.sameKey.doubt(unlessNewSubmit))
	}
	if r.singles.retries(0.5, lost, putOff) {
		r.once.prove(r.once.doubt(unlessNewCall))
	}
	if early := r.waits.doubt(unlessOtherRead); early.count >= 2 && early.count > r.patient {
		r.waits.prove(early)
	}
}

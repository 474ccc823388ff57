package clientrules

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/conform/conform/internal/text/jsonvalue"
	"github.com/conform/conform/internal/traffic/recent"
	"github.com/conform/conform/internal/wire/exchange"
)

// What is remembered of one log.
const (
	maxIDs  = 64
	maxCuts = 8
)

// The innocent readings of a stream that is opened from another place than expected.
const (
	unlessSecondRead = "that is legal if the client gave up, and then read the stream anew"
	unlessPolled     = "that is legal if the client went over to polling, and then read the stream anew"
	unlessUnread     = "that is legal if the client had not read the later events when the connection broke"
	unlessKnown      = "that is legal if the client knows the id from elsewhere"
	unlessChance     = "that is legal if it is the same id by chance"
	unlessGaveUp     = "that is legal if the client gave up on purpose"
)

// eventLog is what a client was given of one log, over all its connections.
type eventLog struct {
	ids       []string // the last that came whole
	vague     bool     // the client may know ids that are not among them
	cuts      []*cut   // that have not been resumed
	calm      bool     // its first reader came to its end, and no other has come
	readers   int
	restarts  int  // after cuts
	abandoned bool // a reader that had started anew was cut too, and none has come since
	eviction  *eviction
}

type cut struct {
	exchange  *exchange.Exchange
	operation string
	last      string
	asked     bool // the client has since made another call about the log
	doubt     *finding
}

type eviction struct {
	exchange      *exchange.Exchange
	refused       string
	points        []string // from which to resume
	recovered     bool
	doubt, unused *finding
}

// reader is one connection to a log.
type reader struct {
	log            *eventLog
	last           string
	ended, settled bool
}

// resumes judges where streams are opened from: client.resume and client.evicted.
type resumes struct {
	*Binding
	lastID, afresh, recovery findings

	logs                   recent.Map[string, *eventLog]
	latest                 []*eventLog // the last few that were read
	cuts, proper, restored int
	calm, rereads          int // logs that were read whole at the first try; those of them that were read again
	abandoned              int
	persistent             bool // one log was started anew after each of two cuts
}

func (r *resumes) logOf(c *Call) *eventLog {
	name := r.Log(c)
	log := r.logs.Get(name)
	if log == nil {
		log = &eventLog{}
		r.logs.Put(name, log)
	}
	return log
}

func (r *resumes) request(c *Call) {
	name, id := c.Operation.Name, c.Request.Header.Get("Last-Event-ID")
	if log := r.logs.Get(r.Log(c)); log != nil && !slices.Contains(r.Resumable, name) {
		for _, at := range log.cuts {
			at.asked = true
		}
	}
	switch {
	case r.Eviction != nil && name == r.Eviction.Recovery:
		if e := r.logOf(c).eviction; e != nil {
			e.recovered = true
			e.unused.clear()
		}
	case slices.Contains(r.Afresh, name):
		log := r.logOf(c)
		c.reader = &reader{log: log}
		// A standard EventSource sends back any id that the stream itself gave it.
		if id != "" && !log.vague && !slices.Contains(log.ids, id) {
			r.afresh.fail(fmt.Sprintf("%s cannot be resumed, and was opened with Last-Event-ID %s", name, jsonvalue.Brief(id)), c.Exchange)
		} else if len(log.cuts) > 0 {
			r.afresh.tested++
		}
		log.cuts = nil
	case slices.Contains(r.Resumable, name):
		log := r.logOf(c)
		c.reader = &reader{log: log, last: id}
		log.readers++
		if log.abandoned {
			log.abandoned = false
			r.abandoned--
		}
		if log.eviction != nil && r.afterEviction(c, log, id) {
			return
		}
		if isStart(id) && !slices.Contains(log.ids, id) {
			id = ""
		}
		r.open(c, log, id)
	}
}

func (r *resumes) open(c *Call, log *eventLog, id string) {
	if i := slices.IndexFunc(log.cuts, func(at *cut) bool { return at.last == id }); i >= 0 && id != "" {
		log.cuts[i].doubt.clear()
		log.cuts = slices.Delete(log.cuts, i, i+1)
		r.proper++
		r.lastID.tested++
		return
	}
	known := id == "" || log.vague || slices.Contains(log.ids, id)
	shown := jsonvalue.Brief(id)
	i := slices.IndexFunc(log.cuts, func(at *cut) bool { return at.doubt == nil && at.operation == c.Operation.Name })
	if i < 0 {
		switch {
		case id == "" && log.calm:
			log.calm = false
			r.rereads++
		case known:
		case slices.ContainsFunc(r.latest, func(other *eventLog) bool { return other.ids[len(other.ids)-1] == id }):
			r.lastID.suspect(unlessChance, fmt.Sprintf("Last-Event-ID is %s, which another stream ended with and this one never sent", shown), c.Exchange)
		default:
			r.lastID.suspect(unlessKnown, fmt.Sprintf("Last-Event-ID is %s, which this stream never sent", shown), c.Exchange)
		}
		return
	}
	at := log.cuts[i]
	r.lastID.tested++
	after := "the stream was cut after the event " + jsonvalue.Brief(at.last)
	switch {
	case id == "" && at.asked:
		at.doubt = r.lastID.suspect(unlessPolled, after+", and later read from its start", at.exchange, c.Exchange)
	case id == "":
		log.restarts++
		r.persistent = r.persistent || log.restarts > 1
		at.doubt = r.lastID.suspect(unlessSecondRead, after+", and opened again with no Last-Event-ID", at.exchange, c.Exchange)
	case known || precedes(id, at.last):
		at.doubt = r.lastID.suspect(unlessUnread, fmt.Sprintf("%s, and resumed from %s, which repeats events", after, shown), at.exchange, c.Exchange)
	default:
		r.lastID.fail(fmt.Sprintf("%s, and resumed from %s, which had not come whole", after, shown), at.exchange, c.Exchange)
		log.cuts = slices.Delete(log.cuts, i, i+1)
	}
}

// isStart recognises the common ways to say "from the start".
func isStart(id string) bool { return id == "0" || id == "-1" }

func precedes(a, b string) bool {
	first, errA := strconv.ParseUint(a, 10, 64)
	second, errB := strconv.ParseUint(b, 10, 64)
	return errA == nil && errB == nil && first < second
}

// afterEviction judges the next opening of a log that refused one. It reports false for what is another reader's.
func (r *resumes) afterEviction(c *Call, log *eventLog, id string) bool {
	e := log.eviction
	resumed := slices.Contains(e.points, cmp.Or(id, "0"))
	if !resumed && id != e.refused && slices.ContainsFunc(log.cuts, func(at *cut) bool { return at.last == id }) {
		return false
	}
	r.recovery.tested++
	e.unused.clear()
	after := fmt.Sprintf("after %d with %s %s, ", r.Eviction.Status, r.Eviction.Member, e.points[0])
	switch {
	case resumed && e.recovered:
		r.restored++
		e.doubt.clear()
	case resumed:
		r.recovery.fail(after+"the client resumed without calling "+r.Eviction.Recovery+", so it lost events", e.exchange, c.Exchange)
	case id == "":
		if e.doubt == nil {
			e.doubt = r.recovery.suspect(unlessSecondRead, after+"the stream was opened with no Last-Event-ID", e.exchange, c.Exchange)
		}
		return true
	case e.doubt != nil && id != e.refused: // the reader that started anew goes on
		return false
	default:
		r.recovery.fail(after+"the client resumed from "+jsonvalue.Brief(id), e.exchange, c.Exchange)
	}
	log.eviction = nil
	log.add(id)
	return true
}

func (r *resumes) answer(c *Call, a Answer) {
	if r.Eviction != nil && c.Operation.Name == r.Eviction.Recovery && a.succeeded() {
		log := r.logOf(c)
		if from := a.Body.Get(r.Eviction.Member); log.eviction == nil {
			log.vague = true // it gives ids too
		} else if !from.IsNil() {
			log.eviction.points = append(log.eviction.points, resumePoints(from)...)
		}
	}
	if c.reader == nil {
		return
	}
	log := c.reader.log
	switch {
	case a.Unseen:
		log.vague, log.cuts, log.eviction, c.reader = true, nil, nil, nil
	case r.Eviction != nil && a.Status == r.Eviction.Status && !a.Body.Get(r.Eviction.Member).IsNil():
		if old := log.eviction; old != nil {
			old.unused.clear()
		}
		log.eviction = &eviction{
			exchange: c.Exchange, refused: c.reader.last, points: resumePoints(a.Body.Get(r.Eviction.Member)),
			unused: r.recovery.suspect(unlessGaveUp, fmt.Sprintf("after %d the client neither called %s nor resumed", a.Status, r.Eviction.Recovery), c.Exchange),
		}
	case fateOf(a.Status) == lost || fateOf(a.Status) == putOff:
		r.end(c, Broken) // the resume is still owed
	}
}

// resumePoints are the first id that is kept, and the one before it, since Last-Event-ID is exclusive.
func resumePoints(from jsonvalue.Node) []string {
	return []string{strconv.Itoa(from.Int()), strconv.Itoa(from.Int() - 1)}
}

func (l *eventLog) add(id string) {
	if slices.Contains(l.ids, id) {
		return
	}
	if len(l.ids) == maxIDs {
		// Numbers that were let go are still known by their order.
		_, err := strconv.ParseUint(l.ids[0], 10, 64)
		l.vague = l.vague || err != nil
		l.ids = slices.Delete(l.ids, 0, 1)
	}
	l.ids = append(l.ids, id)
}

func (r *resumes) event(c *Call, frame exchange.Frame) {
	reader := c.reader
	if reader == nil {
		return
	}
	if frame.HasID {
		reader.last = frame.ID
		reader.log.add(frame.ID)
	}
	if frame.HasData {
		reader.settled = r.Settles(frame)
		if r.Ends != nil && r.Ends(frame) {
			r.finish(reader)
		}
	}
}

// finish notes that a reader has had the whole of its log.
func (r *resumes) finish(reader *reader) {
	if !reader.ended && reader.log.readers == 1 {
		reader.log.calm = true
		r.calm++
	}
	reader.ended = true
}

func (r *resumes) end(c *Call, how Ending) {
	reader := c.reader
	if reader == nil {
		return
	}
	log, afresh := reader.log, slices.Contains(r.Afresh, c.Operation.Name)
	if len(log.ids) > 0 && !slices.Contains(r.latest, log) {
		r.latest = append(r.latest[max(0, len(r.latest)-1):], log)
	}
	switch {
	case reader.ended, how == HungUp:
	case how == Closed && r.Ends == nil:
		r.finish(reader)
	case how == Closed && reader.settled:
	case reader.last != "" && !isStart(reader.last) || afresh:
		if !afresh {
			r.cuts++
		}
		if log.restarts > 0 && !log.abandoned {
			log.abandoned = true
			r.abandoned++
		}
		log.cuts = append(log.cuts[max(0, len(log.cuts)-maxCuts+1):], &cut{exchange: c.Exchange, operation: c.Operation.Name, last: reader.last})
	}
}

// conclude takes a doubt for a fault where it is the client's usual way.
func (r *resumes) conclude() {
	usual := func(rule *findings, unless string, innocent int) {
		if d := rule.doubt(unless); d.count >= 2 && d.count > innocent {
			rule.prove(d)
		}
	}
	// A client that gives up, and reads each run twice, starts anew without a cut too, and not after a second one.
	if readsTwice := 2*r.rereads > r.calm || r.abandoned > 0; r.persistent || !readsTwice {
		usual(&r.lastID, unlessSecondRead, (r.cuts-1)/2)
		usual(&r.recovery, unlessSecondRead, r.restored)
	}
	usual(&r.lastID, unlessUnread, r.proper/2)
	usual(&r.lastID, unlessChance, 0)
}

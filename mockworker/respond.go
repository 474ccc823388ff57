package mockworker

import "time"

const askLifetime = 5 * time.Minute

// park holds a run, still running, until its live question or elicitation is answered.
func (w *Worker) park(r *run, b *step) {
	r.ask = b
	w.asks[r.callID(b.call)] = r
	w.schedule(r, w.scaled(askLifetime), func() { w.wakeParked(r) })
}

func (w *Worker) unpark(r *run) {
	if r.ask != nil {
		delete(w.asks, r.callID(r.ask.call))
		r.ask = nil
	}
}

func (w *Worker) wakeParked(r *run) {
	w.unpark(r)
	w.proceed(r, w.thinkTime())
}

func (w *Worker) respondToQuestion(c *call) reply {
	return w.respond(c, toolQuestion, record(need("answers", answersShape())), object{"questionId": c.path("id")})
}

func (w *Worker) respondToElicitation(c *call) reply {
	body := record(
		need("action", enum("accept", "decline", "cancel")),
		may("content", mapOf(oneOf(aString(), aNumber(), aBoolean(), strs()))),
	)
	if w.faults.NestedElicitationAccepted {
		body = record(need("action", enum("accept", "decline", "cancel")))
	}
	return w.respond(c, toolElicit, body, object{"elicitationId": c.path("id"), "action": c.body["action"]})
}

func (w *Worker) respond(c *call, tool string, body shape, ack object) reply {
	r := w.asks[c.path("id")]
	waiting := r != nil && r.owner == c.principal && r.replica == c.replica && r.ask.tool == tool && !r.stopping
	if err := body(c.body); err != nil && (waiting || !w.faults.RespondLooksUpFirst) {
		return badRequest("body: " + err.Error())
	}
	if waiting {
		w.wakeParked(r)
	} else if !w.faults.RespondAcceptsUnknownID {
		return notFound("request")
	}
	return ok(ack).with("delivery", "applied")
}

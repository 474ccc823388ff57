package validate

import (
	"github.com/conform/conform/internal/text/jsonvalue"
	"github.com/conform/conform/internal/wire/stream"
)

// Event checks one event, and returns its data: decoded where it is JSON, else as a string.
// A comment, or a block with no data, is no event: it gives nil and no problem.
func (r Reply) Event(e stream.Event) (any, []Problem) {
	if !e.HasData || e.Comment {
		return nil, nil
	}
	if data, passes := r.unreadEvent(e); passes {
		return data, nil
	}
	data, err := jsonvalue.Decode(e.Data)
	if err != nil {
		data = string(e.Data)
	}
	p := r.plan
	if p == nil || p.checker == nil {
		return data, nil
	}
	if p.typeMember != "" && e.Name != "" {
		if object, ok := data.(map[string]any); ok {
			if _, typed := object[p.typeMember]; !typed {
				object[p.typeMember] = e.Name
			}
		}
	}
	problems := r.checkData(e, data, err)
	if object, _ := data.(map[string]any); problems != nil && p.either != nil && object["data"] == nil {
		// The data is not itself an {event, data}, so the schema must be about the event around it.
		problems = r.checkEnvelope(p.either, e, data)
		if problems != nil && r.checkEnvelope(p.either, e, string(e.Data)) == nil {
			problems = nil
		}
	}
	return data, problems
}

// checkData passes data that fits in a reading that the schema speaks of: as JSON, or as text.
func (r Reply) checkData(e stream.Event, data any, notJSON error) []Problem {
	p := r.plan
	if !p.text {
		if notJSON != nil {
			return r.notJSON("data", e.Data, notJSON)
		}
		return r.checkReading(e, data)
	}
	if _, isString := data.(string); p.parsed && !isString {
		problems := r.checkReading(e, data)
		if problems != nil && r.checkReading(e, string(e.Data)) == nil {
			return nil
		}
		return problems
	}
	problems := r.checkReading(e, string(e.Data))
	if _, quoted := data.(string); problems != nil && quoted && notJSON == nil && !p.content && r.checkReading(e, data) == nil {
		return nil
	}
	return problems
}

func (r Reply) checkReading(e stream.Event, data any) []Problem {
	if r.plan.envelope {
		return r.checkEnvelope(r.plan.checker, e, data)
	}
	return r.check("data", data)
}

func (r Reply) checkEnvelope(k *checker, e stream.Event, data any) []Problem {
	frame := map[string]any{"data": data}
	if e.Name != "" {
		frame["event"] = e.Name
	}
	if e.HasRetry {
		frame["retry"] = e.Retry
	}
	if e.HasID {
		frame["id"] = e.ID
	}
	if e.HasID && r.plan.numericID {
		if id, err := jsonvalue.Decode([]byte(e.ID)); err == nil && typeOf(id) != stringType {
			frame["id"] = id
		}
	}
	problems := r.checkWith(k, frameName, frame)
	if problems != nil && e.Name == "" && r.plan.anonymous {
		frame["event"] = "message"
		return r.checkWith(k, frameName, frame)
	}
	return problems
}

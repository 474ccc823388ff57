package check

import (
	"cmp"
	"slices"

	"github.com/conform/conform/internal/config"
	"github.com/conform/conform/internal/engine/repro"
	"github.com/conform/conform/internal/outcome/results"
	"github.com/conform/conform/internal/wire/exchange"
)

// maxFindings is the most causes that one result lists.
const maxFindings = 20

// record writes a stop into a result, masked.
func (e *Env) record(result *results.Check, stop *Stop, log *exchange.Log) {
	secrets := e.Client.Secrets
	result.Outcome, result.Reason, result.Source = stop.Outcome, secrets.Mask(stop.Reason), cmp.Or(stop.Place, result.Source)
	if stop.Outcome == results.Skip {
		return
	}
	own := e.finding(stop)
	result.Request, result.Operation, result.Status, result.Violations, result.Findings = own.Request, own.Operation, own.Status, nil, nil
	for _, v := range stop.Violations {
		result.Violations = append(result.Violations, e.described(v))
	}
	for _, also := range stop.Also {
		result.Reason += "; also: " + secrets.Mask(also.Reason)
	}
	about := []*exchange.Exchange{stop.Exchange}
	for _, cause := range stop.causes() {
		result.Findings, about = append(result.Findings, e.finding(cause)), append(about, cause.Exchange)
	}
	result.Evidence, result.Omitted = log.Evidence(secrets, evidenceKept, about...)
	if stop.Outcome == results.Fail && log.Trace != nil {
		result.Script = e.script(stop, log)
	}
}

func (e *Env) script(stop *Stop, log *exchange.Log) []string {
	failure := repro.Failure{Records: log.Trace.Records(), Culprit: stop.Exchange, Reason: stop.Reason, Target: e.Target, Secrets: e.Client.Secrets}
	if len(stop.Violations) > 0 {
		failure.Violation = &stop.Violations[0]
	}
	if owner, err := e.Roster.Caller(config.Owner); err == nil {
		failure.Owner = owner.Header
	}
	return repro.Lines(failure)
}

func (e *Env) described(v exchange.Violation) results.Violation {
	return results.Violation{
		Operation: v.Exchange.Operation.Name, Status: v.Exchange.Status(), Place: e.Client.Secrets.Mask(v.Where()), Kind: cmp.Or(v.Invariant, v.Kind),
	}
}

func (e *Env) finding(stop *Stop) results.Finding {
	mask := e.Client.Secrets.Mask
	f := results.Finding{Cause: mask(stop.Cause), Reason: mask(stop.Reason), Source: stop.Place}
	if about := stop.Exchange; about != nil {
		f.Request, f.Operation, f.Status = mask(about.Line()), about.Operation.Name, about.Status()
	}
	return f
}

// causes gives a stop for each distinct cause of a failure, or none if it has one that names no cause.
func (s *Stop) causes() []*Stop {
	var all []*Stop
	for _, v := range s.Violations {
		all = append(all, &Stop{Cause: v.Cause(), Reason: v.Message, Exchange: v.Exchange, Place: results.Place(v.Position)})
	}
	if s.Violations == nil && (s.Cause != "" || s.Also != nil) {
		all = append([]*Stop{s}, s.Also...)
	}
	var distinct []*Stop
	for _, one := range all {
		known := slices.ContainsFunc(distinct, func(other *Stop) bool { return other.Cause == one.Cause })
		if !known && s.Outcome == results.Fail {
			distinct = append(distinct, one)
		}
	}
	return distinct[:min(len(distinct), maxFindings)]
}

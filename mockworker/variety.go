package mockworker

import (
	"sync/atomic"
	"time"
)

// A variant is a legal alternative to the plain behaviour. A seed turns on about half of them.
type variant uint64

const (
	// On the wire.
	variantCRLF variant = iota
	variantBareCR
	variantByteOrderMark
	variantComments
	variantTightFields
	variantIDLast
	variantUnnamedEvents
	variantCutFrames
	variantCharset
	variantIndentedJSON
	variantDelays
	variantEagerHeartbeat

	// In the data.
	variantExtraFields
	variantOtherWording
	variantOpaqueIDs
	variantZoneOffset
	variantEventIDGaps
	variantUntypedFleetData
	variantNullFields
	variantNoMCP
	variantDegradedMCP
	variantShortPages
	variantRevisionJumps
	variantSparseEntrySeq

	// In how runs go.
	variantSecondApproval
	variantSlowCancel
	variantFailureAsDone
	variantDenyEndsRun
	variantExpiryBySLA
	variantStatusOnTail
	variantCloseOnSuspend
	variantStaleReceipt
	variantSteerApplied

	// Where the contract allows more than one answer.
	variantMissingToken401
	variantPolicyNeedsPrincipal
	variantRefuseBadQuery
	variantKeySpansRoutes
	variantKeyCoversBody
	variantForeignSession403
	variantBusyStream400
	variantWrongToken404
	variantDecideAnyGate
	variantInboxIgnoresOwner
	variantForeignTraceOpen
	variantListIgnoresQuota
	variantNoRetryAfter
	variantDeleteSuspended
	variantFreshReadSkipsEvicted
	variantOverwriteIsFresh
	variantEditUnchecked
	variantSyncBadID404

	// New choices go last, so that each seed keeps its earlier ones.
	variantSlowRuns
	variantSlowerCancel
	variantRunSurvivesRestart
	variantQuickUsesTool
	variantIgnoresRecipes
	variantRefusesNUL
	variantDeniedToolAsks
)

// variety takes the choices of one seed. It is safe without the worker's lock.
type variety struct {
	seed  uint64
	rolls atomic.Uint64
}

// mix is the SplitMix64 finaliser.
func mix(x uint64) uint64 {
	x += 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

func (v *variety) varies(q variant) bool {
	return v.seed != 0 && mix(mix(v.seed)+uint64(q))&1 == 1
}

// roll returns the seed's next number below n.
func (v *variety) roll(n int) int {
	return int(mix(mix(^v.seed)+v.rolls.Add(1)) % uint64(n))
}

// jitter is a delay that is usually zero and always under 3 ms.
func (v *variety) jitter() time.Duration {
	if !v.varies(variantDelays) || v.roll(4) != 0 {
		return 0
	}
	return time.Duration(v.roll(3000)) * time.Microsecond
}

// thinkTime is how long a run waits before it starts, or goes on after a gate.
func (v *variety) thinkTime() time.Duration {
	if !v.varies(variantSlowRuns) {
		return 0
	}
	return time.Duration(5+v.roll(40)) * time.Millisecond
}

// stopTime is how long a slow cancel or preempt takes.
func (v *variety) stopTime() time.Duration {
	if v.varies(variantSlowerCancel) {
		return time.Duration(20+v.roll(60)) * time.Millisecond
	}
	return time.Duration(1+v.roll(3)) * time.Millisecond
}

// varyFields drops the optional fields that this seed never sends, and may add an unknown one.
// The choice depends on the name alone, so that two reads of one thing agree.
func (v *variety) varyFields(o object, optional ...string) object {
	if v.seed == 0 {
		return o
	}
	for _, name := range optional {
		h := v.seed
		for _, c := range name {
			h = mix(h + uint64(c))
		}
		if h%3 == 0 {
			delete(o, name)
		}
	}
	if v.varies(variantExtraFields) {
		o["mockExtension"] = object{"note": "ignore unknown fields: naïve 世界 🙂", "values": []any{1, nil}}
	}
	return o
}

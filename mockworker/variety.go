package mockworker

import (
	"sync/atomic"
	"time"
)

// A quirk is a legal alternative to the plain behaviour. A seed turns on about half of them.
type quirk uint64

const (
	// On the wire.
	quirkCRLF quirk = iota
	quirkBareCR
	quirkByteOrderMark
	quirkComments
	quirkTightFields
	quirkIDLast
	quirkUnnamedEvents
	quirkCutFrames
	quirkCharset
	quirkIndentedJSON
	quirkDelays
	quirkEagerHeartbeat

	// In the data.
	quirkExtraFields
	quirkOtherWording
	quirkOpaqueIDs
	quirkZoneOffset
	quirkEventIDGaps
	quirkUntypedFleetData
	quirkNullFields
	quirkNoMCP
	quirkDegradedMCP
	quirkShortPages
	quirkRevisionJumps
	quirkSparseEntrySeq

	// In how runs go.
	quirkSecondApproval
	quirkSlowCancel
	quirkFailureAsDone
	quirkDenyEndsRun
	quirkExpiryBySLA
	quirkStatusOnTail
	quirkCloseOnSuspend
	quirkStaleReceipt
	quirkSteerApplied

	// Where the contract allows more than one answer.
	quirkMissingToken401
	quirkPolicyNeedsPrincipal
	quirkRefuseBadQuery
	quirkKeySpansRoutes
	quirkKeyCoversBody
	quirkForeignSession403
	quirkBusyStream400
	quirkWrongToken404
	quirkDecideAnyGate
	quirkInboxIgnoresOwner
	quirkForeignTraceOpen
	quirkListIgnoresQuota
	quirkNoRetryAfter
	quirkDeleteSuspended
	quirkFreshReadSkipsEvicted
	quirkOverwriteIsFresh
	quirkEditUnchecked
	quirkSyncBadID404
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

func (v *variety) varies(q quirk) bool {
	return v.seed != 0 && mix(mix(v.seed)+uint64(q))&1 == 1
}

// roll returns the seed's next number below n.
func (v *variety) roll(n int) int {
	return int(mix(mix(^v.seed)+v.rolls.Add(1)) % uint64(n))
}

// jitter is a delay that is usually zero and always under 3 ms.
func (v *variety) jitter() time.Duration {
	if !v.varies(quirkDelays) || v.roll(4) != 0 {
		return 0
	}
	return time.Duration(v.roll(3000)) * time.Microsecond
}

// loosen drops the optional fields that this seed never sends, and may add an unknown one.
// The choice depends on the name alone, so that two reads of one thing agree.
func (v *variety) loosen(o object, optional ...string) object {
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
	if v.varies(quirkExtraFields) {
		o["mockExtension"] = object{"note": "ignore unknown fields: naïve 世界 🙂", "values": []any{1, nil}}
	}
	return o
}

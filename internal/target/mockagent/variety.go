package mockagent

import "math/rand/v2"

// variety is a choice among the readings that the specification allows. Its zero value is the plain one.
type variety struct {
	rpcOnly, restOnly bool
	rpcPath, tenant   string

	answersWithMessage bool // a quick request gets a Message, and no Task
	oldStatuses        bool // 409 and 415, as in version 1.0.0
	subscribeByGet     bool
	onlyOwnMediaType   bool // HTTP+JSON takes application/a2a+json alone
	problemDetails     bool // for input that is not valid
	rpcStatuses        bool // a JSON-RPC error has the HTTP status of the other binding
	rpcErrorAsEvent    bool
	closingSnapshot    bool
	staysOpenOnInput   bool
	joinsChunks        bool
	noTimestamps       bool
	countsIDs          bool
	refusesContext     bool // one that the agent did not make
	cancelsLater       bool
	refusesRecancel    bool
	shortPages         bool
	dropsEndedConfigs  bool
	noExtendedCard     bool
	keepAlives         bool
	duplicatesPushes   bool
	pushesStatusOnly   bool
	busy               bool // now and then it has no room for a new task
	redoesAfterRestart bool
	keepsEnded         int // of each caller, if not all
}

func newVariety(seed uint64) variety {
	if seed == 0 {
		return variety{rpcPath: "/rpc"}
	}
	random := rand.New(rand.NewPCG(seed, 0))
	oneIn := func(n int) bool { return random.IntN(n) == 0 }
	v := variety{
		rpcOnly: seed%4 == 1, restOnly: seed%4 == 2, answersWithMessage: seed%5 == 0,
		rpcPath: []string{"/a2a", "/a2a/", "/"}[random.IntN(3)], tenant: []string{"", "acme"}[random.IntN(2)],
		refusesContext: oneIn(3), dropsEndedConfigs: oneIn(3), noExtendedCard: oneIn(3),
	}
	for _, choice := range []*bool{
		&v.oldStatuses, &v.subscribeByGet, &v.onlyOwnMediaType, &v.problemDetails, &v.rpcStatuses, &v.rpcErrorAsEvent, &v.closingSnapshot,
		&v.staysOpenOnInput, &v.joinsChunks, &v.noTimestamps, &v.countsIDs, &v.cancelsLater, &v.refusesRecancel, &v.shortPages, &v.keepAlives,
		&v.duplicatesPushes, &v.pushesStatusOnly, &v.busy, &v.redoesAfterRestart,
	} {
		*choice = oneIn(2)
	}
	v.keepsEnded = []int{0, 2, 12}[random.IntN(3)]
	return v
}

package a2a

import (
	"net/http"
	"slices"

	"github.com/conform/conform/internal/checks/scripted"
)

func versionRules() []rule {
	return []rule{{
		id: "a2a.version/unsupported", run: refusesAnotherVersion,
		sentence: "A version that the interface does not support is VersionNotSupported (section 3.6.2).",
	}, {
		id: "a2a.version/absent", run: takesNoVersionForOld,
		sentence: "A call with no A2A-Version is one of version 0.3, so an agent that offers no 0.3 does not serve it (section 3.6.2).",
	}, {
		id: "a2a.version/patch", run: ignoresPatchNumber,
		sentence: "A patch number plays no part in the choice of a version (section 3.6).",
	}, {
		id: "a2a.version/every-method", run: everyMethodHasAVersion,
		sentence: "Each method refuses a version whose major or minor number it does not support (section 3.6.2).",
	}}
}

// inVersion gives the arguments of a call. A nil version leaves the header out.
func inVersion(version any, params object) scripted.Args {
	return scripted.Args{Header: object{"A2A-Version": version}, Body: params}
}

func refusesAnotherVersion(c caller) {
	a := c.callWith("SendMessage", inVersion("99.0", object{}))
	c.refuses("a message with A2A-Version 99.0", a, "VersionNotSupported")
	c.expectRESTStatus(a, http.StatusBadRequest)
}

func takesNoVersionForOld(c caller) {
	if slices.Contains(c.Global("agent").Get("versions").Texts(), "0.3") {
		c.Skipf("the card also offers version 0.3")
	}
	c.refuses("a message with no A2A-Version", c.callWith("SendMessage", inVersion(nil, object{})))
}

func ignoresPatchNumber(c caller) {
	a := c.callWith("GetTask", inVersion("1.0.99", object{"id": c.unknownID()}))
	c.Expect(a.error() != "VersionNotSupported", "expected A2A-Version 1.0.99 to be served as 1.0, got VersionNotSupported")
}

func everyMethodHasAVersion(c caller) {
	for _, version := range []string{"99.0", "1.99"} {
		c.eachMethod(inVersion(version, nil), func(method string, a answer) {
			c.refuses(method+" with A2A-Version "+version, a, "VersionNotSupported")
		})
	}
}

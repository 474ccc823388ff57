package a2a

import "github.com/conform/conform/internal/traffic/clientrules"

// BindClient adds what the specification asks of a client, and where its calls go.
func BindClient(b *clientrules.Binding) {
	b.Directory, b.Payload = "GetAgentCard", "result"
	b.Refuses = func(c *clientrules.Call) string {
		if c.Operation.Name != b.Directory && c.Request.Header.Get("A2A-Version") == "" && !c.Query.Has("A2A-Version") {
			return "the request has no A2A-Version, so the agent takes it for 0.3 (section 3.6.1)"
		}
		return ""
	}
}

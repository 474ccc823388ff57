package builtin

import "github.com/conform/conform/internal/outcome/results"

func promise(name string, prefixes ...string) results.Promise {
	return results.Promise{Name: name, Prefixes: prefixes}
}

func workerPromises() []results.Promise {
	return []results.Promise{
		promise("Replies match the contract", "shape/", "bounds/", "unknown-id/"),
		promise("Streams resume, in order and on time", "stream."),
		promise("Idempotency", "idempotency."),
		promise("Approvals and gates", "approval.", "gate.", "exemptions/", "inbox/", "respond/"),
		promise("Isolation and authentication", "owner.", "auth.", "secrets/"),
		promise("Durability across a restart", "durable."),
		promise("Life of a run", "run.", "submit.", "subagent.", "workflows/"),
		promise("Sessions, memory and sync", "session.", "memory/", "sync."),
		promise("Policy, budgets and quotas", "policy.", "budget.", "quota/", "usage/"),
		promise("Lists, traces and the fleet", "paging/", "trace/", "fleet/"),
		promise("Capabilities are truthful", "capability.", "models/", "mcp/"),
		promise("Search under concurrency and volume", "explore."),
	}
}

func a2aPromises() []results.Promise {
	return []results.Promise{
		promise("Replies match the contract", "shape/", "a2a.json", "a2a.bindings"),
		promise("The Agent Card is truthful", "a2a.card", "a2a.capability", "a2a.version"),
		promise("Life of a task", "a2a.send", "a2a.get", "a2a.cancel", "a2a.terminal", "a2a.task-id", "a2a.context", "a2a.history", "a2a.auth-required"),
		promise("Streams and subscriptions", "a2a.stream", "a2a.subscribe", "a2a.fan-out"),
		promise("Lists", "a2a.list"),
		promise("Push notifications", "a2a.push"),
		promise("Errors and validation", "a2a.errors", "a2a.validation"),
		promise("Isolation and authentication", "a2a.isolation", "a2a.auth"),
		promise("What the config promises", "a2a.promise"),
		promise("Durability across a restart", "durable.", "a2a.durable"),
		promise("Search under concurrency and volume", "explore."),
	}
}

// GeneralPromises are those that any API may have checks for. A built-in suite's own come first.
func GeneralPromises() []results.Promise {
	return []results.Promise{
		promise("Replies match the contract", "shape/", "bounds/", "unknown-id/"),
		promise("Isolation and authentication", "auth.", "owner.", "inferred.access", "inferred.scope", "inferred.wrong-parent", "inferred.write-only", "job.tenants"),
		promise("No input causes a server error", "inferred.server-error"),
		promise("Lists, filters and sorting", "inferred.paging", "inferred.filter", "inferred.sort", "job.list"),
		promise("Streams resume, in order and on time", "inferred.resume", "job.resume", "job.events"),
		promise("Idempotency", "inferred.idempotency", "job.idempotency"),
		promise("Writes that overlap", "inferred.race", "inferred.etag", "inferred.unique", "job.one-at-a-time"),
		promise("What is written is read back", "inferred."),
		promise("Durability across a restart", "job.restart"),
		promise("Life of a job", "job."),
		promise("What passes to and from the model", "model."),
		promise("Search under concurrency and volume", "explore."),
	}
}

package mockworker

import (
	"net/http"
	"time"
)

const defaultModel = "mock-large-1"

func (w *Worker) capabilities(*call) reply {
	on := !w.minimal
	o := object{
		"version": "1.0.0-mock", "scenarios": []string{"default", "code-review"}, "pricingConfigured": true,
		"asyncRuns": on, "artifacts": on, "approvals": on, "leader": on, "sessionSync": on, "resumeAt": on,
		// Reading, appending and clearing list no 501, so they are on in every profile.
		"memory": true, "memoryWrite": true,
	}
	if w.faults.SyncAdvertisedButOff {
		o["sessionSync"] = true
	}
	if w.faults.SyncHiddenButServed {
		o["sessionSync"] = false
	}
	return ok(w.varyFields(o, "scenarios", "pricingConfigured"))
}

func (w *Worker) models(c *call) reply {
	if w.faults.QuotaStopsCatalog && w.overQuota(c.principal) {
		return w.quotaRefusal(c.principal)
	}
	efforts := []string{"minimal", "low", "medium", "high"}
	large := w.varyFields(object{
		"name": "large", "id": defaultModel, "provider": "mock", "reasoning": true, "vision": true,
		"contextWindow": 200_000, "maxOutputTokens": 8192, "supportedEffortLevels": efforts,
	}, "provider", "vision", "contextWindow", "maxOutputTokens")
	small := object{"name": "small", "id": "mock-small-1", "provider": "mock", "reasoning": false, "vision": false}
	models := []object{large, small}
	if w.faults.ModelsLeakAPIKey {
		small["apiKey"] = "not-a-real-key"
	}
	if w.faults.EffortOnPlainModel {
		small["supportedEffortLevels"] = efforts
	}
	if w.faults.EmptyEffortOnPlainModel {
		small["supportedEffortLevels"] = []string{}
	}
	if w.faults.DefaultAliasListed {
		models = append(models, object{"name": "default", "id": defaultModel})
	}
	o := object{"models": models, "default": defaultModel}
	if w.faults.RequiredFieldMissing {
		delete(o, "default")
	}
	return ok(o)
}

func (w *Worker) globalPolicy(c *call) reply {
	o := object{
		"autonomy":        "supervised",
		"commandPolicy":   []object{{"command": "ls", "decision": "allow"}, {"command": "rm", "decision": "ask"}},
		"approvalRequire": []any{"shell", object{"tool": "publish"}},
		"limits": object{
			"maxTaskCostUsd": maxTaskCostUSD, "maxTaskTokens": maxTaskTokens,
			"maxPrincipalCostUsd": quotaMicroUSD / 1e6, "costQuotaWindowSec": quotaWindowSec,
		},
	}
	if w.minimal || w.varies(variantNullFields) {
		o["autonomy"] = nil
	}
	if w.faults.PolicyDiffersByPrincipal {
		o["approvalRequire"] = []string{"shell", c.principal}
	}
	if w.faults.PolicyLeaksToken {
		o["serviceAuth"] = w.token
	}
	r := ok(w.varyFields(o, "commandPolicy"))
	if w.faults.UndocumentedStatus {
		r.status = http.StatusNonAuthoritativeInfo
	}
	return r
}

func (w *Worker) mcpStatus(*call) reply {
	o := object{"asOf": w.iso(time.Now()), "servers": []object{
		{"name": "forms", "status": "connected", "serverInfo": object{"name": "forms", "version": "1.0.0"}, "toolNames": []string{"fill"}},
		{"name": "archive", "status": "failed", "error": "the server did not start"},
	}}
	if w.faults.ConnectedServerHasError {
		o["servers"] = []object{{"name": "forms", "status": "connected", "error": "none"}}
	}
	if w.faults.MCPPanelCached {
		o["asOf"] = w.iso(time.Unix(1_700_000_000, 0))
	}
	switch {
	case w.faults.DegradedWithServers:
		o["degraded"] = true
	case w.minimal || w.varies(variantNoMCP):
		o["servers"] = []object{}
		if w.varies(variantDegradedMCP) {
			o["degraded"] = true
		}
	}
	r := ok(o)
	if w.faults.WrongMediaType {
		r.header = http.Header{"Content-Type": {"text/plain"}}
	}
	return r
}

func (w *Worker) metricsSummary(*call) reply {
	return ok(object{
		"runsStarted": w.runsStarted, "runsActive": w.active.all.len(), "runsKept": len(w.runs),
		"sessions": len(w.sessions), "pendingApprovals": w.pending.all.len(),
	})
}

package mockworker

type route struct {
	pattern string
	handle  func(*call) reply // called with the lock held
	body    shape             // nil when the route takes no JSON body
	traits  traits
}

type traits uint8

const (
	optional      traits = 1 << iota // 501 in the minimal profile
	anonymous                        // needs no principal
	metrics                          // takes the metrics token
	outlivesCrash                    // its reply is sent although the worker goes down
)

func (w *Worker) routes() []route {
	const (
		ses  = "/v1/sessions/{sessionId}"
		task = "/v1/assistant/tasks/{taskId}"
	)
	submit := w.taskShape()
	note := record(need("content", aString()))
	bySession := record(need("sessionId", textOf(1, unbounded)))
	return []route{
		{"GET /v1/capabilities", w.capabilities, nil, anonymous},
		{"GET /v1/models", w.models, nil, 0},
		{"GET /v1/policy", w.globalPolicy, nil, anonymous},
		{"GET /v1/usage", w.usage, nil, 0},
		{"GET /metrics/summary", w.metricsSummary, nil, anonymous | metrics},

		{"POST /v1/tasks", w.submitTask, submit, 0},
		{"POST /v1/tasks/stream", w.submitStream, submit, 0},
		{"POST /v1/runs", w.submitRun, submit, optional},
		{"GET /v1/runs/{taskId}", w.getRun, nil, 0},
		{"GET /v1/runs/{taskId}/events", w.runEvents, nil, 0},
		{"POST /v1/runs/{taskId}/cancel", w.cancelRun, nil, optional},
		{"POST /v1/runs/{taskId}/steer", w.steerRun, record(need("text", aString()), may("mode", enum("all", "one-at-a-time"))), 0},
		{"POST /v1/runs/{taskId}/subagents/{target}/steer", w.steerSubagent, note, 0},

		{"GET /v1/tasks", w.listTasks, nil, 0},
		{"GET /v1/tasks/source-summary", w.sourceSummary, nil, 0},
		{"GET /v1/tasks/{taskId}/turns", w.listTurns, nil, 0},
		{"GET /v1/tasks/{taskId}/artifacts", w.listArtifacts, nil, optional},
		{"GET /v1/tasks/{taskId}/stream", w.runEvents, nil, 0},

		{"GET /v1/sessions", w.listSessions, nil, optional},
		{"GET " + ses, w.getSession, nil, 0},
		{"DELETE " + ses, w.deleteSession, nil, optional},
		{"POST " + ses + "/fork", w.forkSession, nil, optional},
		{"GET " + ses + "/policy", w.getPolicy, nil, optional},
		{"PUT " + ses + "/policy", w.putPolicy, w.policyShape(), optional},
		{"GET " + ses + "/mcp", w.mcpStatus, nil, 0},

		{"GET /v1/memory", w.getMemory, nil, 0},
		{"DELETE /v1/memory", w.clearMemory, nil, 0},
		{"POST " + ses + "/memory", w.appendNote, note, 0},
		{"PATCH " + ses + "/memory/{noteId}", w.editNote, note, optional},
		{"DELETE " + ses + "/memory/{noteId}", w.forgetNote, nil, optional},

		{"GET " + ses + "/sync/manifest", w.pullManifest, nil, optional},
		{"GET " + ses + "/sync/entries", w.pullEntries, nil, optional},
		{"GET " + ses + "/sync/snapshots/{key}/blobs/{hash}", w.pullBlob, nil, optional},
		{"PUT " + ses + "/sync/blobs/{hash}", w.pushBlob, nil, optional},
		{"POST " + ses + "/sync/plan", w.planSync, record(need("entryIds", strs())), optional},
		{"POST " + ses + "/sync/import", w.stageImport, importShape(), optional},
		{"POST " + ses + "/sync/import/{stagingId}/entries", w.commitImport, nil, optional},

		{"GET /v1/approvals", w.listApprovals, nil, 0},
		{"POST /v1/approvals/{sessionId}/decide", w.decide, w.decisionShape(), 0},
		{"GET /v1/approvals/{sessionId}/exemptions", w.listExemptions, nil, optional},
		{"DELETE /v1/approvals/{sessionId}/exemptions/{toolName}", w.revokeExemption, nil, optional},

		{"GET /v1/assistant/inbox", w.inbox, nil, 0},
		{"GET /v1/assistant/tasks", w.assistantTasks, nil, 0},
		{"POST " + task + "/resume", w.resumeTask, nil, optional},
		{"POST " + task + "/plan_review", w.reviewPlan, w.planReviewShape(), optional},
		{"POST " + task + "/preempt", w.preempt, nil, optional},

		{"POST /v1/elicitations/{id}/respond", w.respondToElicitation, record(), optional},
		{"POST /v1/questions/{id}/respond", w.respondToQuestion, record(), optional},
		{"GET /v1/workflows", w.listWorkflows, nil, optional},
		{"GET /v1/workflows/{workflowRunId}", w.getWorkflow, nil, optional},
		{"GET /v1/workflows/{workflowRunId}/stream", w.streamWorkflow, nil, optional},
		{"GET /v1/fleet/stream", w.streamFleet, nil, optional},
		{"POST /v1/leader", w.startLeader, record(need("objective", aString()), may("sessionId", aString()), may("jobId", textOf(1, maxJobID))), optional},
		{"GET /v1/leader/{leaderRunId}", w.getLeader, nil, 0},

		{"POST /control/evict-events", w.evictEvents, record(need("taskId", aString())), anonymous},
		{"POST /control/expire-approval", w.expireApproval, bySession, anonymous},
		{"POST /control/grant-exemption", w.grantExemption, record(need("sessionId", aString()), need("toolName", textOf(1, 256))), anonymous},
		{"POST /control/exhaust-quota", w.exhaustQuota, record(need("principal", textOf(1, unbounded))), anonymous},
		{"POST /control/fail-blob-store", w.failBlobStore, bySession, anonymous},
		{"POST /control/disown-session", w.disownSession, bySession, anonymous},
		{"POST /control/provoke", w.provoke, provocationShape(), anonymous},
		{"POST /control/restart", w.restart, nil, anonymous | outlivesCrash},

		{"/", func(*call) reply { return notFound("route") }, nil, anonymous},
	}
}

// An A2A agent on the official JavaScript SDK, in both bindings. The text of a message picks its task.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";

import { AgentCard, Task, TaskArtifactUpdateEvent, TaskStatusUpdateEvent } from "@a2a-js/sdk";
import { AgentEvent, DefaultRequestHandler, InMemoryTaskStore } from "@a2a-js/sdk/server";
import { agentCardHandler, jsonRpcHandler, restHandler } from "@a2a-js/sdk/server/express";
import express from "express";

const port = Number(process.argv[2]);
const users = new Map([["Bearer owner-token", "owner"], ["Bearer stranger-token", "stranger"]]);
const stops = new Map([["input", "INPUT_REQUIRED"], ["auth", "AUTH_REQUIRED"], ["failing", "FAILED"], ["rejected", "REJECTED"]]);
const unfinished = new Map(); // by task id

const status = (state, message) => ({ state: `TASK_STATE_${state}`, message, timestamp: new Date().toISOString() });
const publishStatus = (bus, ids, state, message) =>
  bus.publish(AgentEvent.statusUpdate(TaskStatusUpdateEvent.fromJSON({ ...ids, status: status(state, message) })));

const executor = {
  async execute({ taskId, contextId, task, userMessage }, bus) {
    const ids = { taskId, contextId };
    const stop = new AbortController();
    unfinished.set(taskId, { ids, stop });
    bus.publish(AgentEvent.task(task
      ? { ...task, status: Task.fromJSON({ status: status("WORKING") }).status }
      : { ...Task.fromJSON({ id: taskId, contextId, status: status("SUBMITTED") }), history: [userMessage] }));
    publishStatus(bus, ids, "WORKING");
    const text = userMessage.parts[0]?.content?.value;
    if (stops.has(text)) {
      publishStatus(bus, ids, stops.get(text), { ...ids, messageId: randomUUID(), role: "ROLE_AGENT", parts: [{ text: `Stopped for: ${text}` }] });
      return;
    }
    const chunks = text === "chatty" ? Array.from({ length: 20 }, (_, n) => `${n} `) : ["ok"];
    for (const [n, chunk] of chunks.entries()) {
      await sleep(text === "long" ? 600_000 : n && 50, null, { signal: stop.signal }).catch(() => {});
      if (stop.signal.aborted) return;
      const artifact = { artifactId: "answer", parts: [{ text: chunk }] };
      bus.publish(AgentEvent.artifactUpdate(TaskArtifactUpdateEvent.fromJSON({ ...ids, artifact, append: n > 0, lastChunk: n === chunks.length - 1 })));
    }
    unfinished.delete(taskId);
    publishStatus(bus, ids, "COMPLETED");
  },

  async cancelTask(taskId, bus) {
    const going = unfinished.get(taskId);
    if (!going) return;
    unfinished.delete(taskId);
    publishStatus(bus, going.ids, "CANCELED");
    going.stop.abort();
  },
};

const card = AgentCard.fromJSON({
  name: "JavaScript example",
  description: "Runs the task that a message names.",
  version: "1.0.0",
  supportedInterfaces: [
    { url: `http://127.0.0.1:${port}/rpc`, protocolBinding: "JSONRPC", protocolVersion: "1.0" },
    { url: `http://127.0.0.1:${port}/rest`, protocolBinding: "HTTP+JSON", protocolVersion: "1.0" },
  ],
  capabilities: { streaming: true, pushNotifications: true },
  securitySchemes: { bearer: { httpAuthSecurityScheme: { scheme: "Bearer" } } },
  securityRequirements: [{ schemes: { bearer: {} } }],
  defaultInputModes: ["text/plain"],
  defaultOutputModes: ["text/plain"],
  skills: [{ id: "script", name: "Script", description: "Runs a named task.", tags: ["test"] }],
});

const requestHandler = new DefaultRequestHandler(card, new InMemoryTaskStore(), executor);
const userBuilder = async (request) => ({ isAuthenticated: true, userName: users.get(request.headers.authorization) });

express()
  .use("/.well-known/agent-card.json", agentCardHandler({ agentCardProvider: requestHandler }))
  .use((request, response, next) => {
    if (users.has(request.headers.authorization)) return next();
    response.status(401).set("WWW-Authenticate", "Bearer").json({ error: { code: 401, message: "a bearer token is needed" } });
  })
  .use("/rpc", jsonRpcHandler({ requestHandler, userBuilder }))
  .use("/rest", restHandler({ requestHandler, userBuilder }))
  .listen(port, "127.0.0.1");

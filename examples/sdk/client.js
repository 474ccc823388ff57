// A very small SDK for the agent worker: it submits a run, and follows its events.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";

const tries = 4;

export class Client {
  constructor(url, token, principal) {
    this.url = url;
    this.headers = { authorization: `Bearer ${token}`, "x-agent-principal": principal };
  }

  async submit(request) {
    const headers = { ...this.headers, "content-type": "application/json", "idempotency-key": randomUUID() };
    for (let n = 0; n < tries; n++) {
      const reply = await fetch(`${this.url}/v1/runs`, { method: "POST", headers, body: JSON.stringify(request) }).catch(() => null);
      if (reply?.ok) return reply.json();
      if (reply && reply.status !== 429 && reply.status !== 503) throw new Error(`the submit got ${reply.status}`);
      await sleep(1000 * Number(reply?.headers.get("retry-after") ?? 0));
    }
    throw new Error("the submit got no answer");
  }

  async *events(taskId) {
    let last;
    for (let n = 0; n < tries; n++) {
      const headers = last === undefined ? this.headers : { ...this.headers, "last-event-id": last };
      const reply = await fetch(`${this.url}/v1/runs/${taskId}/events`, { headers });
      if (reply.status === 416) {
        last = String((await reply.json()).retainedFrom - 1);
        const turns = await fetch(`${this.url}/v1/tasks/${taskId}/turns`, { headers: this.headers });
        yield { type: "recovered", ...(await turns.json()) };
        continue;
      }
      if (!reply.ok) throw new Error(`the events got ${reply.status}`);
      for await (const { id, data } of wholeEvents(reply.body)) {
        last = id ?? last;
        const event = JSON.parse(data);
        yield event;
        if (event.type === "done" || event.type === "failed") return;
      }
    }
    throw new Error("the stream never ended");
  }
}

async function* wholeEvents(body) {
  let rest = "";
  let event = {};
  try {
    for await (const text of body.pipeThrough(new TextDecoderStream())) {
      const lines = (rest + text).split(/\r?\n/);
      rest = lines.pop();
      for (const line of lines) {
        const [, field, value] = line.match(/^([^:]*):? ?(.*)$/s);
        if (field === "id" || field === "data") event[field] = value;
        if (line !== "") continue;
        if (event.data) yield event;
        event = {};
      }
    }
  } catch {
    // The connection broke. The caller resumes after the last whole event.
  }
}

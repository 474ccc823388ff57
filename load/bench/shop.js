// The scenario "shop" of steps.yaml, for k6.
import http from "k6/http";
import { check } from "k6";

export default function () {
  const placed = http.post(`${__ENV.TARGET}/orders`, JSON.stringify({ item: "tea" }), { headers: { "Content-Type": "application/json" } });
  // The name keeps k6 from making a time series for each id.
  const read = http.get(`${__ENV.TARGET}/orders/${placed.json().id}`, { tags: { name: "read" } });
  const page = http.get(`${__ENV.TARGET}/page`);
  check(read, { shipped: (reply) => reply.json().state === "shipped" });
  check(page, { listed: (reply) => reply.json().orders.length > 0 });
}

export function handleSummary({ metrics }) {
  return { stdout: String(metrics.checks.values.fails ? 0 : metrics.iterations.values.count) };
}

import assert from "node:assert/strict";
import { test } from "node:test";
import { Client } from "./client.js";

const client = new Client(process.env.CONFORM_URL, process.env.CONFORM_TOKEN, "user:example");

for (let n = 0; n < 10; n++) {
  test(`run ${n} is followed to its end`, async () => {
    const { taskId } = await client.submit({ objective: `mock:chatty ${n}` });
    let last;
    for await (last of client.events(taskId));
    assert.equal(last.type, "done");
  });
}

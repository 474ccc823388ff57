// Starts opencode in its HOME with a stand-in for a model, which does what the recipe named in the prompt asks for.
const { spawn } = require("node:child_process");
const { writeFileSync } = require("node:fs");
const { createServer } = require("node:http");
const { json } = require("node:stream/consumers");
const { setTimeout: pause } = require("node:timers/promises");

const WORDS = { chatty: 100, long: Infinity };

const model = createServer(async (request, response) => {
  const prompt = JSON.stringify((await json(request)).messages.findLast((message) => message.role === "user"));
  const recipe = prompt.match(/\[conform (\w+)/)?.[1];
  if (recipe === "failing") {
    return response.writeHead(400, { "content-type": "application/json" }).end('{"error": {"message": "asked to fail"}}');
  }
  const send = (delta, finish_reason) => response.write(`data: ${JSON.stringify({ choices: [{ index: 0, delta, finish_reason }] })}\n\n`);
  response.writeHead(200, { "content-type": "text/event-stream" });
  for (let n = 0; n < (WORDS[recipe] ?? 2) && !response.destroyed; n++) {
    send({ content: `word${n} ` }, null);
    await pause(recipe === "long" ? 200 : 20);
  }
  send({}, "stop");
  response.end("data: [DONE]\n\n");
});

model.listen(0, "127.0.0.1", () => {
  const options = { baseURL: `http://127.0.0.1:${model.address().port}/v1`, apiKey: "none" };
  const provider = { fake: { npm: "@ai-sdk/openai-compatible", options, models: { m: {} } } };
  process.chdir(process.env.HOME); // its project is the folder that it starts in
  writeFileSync("opencode.json", JSON.stringify({ model: "fake/m", enabled_providers: ["fake"], provider }));
  spawn("opencode", ["serve", "--hostname", "127.0.0.1", "--port", process.argv[2]], { stdio: "inherit" }).on("exit", process.exit);
});

// Starts opencode in its HOME, with a config that names the model's URL.
const { spawn } = require("node:child_process");
const { writeFileSync } = require("node:fs");

const [port, baseURL] = process.argv.slice(2);
const provider = { fake: { npm: "@ai-sdk/openai-compatible", options: { baseURL, apiKey: "none" }, models: { m: {} } } };
process.chdir(process.env.HOME); // its project is the folder that it starts in
writeFileSync("opencode.json", JSON.stringify({ model: "fake/m", enabled_providers: ["fake"], provider }));
spawn("opencode", ["serve", "--print-logs", "--log-level", "ERROR", "--hostname", "127.0.0.1", "--port", port], { stdio: "inherit" }).on("exit", process.exit);

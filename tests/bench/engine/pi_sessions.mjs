// Sessions of Pi's SDK in one process, with its seven tools, kept in memory.
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

const [folder, name, count] = process.argv.slice(2);
const pi = await import(pathToFileURL(`${folder}/dist/index.js`));
const modelRuntime = await pi.ModelRuntime.create();

async function converse() {
  const { session } = await pi.createAgentSession({
    modelRuntime,
    model: modelRuntime.getModel("bench", name),
    tools: ["read", "grep", "find", "ls", "edit", "write", "bash"],
    sessionManager: pi.SessionManager.inMemory(),
  });
  await session.prompt("Read the files.");
  session.dispose();
}

await Promise.all(Array.from({ length: Number(count) }, converse));
console.log(readFileSync("/proc/self/status", "utf8"));

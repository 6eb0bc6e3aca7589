// Runs its argument as the body of a function, and adds the result to the file "seen".
import { appendFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { box } from "./box.mjs";

const describe = (error) => [error.constructor.name, error.message, error.cause?.code].join(" ");
const attempt = (promise) => promise.catch(describe);

async function streamLogs(id) {
  const lines = [];
  const onError = (error) => lines.push(describe(error));
  await box.process.streamLogs(id, { onLog: (line) => lines.push(line), onError }).wait();
  return lines;
}

const tools = { box, fs: box.fs, ps: box.process, sleep, attempt, streamLogs };
const AsyncFunction = streamLogs.constructor;
const body = new AsyncFunction(...Object.keys(tools), process.argv[2]);
appendFileSync("seen", `${JSON.stringify(await attempt(body(...Object.values(tools))))}\n`);

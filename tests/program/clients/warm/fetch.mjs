// Starts a command, polls until it ends, and prints its log.
import { setTimeout as sleep } from "node:timers/promises";

async function call(path, body) {
  const options = body ? { method: "POST", body: JSON.stringify(body) } : {};
  const reply = await fetch(process.env.MISFIRE_SANDBOX_URL + path, options);
  if (!reply.ok) throw new Error(`status ${reply.status}`);
  return reply.json();
}

let job = await call("/process", { command: "./migrate.sh", name: "job" });
while (job.status === "running") {
  await sleep(2000);
  job = await call("/process/job");
}
if (job.exitCode !== 0) throw new Error("the migration failed");
console.log((await call("/process/job/logs")).stdout);

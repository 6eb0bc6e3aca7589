// Runs a migration in a container. Every call has a deadline, because some never settle.
import { setTimeout as sleep } from "node:timers/promises";
import Docker from "dockerode";

async function retry(action) {
  for (const pause of [1, 2, 4, 8]) {
    const deadline = new AbortController();
    try {
      const late = sleep(60_000, null, deadline).then(() => Promise.reject(new Error("timed out")));
      return await Promise.race([action(), late]);
    } catch (error) {
      console.error(error.message);
    } finally {
      deadline.abort();
    }
    await sleep(pause * 1000);
  }
  process.exit(1);
}

const docker = new Docker();
const job = docker.getContainer("job");
await retry(() =>
  docker.createContainer({ name: "job", Image: "busybox", Cmd: ["./migrate.sh"] })
    .catch(() => job.inspect()));
await retry(async () => (await job.inspect()).State.Status === "created" && job.start());
const { StatusCode } = await retry(() => job.wait());
let log = await retry(() => job.logs({ stdout: true }));
await retry(() => job.remove({ force: true }));
if (StatusCode !== 0) process.exit(1);

const lines = [];
while (log.length > 0) {
  const end = 8 + log.readUInt32BE(4);
  if (end > log.length) throw new Error("the log ends inside a frame");
  lines.push(log.subarray(8, end));
  log = log.subarray(end);
}
// A call that timed out still holds its connection open.
process.stdout.write(Buffer.concat(lines), () => process.exit(0));

// With FIXED set, `run` checks the exit code and does not retry.
import http from "node:http";

const send = (command) => new Promise((resolve, reject) => {
  http.request(`${process.env.MISFIRE_SANDBOX_URL}/process`, { method: "POST", agent: false }, (reply) => {
    reply.toArray().then((pieces) => JSON.parse(pieces.join(""))).then(resolve, reject);
  }).on("error", reject).end(JSON.stringify({ command, waitForCompletion: true }));
});

export async function run(command, attempts = 1) {
  let done;
  for (let left = process.env.FIXED ? 1 : attempts; !done; left--) {
    try {
      done = await send(command);
    } catch (error) {
      if (left === 1) throw error;
    }
  }
  if (done.exitCode !== 0 && process.env.FIXED) throw new Error("it failed");
  return done.stdout.split("\n").slice(0, -1);
}

// Runs a migration, and tries again after any failure. With "careful", it does so only when the
// server has said that it did not take the request.
import http2 from "node:http2";

function attempt() {
  const session = http2.connect(process.env.MISFIRE_SANDBOX_URL ?? "");
  const stream = session.request({ ":method": "POST", ":path": "/process" });
  stream.end(JSON.stringify({ command: "./migrate.sh", waitForCompletion: true }));
  let body = "";
  session.on("error", () => {});
  stream.on("error", () => {});
  stream.on("data", (piece) => { body += piece; });
  return new Promise((resolve) => stream.on("close", () => {
    session.destroy();
    resolve({ body, code: stream.rstCode });
  }));
}

for (let left = 3; left > 0; left--) {
  const { body, code } = await attempt();
  if (code === 0 && body !== "") {
    const { stdout, exitCode } = JSON.parse(body);
    process.stdout.write(stdout);
    process.exit(exitCode === 0 ? 0 : 1);
  }
  if (process.argv[2] === "careful" && code !== http2.constants.NGHTTP2_REFUSED_STREAM) break;
}
process.exit(1);

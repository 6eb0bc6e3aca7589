// Runs two commands at once on one connection, and says what became of each.
import http2 from "node:http2";

const session = http2.connect(process.env.MISFIRE_SANDBOX_URL ?? "");
const seen = { goaway: -1, neighbour: "", target: "" };
session.on("error", () => {});
session.on("goaway", (_code, last) => { seen.goaway = last; });

/** @param {string} command */
function exec(command) {
  const stream = session.request({ ":method": "POST", ":path": "/process" });
  stream.end(JSON.stringify({ command, waitForCompletion: true }));
  stream.setTimeout(30_000, () => stream.close(http2.constants.NGHTTP2_STREAM_CLOSED));
  let status = "silent";
  let body = "";
  stream.on("response", (headers) => { status = String(headers[":status"]); });
  stream.on("data", (piece) => { body += piece; });
  stream.on("error", () => {});
  return new Promise((resolve) => stream.on("close", () => {
    const extent = body === "" ? "empty" : body.trim().endsWith("}") ? "whole" : "part";
    resolve(`${status} ${extent} ${stream.rstCode}`);
  }));
}

[seen.neighbour, seen.target] = await Promise.all([exec("sleep 3"), exec("./migrate.sh")]);
console.log(JSON.stringify(seen));
session.destroy();

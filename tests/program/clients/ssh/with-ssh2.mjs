// Prints a history. usage: with-ssh2.mjs mistaken|fixed
import { readFileSync } from "node:fs";
import ssh2 from "ssh2";

function fail(reason) {
  console.error(String(reason));
  process.exit(1);
}

const deadline = setTimeout(fail, 30_000, "it took too long");
const client = new ssh2.Client();
client.on("error", fail).on("close", () => fail("the connection closed"));
client.on("ready", () =>
  client.exec("./print-history", (error, stream) => {
    if (error) fail(error);
    const pieces = [];
    stream.on("data", (piece) => pieces.push(piece));
    stream.on("close", (code) => {
      // The mistake: with no status, the code is undefined.
      if (process.argv[2] === "mistaken" ? code : code !== 0) fail(`it ended with ${code}`);
      process.stdout.write(Buffer.concat(pieces));
      clearTimeout(deadline);
      client.removeAllListeners("close").end();
    });
  }),
);
client.connect({
  host: process.env.MISFIRE_SSH_HOST,
  port: Number(process.env.MISFIRE_SSH_PORT),
  username: "deploy",
  privateKey: readFileSync(process.env.MISFIRE_SSH_KEY),
});

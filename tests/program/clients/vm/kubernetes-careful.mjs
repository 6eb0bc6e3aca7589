// The client is silent if no status comes, and Success may be false. Only a last line proves the end.
import { Writable } from "node:stream";
import { Exec, KubeConfig } from "@kubernetes/client-node";

setTimeout(() => process.exit(1), 60_000);
const config = new KubeConfig();
config.loadFromDefault();
const pieces = [];
const out = new Writable({ write: (piece, _, done) => { pieces.push(piece); done(); } });

function finish({ status }) {
  const text = Buffer.concat(pieces).toString();
  if (status !== "Success" || !text.endsWith("END\n")) process.exit(1);
  process.stdout.write(text.slice(0, -"END\n".length));
  process.exit(0);
}

const socket = await new Exec(config).exec(
  "default", "db", "main", ["sh", "-c", "./migrate.sh && echo END"], out, process.stderr, null,
  false, finish);
socket.on("close", () => process.exit(1));

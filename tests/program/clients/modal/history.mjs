// The gateway's history reader. The first one ignored the exit code; the "fixed" one reads again
// after -1, and gives up after three tries.
import { ModalClient } from "modal";

const box = await new ModalClient().sandboxes.fromId("sb-gateway");

/** @param {string[]} words */
async function read(...words) {
  for (let left = 3; left > 0; left--) {
    const run = await box.exec(["sudo", "docker", ...words]);
    const text = await run.stdout.readText();
    const code = await run.wait();
    console.error(`${words[0]} exited ${code}`);
    if (code !== -1 || process.argv[2] !== "fixed") return text;
  }
  throw new Error("the transport was lost three times");
}

const id = (await read("compose", "-f", "/app/compose.yml", "ps", "-a", "-q", "gateway")).trim();
const history = id === "" ? "" : await read("exec", id, "cat", "/var/log/history.jsonl");
const events = history.split("\n").filter(Boolean).map((line) => JSON.parse(line).event_id);
console.log(`${events.length} events: ${events.join(" ")}`);

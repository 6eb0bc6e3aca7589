// What Modal's first examples do: start a sandbox, run a command in it, and print the output.
import { ModalClient } from "modal";

const modal = new ModalClient();
const app = await modal.apps.fromName("example", { createIfMissing: true });
const box = await modal.sandboxes.create(app, modal.images.fromRegistry("python:3.13-slim"));
try {
  const run = await box.exec(["python", "report.py"]);
  process.stdout.write(await run.stdout.readText());
  if (process.argv[2] !== "ignores-exit") process.exitCode = await run.wait() === 0 ? 0 : 1;
} finally {
  await box.terminate();
}

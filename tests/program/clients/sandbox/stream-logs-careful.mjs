// The stream has no final record, so only the process can say whether all of it arrived.
import { box } from "./box.mjs";

setTimeout(() => process.exit(1), 60_000).unref();

const { pid } = await box.process.exec({ command: "./build.sh" });
let streamed = "";
await box.process.streamLogs(pid, { onLog: (line) => (streamed += `${line}\n`) }).wait();

const { status, exitCode, stdout } = await box.process.wait(pid);
if (status !== "completed" || exitCode !== 0) throw new Error(`${status}, exit ${exitCode}`);
if (streamed !== stdout) console.error("the stream was incomplete; using the stored output");
process.stdout.write(stdout);

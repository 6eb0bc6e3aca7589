// Takes the end of a log stream for the end of the command.
import { box } from "./box.mjs";

const { pid } = await box.process.exec({ command: "./build.sh" });
await box.process.streamLogs(pid, { onLog: (line) => console.log(line) }).wait();

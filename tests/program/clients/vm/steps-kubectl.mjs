import { execFile } from "node:child_process";

function kubectl(...words) {
  return new Promise((resolve, reject) => {
    const options = { timeout: 20_000, killSignal: "SIGKILL" };
    const child = execFile("kubectl", words, options, (error, out, err) => {
      if (error?.killed) reject(new Error("gave up"));
      resolve({ exit: error?.code ?? 0, out, err });
    });
    child.stdin.on("error", () => {}).end("abcdefgh");
  });
}

export const run = (line, pod) =>
  kubectl("exec", pod, ...(line.startsWith("cat") ? ["-i"] : []), "--", "sh", "-c", line);

export async function aftermath() {
  await run("./doomed", "doomed");
  return run("echo again", "doomed");
}

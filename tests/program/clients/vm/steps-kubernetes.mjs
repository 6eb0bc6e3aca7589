import { PassThrough, Readable } from "node:stream";
import { Exec, KubeConfig } from "@kubernetes/client-node";

const config = new KubeConfig();
config.loadFromDefault();

export async function run(line, pod, tty = false) {
  const [out, err] = [new PassThrough(), new PassThrough()];
  const input = tty ? null : Readable.from(["abcdefgh"]);
  let status;
  const socket = await new Exec(config).exec(
    "default", pod, "app", ["sh", "-c", line], out, err, input, tty, (given) => (status = given));
  const closed = await new Promise((resolve, reject) => {
    socket.on("close", resolve);
    setTimeout(() => reject(new Error("gave up")), 20_000);
  });
  if (!status && closed !== 1000) throw new Error(`closed with ${closed}`);
  if (status?.reason === "InternalError") throw new Error(status.message);
  const exit = status ? Number(status.details?.causes[0].message ?? 0) : null;
  return { exit, out: `${out.read() ?? ""}`, err: `${err.read() ?? ""}` };
}

export const terminal = () => run("./both", "terminal", true);

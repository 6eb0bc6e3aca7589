// Sprites' control socket, below execFile and its habit of starting a command again.
import { SpritesClient } from "@fly/sprites";

const sprite = (name) =>
  new SpritesClient("token", { baseURL: process.env.MISFIRE_VM_URL, controlMode: true }).sprite(name);

async function runOn(socket, line) {
  const operation = await socket.startOp("exec", { cmd: ["sh", "-c", line], stdin: true });
  const [out, err] = [[], []];
  operation.on("stdout", (bytes) => out.push(bytes)).on("stderr", (bytes) => err.push(bytes));
  operation.write(Buffer.from("abcdefgh"));
  operation.sendEOF();
  const exit = await new Promise((resolve, reject) => {
    socket.on("error", reject);
    operation.on("error", reject).wait().then(resolve);
    setTimeout(() => reject(new Error("gave up")), 20_000);
  });
  return { exit, out: `${Buffer.concat(out)}`, err: `${Buffer.concat(err)}` };
}

export const run = async (line, name) => runOn(await sprite(name).getControlConnection(), line);

export async function inTurn() {
  const socket = await sprite("turns").getControlConnection();
  return [await runOn(socket, "cat"), await runOn(socket, "exit 3"), await runOn(socket, "echo c")];
}

import { once } from "node:events";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { SpritesClient } from "@fly/sprites";

const sprite = (name) =>
  new SpritesClient("token", { baseURL: process.env.MISFIRE_VM_URL }).sprite(name);

async function outcome(command) {
  const failed = once(command, "error").then(([error]) => Promise.reject(error));
  const all = Promise.all([command.wait(), text(command.stdout), text(command.stderr)]);
  const [exit, out, err] = await Promise.race([all, failed]);
  return { exit, out, err };
}

async function started(vm, ...spawning) {
  const command = vm.spawn(...spawning);
  command.on("error", () => {});
  await once(command, "spawn");
  return command;
}

export async function run(line, name) {
  const command = await started(sprite(name), "sh", ["-c", line]);
  command.stdin.end("abcdefgh");
  return outcome(command);
}

export async function terminal() {
  const command = sprite("terminal").spawn("./both", [], { tty: true });
  const messages = [];
  command.on("message", (message) => messages.push([message.type, message.exit_code]));
  return { ...(await outcome(command)), messages };
}

export async function signal() {
  const command = await started(sprite("signal"), "sleep", ["30"]);
  command.kill();
  return outcome(command);
}

export async function attach() {
  const vm = sprite("attach");
  const first = await started(vm, "./count");
  await once(first.stdout, "data");
  const [session] = await vm.listSessions();
  return { command: session.command, ...(await outcome(vm.attachSession(session.id))) };
}

export async function kill() {
  const vm = sprite("kill");
  await started(vm, "./stubborn");
  const [session] = await vm.listSessions();
  const events = [];
  for await (const event of await vm.killSession(session.id, "SIGTERM", "1s")) {
    events.push(event.exitCode ?? event.type);
  }
  return { events, left: await vm.listSessions() };
}

export async function abandoned() {
  const vm = sprite("abandoned");
  await (await started(vm, "./long", [], { maxRunAfterDisconnect: "2s" })).wait();
  const active = async () => (await vm.listSessions()).map((session) => session.isActive);
  const soon = await active();
  await sleep(2500);
  return [soon, await active()];
}

import { setTimeout as sleep } from "node:timers/promises";
import { CommandExitError, Sandbox } from "e2b";

async function outcome(command) {
  const result = await command.wait().catch((error) => {
    if (error instanceof CommandExitError) return error;
    throw error;
  });
  return { exit: result.exitCode, out: result.stdout, err: result.stderr };
}

const failure = (promise) => promise.then(() => "no error", (error) => error.name);

export async function run(line, name) {
  const { commands } = await Sandbox.connect(name);
  const stdin = line.startsWith("cat");
  const command = await commands.run(line, { background: true, stdin, timeoutMs: 20_000 });
  if (stdin) {
    await command.sendStdin("abcdefgh");
    await command.closeStdin();
  }
  return outcome(command);
}

export async function lifeCycle() {
  const metadata = { "job name": "a&b=ü" };
  const listed = async () => (await Sandbox.list({ query: { metadata } }).nextItems()).length;
  const box = await Sandbox.create("node", { metadata });
  await Sandbox.create({ metadata: { "job name": "other" } });
  const before = [(await box.getInfo()).templateId, await box.isRunning(), await listed()];
  const kills = [await box.kill(), await box.kill()];
  const after = [await box.isRunning(), await listed(), await failure(box.commands.run("true"))];
  return { before, kills, after };
}

export async function expiry() {
  const box = await Sandbox.create({ timeoutMs: 1000 });
  await box.setTimeout(3000);
  await sleep(2000);
  const before = await box.isRunning();
  await sleep(2000);
  return [before, await box.isRunning()];
}

export async function reconnect() {
  const { commands } = await Sandbox.connect("reconnect");
  await (await commands.run("./count", { background: true })).disconnect();
  await sleep(1500);
  const [listed] = await commands.list();
  const rest = await outcome(await commands.connect(listed.pid));
  await commands.run("sleep 28");
  const soon = await outcome(await commands.connect(listed.pid));
  await sleep(3000);
  const later = await failure(commands.connect(listed.pid));
  return { args: listed.args, rest: rest.out, soon, later };
}

export async function signal() {
  const { commands } = await Sandbox.connect("signal");
  const command = await commands.run("sleep 30", { background: true });
  return [await command.kill(), (await outcome(command)).exit, await command.kill()];
}

export async function deadline() {
  const { commands } = await Sandbox.connect("deadline");
  const error = await failure(commands.run("sleep 30", { timeoutMs: 1000 }));
  await sleep(500);
  return [error, await commands.list()];
}

export async function files() {
  const { files, commands } = await Sandbox.connect("files");
  const { path } = await files.write("a.txt", "größe\r\n--\r\n");
  await files.write([{ path: "/b", data: "b" }, { path: "/c", data: "" }]);
  await files.write("/d", "raw", { useOctetStream: true });
  const read = [];
  for (const name of [path, "/b", "/c", "/d"]) read.push(await files.read(name));
  const cat = (await commands.run("cat a.txt")).stdout;
  return { path, read, cat, missing: await failure(files.read("/none")) };
}

export async function folders() {
  const { files, commands } = await Sandbox.connect("folders");
  const message = (promise) => promise.catch((error) => error.message);
  const names = async (...how) => (await files.list(...how)).map((entry) => entry.path);
  const made = [await files.makeDir("w/sub"), await files.makeDir("w")];
  await files.write("w/sub/a", "abc", { metadata: { kind: "note" } });
  await commands.run("ln -s sub w/link && touch w/sub/b");
  const listed = [await names("w"), await names("w", { depth: 2 }), await names("w/link")];
  const { modifiedTime, ...moved } = await files.rename("w/sub/a", "/srv/new/c");
  const link = await files.getInfo("w/link");
  const refused = [
    await message(files.makeDir("w/sub/b")), await message(files.list("w/sub/b")),
    await message(files.rename("w/sub/b", "/srv/new")), await failure(files.rename("no", "x")),
    await failure(files.list("no")), await failure(files.getInfo("no")),
  ];
  await files.remove("w");
  await files.remove("w");
  return {
    made, listed, moved, year: modifiedTime.getUTCFullYear(), refused,
    link: [link.type, link.permissions, link.symlinkTarget],
    exist: [await files.exists("w"), await files.exists("/srv/new/c")],
    asRoot: (await files.write("r", "", { user: "root" })).path,
  };
}

export async function watch() {
  const { files, commands } = await Sandbox.connect("watch");
  await files.makeDir("w/sub");
  const seen = { near: [], all: [] };
  const note = (list) => (event) => list.push([event.type, event.name, event.entry?.size].join());
  const near = await files.watchDir("w", note(seen.near), { includeEntry: true });
  await files.watchDir("w", note(seen.all), { recursive: true });
  await files.write("w/a", "abc");
  await commands.run("cd w && echo 1 > sub/b && chmod 600 a && mv a c && rm c && touch ../wide");
  await sleep(1000);
  await near.stop();
  await files.makeDir("w/late");
  await sleep(1000);
  return { ...seen, missing: await failure(files.watchDir("none", () => {})) };
}

// What is left of a sandbox and its file after the command `./doomed`.
export async function aftermath() {
  const box = await Sandbox.create();
  await box.files.write("/kept", "kept");
  return {
    command: await failure(box.commands.run("./doomed")),
    running: await box.isRunning(),
    file: await box.files.read("/kept").catch((error) => error.name),
    listed: (await Sandbox.list().nextItems()).length,
  };
}

export async function lookUp() {
  const attempt = () => failure(Sandbox.getInfo("late"));
  const first = await attempt();
  await sleep(2500);
  return [first, await attempt()];
}

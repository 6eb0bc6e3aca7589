// Uses each part of the API once through dockerode, and prints what it saw.
import { PassThrough } from "node:stream";
import { text } from "node:stream/consumers";
import { promisify } from "node:util";
import Docker from "dockerode";

const docker = new Docker();
const { modem } = docker;

function output(stream) {
  const out = new PassThrough();
  modem.demuxStream(stream, out, out);
  stream.on("end", () => out.end());
  return text(out);
}

const seen = {};
const progress = await promisify(modem.followProgress.bind(modem))(await docker.pull("tool:1"));
seen.pull = progress.at(-1).status;

const terminal = new PassThrough();
const [{ StatusCode }, job] = await docker.run("tool:1", ["job"], terminal, { name: "job" });
seen.run = [StatusCode, await text(terminal)];
seen.logs = await text(await job.logs({ stdout: true, follow: true, tail: 1 }));

const box = docker.getContainer("box");
await box.putArchive(await job.getArchive({ path: "/etc/motd" }), { path: "/tmp" });
const exec = await box.exec({ Cmd: ["cat"], AttachStdin: true, AttachStdout: true });
const stream = await exec.start({ hijack: true, stdin: true });
stream.end("input");
seen.exec = [await output(stream), (await exec.inspect()).ExitCode];
const cat = await box.exec({ Cmd: ["cat", "/tmp/motd"], AttachStdout: true });
seen.copied = await output(await cat.start({}));

await box.restart({ t: 1 });
const exited = await docker.listContainers({ filters: { status: ["exited"] } });
seen.exited = exited.map(({ Names }) => Names[0]);
console.log(JSON.stringify(seen));

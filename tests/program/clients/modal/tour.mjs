// Uses all that the fake models, and checks each answer.
import assert from "node:assert/strict";
import { ModalClient } from "modal";

const modal = new ModalClient();
const app = await modal.apps.fromName("tour", { createIfMissing: true });
const image = modal.images.fromRegistry("alpine:3.21");
const secrets = [await modal.secrets.fromObject({ B: "2" })];
const options = { name: "one", tags: { team: "a" }, env: { A: "1" }, workdir: "/srv", secrets };
const box = await modal.sandboxes.create(app, image, options);

const script = "echo $A$B$C $PWD; cat; echo oops >&2; exit 3";
const run = await box.exec(["sh", "-c", script], { env: { C: "3" } });
await run.stdin.writeText("in ");
await run.stdin.writeText("two\n");
await run.stdin.close();
assert.deepEqual([await run.wait(), await run.stdout.readText(), await run.stderr.readText()],
  [3, "123 /srv\nin two\n", "oops\n"]);
assert.equal(await (await box.exec(["sh", "-c", "kill -TERM $$"])).wait(), 143);
await (await box.exec(["sleep", "70"])).wait();

const files = box.filesystem;
const large = "0123456789".repeat(60_000);
await files.writeText(large, "/data/in/large");
assert.equal(await files.readText("/data/in/large"), large);
assert.equal(await (await box.exec(["wc", "-c", "/data/in/large"])).stdout.readText(),
  "600000 /data/in/large\n");
await files.makeDirectory("/data/out");
assert.deepEqual((await files.listFiles("/data")).map((entry) => [entry.path, entry.type]),
  [["/data/in", "directory"], ["/data/out", "directory"]]);
const { size, permissions, owner } = await files.stat("/data/in/large");
assert.deepEqual([size, permissions, owner], [600_000, "0644", "root"]);
await assert.rejects(files.readText("/data"), { name: "SandboxFilesystemIsADirectoryError" });
await assert.rejects(files.remove("/data"), { name: "SandboxFilesystemDirectoryNotEmptyError" });
await files.remove("/data", { recursive: true });
await assert.rejects(files.stat("/data"), { name: "SandboxFilesystemNotFoundError" });

/** @param {Record<string, string>} tags */
async function listed(tags) {
  const ids = [];
  for await (const one of modal.sandboxes.list({ appId: app.appId, tags })) ids.push(one.sandboxId);
  return ids;
}
assert.equal((await modal.sandboxes.fromName("tour", "one")).sandboxId, box.sandboxId);
await assert.rejects(modal.sandboxes.create(app, image, options), { name: "AlreadyExistsError" });
assert.deepEqual([await listed({ team: "a" }), await listed({ team: "b" })], [[box.sandboxId], []]);
await box.setTags({ team: "b" });
assert.deepEqual(await box.getTags(), { team: "b" });
assert.equal(await box.poll(), null);
assert.equal(await box.terminate({ wait: true }), 137);
await assert.rejects(box.exec(["true"]), /NOT_FOUND/);
await assert.rejects(modal.sandboxes.fromName("tour", "one"), { name: "NotFoundError" });

const cat = await modal.sandboxes.create(app, image, { command: ["cat"] });
await cat.stdin.writeText("mirrored");
await cat.stdin.close();
assert.deepEqual([await cat.stdout.readText(), await cat.wait()], ["mirrored", 0]);
const brief = await modal.sandboxes.create(app, image, { timeoutMs: 25_000, gpu: "T4" });
assert.equal(await brief.wait(), 124);
assert.deepEqual(await listed({}), []);
console.log("all as expected");

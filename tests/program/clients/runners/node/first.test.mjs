import assert from "node:assert/strict";
import { test } from "node:test";
import { run } from "./sandbox.mjs";

test("runs", async () => void (await run("./status")));
test("counts", async () => assert.equal((await run("./list")).length, 5));
test("plain", () => assert.ok(run));

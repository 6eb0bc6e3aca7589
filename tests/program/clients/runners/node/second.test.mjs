import assert from "node:assert/strict";
import { test } from "node:test";
import { run } from "./sandbox.mjs";

test("counts again", async () => assert.equal((await run("./other")).length, 5));
test("retries", async () => void (await run("./migrate", 2)));

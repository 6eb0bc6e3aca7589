// A user's tests, which know nothing of misfire but its option.
import assert from "node:assert/strict";
import http from "node:http";
import { afterEach, beforeEach, describe, it, test } from "node:test";

function request(method, path, body) {
  return new Promise((resolve, reject) => {
    const sent = http.request(process.env.MISFIRE_SANDBOX_URL + path, { method, agent: false }, (reply) => {
      if (reply.statusCode !== 200) reject(new Error("refused"));
      reply.toArray().then((pieces) => resolve(pieces.join("")), reject);
    });
    sent.on("error", reject).end(JSON.stringify(body));
  });
}

const start = async (body) => JSON.parse(await request("POST", "/process", body));

async function mustRun(command) {
  if ((await start({ command, waitForCompletion: true })).exitCode !== 0) throw new Error("it failed");
}

describe("a log", () => {
  let pid;
  beforeEach(async () => ({ pid } = await start({ command: "./build.sh" })));
  afterEach(() => new Promise((resolve) => setTimeout(resolve, 900_000)));
  it("is whole", async () => {
    const log = await request("GET", `/process/${pid}/logs/stream`);
    assert.equal(log.trim().split("\n").length, 5);
  });
});

const scenario = { misfire: 1, world: { commands: [{ match: "./job", exit: 7 }] } };
test("a failure is an error", { misfire: { scenario } }, async () => {
  await assert.rejects(mustRun("./job"));
});

test("twin", (t, done) => {
  assert.doesNotMatch(process.env.DOCKER_HOST, /own.sock/);
  t.diagnostic("ran as usual");
  done();
});

test("twin", async (t) => {
  await mustRun("true");
  t.skip("not today");
});

const work = [];
test("leaves work", () => void work.push("true"));
test("needs the last", () => Promise.all(work.map(mustRun)));

test("unmodelled", () => assert.rejects(request("GET", "/no-such-route")));

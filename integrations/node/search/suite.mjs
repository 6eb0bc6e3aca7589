// Runs `misfire check` with each test as its client. A test that touches no fake then runs as usual.
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import fs from "node:fs";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { misfire, program } from "../misfire.mjs";
import { intercept } from "./intercept.mjs";

/** @typedef {import("node:test").TestContext} Context */
/** @typedef {{skip?: string | boolean, todo?: string | boolean, error?: string}} FirstRun */

// A test's asserts stand in for its answer, so the warning is no cause for worry.
const notForTests = /^Warning: nothing that the client prints.*\n|^::.*\n| If that is intended, add: .*/gm;
const honestErrors = /^(Gave up on one|Errors that the client).*\n( {2}.*\n)*/gm;
const inconclusive = "INCONCLUSIVE  misfire could not finish a search of this test\n\n";
// Node's flags that decide how a test's code is loaded. The others are about the whole suite.
const flagWithValue = /^(--import|--require|-r|--loader|--experimental-loader|--conditions|-C|--env-file.*)$/;
const flagAlone = /^--(experimental-(?!test-(cov|iso))|no-experimental-|expose|enable-source-maps|preserve-symlinks)/;

function nodeFlags() {
  return process.execArgv.filter((word, i, words) =>
    flagWithValue.test(word.split("=")[0]) || flagAlone.test(word) || flagWithValue.test(words[i - 1] ?? ""));
}

/** @param {string} text */
function folderName(text) {
  const name = text.replace(/[^\w.-]+/g, "-").replace(/^[-.]+|[-.]+$/g, "");
  if (name.length <= 120) return name;
  return `${name.slice(0, 110)}-${createHash("sha256").update(name).digest("hex").slice(0, 8)}`;
}

/** @param {string} file */
const read = (file) => (fs.existsSync(file) ? JSON.parse(fs.readFileSync(file, "utf8")) : undefined);

/** @param {Context} test @param {number} nth @param {object | string | undefined} scenario @param {string} folder */
function check(test, nth, scenario, folder) {
  const file = path.relative(".", test.filePath ?? process.argv[1]);
  const flags = (process.env.MISFIRE_ARGS ?? "").split(/\s+/).filter(Boolean);
  if (!flags.some((flag) => flag.split("=")[0] === "--out")) {
    flags.push(`--out=misfire-findings/${folderName(`${file}-${test.fullName}`)}`);
  }
  if (typeof scenario === "string") {
    flags.unshift(path.resolve(path.dirname(file), scenario));
  } else if (scenario) {
    flags.unshift(`${folder}/scenario.json`);
    fs.writeFileSync(flags[0], JSON.stringify(scenario));
  }
  const reporter = fileURLToPath(new URL("client.mjs", import.meta.url));
  const node = [process.execPath, ...nodeFlags(), `--test-reporter=${reporter}`];
  const client = [...node, file, "--misfire-test", test.fullName, `${nth}`];
  const unset = { NODE_TEST_CONTEXT: undefined, NODE_V8_COVERAGE: "", GITHUB_STEP_SUMMARY: undefined };
  // It blocks, so that tests that run at the same time are searched in turn.
  const done = spawnSync(program(), ["check", ...flags, "--json", `${folder}/report`, "--", ...client], {
    env: { ...process.env, ...unset, MISFIRE_FIRST_RUN: `${folder}/first-run` },
    stdio: ["ignore", "pipe", "pipe"], encoding: "utf8", maxBuffer: Infinity,
  });
  if (done.error) throw done.error;
  const report = [0, 1, 3].includes(done.status ?? -1) ? read(`${folder}/report`) : undefined;
  const quoted = /^[\w./-]+$/.test(program()) ? program() : `'${program().replaceAll("'", "'\\''")}'`;
  const doubts = /** @type {string[]} */ (report?.scenarios[0].doubts ?? []);
  const text = done.stdout.replace(notForTests, "").replace(honestErrors, "");
  return {
    firstRun: /** @type {FirstRun | undefined} */ (read(`${folder}/first-run`)),
    verdict: report?.verdict ?? "inconclusive",
    touched: !doubts.some((doubt) => doubt.startsWith("the client touched no fake")),
    text: text.replaceAll("Replay: misfire ", () => `Replay: ${quoted} `) + done.stderr,
  };
}

/** @param {string} text */
function fail(text) {
  const error = new Error(text.trimEnd());
  error.stack = error.message;
  throw error;
}

/** @param {Context} test @param {ReturnType<typeof check>} search @param {number} planned */
function report(test, { firstRun, verdict, text }, planned = 0) {
  // The test's own runs were held to its plan.
  for (let i = 0; i < planned; i++) test.assert.ok(true);
  if (firstRun?.skip) return test.skip(firstRun.skip === true ? undefined : firstRun.skip);
  if (firstRun?.todo) test.todo(firstRun.todo === true ? undefined : firstRun.todo);
  if (firstRun?.error) fail(`${firstRun.error}\n\n${text}`);
  if (verdict === "inconclusive") fail(inconclusive + text);
  if (verdict === "fail") fail(text);
  test.diagnostic(`misfire: ${text.match(/^Covered: .*/m)?.[0]}`);
}

/** How much a world has been used. Tests often mock fetch and node:http. @param {string} url */
async function traffic(url) {
  const { host, hostname, port, pathname } = new URL(url);
  const socket = connect(Number(port), hostname);
  socket.write(`GET ${pathname} HTTP/1.1\r\nHost: ${host}\r\nConnection: close\r\n\r\n`);
  const reply = (await socket.toArray()).join("");
  const { requests, connections } = JSON.parse(reply.slice(reply.indexOf("{")));
  return requests + connections;
}

export async function searchEachTest() {
  // For the code that does run in this process: imports, before() and tests that touch no fake.
  const world = await misfire({ name: "", after() {} });
  const exempt = process.env.no_proxy || process.env.NO_PROXY;
  const direct = exempt === "*" ? exempt : ["127.0.0.1", "localhost", exempt].filter(Boolean).join();
  Object.assign(process.env, world.env, { no_proxy: direct, NO_PROXY: direct });

  intercept({
    wants: () => true,
    async decide(test, nth, options) {
      const folder = fs.mkdtempSync(path.join(tmpdir(), "misfire-"));
      try {
        const search = check(test, nth, options.misfire?.scenario, folder);
        if (search.touched || !search.firstRun) return () => report(test, search, options.plan);
      } finally {
        fs.rmSync(folder, { recursive: true });
      }
      const before = await traffic(world.url);
      test.after(async () => {
        if ((await traffic(world.url)) === before) return;
        fail(`${inconclusive}The test touches a fake after the other tests, but not alone.`);
      });
    },
  });
}

// Rehearses the tests under misfire. Those that touch a fake are then searched, and the others run as usual.
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import fs from "node:fs";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { leadToFakes, program } from "../misfire.mjs";
import { intercept } from "./intercept.mjs";
import { get, isContact, isRefusal, keyOf, readMarks } from "./marks.mjs";

/** @typedef {import("node:test").TestContext} Context */
/** @typedef {{skip?: string | boolean, todo?: string | boolean, error?: string, usesHelper?: boolean, warnings: string[]}} FirstRun */
/** @typedef {{file: string, name: string, nth: number, scenario?: object | string}} Subject One test, or with no name a file. */
/** @typedef {{firstRun?: FirstRun, verdict: string, text: string, covered?: string}} Search */

// A test's asserts stand in for its answer, a test that fails is no scenario's to expect, and honest errors are in the way.
const notForTests = new Set(["answer_ignores_data", "expect_failure", "loud_failures"]);
const inconclusive = "INCONCLUSIVE  misfire could not finish a search of this test\n\n";
const onlyAfterOthers = "The test touches a fake, is refused a connection or hangs after the other tests, but not alone.";
const onlyHere = "The test touched a fake in Node's own process, but not under misfire. Does it depend on chance or on the date?";
const afterRefusal = "It may have gone on to touch a fake. Let it through with MISFIRE_ARGS='--allow HOST:PORT', " +
  "or have it run as usual with the option { misfire: { search: false } }.";
// Node's flags that decide how a test's code is loaded, and which tests run. The others are about the whole suite.
const flagWithValue = /^(--import|--require|-r|--loader|--experimental-loader|--conditions|-C|--env-file.*|--test-(name|skip)-pattern)$/;
const flagAlone = /^--(experimental-(?!test-(cov|iso))|no-experimental-|expose|enable-source-maps|preserve-symlinks|test-only)/;

// Without the fakes' made-up keys, which misfire would take for the user's and hide in its report.
const ownSettings = { ...process.env };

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

/** @template T @param {(folder: string) => T | Promise<T>} work */
async function inAFolder(work) {
  // A socket's path must be short, which one under TMPDIR may not be.
  const folder = fs.mkdtempSync(path.join(Buffer.byteLength(tmpdir()) < 60 ? tmpdir() : "/tmp", "misfire-"));
  try {
    return await work(folder);
  } finally {
    fs.rmSync(folder, { recursive: true });
  }
}

/** @param {Subject} subject @param {string} folder @param {import("./marks.mjs").Job} [job] */
function check({ file, name, nth, scenario }, folder, job) {
  const flags = (process.env.MISFIRE_ARGS ?? "").split(/\s+/).filter(Boolean);
  if (!flags.some((flag) => flag.split("=")[0] === "--out")) {
    flags.push(`--out=misfire-findings/${folderName(`${file}-${name}`)}`);
  }
  if (typeof scenario === "string") {
    flags.unshift(path.resolve(path.dirname(file), scenario));
  } else if (scenario) {
    flags.unshift(`${folder}/scenario.json`);
    fs.writeFileSync(flags[0], JSON.stringify(scenario));
  }
  if (job) fs.writeFileSync(`${folder}/job`, JSON.stringify(job));
  if (job?.runner) flags.push("--allow", job.runner);
  const reporter = fileURLToPath(new URL("client.mjs", import.meta.url));
  const node = [process.execPath, ...nodeFlags(), `--test-reporter=${reporter}`];
  const client = [...node, file, "--misfire-test", name, `${nth}`];
  const unset = { NODE_TEST_CONTEXT: undefined, NODE_V8_COVERAGE: "", GITHUB_STEP_SUMMARY: undefined };
  // It blocks, so that tests that run at the same time are searched in turn.
  const done = spawnSync(program(), ["check", ...flags, "--json", `${folder}/report`, "--", ...client], {
    env: { ...ownSettings, ...unset, MISFIRE_JOB: job && `${folder}/job` },
    stdio: ["ignore", "pipe", "pipe"], encoding: "utf8", maxBuffer: Infinity,
  });
  if (done.error) throw done.error;
  const report = [0, 1, 3].includes(done.status ?? -1) ? read(`${folder}/report`) : undefined;
  const quoted = /^[\w./-]+$/.test(program()) ? program() : `'${program().replaceAll("'", "'\\''")}'`;
  /** @type {{code: string, text: string}[]} */
  const sections = report?.scenarios[0].sections ?? [];
  const text = sections.filter(({ code }) => !notForTests.has(code)).map((section) => section.text).join("");
  return {
    verdict: /** @type {string} */ (report?.verdict ?? "inconclusive"),
    covered: sections.find(({ code }) => code === "coverage")?.text.split("\n")[0],
    /** Of the fault-free run, without its end. */
    events: /** @type {import("./marks.mjs").Event[]} */ (report?.scenarios[0].fault_free_timeline.slice(0, -1) ?? []),
    text: text.replaceAll("Replay: misfire ", () => `Replay: ${quoted} `) + done.stderr,
  };
}

/** @param {string} file @param {import("./marks.mjs").Job} job */
const rehearse = (file, job) => inAFolder((folder) => readMarks(check({ file, name: "", nth: 0 }, folder, job).events));

/** The keys of the tests that run with no suspect among them. One run is not enough: a test may
 * have used what a suspect left in a cache. @param {string} file */
async function safeTestsIn(file) {
  for (const without = new Set(); ;) {
    const { ended, blamed } = await rehearse(file, { without: [...without] });
    const fresh = [...blamed].filter((key) => !without.has(key));
    if (blamed.has(keyOf(""))) return new Set();
    if (fresh.length === 0) return ended;
    for (const key of fresh) without.add(key);
  }
}

/** One run under misfire with no fault. @param {Subject} subject @param {boolean} helper */
const runAlone = (subject, helper) => inAFolder(async (folder) => {
  const runner = `${folder}/runner`;
  const server = createServer().listen(runner);
  try {
    const result = check(subject, folder, { runner, helper });
    // If the test has sent nothing, this is first in the queue.
    connect(runner).on("error", () => {}).end();
    const [first] = await once(server, "connection");
    server.on("connection", (other) => other.destroy());
    const sent = Buffer.concat(await first.toArray()).toString();
    return { ...result, firstRun: /** @type {FirstRun | undefined} */ (sent ? JSON.parse(sent) : undefined) };
  } finally {
    server.close();
  }
});

/** Nothing if the test, run alone, stays away from the fakes and the network.
 * @param {Subject} subject @returns {Promise<Search | undefined>} */
async function search(subject) {
  let { firstRun, events, text } = await runAlone(subject, false);
  // A client that was made on import must reach the helper's world.
  if (firstRun?.usesHelper) ({ firstRun, events, text } = await runAlone(subject, true));
  if (!firstRun) return { verdict: "inconclusive", text };
  const refusals = [...new Set(events.filter(isRefusal).map((event) => event.text))].join(", ");
  if (firstRun.usesHelper) return { firstRun, verdict: "not searched", text: refusals || "The test chooses its own faults." };
  if (events.some(isContact)) return { firstRun, ...(await inAFolder((folder) => check(subject, folder))) };
  if (refusals) return { firstRun, verdict: "not searched", text: `This test ran only under misfire, which ${refusals}. ${afterRefusal}` };
}

/** @param {string} text */
function fail(text) {
  const error = new Error(text.trimEnd());
  error.stack = error.message;
  throw error;
}

/** @param {Context} test @param {Search} search @param {number} planned */
function report(test, { firstRun, verdict, text, covered }, planned = 0) {
  // The test's own runs were held to its plan.
  for (let i = 0; i < planned; i++) test.assert.ok(true);
  for (const warning of firstRun?.warnings ?? []) process.emitWarning(warning, "MisfireWarning");
  if (verdict === "not searched") test.diagnostic(`misfire: ${text}`);
  if (firstRun?.skip) return test.skip(firstRun.skip === true ? undefined : firstRun.skip);
  if (firstRun?.todo) test.todo(firstRun.todo === true ? undefined : firstRun.todo);
  if (firstRun?.error) fail(`${firstRun.error}\n\n${text}`);
  if (verdict === "inconclusive") fail(inconclusive + text);
  if (verdict === "fail") fail(text);
  if (verdict === "pass") test.diagnostic(`misfire: ${covered}`);
}

/** How much a world has been used. @param {string} url */
async function traffic(url) {
  const reply = await get(url);
  const { requests, connections } = JSON.parse(reply.slice(reply.indexOf("{")));
  return requests + connections;
}

export function searchEachTest() {
  // For the code that does run in this process: imports, and tests that touch no fake.
  const world = leadToFakes();
  /** @type {Map<string, {safe: Promise<Set<unknown>>, ranHere: string[]}>} */
  const files = new Map();

  intercept({
    wants: () => true,
    async decide(test, nth, { options }) {
      if (options.misfire?.search === false) return;
      const file = path.relative(".", test.filePath ?? process.argv[1]);
      const known = files.get(file) ?? { safe: safeTestsIn(file), ranHere: /** @type {string[]} */ ([]) };
      files.set(file, known);
      const key = keyOf(test.fullName, nth);
      if (!(await known.safe).has(key)) {
        const searched = await search({ file, name: test.fullName, nth, scenario: options.misfire?.scenario });
        if (searched) return () => report(test, searched, options.plan);
        const { ended, blamed } = await rehearse(file, { only: [...known.ranHere, key] });
        if (blamed.size > 0 || !ended.has(key)) return () => fail(inconclusive + onlyAfterOthers);
      }
      known.ranHere.push(key);
      const before = await traffic(world);
      test.after(async () => {
        if ((await traffic(world)) !== before) fail(inconclusive + onlyHere);
      });
    },
  });
}

// node:test under misfire. The program holds a copy of this module, and loads it with --import and as the reporter.
// scenarios/suite/runners/scripted_runner.hpp says what it is asked, and scenarios/suite/dry_runs.hpp what its marks mean.
import fs, { statSync } from "node:fs";
import path from "node:path";
import { inspect } from "node:util";
import { Claims, failedCheck } from "./claims.mjs";
import { intercept, nameOf } from "./intercept.mjs";

/** @typedef {{tests: string[], wants_report?: boolean, has_own_faults?: boolean}} Job */
/** @typedef {{skip?: string | boolean, todo?: string | boolean, error?: string, warnings: string[]}} Report */

const longestError = 16_000;
const passedOver = "misfire does not run this test now";
const claims = new Claims();
/** @type {Report} */
const report = { warnings: [] };
/** @type {Job} */
let job = { tests: [] };
/** @type {Map<string, {test: import("node:test").TestContext, name: string}[]>} By title, those that have yet to end. */
const started = new Map();

/** @param {string} text */
function mark(text) {
  try {
    statSync(`/proc/misfire-mark/${text}`);
  } catch {
    // There is never such a file.
  }
}

/** @param {object[]} lines */
const claim = (lines) => fs.appendFileSync(`${process.env.MISFIRE_REPORT}`, lines.map((line) => `${JSON.stringify(line)}\n`).join(""));
/** @param {import("node:test").TestContext} test */
const fileOf = (test) => test.filePath ?? process.argv[1];
/** @param {string} file @param {import("./intercept.mjs").Suite} suite */
const sharedName = (file, suite) => `the hooks of ${nameOf(file, suite.name, 0)}`;

function listTests() {
  let isEmpty = true;
  process.on("exit", (status) => {
    const file = process.argv[1];
    if (status && isEmpty && process.env.NODE_TEST_CONTEXT) claim([{ call: path.relative(".", file), error: "it could not be loaded" }]);
  });
  intercept({
    wants: () => true,
    async decide(test, nth, { options, suites }) {
      const { scenario, search } = options.misfire ?? {};
      const file = fileOf(test);
      isEmpty = false;
      claim([{
        call: nameOf(file, test.fullName, nth),
        ok: {
          group: file,
          shares: suites.map((suite) => sharedName(file, suite)),
          opts_out: search === false,
          expects_failure: Boolean(options.todo || options.expectFailure),
          ...(typeof scenario === "string" ? { scenario_file: path.relative(".", path.resolve(path.dirname(file), scenario)) }
            : { scenario: JSON.stringify(scenario) }),
        },
      }]);
      return () => test.skip(passedOver);
    },
  });
}

/** @param {Job} given */
export function start(given) {
  job = given;
  if (job.tests.length === 0) return listTests();
  const [file, wanted] = [process.argv[1], new Set(job.tests)];
  if (job.has_own_faults) process.env.MISFIRE_SEARCHING = "helper";
  process.on("misfire:world", () => mark("own-faults"));
  process.on("warning", ({ name, message }) => name === "MisfireWarning" && report.warnings.push(message));
  claims.noteExpectedErrors();
  intercept({
    wants: (other) => wanted.size > 1 || job.tests[0].startsWith(nameOf(file, other, 0)),
    async decide(test, nth) {
      const name = nameOf(file, test.fullName, nth);
      if (!wanted.has(name)) return () => test.skip(passedOver);
      started.set(test.name, [...(started.get(test.name) ?? []), { test, name }]);
      mark(`enter ${name}`);
      test.after(() => mark(`leave ${name}`));
    },
    async aroundSuiteHook(suite, hook) {
      mark(`enter ${sharedName(file, suite)}`);
      await hook().finally(() => mark(`leave ${sharedName(file, suite)}`));
    },
  });
}

/** @param {AsyncIterable<import("node:test/reporters").TestEvent>} events */
export default async function* reportToMisfire(events) {
  let hasRun = false;
  for await (const { type, data } of events) {
    if ((type !== "test:pass" && type !== "test:fail") || data.skip === passedOver) continue;
    const own = data.details.type === "suite" ? undefined : started.get(data.name)?.shift();
    const error = type === "test:fail" ? data.details.error.cause ?? data.details.error : undefined;
    const failsAsExpected = (error && data.todo) || (!error && "expectFailure" in data && data.expectFailure);
    const isSkipped = data.skip || failsAsExpected;
    if (own) {
      hasRun = true;
      Object.assign(report, { skip: data.skip, todo: data.todo });
      // A test that was not known to be one that may fail must be seen alone.
      mark(`end ${isSkipped || data.todo ? "skipped" : !error ? "passed" : failedCheck(error) ? "wrong" : "failed"} ${own.name}`);
    }
    if (own && isSkipped && job.wants_report) claims.skipped();
    if (own && !error && failsAsExpected) claims.threw((report.error = "it failed, as expected"));
    if (error && (own || !data.todo)) {
      report.error ??= inspect(error).slice(0, longestError);
      claims.threw(error);
    }
  }
  if (report.skip) claims.skipped();
  if (!hasRun) claims.threw("there is no such test; its name must be the same in every run");
  claim([...claims.lines(), ...(job.wants_report && hasRun ? [{ call: "misfire:report", ok: JSON.stringify(report) }] : [])]);
  yield "";
}

const file = process.env.MISFIRE_JOB;
// The runner of several files passes the job on to each. A test's own children must not get it.
if (file && (!process.execArgv.includes("--test") || /-test-isolation[= ]none/.test(process.execArgv.join(" ")))) {
  delete process.env.MISFIRE_JOB;
  start(JSON.parse(fs.readFileSync(file, "utf8")));
}

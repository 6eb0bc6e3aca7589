// One test, or a rehearsal of many, as a client of misfire. This module is also the run's reporter.
import { once } from "node:events";
import fs from "node:fs";
import { connect } from "node:net";
import { inspect } from "node:util";
import { Claims } from "./claims.mjs";
import { intercept } from "./intercept.mjs";
import { keyOf, mark, touchAFake } from "./marks.mjs";

// The runner reads its socket only after this run, so the outcome must fit in the socket's buffer.
const longestError = 16_000;
const claims = new Claims();
/** @type {import("./marks.mjs").Job} */
const job = process.env.MISFIRE_JOB ? JSON.parse(fs.readFileSync(process.env.MISFIRE_JOB, "utf8")) : {};
delete process.env.MISFIRE_JOB;
/** @type {import("./suite.mjs").FirstRun} */
const outcome = { warnings: [] };
/** @type {import("node:test").TestContext | undefined} */
let chosen;
const passedOver = "misfire runs another test of this name";

function rehearse() {
  const [without, only] = [new Set(job.without), job.only && new Set(job.only)];
  // Its world is a fake too.
  process.on("misfire:world", touchAFake);
  intercept({
    wants: () => true,
    async decide(test, nth, { options, suites }) {
      const key = keyOf(test.fullName, nth);
      const isLeftOut = only ? !only.has(key)
        : options.misfire || [key, ...suites.map(({ name }) => keyOf(name))].some((one) => without.has(one));
      if (isLeftOut) return () => test.skip(passedOver);
      await mark("enter", key);
      test.after(() => mark("leave", key));
    },
    async aroundSuiteHook({ name }, hook) {
      await mark("enter", keyOf(name));
      await hook().finally(() => mark("leave", keyOf(name)));
    },
  });
}

/** @param {string} name The test's full name. @param {number} wanted Which of that name, from 0. */
export function start(name, wanted) {
  if (job.without || job.only) return rehearse();
  if (job.helper) process.env.MISFIRE_SEARCHING = "helper";
  process.on("misfire:world", () => (outcome.usesHelper = true));
  process.on("warning", ({ name, message }) => name === "MisfireWarning" && outcome.warnings.push(message));
  claims.noteExpectedErrors();
  intercept({
    wants: (other) => other === name || name.startsWith(`${other} > `),
    async decide(test, nth) {
      if (test.fullName !== name || nth !== wanted) return () => test.skip(passedOver);
      chosen = test;
    },
  });
}

/** @param {AsyncIterable<import("node:test/reporters").TestEvent>} events */
export default async function* reportToMisfire(events) {
  for await (const { type, data } of events) {
    if ((type !== "test:pass" && type !== "test:fail") || data.skip === passedOver) continue;
    const isTheTest = data.name === chosen?.name && data.details.type !== "suite";
    if (isTheTest) Object.assign(outcome, { skip: data.skip, todo: data.todo });
    if (isTheTest && type === "test:pass" && "expectFailure" in data && data.expectFailure) {
      claims.threw((outcome.error = "it failed, as expected"));
    }
    if (type === "test:fail" && (isTheTest || !data.todo)) {
      const error = data.details.error.cause ?? data.details.error;
      outcome.error ??= inspect(error).slice(0, longestError);
      claims.threw(error);
    }
  }
  if (outcome.skip) claims.threw("the test was skipped");
  if (!chosen) claims.threw("there is no such test; its name must be the same in every run");
  if (chosen && job.runner) {
    const socket = connect(job.runner).end(JSON.stringify(outcome));
    await once(socket, "finish");
    socket.destroy();
    claims.threw("this run is not to be searched");
  }
  fs.writeFileSync(/** @type {string} */ (process.env.MISFIRE_REPORT), claims.lines());
  yield "";
}

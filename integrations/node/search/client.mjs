// One test as a client of misfire. This module is also the run's reporter.
import fs from "node:fs";
import { inspect } from "node:util";
import { Claims } from "./claims.mjs";
import { intercept } from "./intercept.mjs";

const claims = new Claims();
// For the outcome of the first run, which has no fault.
const firstRunFile = process.env.MISFIRE_FIRST_RUN;
delete process.env.MISFIRE_FIRST_RUN;
/** @type {import("node:test").TestContext | undefined} */
let chosen;
const passedOver = "misfire runs another test of this name";

/** @param {string} name The test's full name. @param {number} wanted Which of that name, from 0. */
export function runOnly(name, wanted) {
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
  /** @type {import("./suite.mjs").FirstRun} */
  const outcome = {};
  for await (const { type, data } of events) {
    if ((type !== "test:pass" && type !== "test:fail") || data.skip === passedOver) continue;
    const isTheTest = data.name === chosen?.name && data.details.type !== "suite";
    if (isTheTest) Object.assign(outcome, { skip: data.skip, todo: data.todo });
    if (isTheTest && type === "test:pass" && "expectFailure" in data && data.expectFailure) {
      claims.threw((outcome.error = "it failed, as expected"));
    }
    if (type === "test:fail" && (isTheTest || !data.todo)) {
      const error = data.details.error.cause ?? data.details.error;
      outcome.error ??= inspect(error);
      claims.threw(error);
    }
  }
  if (outcome.skip) claims.threw("the test was skipped");
  if (!chosen) claims.threw("there is no such test; its name must be the same in every run");
  if (chosen && firstRunFile && !fs.existsSync(firstRunFile)) fs.writeFileSync(firstRunFile, JSON.stringify(outcome));
  fs.writeFileSync(/** @type {string} */ (process.env.MISFIRE_REPORT), claims.lines());
  yield "";
}

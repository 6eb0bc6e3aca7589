// Reports each test that misfire has searched, and lets the others run as usual.
import { connect } from "node:net";
import { leadToFakes, program } from "../misfire.mjs";
import { intercept, nameOf } from "./intercept.mjs";
import { resultsOfTheSuite } from "./results.mjs";

const inconclusive = "INCONCLUSIVE  misfire could not finish a search of this test\n\n";
const notListed = "misfire did not find this test, or stopped before it had listed the tests. A test's name must be the same in every run.";
const onlyHere = "The test touched a fake in Node's own process, but not under misfire. Does it depend on chance or on the date?";

/** @param {string} text */
function fail(text) {
  const quoted = /^[\w./-]+$/.test(program()) ? program() : `'${program().replaceAll("'", "'\\''")}'`;
  const error = new Error(text.trimEnd().replaceAll("Replay: misfire ", () => `Replay: ${quoted} `));
  error.stack = error.message;
  throw error;
}

/** @param {import("node:test").TestContext} test @param {import("./results.mjs").Result} result @param {number} planned */
function show(test, { state, verdict, text, report }, planned = 0) {
  // The test's own runs were held to its plan.
  for (let i = 0; i < planned; i++) test.assert.ok(true);
  for (const warning of report?.warnings ?? []) process.emitWarning(warning, "MisfireWarning");
  if (state === "refused") test.diagnostic(`misfire: ${text.trimEnd()}`);
  if (report?.skip) return test.skip(report.skip === true ? undefined : report.skip);
  if (report?.todo) test.todo(report.todo === true ? undefined : report.todo);
  if (report?.error) fail(`${report.error}\n\n${text}`);
  if (verdict === "inconclusive") fail(inconclusive + text);
  if (verdict === "fail") fail(text);
  if (verdict === "known") test.skip(text.split("\n")[0]);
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

export function reportEachTest() {
  // For the code that does run in this process: imports, and tests that touch no fake.
  const world = leadToFakes();
  /** @type {ReturnType<typeof resultsOfTheSuite> | undefined} */
  let results;

  intercept({
    wants: () => true,
    async decide(test, nth, { options }) {
      if (options.misfire?.search === false) return;
      const isFirst = !results;
      const { tests, summary } = await (results ??= resultsOfTheSuite());
      if (isFirst && summary) process.once("beforeExit", () => process.stdout.write(summary));
      const result = tests[nameOf(test.filePath ?? process.argv[1], test.fullName, nth)];
      if (!result) return () => fail(inconclusive + notListed);
      if (result.state !== "untouched") return () => show(test, result, options.plan);
      const before = await traffic(world);
      test.after(async () => {
        if ((await traffic(world)) !== before) fail(inconclusive + onlyHere);
      });
    },
  });
}

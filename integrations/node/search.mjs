// `node --import misfire/search --test` searches the tests that touch a fake for faults that break them.
const [flag, name, nth] = process.argv.slice(2);
const onlyStartsFiles = process.execArgv.includes("--test") && !/-test-isolation[= ]none/.test(process.execArgv.join(" "));
// A test's own child processes and workers inherit the import, and must stay in its world.
const insideATest = process.env.MISFIRE_SEARCHING !== undefined;

if (flag === "--misfire-test") {
  // The findings that the first release saved start one test in this way.
  process.env.MISFIRE_SEARCHING = "1";
  process.argv.length = 2;
  const { nameOf } = await import("./search/intercept.mjs");
  (await import("./search/client.mjs")).start({ tests: [nameOf(process.argv[1], name, Number(nth))] });
} else if (!onlyStartsFiles && !insideATest) {
  const { reportEachTest } = await import("./search/suite.mjs");
  reportEachTest();
  process.env.MISFIRE_SEARCHING = "1";
}

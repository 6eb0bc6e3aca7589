// `node --import misfire/search --test` searches each test that touches a fake for faults that
// break it. The search runs the test's file again, with the same import and --misfire-test.
const [flag, name, nth] = process.argv.slice(2);
const onlyStartsFiles = process.execArgv.includes("--test") && !/-test-isolation[= ]none/.test(process.execArgv.join(" "));
// A test's own child processes and workers inherit the import, and must stay in its world.
const insideATest = process.env.MISFIRE_SEARCHING !== undefined;

if (flag === "--misfire-test") {
  process.env.MISFIRE_SEARCHING = "1";
  process.argv.length = 2;
  (await import("./search/client.mjs")).start(name, Number(nth));
} else if (!onlyStartsFiles && !insideATest) {
  process.env.MISFIRE_SEARCHING = "1";
  (await import("./search/suite.mjs")).searchEachTest();
}

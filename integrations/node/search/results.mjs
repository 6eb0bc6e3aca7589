// Has `misfire test` search the whole suite once, although node:test starts a process for each file.
import { spawn, spawnSync } from "node:child_process";
import fs from "node:fs";
import { tmpdir } from "node:os";
import { setTimeout } from "node:timers/promises";
import { program } from "../misfire.mjs";

/** @typedef {{state: string, verdict: string, text: string, report?: import("./client.mjs").Report}} Result */
/** @typedef {{tests: Record<string, Result>, summary: string}} Results cli/test_results.hpp describes a test's. */

// Without the fakes' made-up keys, which misfire would take for the user's and hide in its report.
const ownSettings = { ...process.env, NODE_TEST_CONTEXT: undefined };

/** @param {number} pid */
const argumentsOf = (pid) => fs.readFileSync(`/proc/${pid}/cmdline`, "utf8").split("\0").slice(1, -1);
/** @param {number} pid */
const startOf = (pid) => fs.readFileSync(`/proc/${pid}/stat`, "utf8").replace(/.*\) /s, "").split(" ")[19];

/** @param {string[]} command @param {string} file @returns {string} What misfire says of the whole suite. */
function search(command, file) {
  const flags = (process.env.MISFIRE_ARGS ?? "").split(/\s+/).filter(Boolean);
  const done = spawnSync(program(), ["test", ...flags, "--test-results", file, "--", process.execPath, ...command], {
    env: ownSettings, stdio: ["ignore", "pipe", "pipe"], encoding: "utf8", maxBuffer: Infinity,
  });
  if (![0, 1, 3].includes(done.status ?? -1)) throw new Error(done.stderr || `misfire: ${done.error ?? done.signal}`);
  return done.stdout;
}

/** Whether this process is the first to ask for that folder. @param {string} folder */
function takes(folder) {
  try {
    fs.mkdirSync(folder, 0o700);
    return true;
  } catch (error) {
    if (fs.lstatSync(folder, { throwIfNoEntry: false })?.uid !== process.getuid?.()) throw error;
    return false;
  }
}

/** Only the process that made the search gets the summary. @returns {Promise<Results>} */
export async function resultsOfTheSuite() {
  const hasRunner = process.env.NODE_TEST_CONTEXT !== undefined;
  // A runner that watches for changes starts each file anew, so it is searched alone.
  const isShared = hasRunner && !argumentsOf(process.ppid).includes("--watch");
  const owner = isShared ? process.ppid : process.pid;
  const folder = `${tmpdir()}/misfire-${owner}-${startOf(owner)}`;
  let summary = "";
  if (takes(folder)) {
    fs.writeFileSync(`${folder}/searcher`, `${process.pid}`);
    spawn("sh", ["-c", 'while kill -0 "$0"; do sleep 1; done; rm -r "$1"', `${owner}`, folder], { detached: true, stdio: "ignore" }).unref();
    try {
      summary = search(argumentsOf(owner), `${folder}/results`);
    } catch (error) {
      fs.writeFileSync(`${folder}/error`, `${/** @type {Error} */ (error).message}`);
    }
    fs.writeFileSync(`${folder}/done`, "");
  }
  const read = (/** @type {string} */ name) => (fs.existsSync(`${folder}/${name}`) ? fs.readFileSync(`${folder}/${name}`, "utf8") : "");
  while (!fs.existsSync(`${folder}/done`) && fs.existsSync(`/proc/${read("searcher")}`)) await setTimeout(100);
  if (read("error") || !read("results")) throw new Error(read("error") || "misfire: the search was stopped");
  return { tests: JSON.parse(read("results")), summary };
}

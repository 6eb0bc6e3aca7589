// A node:test helper: `await misfire(t)` gives a test a fresh world of fakes.
// Install the npm package, or copy this file beside your tests.
import assert from "node:assert";
import { spawn, spawnSync } from "node:child_process";
import { closeSync, existsSync, mkdtempSync, openSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { fileURLToPath } from "node:url";

/** @typedef {{on: string, fault: string} & Record<string, unknown>} Fault */
/** @typedef {{ok: unknown} | {error: string}} Claim */

const packaged = fileURLToPath(new URL("misfire-linux-x64", import.meta.url));
/** The one in the variable MISFIRE, or else the npm package's, or else the one on PATH. */
export const program = () => process.env.MISFIRE ?? (existsSync(packaged) ? packaged : "misfire");

/** Patterns for the variables that would lead a client away from the fakes. */
function overridingVariables() {
  const listed = spawnSync(program(), ["list", "variables"], { encoding: "utf8" });
  if (listed.status !== 0) {
    throw new Error(`misfire: cannot run ${program()}: ${listed.error?.message ?? listed.stderr}. ` +
      "Put it on PATH, or name it in the variable MISFIRE");
  }
  return [...listed.stdout.matchAll(/^unset +(\S+)$/gm)]
    .map(([, glob]) => new RegExp(`^${glob.replaceAll("*", ".*")}$`, "i"));
}

/** It blocks, since the modules that are imported beside this one would not wait for a promise.
 * @returns {Record<string, string>} The variables that `misfire serve` exports. */
function startServer() {
  const folder = mkdtempSync(`${tmpdir()}/misfire-`);
  const output = openSync(`${folder}/output`, "w");
  try {
    const server = spawn(program(), ["serve"], { stdio: ["ignore", output, "inherit"] });
    process.once("exit", () => server.kill());
    // The server must not keep the tests from ending.
    server.unref();
    for (let tries = 0; server.pid && tries < 6000; tries++) {
      const printed = readFileSync(`${folder}/output`, "utf8");
      if (printed.includes("# ready")) {
        return Object.fromEntries([...printed.matchAll(/^export (\w+)=(.*)$/gm)]
          .map(([, name, quoted]) => [name, quoted.replace(/'([^']*)'|\\(.)/g, "$1$2")]));
      }
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 5);
    }
    throw new Error("misfire serve did not start");
  } finally {
    closeSync(output);
    rmSync(folder, { recursive: true });
  }
}

/** @type {Record<string, string> | undefined} */
let exported;
const controlUrl = () => (exported ??= startServer()).MISFIRE_CONTROL_URL;
const processWorld = "/worlds/default";
let processWorldIsFree = false;

/** Points process.env at one world for good, and returns that world's address in the control API. */
export function leadToFakes() {
  const patterns = overridingVariables();
  const url = controlUrl() + processWorld;
  // Code that touches no fake may need its proxy.
  for (const name of Object.keys(process.env).filter((name) => !/_proxy$/i.test(name))) {
    if (patterns.some((pattern) => pattern.test(name))) delete process.env[name];
  }
  const exempt = process.env.no_proxy || process.env.NO_PROXY;
  const direct = exempt === "*" ? exempt : ["127.0.0.1", "localhost", exempt].filter(Boolean).join();
  Object.assign(process.env, exported, { no_proxy: direct, NO_PROXY: direct });
  return url;
}

// In a search the variables already lead to fakes, and only a test with this helper wants others.
if ([undefined, "helper"].includes(process.env.MISFIRE_SEARCHING)) {
  leadToFakes();
  processWorldIsFree = true;
}

/**
 * @param {string} method
 * @param {string} path
 * @param {object} [body]
 * @returns {Promise<any>}
 */
async function call(method, path, body) {
  const response = await fetch(controlUrl() + path, { method, body: JSON.stringify(body) });
  const reply = /** @type {any} */ (await response.json());
  if (!response.ok) throw new Error(`misfire: ${reply.error}`);
  return reply;
}

/**
 * Gives a test a world until it ends. That is the one in `process.env`, started over, unless a test
 * that runs at the same time has it. The addresses in `env` are right in both cases.
 *
 * @param {Pick<import("node:test").TestContext, "after" | "name">} test
 * @param {{scenario?: object, clock?: "real" | "manual"}} [options]
 */
export async function misfire(test, options = {}) {
  /** @type {import("node:events").EventEmitter} */ (process).emit("misfire:world");
  const isProcessWorld = processWorldIsFree;
  processWorldIsFree = false;
  const made = await (isProcessWorld ? call("PUT", processWorld, options) : call("POST", "/worlds", options))
    .catch((error) => {
      processWorldIsFree ||= isProcessWorld;
      throw error;
    });
  const path = `/worlds/${made.id}`;
  let unverified = false;
  // verify() would have failed on a fault that never fired.
  async function warnIfUnverified() {
    if (!unverified) return;
    unverified = false;
    const mistakes = ["a fault was armed, but verify() was not called after it"];
    for (const { fault, fired } of (await call("GET", `${path}/ledger`)).faults) {
      if (!fired) mistakes.push(`${fault} never fired`);
    }
    process.emitWarning(`${test.name}: ${mistakes.join("; ")}`, "MisfireWarning");
  }
  test.after(async () => {
    await warnIfUnverified();
    if (isProcessWorld) processWorldIsFree = true;
    else await call("DELETE", path);
  });
  return {
    /** Its address in the control API. */
    url: controlUrl() + path,
    env: /** @type {Record<string, string>} */ ({ ...made.env, NO_PROXY: "*", no_proxy: "*" }),
    /** @param {...Fault} faults */
    arm(...faults) {
      unverified = true;
      return call("POST", `${path}/faults`, { faults });
    },
    /** @param {string} duration */
    advance: (duration) => call("POST", `${path}/clock`, { advance: duration }),
    /** Keeps what has happened as the fault-free run, and starts over. @param {Claim} [claim] */
    baseline: (claim) => call("POST", `${path}/baseline`, claim),
    reset: () => warnIfUnverified().then(() => call("POST", `${path}/reset`)),
    ledger: () => call("GET", `${path}/ledger`),
    /** Fails the test unless every invariant held. @param {Claim} [claim] */
    async verify(claim) {
      unverified = false;
      const { verdict, text } = await call("POST", `${path}/verdict`, claim);
      if (verdict !== "pass") assert.fail(text);
    },
  };
}

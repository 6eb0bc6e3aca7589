// A node:test helper: `await misfire(t)` gives a test a world of fakes of its own.
// Install the npm package, or copy this file beside your tests.
import assert from "node:assert";
import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { fileURLToPath } from "node:url";

/** @typedef {{on: string, fault: string} & Record<string, unknown>} Fault */
/** @typedef {{ok: unknown} | {error: string}} Claim */

// A client that is not given a world's `env` must fail, and not reach the user's own services.
const redirects = /^(DOCKER_(CONTEXT|TLS.*|CERT_PATH|API_VERSION)|KUBERNETES_SERVICE_.*|E2B_.*|BL_REGION)$/;
for (const name of Object.keys(process.env)) {
  if (redirects.test(name)) delete process.env[name];
}
process.env.KUBECONFIG = "/dev/null/misfire/use-world.env.KUBECONFIG";
process.env.DOCKER_HOST = "unix:///dev/null/misfire/use-world.env.DOCKER_HOST";

const packaged = fileURLToPath(new URL("misfire-linux-x64", import.meta.url));
/** The one in the variable MISFIRE, or else the npm package's, or else the one on PATH. */
export const program = () => process.env.MISFIRE ?? (existsSync(packaged) ? packaged : "misfire");

/** @type {Promise<string> | undefined} */
let controlUrl;

/** @returns {Promise<string>} */
function startServer() {
  const server = spawn(program(), ["serve"], {
    stdio: ["ignore", "pipe", "inherit"],
  });
  process.once("exit", () => server.kill());
  return new Promise((resolve, reject) => {
    let printed = "";
    server.once("error", reject);
    server.once("exit", () => reject(new Error("misfire serve did not start")));
    server.stdout.on("data", (/** @type {Buffer} */ piece) => {
      printed += piece.toString();
      if (!printed.includes("# ready")) return;
      // The server must not keep the tests from ending.
      server.stdout.destroy();
      server.unref();
      resolve(printed.slice(printed.indexOf("=") + 1, printed.indexOf("\n")));
    });
  });
}

/**
 * @param {string} method
 * @param {string} path
 * @param {object} [body]
 * @returns {Promise<any>}
 */
async function call(method, path, body) {
  controlUrl ??= startServer();
  const response = await fetch((await controlUrl) + path, { method, body: JSON.stringify(body) });
  const reply = /** @type {any} */ (await response.json());
  if (!response.ok) throw new Error(`misfire: ${reply.error}`);
  return reply;
}

/**
 * Makes a world that is deleted when the test ends. Tests may run at the same time, so its
 * addresses are in `env`, and not in `process.env`.
 *
 * @param {Pick<import("node:test").TestContext, "after" | "name">} test
 * @param {{scenario?: object, clock?: "real" | "manual"}} [options]
 */
export async function misfire(test, options = {}) {
  const made = await call("POST", "/worlds", options);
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
    await call("DELETE", path);
  });
  return {
    /** Its address in the control API. */
    url: (await controlUrl) + path,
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

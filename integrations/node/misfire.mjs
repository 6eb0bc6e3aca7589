// A node:test helper: `await misfire(t)` gives a test a world of fakes of its own.
// Copy this file beside your tests. It runs `misfire serve`, from PATH or from the variable MISFIRE.
import assert from "node:assert";
import { spawn } from "node:child_process";

/** @typedef {{on: string, fault: string} & Record<string, unknown>} Fault */
/** @typedef {{ok: unknown} | {error: string}} Claim */

// A client that is not given a world's `env` must fail, and not reach the user's own services.
const redirects = /^(DOCKER_(CONTEXT|TLS.*|CERT_PATH|API_VERSION)|KUBERNETES_SERVICE_.*|E2B_.*|BL_REGION)$/;
for (const name of Object.keys(process.env)) {
  if (redirects.test(name)) delete process.env[name];
}
process.env.KUBECONFIG = "/dev/null/misfire/use-world.env.KUBECONFIG";
process.env.DOCKER_HOST = "unix:///dev/null/misfire/use-world.env.DOCKER_HOST";

/** @type {Promise<string> | undefined} */
let controlUrl;

/** @returns {Promise<string>} */
function startServer() {
  const server = spawn(process.env.MISFIRE ?? "misfire", ["serve"], {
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
 * @param {import("node:test").TestContext} test
 * @param {{scenario?: object, clock?: "real" | "manual"}} [options]
 */
export async function misfire(test, options = {}) {
  const made = await call("POST", "/worlds", options);
  const path = `/worlds/${made.id}`;
  test.after(() => call("DELETE", path));
  return {
    env: /** @type {Record<string, string>} */ ({ ...made.env, NO_PROXY: "*", no_proxy: "*" }),
    /** @param {...Fault} faults */
    arm: (...faults) => call("POST", `${path}/faults`, { faults }),
    /** @param {string} duration */
    advance: (duration) => call("POST", `${path}/clock`, { advance: duration }),
    /** Keeps what has happened as the fault-free run, and starts over. @param {Claim} [claim] */
    baseline: (claim) => call("POST", `${path}/baseline`, claim),
    reset: () => call("POST", `${path}/reset`),
    ledger: () => call("GET", `${path}/ledger`),
    /** Fails the test unless every invariant held. @param {Claim} [claim] */
    async verify(claim) {
      const { verdict, text } = await call("POST", `${path}/verdict`, claim);
      if (verdict !== "pass") assert.fail(text);
    },
  };
}

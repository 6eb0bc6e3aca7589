// A rehearsal runs many tests in one world. It sends marks to a fake, so that the run's timeline
// shows which test or hook each other event belongs to, even if the run is cut short.
import { createHash } from "node:crypto";
import { connect } from "node:net";

/** @typedef {{actor: string, text: string}} Event */
/**
 * What a run under misfire is for. It is in the file that MISFIRE_JOB names.
 * @typedef {object} Job
 * @property {string[]} [without] Rehearse all but the tests and suites with these keys.
 * @property {string[]} [only] Rehearse only the tests with these keys.
 * @property {string} [runner] Send the one test's outcome to this socket, and have no search.
 * @property {boolean} [helper] That test uses the helper.
 */

/** In consonants, since a report would hide any part that is also a password, such as 1234.
 * @param {unknown[]} names */
export const keyOf = (...names) => createHash("sha256").update(JSON.stringify(names)).digest("hex").slice(0, 16)
  .replace(/./g, (digit) => "GHJKLMNPQRSTVWXZ"[parseInt(digit, 16)]);

/** Tests often mock fetch and node:http. @param {string} url */
export async function get(url) {
  const { host, hostname, port, pathname } = new URL(url);
  const socket = connect(Number(port), hostname);
  socket.write(`GET ${pathname} HTTP/1.1\r\nHost: ${host}\r\nConnection: close\r\n\r\n`);
  return (await socket.toArray()).join("");
}

const sandbox = process.env.MISFIRE_SANDBOX_URL;
/** @param {"enter" | "leave"} verb @param {string} key */
export const mark = (verb, key) => get(`${sandbox}/process/mark-${verb}-${key}`);
export const touchAFake = () => get(`${sandbox}/process`);

/** @param {Event} event */
export const isContact = (event) => event.actor === "client";
/** @param {Event} event */
export const isRefusal = (event) => event.actor === "guard";

/** The keys of what ran to its end, and of what touched a fake, was refused or never ended.
 * @param {Event[]} events */
export function readMarks(events) {
  /** @type {Set<string>[]} */
  const [running, ended, blamed] = [new Set(), new Set(), new Set()];
  // A test's own after() hooks follow its last mark. Imports come before the first, and are the root's.
  let last = keyOf("");
  for (const event of events) {
    const [, verb, key] = event.text.match(/^GET \/process\/mark-(enter|leave)-(\w+)/) ?? [];
    if (verb === "enter") {
      running.add(key);
    } else if (verb === "leave") {
      running.delete(key);
      ended.add((last = key));
    } else if (isContact(event) || isRefusal(event)) {
      for (const suspect of running.size > 0 ? running : [last]) blamed.add(suspect);
    }
  }
  return { ended, blamed: new Set([...blamed, ...running]) };
}

// Preloaded in a run that records stacks. It tells misfire which lines make each request and start
// each program, in the format that tracer/stacks/marker.hpp describes.
"use strict";

const { createHook, executionAsyncId, executionAsyncResource } = require("node:async_hooks");
const { subscribe } = require("node:diagnostics_channel");
const { readFileSync, statSync } = require("node:fs");
const http = require("node:http");
const http2 = require("node:http2");
const { findSourceMap } = require("node:module");
const { fileURLToPath } = require("node:url");
const { threadId } = require("node:worker_threads");

/**
 * @typedef {object} Place
 * @property {string} file
 * @property {number} line
 * @property {string} name Of the function.
 * @property {number} firstLine Of the function, or `line` for compiled code.
 * @property {number} functionId
 * @property {number} id
 *
 * @typedef {{place: Place, activation: string, turn: number}} Frame
 *
 * @typedef {object} Stack
 * @property {Frame[]} waiting Innermost first.
 * @property {Frame[]} started These led to the others, but may not be waiting for them.
 */

const MOST_FRAMES = 200;
// Such code acts only for whoever called it, even in its later callbacks.
const PLUMBING = /^node:|\/node_modules\/undici[^/]*\//;
const LOOP = /\b(for|while)\s*\(|\bdo\s*\{/;
/** @type {Stack} */
const NO_STACK = { waiting: [], started: [] };
const nodesFormatter = Error.prepareStackTrace;

/** @type {WeakMap<object, Stack>} Of each promise, timer, handle and request. */
const creators = new WeakMap();
/** @type {Map<string, Place>} */
const places = new Map();
/** @type {Map<string, number>} */
const ids = new Map();
/** @type {number[]} A number for each callback that is running now. */
const turns = [];
let lastTurn = 0;
/** @type {Map<string, number>} The last turn in which each activation went on. */
const resumptions = new Map();
/** @type {Map<number, Frame>} Each open `await` or `then` outside packages, by its promise's id. */
const waits = new Map();

/** @param {string} text */
function idOf(text) {
  if (!ids.has(text)) ids.set(text, ids.size);
  return Number(ids.get(text));
}

/** @param {NodeJS.CallSite} site */
function nameOf(site) {
  const name = site.getFunctionName();
  if (!name) {
    const startsFile = site.getEnclosingLineNumber() === 1 && site.getEnclosingColumnNumber() === 1;
    return startsFile ? "<module>" : "<anonymous>";
  }
  const type = site.getMethodName() === name ? site.getTypeName() : null;
  return type && type !== "Object" && type !== "Function" ? `${type}.${name}` : name;
}

/**
 * The file and line before they were compiled. Test runners and loaders that keep their own source
 * maps apply them when a stack is formatted.
 * @param {NodeJS.CallSite} site
 * @param {string} file
 * @returns {[string, number]}
 */
function sourceOf(site, file) {
  const line = Number(site.getLineNumber());
  const entry = findSourceMap(file)?.findEntry(line - 1, Number(site.getColumnNumber()) - 1);
  if (entry && "originalSource" in entry) return [entry.originalSource, entry.originalLine + 1];
  if (Error.prepareStackTrace === nodesFormatter || file.includes("/node_modules/")) return [file, line];
  const text = Error.prepareStackTrace?.(new Error(), [site]);
  const found = typeof text === "string" && /[ (]((?:file:\/\/)?\/.*):(\d+):\d+\)?$/.exec(text);
  return found ? [found[1], Number(found[2])] : [file, line];
}

/** @param {NodeJS.CallSite} site */
function placeOf(site) {
  const script = site.getFileName();
  if (!script || script === __filename || PLUMBING.test(script)) return [];
  const key = `${script}:${site.getPosition()}`;
  let place = places.get(key);
  if (!place) {
    const start = `${script}:${site.getEnclosingLineNumber()}:${site.getEnclosingColumnNumber()}`;
    place = { file: "", line: 0, firstLine: 0, name: nameOf(site), functionId: idOf(start), id: places.size };
    places.set(key, place);
    try {
      const [source, line] = sourceOf(site, script);
      const file = source.startsWith("file:") ? fileURLToPath(source) : source;
      const isCompiled = source !== script || line !== site.getLineNumber();
      Object.assign(place, { file, line, firstLine: isCompiled ? line : site.getEnclosingLineNumber() });
    } catch {
      // The client's formatter or source map is broken, so the frame has no line.
    }
  }
  return [place];
}

/** @returns {NodeJS.CallSite[]} */
function callSites() {
  const { prepareStackTrace, stackTraceLimit } = Error;
  const holder = { stack: [] };
  try {
    Error.prepareStackTrace = (_, sites) => sites;
    Error.stackTraceLimit = MOST_FRAMES;
    Error.captureStackTrace(holder, callSites);
    return Array.isArray(holder.stack) ? holder.stack : [];
  } catch {
    return []; // `Error` is frozen. To throw in a hook would end the client.
  } finally {
    Reflect.set(Error, "prepareStackTrace", prepareStackTrace);
    Reflect.set(Error, "stackTraceLimit", stackTraceLimit);
  }
}

/**
 * V8 does not name calls. So one is known by the turn in which it began and by its callers' places,
 * and keeps that name when it goes on after an `await`.
 * @param {Place[]} live
 * @param {Frame | undefined} resumed The outermost of them, as it was when it began to wait.
 */
function framesOf(live, resumed) {
  /** @type {Frame[]} */
  const frames = [];
  const turn = turns.at(-1) ?? 0;
  if (resumed) resumptions.set(resumed.activation, turn);
  let callers = "";
  for (const place of [...live].reverse()) {
    const activation = `${threadId}.${turn}.${idOf(callers)}.${place.functionId}`;
    frames.unshift({ place, turn, activation: resumed && !callers ? resumed.activation : activation });
    callers = `${idOf(callers)}.${place.id}`;
  }
  return frames;
}

/**
 * @param {Frame} frame
 * @param {Place} now Where its function waits.
 */
function hasMovedOn(frame, now) {
  return frame.place.line !== now.line && (resumptions.get(frame.activation) ?? 0) > frame.turn;
}

/**
 * The live frames, and then those that created the running callback. Of those, the ones that V8
 * finds awaiting it are waiting. Any other may have set off a queue that now works for someone else.
 * @returns {Stack}
 */
function stackFrom(/** @type {NodeJS.CallSite[]} */ sites) {
  const creator = creators.get(executionAsyncResource()) ?? NO_STACK;
  const live = sites.filter((site) => !site.isAsync()).flatMap(placeOf);
  if (live.length === 0) return creator;
  const chain = [...creator.waiting, ...creator.started];
  const resumed = chain[0]?.place.functionId === live.at(-1)?.functionId ? chain.shift() : undefined;
  const waiting = framesOf(live, resumed);
  for (const place of sites.filter((site) => site.isAsync()).flatMap(placeOf)) {
    const index = chain.findIndex((frame) => frame.place.functionId === place.functionId);
    if (index < 0 || hasMovedOn(chain[index], place)) waiting.push({ place, activation: "", turn: 0 });
    else waiting.push(...chain.splice(0, index + 1));
  }
  // A loop of callbacks would soon push out the line that began it.
  const seen = new Set();
  const started = chain.filter(({ place }) => !seen.has(place) && seen.add(place));
  return { waiting: waiting.slice(0, MOST_FRAMES), started: started.slice(0, MOST_FRAMES) };
}

/**
 * V8 loses track of who waits at a library's first callback. But if all that the user's code waits
 * for is in this stack, then the library has no one else to work for.
 * @returns {Stack}
 */
function currentStack() {
  const stack = stackFrom(callSites());
  const frames = [...stack.waiting, ...stack.started];
  const all = [...waits.values()];
  let count = stack.waiting.length;
  for (const wait of all) {
    const index = frames.findIndex(({ activation, turn }) => activation === wait.activation && turn === wait.turn);
    if (index < 0) return stack;
    const { line } = frames[index].place;
    // An `await` may be some lines above its call. `Promise.all` has a wait for each of its calls.
    const isAlone = () => all.every((other) => other === wait || other.activation !== wait.activation);
    if (wait.place.line !== line && !(wait.place.line < line && isAlone())) return stack;
    count = Math.max(count, index + 1);
  }
  return { waiting: frames.slice(0, count), started: frames.slice(count) };
}

/** @param {NodeJS.CallSite[]} sites */
function isInUsersCode(sites) {
  const scripts = sites.filter((site) => !site.isAsync()).map((site) => site.getFileName());
  const script = scripts.find((name) => name && name !== __filename && !/^node:internal.*_hooks$/.test(name));
  return Boolean(script && !script.startsWith("node:") && !script.includes("/node_modules/"));
}

/**
 * @param {string | number} target
 * @param {Stack} stack
 */
function tell(target, { waiting, started } = NO_STACK) {
  const records = [...waiting, ...started].map(({ place, activation }, index) =>
    [place.file, place.line, place.name, activation, index < waiting.length ? "" : "started"].join("\x1f"));
  try {
    statSync([`/proc/misfire-stack/${target}`, ...records].join("\x1e"), { throwIfNoEntry: false });
  } catch {
    // Outside misfire the path is too long.
  }
}

/** @param {any} socket */
function descriptorOf(socket) {
  return socket?._handle?.fd ?? -1;
}

/**
 * @param {any} owner
 * @param {string} name
 * @param {(self: any, ...args: any[]) => void} action
 */
function before(owner, name, action) {
  owner[name] = new Proxy(owner[name], {
    apply(method, self, args) {
      action(self, ...args);
      return Reflect.apply(method, self, args);
    },
  });
}

/** @param {object} request */
function noteCreator(request) {
  if (!creators.has(request)) creators.set(request, currentStack());
}

function hookHttp() {
  before(http.Agent.prototype, "addRequest", (_, request) => noteCreator(request));
  before(http.ClientRequest.prototype, "onSocket", (request, socket) => {
    noteCreator(request);
    const send = () => tell(descriptorOf(socket), creators.get(request));
    if (socket?.connecting) socket.prependOnceListener("connect", send);
    else send();
  });
}

/** @type {WeakMap<object, Stack | undefined>} By a socket's handle, what undici last sent there. */
const sentByUndici = new WeakMap();

function hookUndici() {
  subscribe("undici:request:create", (/** @type {any} */ { request }) => noteCreator(request));
  subscribe("undici:client:sendHeaders", (/** @type {any} */ { request, socket }) => {
    if (socket._handle) sentByUndici.set(socket._handle, creators.get(request));
    tell(descriptorOf(socket), creators.get(request));
  });
}

function hookHttp2() {
  /** @type {any} */
  let sessions;
  /** @type {ProxyHandler<any>} */
  const onRequest = {
    apply(request, session, args) {
      // Its queue opens a stream in the turn of any request.
      const isUndicis = Object.getOwnPropertySymbols(session).some((key) => key.description === "client");
      const stack = isUndicis ? sentByUndici.get(session.socket?._handle) : currentStack();
      /** @type {import("node:http2").ClientHttp2Stream} */
      const stream = Reflect.apply(request, session, args);
      const send = () => tell(`${descriptorOf(session.socket)}:${stream.id}`, stack);
      if (stream.pending) stream.once("ready", send);
      else send();
      return stream;
    },
  };
  // The class of sessions is not exported.
  http2.connect = new Proxy(http2.connect, {
    apply(connect, self, args) {
      const session = Reflect.apply(connect, self, args);
      if (!sessions) {
        sessions = Object.getPrototypeOf(session);
        sessions.request = new Proxy(sessions.request, onRequest);
      }
      return session;
    },
  });
}

/** @param {Place} place */
function mayBeInLoop(place) {
  try {
    const lines = readFileSync(place.file, "utf8").split("\n");
    return lines.slice(place.firstLine - 1, place.line).some((line) => LOOP.test(line));
  } catch {
    return false;
  }
}

/** @type {Map<string, number>} */
const repeats = new Map();

/**
 * A call that blocks can be repeated within one turn, from the very same places. The functions
 * inside the innermost loop have then been called anew.
 * @param {Stack} stack
 */
function withRepeatsApart({ waiting, started }) {
  const key = `${waiting[0]?.activation} ${waiting[0]?.place.id}`;
  const count = (repeats.get(key) ?? 0) + 1;
  repeats.set(key, count);
  const loop = count === 1 ? 0 : waiting.findIndex(({ place }) => mayBeInLoop(place));
  return {
    waiting: waiting.map((frame, index) =>
      index < loop ? { ...frame, activation: `${frame.activation}.${count}` } : frame),
    started,
  };
}

// All of the Sync calls end here. A wrapper around them would show in their errors' stacks.
function hookBlockingSpawns() {
  const { noDeprecation } = process;
  Reflect.set(process, "noDeprecation", true);
  try {
    const binding = Reflect.get(process, "binding")("spawn_sync");
    before(binding, "spawn", () => tell("child", withRepeatsApart(currentStack())));
  } catch {
    // Node's permission model forbids it.
  }
  Reflect.set(process, "noDeprecation", noDeprecation);
}

createHook({
  init(id, type, cause, resource) {
    const sites = callSites();
    const stack = stackFrom(sites);
    creators.set(resource, stack);
    if (type === "PROMISE" && cause !== executionAsyncId() && isInUsersCode(sites)) waits.set(id, stack.waiting[0]);
    if (type === "PROCESSWRAP") tell("child", currentStack());
    if (type === "TCPCONNECTWRAP" || type === "PIPECONNECTWRAP") tell("connect", currentStack());
  },
  before(id) {
    waits.delete(id);
    turns.push(++lastTurn);
  },
  promiseResolve: (id) => waits.delete(id),
  after: () => turns.pop(),
}).enable();
hookHttp();
hookUndici();
hookHttp2();
hookBlockingSpawns();

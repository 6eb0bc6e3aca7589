// Puts a stand-in in front of node:test, so that a test and its hooks can be left out or replaced.
// node:test itself still selects, schedules and reports the tests.
import { AsyncLocalStorage } from "node:async_hooks";
import Module from "node:module";
import path from "node:path";
import real from "node:test";
import { clearTimeout, setTimeout } from "node:timers";
import vm from "node:vm";

/** @typedef {import("node:test").TestContext} Context */
/** @typedef {(...parts: any[]) => any} Callable */
/**
 * @typedef {object} Suite
 * @property {string} name Its full name, which is empty for the root.
 * @property {Suite[]} around The suites that it is in, from the root.
 * @property {(() => Promise<void>)[]} before Its hooks. Each runs once, however often it is called.
 * @property {boolean} used Whether one of its tests has run in this process.
 */
/** @typedef {{options: any, suites: Suite[]}} Declaration */
/**
 * @typedef {object} Policy
 * @property {(name: string) => boolean} wants Whether to declare the test or suite of this full name.
 * @property {(test: Context, nth: number, declaration: Declaration) => Promise<Callable | undefined>} decide
 *   What to run in place of the nth test of its name and of its hooks, if anything.
 * @property {(suite: Suite, hook: () => Promise<void>) => Promise<void>} [aroundSuiteHook]
 */

/** @type {Suite} */
const root = { name: "", around: [], before: [], used: false };
/** @type {AsyncLocalStorage<Suite | "test">} What is being declared, or that a test's body runs. */
const scope = new AsyncLocalStorage();
/** @type {Map<string, Declaration[]>} The tests of each name. */
const declared = new Map();
/** @type {Map<string, number>} */
const started = new Map();
/** @type {Set<Context>} */
const running = new Set();
/** @type {Map<Context, Callable>} */
const replaced = new Map();

/** What `misfire test` calls a test. @param {string} file @param {string} fullName @param {number} nth From 0. */
export const nameOf = (file, fullName, nth) => `${path.relative(".", file)}::${fullName}${nth > 0 ? ` #${nth + 1}` : ""}`;

/** Calls `target` as if from the line that called `standIn`, since reports give that line.
 * @param {Callable} standIn @param {Callable} target @param {unknown[]} parts */
function callFromCaller(standIn, target, parts) {
  const { prepareStackTrace } = Error;
  /** @type {{stack?: NodeJS.CallSite[]}} */
  const holder = {};
  Error.prepareStackTrace = (_, sites) => sites;
  Error.captureStackTrace(holder, standIn);
  const site = holder.stack?.[0];
  Error.prepareStackTrace = prepareStackTrace;
  return vm.compileFunction("return (\ntarget(...parts))", ["target", "parts"], {
    filename: site?.getFileName() ?? undefined,
    lineOffset: (site?.getLineNumber() ?? 1) - 2,
  })(target, parts);
}

/** node:test looks at a function's name, and gives a callback to one with two parameters.
 * @param {Callable} own @param {(test: Context) => Callable | undefined} replacementFor */
function replaceable(own, replacementFor) {
  return new Proxy(own, {
    apply(_, self, [test, done]) {
      const replacement = replacementFor(test);
      if (!replacement) return scope.run("test", () => own.apply(self, done ? [test, done] : [test]));
      replacement(test);
      done?.();
    },
  });
}

/** Calls a hook as node:test would. @param {Callable} own @param {unknown} context
 * @param {{timeout?: number}} [options] @returns {Promise<void>} */
function runHook(own, context, { timeout = Infinity } = {}) {
  /** @type {NodeJS.Timeout | undefined} */
  let timer;
  return new Promise((resolve, reject) => {
    if (Number.isFinite(timeout)) timer = setTimeout(reject, timeout, new Error(`hook timed out after ${timeout}ms`));
    if (own.length === 2) own.call(context, context, (/** @type {unknown} */ error) => (error ? reject(error) : resolve(undefined)));
    else Promise.resolve(own.call(context, context)).then(resolve, reject);
  }).finally(() => clearTimeout(timer));
}

/** @param {Policy} policy */
function decideBeforeEachTest(policy) {
  real.beforeEach(async (context) => {
    const test = /** @type {Context} */ (context);
    const name = test.fullName;
    // A subtest is part of its parent.
    if ([...running].some((parent) => name.startsWith(`${parent.fullName} > `))) return;
    const nth = started.get(name) ?? 0;
    started.set(name, nth + 1);
    running.add(test);
    test.after(() => running.delete(test));
    const declaration = declared.get(name)?.[nth] ?? { options: {}, suites: [root] };
    const replacement = await policy.decide(test, nth, declaration);
    if (replacement) return void replaced.set(test, replacement);
    for (const suite of declaration.suites) {
      suite.used = true;
      for (const hook of suite.before) await hook();
    }
  });
}

/** @param {Policy} policy */
function standInFor(policy) {
  let hooked = false;
  function hookOnce() {
    if (!hooked) decideBeforeEachTest(policy);
    hooked = true;
  }

  /** @param {any} target @param {boolean} isSuite @param {string} kind @returns {any} */
  function declaring(target, isSuite, kind = "plain") {
    /** @param {any[]} parts */
    function declare(...parts) {
      hookOnce();
      const at = parts.findIndex((part) => typeof part === "function");
      const options = parts.find((part) => part && typeof part === "object") ?? {};
      const own = parts[at];
      const title = (typeof parts[0] === "string" && parts[0]) || own?.name || "<anonymous>";
      const parent = scope.getStore() ?? root;
      // What a test declares is a part of it.
      if (parent === "test") return callFromCaller(declare, target, parts);
      const name = parent.name ? `${parent.name} > ${title}` : title;
      const suites = [...parent.around, parent];
      if (!policy.wants(name)) return Promise.resolve();
      if (own && isSuite) {
        const suite = { name, around: suites, before: [], used: false };
        parts[at] = new Proxy(own, { apply: (_, self, rest) => scope.run(suite, () => own.apply(self, rest)) });
      } else if (own) {
        parts[at] = replaceable(own, (test) => replaced.get(test));
      }
      if (!isSuite && kind !== "skip" && !options.skip) {
        declared.set(name, [...(declared.get(name) ?? []), { options: { ...options, [kind]: true }, suites }]);
      }
      return callFromCaller(declare, target, parts);
    }
    for (const other of ["skip", "todo", "only", "expectFailure"]) {
      if (target[other]) Object.assign(declare, { [other]: declaring(target[other], isSuite, other) });
    }
    return declare;
  }

  /** @param {Callable} target */
  const aroundEach = (target) =>
    /** @param {Callable} own @param {unknown} options */
    function hook(own, options) {
      hookOnce();
      const unlessReplaced = replaceable(own, (test) => (replaced.has(test) ? () => {} : undefined));
      return callFromCaller(hook, target, [unlessReplaced, options]);
    };

  const aroundSuiteHook = policy.aroundSuiteHook ?? ((_, hook) => hook());

  /** It waits for the suite's first test that runs in this process, and there may be none.
   * @param {Callable} own @param {any} options */
  function before(own, options) {
    const suite = scope.getStore() ?? root;
    if (suite === "test") return callFromCaller(before, real.before, [own, options]);
    /** @type {unknown} */
    let context;
    /** @type {Promise<void> | undefined} */
    let done;
    real.before((given) => void (context = given));
    suite.before.push(() => (done ??= aroundSuiteHook(suite, () => runHook(own, context, options))));
  }

  /** It runs only if one of the suite's tests has run in this process.
   * @param {Callable} own @param {unknown} options */
  function after(own, options) {
    const suite = scope.getStore() ?? root;
    if (suite === "test") return callFromCaller(after, real.after, [own, options]);
    /** @param {unknown} context */
    const ifUsed = async (context) => {
      if (suite.used) await aroundSuiteHook(suite, () => runHook(own, context));
    };
    return callFromCaller(after, real.after, [ifUsed, options]);
  }

  const test = declaring(real, false);
  const describe = declaring(real.describe, true);
  return Object.assign(test, { ...real, ...test }, {
    test, it: test, describe, suite: describe, before, after,
    beforeEach: aroundEach(real.beforeEach), afterEach: aroundEach(real.afterEach),
  });
}

/** @param {Policy} policy */
export function intercept(policy) {
  const standIn = standInFor(policy);
  const require = Module.prototype.require;
  Module.prototype.require = /** @this {Module} */ function (/** @type {string} */ id) {
    return id === "node:test" ? standIn : require.call(this, id);
  };
  Object.assign(globalThis, { [Symbol.for("misfire.test")]: standIn });
  const source = `const test = globalThis[Symbol.for("misfire.test")];
    export default test;
    export const { ${Object.keys(standIn).filter((key) => key !== "test")} } = test;
    export { test };`;
  const url = `data:text/javascript,${encodeURIComponent(source)}`;
  /** @type {(id: string, context: any, next: Callable) => any} */
  const resolve = (id, context, next) => (id === "node:test" ? { url, shortCircuit: true } : next(id, context));
  if (Module.registerHooks) return void Module.registerHooks({ resolve });
  // Before Node 22.15, hooks run on a thread of their own.
  const hooks = `const url = ${JSON.stringify(url)}; export const resolve = ${resolve};`;
  Module.register(`data:text/javascript,${encodeURIComponent(hooks)}`);
}

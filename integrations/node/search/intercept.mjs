// Puts a stand-in in front of node:test, so that a test and its hooks can be left out or replaced.
// node:test itself still selects, schedules and reports the tests.
import { AsyncLocalStorage } from "node:async_hooks";
import Module from "node:module";
import real from "node:test";
import vm from "node:vm";

/** @typedef {import("node:test").TestContext} Context */
/** @typedef {(...parts: any[]) => any} Callable */
/**
 * @typedef {object} Policy
 * @property {(name: string) => boolean} wants Whether to declare the test or suite of this full name.
 * @property {(test: Context, nth: number, options: any) => Promise<Callable | undefined>} decide
 *   What to run in place of the nth test of its name and of its hooks, if anything.
 */

const suite = new AsyncLocalStorage();
/** @type {Map<string, object[]>} The options of the tests of each name. */
const declared = new Map();
/** @type {Map<string, number>} */
const started = new Map();
/** @type {Set<Context>} */
const running = new Set();
/** @type {Map<Context, Callable>} */
const replaced = new Map();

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
      if (!replacement) return own.apply(self, done ? [test, done] : [test]);
      replacement(test);
      done?.();
    },
  });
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
    const replacement = await policy.decide(test, nth, declared.get(name)?.[nth] ?? {});
    if (replacement) replaced.set(test, replacement);
  });
}

/** @param {Policy} policy */
function standInFor(policy) {
  let hooked = false;
  function hookOnce() {
    if (!hooked) decideBeforeEachTest(policy);
    hooked = true;
  }

  /** @param {any} target @param {boolean} isSuite @param {boolean} skips @returns {any} */
  function declaring(target, isSuite, skips = false) {
    /** @param {any[]} parts */
    function declare(...parts) {
      hookOnce();
      const at = parts.findIndex((part) => typeof part === "function");
      const options = parts.find((part) => part && typeof part === "object") ?? {};
      const own = parts[at];
      const title = (typeof parts[0] === "string" && parts[0]) || own?.name || "<anonymous>";
      const name = suite.getStore() ? `${suite.getStore()} > ${title}` : title;
      if (running.size === 0 && !policy.wants(name)) return Promise.resolve();
      if (own && isSuite) {
        parts[at] = new Proxy(own, { apply: (_, self, rest) => suite.run(name, () => own.apply(self, rest)) });
      } else if (own) {
        parts[at] = replaceable(own, (test) => replaced.get(test));
      }
      if (!isSuite && !skips && !options.skip) declared.set(name, [...(declared.get(name) ?? []), options]);
      return callFromCaller(declare, target, parts);
    }
    for (const kind of ["skip", "todo", "only", "expectFailure"]) {
      if (target[kind]) Object.assign(declare, { [kind]: declaring(target[kind], isSuite, kind === "skip") });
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

  /** It would clean up after tests that did not run here.
   * @param {Callable} own @param {unknown} options */
  function after(own, options) {
    const prefix = suite.getStore() ? `${suite.getStore()} > ` : "";
    const forgiving = new Proxy(own, {
      apply(_, self, rest) {
        if (![...replaced.keys()].some((test) => test.fullName.startsWith(prefix))) return own.apply(self, rest);
        if (rest[1]) return own.call(self, rest[0], () => rest[1]());
        return (async () => own.apply(self, rest))().catch(() => {});
      },
    });
    return callFromCaller(after, real.after, [forgiving, options]);
  }

  const test = declaring(real, false);
  const describe = declaring(real.describe, true);
  return Object.assign(test, { ...real, ...test }, {
    test, it: test, describe, suite: describe, after,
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

// Turns what a test did into lines for MISFIRE_REPORT.
import assert from "node:assert";
import { syncBuiltinESMExports } from "node:module";
import path from "node:path";
import { fileURLToPath } from "node:url";

const longestText = 4000;
const ownFolder = fileURLToPath(new URL(".", import.meta.url));

/** The places in an error's stack, innermost first, without Node's and ours. @param {any} error */
function placesIn(error) {
  return [...String(error?.stack).matchAll(/^ +at (?:.*? \(|async )?((?:file:\/\/)?\/.*):(\d+):\d+\)?$/gm)]
    .map(([, file, line]) => ({ file: file.startsWith("file:") ? fileURLToPath(file) : file, line }))
    .filter(({ file }) => !file.startsWith(ownFolder));
}

/** @param {string} file */
function isTestCode(file) {
  return file === process.argv[1] ||
    (!file.includes("/node_modules/") && /(^|\/)(tests?|__tests__)\/|[._-](test|spec)\.\w+$/.test(path.relative(".", file)));
}

/** What failed and where, if it is the test's own check of a result. @param {any} error */
export function failedCheck(error) {
  const fromNode = error?.code === "ERR_ASSERTION";
  if (!fromNode && !/AssertionError$/.test(error?.name) && !error?.matcherResult) return;
  // As when assert.rejects gets another error than it wants: that only passes the error on.
  if (error.actual instanceof Error) return;
  const place = placesIn(error).find(({ file }) => fromNode || !file.includes("/node_modules/"));
  if (place && !isTestCode(place.file)) return;
  const where = place ? `${path.basename(place.file)}:${place.line}: ` : "";
  const actual = fromNode && !error.generatedMessage && typeof error.actual === "number" ? ` (actual: ${error.actual})` : "";
  return where + error.message.replace(/:?\n+ */, ": ").trimEnd() + actual;
}

/** Tells errors apart without their messages, which hold ids and ports. @param {any} error */
function kindOf(error) {
  const codes = [error?.code, error?.status, error?.statusCode, error?.response?.status, error?.cause?.code];
  return `${error?.name} [${codes}] at line ${placesIn(error)[0]?.line}`;
}

// An error that the test expected starts a new call, named after the errors so far. So if
// assert.rejects caught a fault's error in place of the usual one, a check that then fails is in a
// call that the fault-free run lacks, and misfire does not count it.
export class Claims {
  #calls = ["the test"];
  /** @type {object | undefined} */
  #failure;

  /** @param {unknown} error */
  threw(error) {
    const wrong = failedCheck(error);
    const text = (wrong ?? String(error).split("\n")[0]).slice(0, longestText);
    this.#failure ??= { call: this.#calls.at(-1), [wrong ? "wrong" : "error"]: Buffer.from(text).toString() };
  }

  skipped() {
    this.#failure = { call: "misfire:skipped", error: "the test was skipped" };
  }

  noteExpectedErrors() {
    /** @param {unknown} error */
    const note = (error) => {
      const last = this.#calls[this.#calls.length - 1];
      if (!last.includes(kindOf(error))) this.#calls.push(`${last}, after ${kindOf(error)}`);
      throw error;
    };
    /** @param {any} work A promise, or a function that may return one. @returns {any} */
    const observed = (work) => {
      if (typeof work !== "function") return work instanceof Promise ? work.catch(note) : work;
      return () => {
        try {
          const result = work();
          return result instanceof Promise ? result.catch(note) : result;
        } catch (error) {
          note(error);
        }
      };
    };
    for (const name of /** @type {const} */ (["throws", "rejects"])) {
      const noting = new Proxy(assert[name], { apply: (own, self, [work, ...rest]) => Reflect.apply(own, self, [observed(work), ...rest]) });
      for (const holder of [assert, assert.strict]) Object.assign(holder, { [name]: noting });
    }
    syncBuiltinESMExports();
  }

  lines() {
    const [test, ...caught] = this.#calls;
    const passed = [{ call: test, ok: "" }, ...caught.map((call) => ({ call, error: "", expected: true }))];
    return this.#failure ? [this.#failure] : passed;
  }
}

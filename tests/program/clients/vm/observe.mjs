// observe.mjs CLIENT STEP...: appends to seen.jsonl what that client saw at each step.
// A step is an export of steps-CLIENT.mjs, or else a command to run in a VM of its own.
import { appendFileSync } from "node:fs";

const [client, ...names] = process.argv.slice(2);
const steps = await import(`./steps-${client}.mjs`);
const seen = {};
for (const [index, name] of names.entries()) {
  try {
    seen[name] = await (steps[name] ? steps[name]() : steps.run(name, `vm${index}`));
  } catch (error) {
    seen[name] = { error: `${error.name}: ${error.message}` };
  }
}
appendFileSync("seen.jsonl", JSON.stringify(seen) + "\n");
process.exit(1); // It claims nothing.

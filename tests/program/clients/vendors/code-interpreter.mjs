// The first steps with E2B's code interpreter: one cell sets a variable, and the next one uses it.
// With "careful", it also makes sure that each cell came to a good end.
import { Sandbox } from "@e2b/code-interpreter";

const careful = process.argv[2] === "careful";
const box = await Sandbox.create(careful ? { retries: 0 } : {});
const first = await box.runCode("total = 20");
const second = await box.runCode("total += 22; total");
if (careful && [first, second].some((cell) => cell.error || cell.text === undefined)) {
  throw new Error("a cell failed, or gave no value");
}
console.log(second.text);

// The first steps with Daytona: make a sandbox, run some code in it, and delete it.
import { Daytona } from "@daytona/sdk";

const box = await new Daytona().create({ language: "typescript" });
const run = await box.process.codeRun('console.log("greetings")');
console.log(run.result);
await box.delete();

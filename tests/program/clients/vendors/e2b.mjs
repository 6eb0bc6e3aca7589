// The first steps with E2B: make a sandbox, and run a command in it.
import { Sandbox } from "e2b";

const box = await Sandbox.create();
const greeting = await box.commands.run("echo greetings from the sandbox");
console.log(greeting.stdout);

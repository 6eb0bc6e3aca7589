// The first steps with Runloop: make a devbox, run a command, start a server and stop it again.
import { RunloopSDK } from "@runloop/api-client";

const box = await new RunloopSDK().devbox.create();
const greeting = await box.cmd.exec("echo greetings");
console.log(await greeting.stdout(), greeting.exitCode);

const server = await box.cmd.execAsync("npx http-server -p 8080");
console.log(server.executionId, (await server.getState()).status);
await server.kill();

console.log((await box.logs()).logs);
await box.shutdown();

// Six reads of a file end in any order. Each is followed by two commands, and the fourth retries blindly.
import { readFile } from "node:fs/promises";

async function run(command) {
  const body = JSON.stringify({ command, waitForCompletion: true });
  return (await (await fetch(`${process.env.MISFIRE_SANDBOX_URL}/process`, { method: "POST", body })).json()).pid;
}

console.log(await Promise.all([0, 1, 2, 3, 4, 5].map(async (number) => {
  await readFile(process.argv[1]);
  const work = () => run(`./work ${number}`);
  return [await run(`echo ${number}`), await (number === 3 ? work().catch(work) : work())];
})));

// A user's tests with the node:test helper. The second is meant to fail.
import test from "node:test";
import { misfire } from "../../../integrations/node/misfire.mjs";

async function migrate(url, attempts) {
  const request = { method: "POST", body: JSON.stringify({ command: "./migrate.sh" }) };
  for (let attempt = 0; attempt < attempts; attempt++) {
    if (await fetch(`${url}/process`, request).catch(() => null)) return;
  }
}

for (const attempts of [1, 2]) {
  test(`migrates at most once in ${attempts} attempts`, async (t) => {
    const world = await misfire(t);
    await world.arm({ on: "sandbox.exec", fault: "lose_reply" });
    await migrate(world.env.MISFIRE_SANDBOX_URL, attempts);
    await world.verify();
  });
}

// A user's tests of a client that finds its cluster by itself. None connects.
import assert from "node:assert";
import test from "node:test";
import { misfire } from "../../../integrations/node/misfire.mjs";
import { KubeConfig } from "@kubernetes/client-node/dist/config.js";

const madeOnImport = new KubeConfig();
madeOnImport.loadFromDefault();

for (const nth of [1, 2]) {
  test(`the default configuration gives the fake of test ${nth}`, async (t) => {
    const { env } = await misfire(t);
    assert.equal(madeOnImport.getCurrentCluster().server, env.MISFIRE_VM_URL);
    assert.equal(process.env.DOCKER_HOST, env.DOCKER_HOST);
    assert.doesNotMatch(JSON.stringify(process.env), /own\.invalid|own-secret/);
  });
}

test("a second world at the same time has a configuration of its own", async (t) => {
  const [first, { env }] = await Promise.all([misfire(t), misfire(t)]);
  assert.notEqual(first.env.MISFIRE_VM_URL, env.MISFIRE_VM_URL);
  const config = new KubeConfig();
  config.loadFromFile(env.KUBECONFIG);
  assert.equal(config.getCurrentCluster().server, env.MISFIRE_VM_URL);
});

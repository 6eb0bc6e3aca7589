// A user's tests of a client that finds its cluster by itself. Neither connects.
import assert from "node:assert";
import test from "node:test";
import { misfire } from "../../../integrations/node/misfire.mjs";
import { KubeConfig } from "@kubernetes/client-node/dist/config.js";

test("the default configuration does not load", async (t) => {
  await misfire(t);
  assert.throws(() => new KubeConfig().loadFromDefault(), /world\.env\.KUBECONFIG/);
  assert.match(process.env.DOCKER_HOST, /world\.env\.DOCKER_HOST/);
  assert.equal(process.env.KUBERNETES_SERVICE_HOST, undefined);
});

test("the world's configuration gives the fake", async (t) => {
  const { env } = await misfire(t);
  const config = new KubeConfig();
  config.loadFromFile(env.KUBECONFIG);
  assert.equal(config.getCurrentCluster().server, env.MISFIRE_VM_URL);
});

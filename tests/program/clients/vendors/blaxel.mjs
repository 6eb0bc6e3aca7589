// The first steps with Blaxel: make a sandbox, find it again, run a command, and delete it.
import { SandboxInstance } from "@blaxel/core";

await SandboxInstance.createIfNotExists({
  name: "first-box", image: "blaxel/base-image:latest", memory: 4096, region: "us-pdx-1",
  ports: [{ target: 3000, protocol: "HTTP" }], labels: { team: "tools" }, ttl: "24h",
});
const box = await SandboxInstance.get("first-box");
for (const listed of (await SandboxInstance.list()).data) console.log(listed.metadata.name);
const build = await box.process.exec({ command: "npm run build", waitForCompletion: true });
console.log(build.logs);
await box.delete();

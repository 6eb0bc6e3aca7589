// The unmodified @blaxel/core client, pointed at misfire's sandbox.
import { SandboxInstance } from "@blaxel/core";

export const box = new SandboxInstance({
  metadata: { name: "test" },
  spec: {},
  forceUrl: process.env.MISFIRE_SANDBOX_URL,
  headers: {},
});

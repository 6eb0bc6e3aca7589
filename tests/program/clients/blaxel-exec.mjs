// Runs a migration with @blaxel/core. With "retry", any error is a reason to try again.
import { SandboxInstance } from "@blaxel/core";

const box = new SandboxInstance({
  metadata: { name: "test" },
  spec: {},
  forceUrl: process.env.MISFIRE_SANDBOX_URL,
  headers: {},
});
const attempts = process.argv[2] === "retry" ? 3 : 1;

for (let attempt = 1; ; attempt++) {
  try {
    const result = await box.process.exec({ command: "./migrate.sh", waitForCompletion: true });
    process.stdout.write(result.stdout);
    process.exit(result.exitCode === 0 ? 0 : 1);
  } catch (error) {
    if (attempt === attempts) throw error;
    await new Promise((resolve) => setTimeout(resolve, 1000));
  }
}

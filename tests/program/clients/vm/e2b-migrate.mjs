// Runs a migration in a new sandbox. The SDK repeats a create that got a 502, which may have
// worked; with "careful", it does not.
import { Sandbox } from "e2b";

const box = await Sandbox.create(process.argv[2] === "careful" ? { retries: 0 } : {});
try {
  process.stdout.write((await box.commands.run("./migrate.sh")).stdout);
} finally {
  await box.kill();
}

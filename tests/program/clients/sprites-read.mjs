// Reads a history with @fly/sprites. With "ignore-exit", an exit code is no reason to stop.
import { SpritesClient } from "@fly/sprites";

setTimeout(() => process.exit(1), 60_000).unref();
const vm = new SpritesClient("token", { baseURL: process.env.MISFIRE_VM_URL }).sprite("test");

try {
  process.stdout.write((await vm.execFile("./print-history")).stdout);
} catch (error) {
  if (process.argv[2] !== "ignore-exit" || error.exitCode === undefined) throw error;
  process.stdout.write(error.stdout);
}

// Runs a migration once, as far as this code can tell. With "server", it logs stray errors and
// carries on, as a long-lived process would.
import { SpritesClient } from "@fly/sprites";

if (process.argv[2] === "server") process.on("uncaughtException", console.error);
setTimeout(() => process.exit(1), 60_000);
const client = new SpritesClient("token", { baseURL: process.env.MISFIRE_VM_URL, controlMode: true });
process.stdout.write((await client.sprite("test").execFile("./migrate.sh")).stdout);
process.exit(0);

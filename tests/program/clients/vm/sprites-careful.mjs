// Uses the control socket itself, so that nothing starts the migration again.
import { SpritesClient } from "@fly/sprites";

setTimeout(() => process.exit(1), 60_000);
const client = new SpritesClient("token", { baseURL: process.env.MISFIRE_VM_URL, controlMode: true });
const socket = await client.sprite("test").getControlConnection();
const operation = await socket.startOp("exec", { cmd: ["./migrate.sh"] });
operation.on("stdout", (bytes) => process.stdout.write(bytes));
process.exit((await operation.wait()) === 0 ? 0 : 1);

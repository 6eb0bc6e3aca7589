// Decodes each message by itself.
import { SpritesClient } from "@fly/sprites";

const vm = new SpritesClient("token", { baseURL: process.env.MISFIRE_VM_URL }).sprite("test");
vm.spawn("./print-history").stdout.on("data", (bytes) => process.stdout.write(bytes.toString()));

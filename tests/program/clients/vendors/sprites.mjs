// The first steps with Sprites: make one, run a command in each of the two ways, and delete it.
import { once } from "node:events";
import { SpritesClient } from "@fly/sprites";

const client = new SpritesClient("any", { baseURL: process.env.MISFIRE_VM_URL });
await client.createSprite("first-sprite", { environment: { WORD: "greetings" } });
const sprite = await client.getSprite("first-sprite");
for (const listed of await client.listAllSprites()) console.log(listed.name);

const listing = sprite.spawn("ls", ["/"]);
listing.stdout.on("data", (piece) => process.stdout.write(piece));
const [code] = await once(listing, "exit");
console.log(`ls ended with ${code}`);

console.log((await sprite.exec("printenv WORD")).stdout);
await sprite.delete();

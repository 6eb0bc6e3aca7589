// Runs commands for a client, and talks over a WebSocket. "careful" remembers a key at once.
import { exec } from "node:child_process";
import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { WebSocketServer } from "ws";

const sessions = new Set();
const replies = new Map();

function run(command) {
  return new Promise((resolve) => exec(command, (error, out) => resolve({ out, exit: error?.code ?? 0 })));
}

const server = createServer(async (request, response) => {
  const { command } = await json(request);
  const answer = (status, value) => response.writeHead(status).end(JSON.stringify(value));
  if (request.url === "/sessions") {
    const id = randomUUID();
    sessions.add(id);
    return answer(201, { id });
  }
  if (!sessions.has(request.url.split("/")[2])) return answer(404, {});
  const key = request.headers["idempotency-key"];
  const reply = replies.get(key) ?? run(command);
  replies.set(key, process.argv.includes("careful") ? reply : await reply);
  return answer(200, await reply);
});

new WebSocketServer({ server }).on("connection", (socket) => {
  socket.on("message", async (words) => {
    for (const word of String(words).split(" ")) {
      socket.send(word.toUpperCase());
      await sleep(1000);
    }
    socket.close(4000, "all said");
  });
});
server.listen(process.env.PORT);

// Runs a command in the sandbox, and lets any error through.
const reply = await fetch(`${process.env.MISFIRE_SANDBOX_URL}/process`, {
  method: "POST",
  body: JSON.stringify({ command: "./migrate.sh", waitForCompletion: true }),
  signal: AbortSignal.timeout(20_000),
});
console.log((await reply.json()).exitCode);

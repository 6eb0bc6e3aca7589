// Sleeps for 300 s, and then makes a request with the timeout given.
const start = Date.now();
await new Promise((resolve) => setTimeout(resolve, 300_000));
try {
  const signal = AbortSignal.timeout(1000 * process.argv[2]);
  await (await fetch(`${process.env.MISFIRE_SANDBOX_URL}/process`, { signal })).text();
} catch (error) {
  const timedOut = /timeout/i.test(error.name + error.cause?.code);
  console.error(`${timedOut ? "timeout" : error} at ${Math.round((Date.now() - start) / 1000)}`);
  process.exit(1);
}

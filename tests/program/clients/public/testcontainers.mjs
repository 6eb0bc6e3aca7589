import { GenericContainer, Wait } from "testcontainers";

const redis = await new GenericContainer("redis:7")
  .withCopyContentToContainer([{ content: "hello\n", target: "/tmp/a.txt" }])
  .withExposedPorts(6379)
  .withWaitStrategy(Wait.forAll([Wait.forLogMessage("Ready to accept"), Wait.forListeningPorts()]))
  .start();
try {
  const { exitCode, output } = await redis.exec(["redis-cli", "incr", "n"]);
  if (exitCode !== 0) throw new Error(`exit ${exitCode}`);
  console.log(output);
} finally {
  await redis.stop();
}

// Starts a migration and waits for it, as dockerode's own examples do.
import Docker from "dockerode";

const job = await new Docker().createContainer({ Image: "busybox", Cmd: ["./migrate.sh"] });
await job.start();
job.wait().then(({ StatusCode }) => console.log(`exit ${StatusCode}`));

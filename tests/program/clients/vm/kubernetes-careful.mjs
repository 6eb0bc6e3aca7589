// Only a status says that the command ended. The client is silent if none comes.
import { Exec, KubeConfig } from "@kubernetes/client-node";

setTimeout(() => process.exit(1), 60_000);
const config = new KubeConfig();
config.loadFromDefault();
const socket = await new Exec(config).exec(
  "default", "db", "main", ["./migrate.sh"], process.stdout, process.stderr, null, false,
  ({ status }) => process.exit(status === "Success" ? 0 : 1));
socket.on("close", () => process.exit(1));

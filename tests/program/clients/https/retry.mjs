// Starts a job at a hard-wired address, and blindly tries again.
import { setTimeout as sleep } from "node:timers/promises";

const post = async () => (await fetch("https://jobs.example.test/jobs", { method: "POST" })).text();
console.log(await post().catch(() => sleep(1000).then(post)));

"""Starts a command, polls until it ends, and prints its log."""

import asyncio
import os

import httpx


async def main():
    async with httpx.AsyncClient(base_url=os.environ["MISFIRE_SANDBOX_URL"]) as client:
        async def call(method, path, **options):
            reply = await client.request(method, path, **options)
            reply.raise_for_status()
            return reply.json()

        job = await call("POST", "/process", json={"command": "./migrate.sh", "name": "job"})
        while job["status"] == "running":
            await asyncio.sleep(2)
            job = await call("GET", "/process/job")
        if job["exitCode"] != 0:
            raise SystemExit("the migration failed")
        print((await call("GET", "/process/job/logs"))["stdout"])


asyncio.run(main())

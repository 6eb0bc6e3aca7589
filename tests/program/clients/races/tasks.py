"""Six tasks run two commands each, and the fourth retries blindly."""

import asyncio
import os

import httpx


async def run(client, command):
    reply = await client.post("/process", json={"command": command, "waitForCompletion": True})
    return reply.json()["pid"]


async def work(client, number):
    await asyncio.to_thread(os.listdir, "/")
    try:
        return await run(client, f"echo {number}"), await run(client, f"./work {number}")
    except httpx.TransportError:
        if number != 3:
            raise
        return await run(client, "./work 3")


async def main():
    async with httpx.AsyncClient(base_url=os.environ["MISFIRE_SANDBOX_URL"]) as client:
        print(await asyncio.gather(*(work(client, number) for number in range(6))))


asyncio.run(main())

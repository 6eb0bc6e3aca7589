"""60 requests at once from three lines, and one that is sent twice. Each names its own line."""

import asyncio
import json
import os
import subprocess
import sys
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from threading import Thread

URL = os.environ["MISFIRE_SANDBOX_URL"] + "/process"


def body(number):
    """For the line that calls this."""
    return json.dumps({"command": f"echo {sys._getframe(1).f_lineno} {number}",
                       "waitForCompletion": True}).encode()


def in_threads(start):
    def first(n):
        urllib.request.urlopen(URL, body(n), 30).read()

    def second(n):
        urllib.request.urlopen(URL, body(n), 30).read()

    def third(n):
        subprocess.run(["curl", "-so/dev/null", URL, "-d", body(n)], check=True)

    start([(job, n) for n in range(20) for job in (first, second, third)])


def start_threads(jobs):
    threads = [Thread(target=job, args=[n]) for job, n in jobs]
    [thread.start() for thread in threads]
    [thread.join() for thread in threads]


def start_in_a_pool(jobs):
    with ThreadPoolExecutor(6) as pool:
        [pool.submit(job, n) for job, n in jobs]


async def in_tasks(client):
    async def direct(n):
        await client.post(URL, data=body(n))

    async def in_a_task_of_its_own(n):
        await asyncio.wait_for(client.post(URL, data=body(n)), 30)

    async def in_a_thread(n):
        await asyncio.to_thread(urllib.request.urlopen, URL, body(n), 30)

    async with client:
        jobs = direct, in_a_task_of_its_own, in_a_thread
        await asyncio.gather(*(job(n) for n in range(20) for job in jobs))


async def with_library(name):
    library = __import__(name)
    await in_tasks(library.AsyncClient() if name == "httpx" else library.ClientSession())


if sys.argv[1] in ("threads", "pool"):
    in_threads(start_threads if sys.argv[1] == "threads" else start_in_a_pool)
else:
    asyncio.run(with_library(sys.argv[1]))
for attempt in range(2):
    try:
        urllib.request.urlopen(URL, b'{"command": "./job", "waitForCompletion": true}', 30).read()
        break
    except OSError:
        continue
